package simulated

import (
	"context"
	"fmt"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/tests/sim/work"
)

func (f *fleet) submit(job *work.Job) {
	f.onSome(1, "submit "+job.Output, func(ctx context.Context, _ int, member *cluster.Node, _ *client.Client) error {
		return f.jobs.Submit(ctx, member, job)
	})
}

// await fails the run unless the job succeeds.
func (f *fleet) await(job *work.Job) {
	f.onSome(1, "wait for "+job.Output, func(ctx context.Context, _ int, member *cluster.Node, _ *client.Client) error {
		status, err := job.Wait(ctx, member, 250*time.Millisecond)
		if err == nil && status.State != servicepb.State_STATE_SUCCEEDED {
			err = fmt.Errorf("it is %v: %s", status.State, status.Error)
		}
		return err
	})
}

func (f *fleet) killCoordinator(job *work.Job) {
	var status *servicepb.Status
	f.onSome(1, "find the coordinator", func(ctx context.Context, _ int, member *cluster.Node, _ *client.Client) (err error) {
		status, err = record.Get(ctx, member, job.ID)
		return err
	})
	f.w.Net.Listener(status.Coordinator).Machine.Kill()
	f.Nodes = f.Running()
}

// rank returns how many members come before a node in the job's order.
func (f *fleet) rank(job *work.Job, node string) (before int) {
	for m := range f.Nodes[0].Member().Ring().Order(job.ID[:]) {
		if m.ID == node {
			break
		}
		before++
	}
	return before
}
