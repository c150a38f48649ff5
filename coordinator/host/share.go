package host

import (
	"time"

	"github.com/p2pmr/p2pmr/coordinator/admit"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
)

const (
	// shareEvery is how often admission hears that time has passed.
	shareEvery = 100 * time.Millisecond
)

// tenant is a task that has started, as admission sees it.
type tenant struct {
	evict func()
	gone  chan struct{}
}

// every calls step at intervals until the host closes.
func (h *Host) every(interval time.Duration, step func(time.Time)) {
	h.tending.Go(func() {
		for tick := time.Tick(interval); ; {
			select {
			case <-h.ctx.Done():
				return
			case <-tick:
				step(time.Now())
			}
		}
	})
}

// review acts on what time alone has changed, and tells the coordinators that get nothing why.
func (h *Host) review(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.dispatch()
	lacks := h.admit.Lacks(now)
	for _, j := range h.jobs {
		if l, lack := j.link, lacks[j.name]; l != nil && l.lack != lack {
			l.lack = lack
			l.out.Put(&servicepb.FromNode{Kind: &servicepb.FromNode_Lack{Lack: lack}})
		}
	}
}

// dispatch asks for as many tasks as there is room for. The caller holds mu.
func (h *Host) dispatch() {
	now := time.Now()
	for room := h.admit.Next(now); room != nil; room = h.admit.Next(now) {
		id, _ := record.ParseID(room.Job) // it is from ID.String
		l := h.jobs[id].link
		l.room = room
		l.out.Put(&servicepb.FromNode{Kind: &servicepb.FromNode_Ask{}})
	}
}

// moveIn starts a task in its room, and returns a wait for those that it evicts. The caller holds mu.
func (h *Host) moveIn(room *admit.Task, attempts int32, evict func()) (await func()) {
	var leaving []tenant
	for _, victim := range h.admit.Start(time.Now(), room, attempts) {
		leaving = append(leaving, h.tenants[victim])
		h.tenants[victim].evict()
	}
	h.tenants[room] = tenant{evict, make(chan struct{})}
	return func() {
		for _, t := range leaving {
			<-t.gone
		}
	}
}

// moveOut gives back the room of a task that has ended. The caller holds mu.
func (h *Host) moveOut(room *admit.Task) {
	close(h.tenants[room].gone)
	delete(h.tenants, room)
	h.admit.Release(time.Now(), room)
	h.dispatch()
}

// freeMemory is what no task has been given.
func (h *Host) freeMemory() int64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.admit.FreeMemory()
}
