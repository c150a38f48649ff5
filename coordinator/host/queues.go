package host

import (
	"context"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/p2pmr/p2pmr/coordinator/admit"
	"github.com/p2pmr/p2pmr/coordinator/record"
)

// The queues are one key, so only nodes that coordinate jobs or hand on leases poll it. The others
// read it when a coordinator's digest of it is not their own.
const (
	queueCheck = time.Second
	// queueWait bounds a read of the queues. Past it, the settings last read hold.
	queueWait = 300 * time.Millisecond
)

// queues is the settings as they were last read.
type queues struct {
	admit.Queues
	digest uint64
	// used says that someone has asked for them since.
	used bool
}

// Queue returns a queue's settings. They are as of a moment ago for a caller that keeps asking.
func (h *Host) Queue(name string) admit.Queue {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.queues.used = true
	return h.queues.Get(name)
}

// QueuesDigest returns a digest of what Queue answers.
func (h *Host) QueuesDigest() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.queues.used = true
	return h.queues.digest
}

// ReadQueues brings the queues up to date, if that is quick.
func (h *Host) ReadQueues() { h.readQueues(queueWait) }

func (h *Host) readQueues(wait time.Duration) {
	ctx, cancel := context.WithTimeout(h.ctx, wait)
	defer cancel()
	read, err := record.Queues(ctx, h.Cluster)
	if err != nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.queues = queues{Queues: read, digest: xxh3.Hash(fmt.Appendf(nil, "%#v", read))}
	h.admit.SetQueues(read)
}

// expect reads the queues before a job comes to this node, unless its coordinator has the same.
func (h *Host) expect(digest uint64) {
	h.mu.Lock()
	same := digest != 0 && digest == h.queues.digest
	h.mu.Unlock()
	if !same {
		h.ReadQueues()
	}
}

func (h *Host) checkQueues(time.Time) {
	h.mu.Lock()
	due := h.queues.used
	for _, j := range h.jobs {
		due = due || j.link != nil && j.link.queues != h.queues.digest
	}
	h.mu.Unlock()
	if due {
		h.readQueues(queueCheck)
	}
}
