// Package lead coordinates one job for as long as its node holds the job's lease.
//
// It drives the same scheduler as the embedded run. One goroutine owns all state; links to nodes
// and writes to the journal hand it events. Tasks are dispatched without waiting for the journal,
// which is safe because a node keeps each report until it has been journaled.
package lead

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/sched"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/delay"
)

const (
	tick       = 50 * time.Millisecond
	stallPause = time.Second
)

// Node is what a coordinator needs of its node.
type Node struct {
	Cluster dht.Member
	Files   *client.Client
	Log     *slog.Logger
	// Queues returns a digest of the queues as of a moment ago.
	Queues func() uint64
}

// Coordinator runs one job at one epoch.
type Coordinator struct {
	Node
	id      record.ID
	epoch   uint64
	events  chan func()
	recheck chan struct{}
	done    chan struct{}
	helpers sync.WaitGroup

	shown struct {
		sync.Mutex
		status *servicepb.Status // never changed, only replaced
	}

	// The rest belongs to Run.
	ctx     context.Context
	stop    context.CancelCauseFunc
	spec    *jobpb.Spec
	plan    *jobpb.Plan
	tasks   *sched.Job
	links   links
	circle  circle
	queues  uint64 // the digest that the links have been given
	journal journal
	trace   tracer
	takeUp  *takeUp
	snag    snag
	busy    time.Time // when a task last ran
}

// New returns the coordinator of the job and epoch that status names.
func New(node Node, status *servicepb.Status) *Coordinator {
	c := &Coordinator{
		Node: node, id: record.IDOf(status.Id), epoch: status.Epoch,
		events: make(chan func(), 256), recheck: make(chan struct{}, 1), done: make(chan struct{}),
	}
	c.Log, c.shown.status = node.Log.With("job", c.id.String(), "epoch", c.epoch), status
	return c
}

// Done is closed when Run has returned.
func (c *Coordinator) Done() <-chan struct{} { return c.done }

// Recheck has the coordinator read its lease now.
func (c *Coordinator) Recheck() {
	select {
	case c.recheck <- struct{}{}:
	default:
	}
}

// Run coordinates until the job ends, the lease is lost or ctx ends. A job that was just submitted
// comes with its definition. Without one, this coordinator is a successor.
func (c *Coordinator) Run(ctx context.Context, fresh *servicepb.Definition) {
	defer close(c.done)
	defer c.helpers.Wait()
	c.ctx, c.stop = context.WithCancelCause(ctx)
	defer c.stop(nil)
	// If the job is what takes its coordinators down, each is given longer to recover from the last.
	delay.For(c.ctx, time.Duration(max(0, c.Status().Stalls-1))*stallPause)
	c.busy, c.journal.began = time.Now(), time.Now()
	c.watchQueues()
	if c.load(fresh); c.tasks != nil && c.epoch > 1 {
		c.beginTakeUp()
	}
	ticks := time.NewTicker(tick)
	defer ticks.Stop()
	for c.ctx.Err() == nil {
		if len(c.events) == 0 { // so that one batch and one round of demand serve a burst
			c.step()
		}
		select {
		case <-c.ctx.Done():
		case event := <-c.events:
			event()
		case <-c.recheck:
			c.journal.checked = time.Time{}
		case now := <-ticks.C:
			if c.tasks != nil {
				c.survey()
				c.watchQueues()
				c.tasks.Tick(now)
				c.inquire()
				c.widen()
				c.step()
				c.show(now)
			}
		}
	}
	c.traceKill()
	c.Log.Info("stopped coordinating", "why", context.Cause(c.ctx))
}

// post has Run's goroutine carry out event, unless it has stopped.
func (c *Coordinator) post(event func()) {
	select {
	case c.events <- event:
	case <-c.ctx.Done():
	}
}

// step acts on whatever the last events have changed.
func (c *Coordinator) step() {
	switch {
	case c.journal.last != nil || c.takingUp():
	case c.journal.clash != nil:
		c.end(c.journal.clash)
	case c.tasks.Err() != nil:
		c.end(c.tasks.Err())
	case c.tasks.Done():
		c.end(nil)
	default:
		c.cancel()
		c.announce()
	}
	c.flush()
}

// end decides the job. It has ended only once that is stored.
func (c *Coordinator) end(failure error) {
	c.endTrace()
	c.journal.last = c.snapshot()
	record.Stop(c.journal.last, servicepb.State_STATE_SUCCEEDED, "", time.Now())
	if failure != nil {
		record.Stop(c.journal.last, servicepb.State_STATE_FAILED, failure.Error(), time.Now())
	}
}
