package tree

import (
	"fmt"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

const maxTTL = 1<<40 - 1

// Txn is a request that every copy of the tree runs.
type Txn struct {
	// Origin names whoever waits for the reply. The tree makes no use of it.
	Origin int64
	// Session is 0 for the cluster's own Delete, which needs no permission.
	Session, Holder int64
	Caller          Caller
	znode.Request
}

// Changes that fire no watch.
const (
	ACLChanged     znode.EventType = -1
	SessionChanged znode.EventType = -2
)

// Change is one effect of a transaction.
type Change struct {
	Type znode.EventType
	Path string
	ACL  []znode.ACL
	// Lost is the length of the data that was replaced or deleted.
	Lost    int
	Session int64
}

// Apply runs x at a time in milliseconds, fills in reply, and lends out the changes. The tree keeps
// the request's slices.
func (t *Tree) Apply(x *Txn, now int64, reply *znode.Reply) []Change {
	*reply = znode.Reply{Xid: x.Xid, Op: x.Op}
	t.now, t.changes = now, t.changes[:0]
	if reply.Err = t.run(x, reply); len(t.changes) > 0 {
		t.Zxid++
	}
	reply.Zxid = t.Zxid
	return t.changes
}

func (t *Tree) run(x *Txn, reply *znode.Reply) znode.Code {
	s := t.sessions[x.Session]
	switch {
	case x.Op == OpenSession:
		return t.openSession(x)
	case x.Op == ResumeSession:
		return t.resumeSession(x)
	case x.Op == znode.Delete && x.Session == 0:
		if n := t.nodes[x.Path]; n != nil && n.TTL != 0 && len(n.children) == 0 {
			t.remove(n)
		}
	case s == nil:
		return znode.SessionExpired
	case s.Holder != x.Holder:
		return znode.SessionMoved
	case x.Op == znode.CloseSession:
		t.closeSession(s)
	case x.Op == znode.Sync:
		reply.Path = x.Path
	case x.Op == znode.SetACL:
		return t.setACL(x, reply)
	case x.Op == znode.Multi:
		return t.multi(x, reply)
	default:
		return t.step(x, &x.Request, reply)
	}
	return 0
}

func (t *Tree) multi(x *Txn, reply *znode.Reply) znode.Code {
	if len(x.Steps) > znode.MaxSteps {
		return znode.BadArguments
	}
	reply.Steps = make([]znode.Reply, len(x.Steps))
	t.inMulti = true
	for i := range x.Steps {
		step := &reply.Steps[i]
		if step.Op = x.Steps[i].Op; reply.Failed {
			step.Err = znode.RuntimeInconsistency
		} else {
			step.Err = t.step(x, &x.Steps[i], step)
			reply.Failed = step.Err != 0
		}
	}
	if t.inMulti = false; reply.Failed {
		for _, undo := range slices.Backward(t.undo) {
			undo()
		}
		for i, step := range reply.Steps {
			reply.Steps[i] = znode.Reply{Op: step.Op, Err: step.Err}
		}
		t.changes = t.changes[:0]
	}
	t.undo = nil
	return 0
}

// step changes nothing if it fails. Its checks are in ZooKeeper's order, which decides among errors.
func (t *Tree) step(x *Txn, r *znode.Request, reply *znode.Reply) znode.Code {
	if len(r.Data) > znode.MaxData || len(r.Path) > znode.MaxPath || !strings.Contains(r.Path, "/") || strings.Contains(r.Path, "\x00") {
		return znode.BadArguments
	}
	switch r.Op {
	case znode.Create, znode.Create2, znode.CreateContainer, znode.CreateTTL:
		return t.create(x, r, reply)
	case znode.Delete:
		return t.delete(x.Caller, r)
	case znode.SetData:
		return t.setData(x.Caller, r, reply)
	case znode.Check:
		_, code := t.versioned(x.Caller, r, mayRead)
		return code
	}
	return znode.BadArguments
}

func (t *Tree) find(c Caller, path string, perms int32) (*node, znode.Code) {
	switch n := t.nodes[path]; {
	case n == nil:
		return nil, znode.NoNode
	case !c.may(perms, n.ACL):
		return nil, znode.NoAuth
	default:
		return n, 0
	}
}

func matches(asked, version int32) bool { return asked == -1 || asked == version }

func (t *Tree) versioned(c Caller, r *znode.Request, perms int32) (*node, znode.Code) {
	n, code := t.find(c, r.Path, perms)
	switch {
	case code == znode.NoNode && !ValidPath(r.Path):
		return nil, znode.BadArguments
	case code == 0 && !matches(r.Version, n.Version):
		return nil, znode.BadVersion
	}
	return n, code
}

func (t *Tree) create(x *Txn, r *znode.Request, reply *znode.Reply) znode.Code {
	zxid := t.Zxid + 1
	record := Record{Path: r.Path, Data: r.Data, Czxid: zxid, Mzxid: zxid, Pzxid: zxid, Ctime: t.now, Mtime: t.now}
	switch timed := r.Op == znode.CreateTTL; {
	case r.Flags < 0 || r.Flags > 6 || timed != (r.Flags >= 5) || timed && (r.TTL <= 0 || r.TTL > maxTTL):
		return znode.BadArguments
	case timed:
		record.TTL = r.TTL
	case r.Flags == 4:
		record.TTL = container
	case r.Flags == 1 || r.Flags == 3:
		record.Owner = x.Session
	}
	if record.ACL = x.Caller.resolve(r.ACL); record.ACL == nil {
		return znode.InvalidACL
	}
	above, _ := Split(r.Path)
	parent, code := t.find(x.Caller, above, mayCreate)
	if code != 0 {
		return code
	}
	if r.Flags == 2 || r.Flags == 3 || r.Flags == 6 {
		record.Path = fmt.Sprintf("%s%010d", r.Path, parent.Births)
	}
	switch {
	case !ValidPath(record.Path):
		return znode.BadArguments
	case t.nodes[record.Path] != nil:
		return znode.NodeExists
	case parent.Owner != 0:
		return znode.NoChildrenForEphemerals
	case t.bytes+record.size() > t.limit:
		return znode.QuotaExceeded
	}
	n := newNode(record)
	t.link(parent, n)
	t.note(znode.Created, n, 0)
	t.childrenChanged(parent, 1)
	reply.Path, reply.Stat = n.Path, n.stat()
	return 0
}

func (t *Tree) delete(c Caller, r *znode.Request) znode.Code {
	if builtIn(r.Path) {
		return znode.BadArguments
	}
	above, _ := Split(r.Path)
	_, code := t.find(c, above, mayDelete)
	switch n := t.nodes[r.Path]; {
	case code != 0:
		return code
	case n == nil:
		return znode.NoNode
	case !matches(r.Version, n.Version):
		return znode.BadVersion
	case len(n.children) > 0:
		return znode.NotEmpty
	default:
		t.remove(n)
		return 0
	}
}

func (t *Tree) remove(n *node) {
	above, _ := Split(n.Path)
	parent := t.nodes[above]
	t.unlink(parent, n)
	t.note(znode.Deleted, n, len(n.Data))
	t.childrenChanged(parent, 0)
}

func (t *Tree) childrenChanged(n *node, births int32) {
	record := n.Record
	record.Pzxid, record.Births = t.Zxid+1, n.Births+births
	t.replace(n, record)
	t.note(znode.ChildrenChanged, n, 0)
}

func (t *Tree) setData(c Caller, r *znode.Request, reply *znode.Reply) znode.Code {
	n, code := t.versioned(c, r, mayWrite)
	if code != 0 {
		return code
	}
	record := n.Record
	record.Data, record.Version, record.Mzxid, record.Mtime = r.Data, n.Version+1, t.Zxid+1, t.now
	return t.rewrite(n, record, znode.DataChanged, reply)
}

func (t *Tree) setACL(x *Txn, reply *znode.Reply) znode.Code {
	acl := x.Caller.resolve(x.ACL)
	n, code := t.find(x.Caller, x.Path, mayAdmin)
	switch {
	case !ValidPath(x.Path):
		return znode.BadArguments
	case acl == nil:
		return znode.InvalidACL
	case code != 0:
		return code
	case !matches(x.Version, n.Aversion):
		return znode.BadVersion
	}
	record := n.Record
	record.ACL, record.Aversion = acl, n.Aversion+1
	return t.rewrite(n, record, ACLChanged, reply)
}

func (t *Tree) rewrite(n *node, record Record, kind znode.EventType, reply *znode.Reply) znode.Code {
	if growth := record.size() - n.size(); growth > 0 && t.bytes+growth > t.limit {
		return znode.QuotaExceeded
	}
	t.note(kind, n, len(n.Data))
	t.replace(n, record)
	reply.Stat = n.stat()
	return 0
}

func (t *Tree) note(kind znode.EventType, n *node, lost int) {
	t.changes = append(t.changes, Change{Type: kind, Path: n.Path, ACL: n.ACL, Lost: lost})
}
