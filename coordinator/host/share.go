package host

import (
	"context"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/admit"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
)

const (
	// shareEvery is how often admission hears that time has passed.
	shareEvery = 100 * time.Millisecond
	// The queues are read this often while the node has jobs, and while it has none.
	busyQueueCheck = time.Second
	idleQueueCheck = 10 * time.Second
	// queueWait bounds a read of the queues. Past it, the settings last read hold.
	queueWait = 300 * time.Millisecond
)

// tenant is a task that has started, as admission sees it.
type tenant struct {
	evict func()
	gone  chan struct{}
}

// Queue returns a queue's settings as of a moment ago.
func (h *Host) Queue(name string) admit.Queue {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.queues.Get(name)
}

func (h *Host) readQueues(wait time.Duration) {
	ctx, cancel := context.WithTimeout(h.ctx, wait)
	defer cancel()
	queues, err := record.Queues(ctx, h.Cluster)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.queuesRead = time.Now(); err == nil {
		h.queues = queues
		h.admit.SetQueues(queues)
	}
}

// expect reads the queues before a job comes to this node, as its own may have just been set.
func (h *Host) expect(id record.ID) {
	h.mu.Lock()
	known := h.jobs[id] != nil
	h.mu.Unlock()
	if !known {
		h.readQueues(queueWait)
	}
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

func (h *Host) checkQueues(now time.Time) {
	h.mu.Lock()
	due := len(h.jobs) > 0 || now.Sub(h.queuesRead) > idleQueueCheck
	h.mu.Unlock()
	if due {
		h.readQueues(busyQueueCheck)
	}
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
