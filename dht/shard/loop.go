package shard

import (
	"context"
	"errors"
	"time"

	"github.com/p2pmr/p2pmr/dht/shard/disk"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

// One goroutine, the loop, owns all replicas. It works in rounds: it takes the events that wait,
// then sends each peer one mail and gives the disk one write. It never waits for either, so a
// leader's appends travel while it syncs them, and heartbeats and reads go on during a sync.

const (
	tick      = 100 * time.Millisecond
	maxEvents = 1024
	// maxStall is how late a sync may be before the node falls silent, so that others take the lead.
	maxStall = 3 * time.Second
)

// signal is closed when something happens.
type signal chan struct{}

func (s *signal) raise() {
	close(*s)
	*s = make(signal)
}

// round is what one turn of the loop has gathered.
type round struct {
	touched []*replica
	letters map[string][]*pb.Letter
	units   []disk.Unit
	synced  []func()
	// promises says that the units hold entries or votes, on which peers will rely.
	promises bool
}

func newRound() round { return round{letters: map[string][]*pb.Letter{}} }

func (h *Host) run() {
	defer close(h.done)
	ticker := time.NewTicker(tick) // drops ticks while the process is starved, which then starts no election
	defer ticker.Stop()
	for h.ctx.Err() == nil {
		select {
		case <-h.ctx.Done():
		case <-ticker.C:
			h.tick()
		case event := <-h.events:
			event()
		}
		for range len(h.events) {
			(<-h.events)()
		}
		h.endRound()
	}
	if errors.Is(context.Cause(h.ctx), errClosed) {
		for _, r := range h.replicas {
			r.flush()
		}
		h.saveWitnesses()
		h.db.Write(h.round.units, nil)
	}
}

func (h *Host) tick() {
	if !h.started {
		return
	}
	if h.ticks++; h.ticks%flushTicks == 0 {
		h.saveWitnesses()
	}
	for _, r := range h.replicas {
		r.tick()
	}
}

func (h *Host) endRound() {
	for i := 0; i < len(h.round.touched); i++ { // which may grow meanwhile
		r := h.round.touched[i]
		r.settle()
		r.touched = false
	}
	if h.round.promises {
		h.countSync()
	}
	done := h.round
	h.round = newRound()
	if h.db.Stalled() < maxStall {
		for node, letters := range done.letters {
			h.link(node).send(letters)
		}
	}
	if len(done.units)+len(done.synced) > 0 {
		h.db.Write(done.units, func() {
			h.post(func() {
				for _, fn := range done.synced {
					fn()
				}
			})
		})
	}
}

// store adds units to the round's write. The loop calls synced, unless it is nil, after that write.
func (h *Host) store(units []disk.Unit, synced func()) {
	h.round.units = append(h.round.units, units...)
	if synced != nil {
		h.round.synced = append(h.round.synced, synced)
	}
}

// post has the loop call event, unless the host stops first.
func (h *Host) post(event func()) {
	select {
	case h.events <- event:
	case <-h.done:
	}
}

// do has the loop call event, and waits for that. It fails only if event is never called.
func (h *Host) do(event func()) error {
	called := make(chan struct{})
	h.post(func() { event(); close(called) })
	select {
	case <-called:
	case <-h.done:
	}
	select {
	case <-called:
		return nil
	default:
		return context.Cause(h.ctx)
	}
}
