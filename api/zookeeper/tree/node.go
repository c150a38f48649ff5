package tree

import (
	"unique"
	"unsafe"

	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

// Data of shareFrom bytes or more is held once in a process, since the primary has two trees. Less is not worth the look-up.
const shareFrom = 512

// Record is a node without its children. Its slices are never changed.
type Record struct {
	Path                              string
	Data                              []byte
	ACL                               []znode.ACL
	Czxid, Mzxid, Pzxid, Ctime, Mtime int64
	// Births counts the children that it has ever had.
	Version, Aversion, Births int32
	Owner, TTL                int64
}

func (r *Record) size() int64 { return int64(overhead + len(r.Path) + len(r.Data) + aclSize(r.ACL)) }

type node struct {
	Record
	children map[string]*node
	shared   unique.Handle[string] // keeps long data where another tree finds it
}

func newNode(r Record) *node {
	n := &node{}
	n.set(r)
	return n
}

func (n *node) set(r Record) {
	if len(r.Data) < shareFrom {
		n.shared = unique.Handle[string]{}
	} else if len(r.Data) != len(n.Data) || &r.Data[0] != &n.Data[0] {
		n.shared = unique.Make(unsafe.String(&r.Data[0], len(r.Data))) // which keeps a copy
		r.Data = unsafe.Slice(unsafe.StringData(n.shared.Value()), len(r.Data))
	}
	n.Record = r
}

func (n *node) stat() znode.Stat {
	children := int32(len(n.children))
	return znode.Stat{
		Czxid: n.Czxid, Mzxid: n.Mzxid, Pzxid: n.Pzxid, Ctime: n.Ctime, Mtime: n.Mtime,
		Version: n.Version, Aversion: n.Aversion, Cversion: 2*n.Births - children,
		EphemeralOwner: n.Owner, DataLength: int32(len(n.Data)), NumChildren: children,
	}
}

// below yields the nodes under n, each before its children.
func (n *node) below(yield func(*node) bool) bool {
	for _, child := range n.children {
		if !yield(child) || !child.below(yield) {
			return false
		}
	}
	return true
}
