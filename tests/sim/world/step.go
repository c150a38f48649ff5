package world

import (
	"slices"
	"strings"
)

// A step is a point at which a fault can strike a process. Its name is that of a crash.At point, or
//
//	sync.before, sync.after  around each sync of a file, a folder or a store
//	send/METHOD              after it has sent a message, as in send/p2pmr.shard.Shards/Commit
//	receive/METHOD           when it has received one

type trigger struct {
	machine *Machine
	prefix  string
	left    int
	fault   func(*Machine)
}

// At calls fault once, at the nth step from now of any process whose name begins with prefix. The first
// is 1. It runs on the goroutine that takes the step, so (*Machine).PowerCut stops that right there.
// The result disarms it, and reports whether it had struck.
func (w *World) At(prefix string, n int, fault func(*Machine)) (disarm func() (struck bool)) {
	return w.arm(&trigger{nil, prefix, n, fault})
}

// At is World.At for the steps of one machine.
func (m *Machine) At(prefix string, n int, fault func(*Machine)) (disarm func() (struck bool)) {
	return m.w.arm(&trigger{m, prefix, n, fault})
}

func (w *World) arm(t *trigger) func() bool {
	w.triggers = append(w.triggers, t)
	return func() bool {
		w.disarm(t)
		return t.left == 0
	}
}

func (w *World) disarm(t *trigger) { // into a new slice, since step may be ranging over the old
	w.triggers = slices.DeleteFunc(slices.Clone(w.triggers), func(other *trigger) bool { return other == t })
}

func (w *World) step(p *Process, name string) {
	if p == nil {
		return
	}
	for _, t := range w.triggers {
		if t.left == 0 || t.machine != nil && t.machine != p.Machine || !strings.HasPrefix(name, t.prefix) {
			continue
		}
		if t.left--; t.left == 0 {
			w.disarm(t)
			w.Logf("%s is at %s", p.Machine.Name, name)
			kind, _, _ := strings.Cut(name, "/")
			w.Count("struck at "+kind, 1)
			within(nil, func() { t.fault(p.Machine) })
			p.yield()
		}
	}
}
