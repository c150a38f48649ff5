// Package tree is ZooKeeper's tree and its sessions as a state machine. It has no clock, lock or
// chance, so copies that are given the same transactions give the same answers.
package tree

import (
	"iter"
	"strings"

	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

const (
	// MaxBytes bounds the paths, data and ACLs of a tree, with overhead for each node and session.
	MaxBytes = 256 << 20
	overhead = 384
	// container stands in place of a TTL.
	container = -1
)

// Tree is for one goroutine at a time.
type Tree struct {
	// Zxid is that of the last transaction that changed something.
	Zxid int64

	nodes      map[string]*node
	sessions   map[int64]*session
	mortal     map[string]*node // containers and nodes with a TTL
	ephemerals int
	bytes      int64
	limit      int64

	// Of the transaction in hand.
	now     int64
	changes []Change
	undo    []func()
	inMulti bool
}

// New returns a tree that holds what a new ZooKeeper does.
func New() *Tree {
	t := &Tree{nodes: map[string]*node{}, sessions: map[int64]*session{}, mortal: map[string]*node{}, limit: MaxBytes}
	t.nodes["/"] = &node{Record: Record{Path: "/", Data: []byte{}, ACL: open}}
	t.bytes = t.nodes["/"].size()
	t.Put(Record{Path: "/zookeeper", Data: []byte{}, ACL: open})
	t.Put(Record{Path: "/zookeeper/quota", Data: []byte{}, ACL: open})
	t.Put(Record{Path: "/zookeeper/config", Data: []byte{}, ACL: []znode.ACL{{Perms: mayRead, Identity: anyone}}, Aversion: -1})
	return t
}

func builtIn(path string) bool {
	return path == "/" || path == "/zookeeper" || path == "/zookeeper/quota" || path == "/zookeeper/config"
}

// Split returns the parent and the name of a path that holds a slash.
func Split(path string) (parent, name string) {
	i := strings.LastIndexByte(path, '/')
	return path[:max(i, 1)], path[i+1:]
}

// ValidPath reports whether a node may have this path.
func ValidPath(path string) bool {
	if path == "/" {
		return true
	}
	if len(path) > znode.MaxPath || !strings.HasPrefix(path, "/") || strings.ContainsFunc(path, forbidden) {
		return false
	}
	for name := range strings.SplitSeq(path[1:], "/") {
		if name == "" || name == "." || name == ".." {
			return false
		}
	}
	return true
}

// forbidden covers bytes that are not UTF-8 too, and all that Java writes with surrogates.
func forbidden(r rune) bool {
	return r < 0x20 || r >= 0x7f && r <= 0x9f || r >= 0xd800 && r <= 0xf8ff || r >= 0xfff0
}

// Put loads a record, and reports whether its parent and its session were there, as they must be.
func (t *Tree) Put(r Record) bool {
	if n := t.nodes[r.Path]; n != nil {
		t.replace(n, r)
		return true
	}
	if !ValidPath(r.Path) || r.Owner != 0 && t.sessions[r.Owner] == nil {
		return false
	}
	parent, _ := Split(r.Path)
	if t.nodes[parent] == nil {
		return false
	}
	t.link(t.nodes[parent], newNode(r))
	return true
}

// Get returns a node's record, or nil. It is only lent.
func (t *Tree) Get(path string) *Record {
	if n := t.nodes[path]; n != nil {
		return &n.Record
	}
	return nil
}

// Records yields every record, a parent before its children.
func (t *Tree) Records() iter.Seq[Record] {
	return func(yield func(Record) bool) {
		if root := t.nodes["/"]; yield(root.Record) {
			root.below(func(n *node) bool { return yield(n.Record) })
		}
	}
}

// Stats returns what the tree knows of itself.
func (t *Tree) Stats() znode.Stats {
	return znode.Stats{Zxid: t.Zxid, Nodes: len(t.nodes), Ephemerals: t.ephemerals, Sessions: len(t.sessions),
		DataBytes: t.bytes - overhead*int64(len(t.nodes)+len(t.sessions))}
}

// Due returns up to limit containers that have lost their last child, and nodes past their TTL.
func (t *Tree) Due(now int64, limit int) (paths []string) {
	for path, n := range t.mortal {
		if len(n.children) == 0 && (n.TTL == container && n.Births != 0 || n.TTL > 0 && now-n.Mtime > n.TTL) {
			if paths = append(paths, path); len(paths) == limit {
				break
			}
		}
	}
	return paths
}

func (t *Tree) link(parent, n *node) {
	if parent.children == nil {
		parent.children = map[string]*node{}
	}
	_, name := Split(n.Path)
	parent.children[name], t.nodes[n.Path] = n, n
	t.bytes += n.size()
	if n.Owner != 0 {
		t.sessions[n.Owner].ephemerals[n.Path] = n
		t.ephemerals++
	}
	if n.TTL != 0 {
		t.mortal[n.Path] = n
	}
	if t.inMulti {
		t.undo = append(t.undo, func() { t.unlink(parent, n) })
	}
}

func (t *Tree) unlink(parent, n *node) {
	_, name := Split(n.Path)
	if delete(parent.children, name); len(parent.children) == 0 {
		parent.children = nil // a map never shrinks
	}
	delete(t.nodes, n.Path)
	delete(t.mortal, n.Path)
	t.bytes -= n.size()
	if n.Owner != 0 {
		delete(t.sessions[n.Owner].ephemerals, n.Path)
		t.ephemerals--
	}
	if t.inMulti {
		t.undo = append(t.undo, func() { t.link(parent, n) })
	}
}

func (t *Tree) replace(n *node, r Record) {
	if t.inMulti {
		was := n.Record
		t.undo = append(t.undo, func() { t.replace(n, was) })
	}
	t.bytes += r.size() - n.size()
	n.set(r)
}
