package wire

import "github.com/p2pmr/p2pmr/api/zookeeper/znode"

// AppendRequest adds a request.
func AppendRequest(to []byte, r *znode.Request) []byte {
	c := writer(to)
	c.request(r)
	return c.frame(len(to))
}

// ReadRequest reads a request into r. Of an opcode that it does not know, or whose arguments no answer depends on, it reads the header alone.
func ReadRequest(body []byte, r *znode.Request) error {
	c := reader(body)
	*r = znode.Request{}
	c.request(r)
	return c.err()
}

func (c *coder) request(r *znode.Request) {
	c.int(&r.Xid)
	c.int((*int32)(&r.Op))
	switch {
	case r.Op != znode.Multi && r.Op != znode.MultiRead:
		c.arguments(r)
	case c.reading:
		c.readSteps(r)
	default:
		for i := range r.Steps {
			c.step(&r.Steps[i].Op, false, -1)
			c.arguments(&r.Steps[i])
		}
		c.endSteps()
	}
}

// readSteps goes through the steps twice, so that it allocates them once, and only if all are sound.
func (c *coder) readSteps(r *znode.Request) {
	trial, n := *c, 0
	for step := (znode.Request{}); trial.step(&step.Op, false, 0); n++ {
		step = znode.Request{Op: step.Op}
		trial.arguments(&step)
		trial.bad = trial.bad || !isStep(r.Op, step.Op)
	}
	if c.bad = trial.bad; c.bad {
		return
	}
	r.Steps = make([]znode.Request, n)
	for i := range r.Steps {
		c.step(&r.Steps[i].Op, false, 0)
		c.arguments(&r.Steps[i])
	}
}

func isStep(multi, op znode.Op) bool {
	switch op {
	case znode.Create, znode.Create2, znode.CreateContainer, znode.CreateTTL, znode.Delete, znode.SetData, znode.Check:
		return multi == znode.Multi
	case znode.GetData, znode.GetChildren:
		return multi == znode.MultiRead
	}
	return false
}

func (c *coder) arguments(r *znode.Request) {
	switch r.Op {
	case znode.Create, znode.Create2, znode.CreateContainer, znode.CreateTTL:
		c.string(&r.Path)
		c.buffer(&r.Data)
		c.acl(&r.ACL)
		c.int(&r.Flags)
		if r.Op == znode.CreateTTL {
			c.long(&r.TTL)
		}
	case znode.Delete, znode.Check:
		c.string(&r.Path)
		c.int(&r.Version)
	case znode.Exists, znode.GetData, znode.GetChildren, znode.GetChildren2:
		c.string(&r.Path)
		c.bool(&r.Watch)
	case znode.SetData:
		c.string(&r.Path)
		c.buffer(&r.Data)
		c.int(&r.Version)
	case znode.SetACL:
		c.string(&r.Path)
		c.acl(&r.ACL)
		c.int(&r.Version)
	case znode.GetACL, znode.Sync, znode.GetEphemerals, znode.CountChildren:
		c.string(&r.Path)
	case znode.AddWatch, znode.CheckWatches, znode.RemoveWatches:
		c.string(&r.Path)
		c.int(&r.Flags)
	case znode.Auth:
		c.fixed(0)
		c.string(&r.Path)
		c.buffer(&r.Data)
	case znode.SetWatches, znode.SetWatches2:
		c.long(&r.Since)
		lists := r.Watches[:]
		if r.Op == znode.SetWatches {
			lists = lists[:3]
		}
		for i := range lists {
			c.strings(&lists[i])
		}
	}
}

// Known reports whether ZooKeeper has such an opcode for its clients.
func Known(op znode.Op) bool {
	const unused, deleteContainer = 10, 20
	return op >= znode.Create && op <= znode.MultiRead && op != unused && op != deleteContainer ||
		op >= znode.Auth && op <= znode.WhoAmI || op == znode.CloseSession
}
