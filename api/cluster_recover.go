package api

import (
	"context"
	"fmt"
	"slices"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// Recovery is what Recover keeps and gives up.
type Recovery struct {
	cluster.Recovery
	// Orphans counts the folders that lost their names, and are now in OrphanFolder.
	Orphans      int
	OrphanFolder string
}

// PlanRecovery says which nodes and keys Recover would give up now. It changes nothing.
func (c *Client) PlanRecovery(ctx context.Context) (Recovery, error) {
	plan, err := c.cluster.PlanRecovery(ctx)
	return Recovery{Recovery: plan}, err
}

// Recover rebuilds a cluster that has lost its majority from the nodes that answer. The others are
// shut out for good, and changes that only they had are lost. Every older ticket stops working;
// this client's Ticket is a new one. No block is collected until Set clears KeepBlocks.
//
// If lost names any nodes, Recover changes nothing unless just those are silent.
func (c *Client) Recover(ctx context.Context, lost ...string) (r Recovery, err error) {
	if r, err = c.PlanRecovery(ctx); err != nil {
		return r, err
	}
	if err := c.checkLost(r, lost); err != nil {
		return r, err
	}
	r.Recovery, err = c.cluster.Recover(ctx, r.Recovery, func(ctx context.Context) (err error) {
		if err = record.FenceAll(ctx, c.cluster); err == nil {
			r.OrphanFolder, r.Orphans, err = namespace.GatherOrphans(ctx, c.cluster)
		}
		return err
	})
	return r, err
}

// checkLost compares a plan with the nodes that a person has agreed to give up, if any.
func (c *Client) checkLost(plan Recovery, names []string) error {
	unnamed := slices.Clone(plan.LostNodes)
	for _, name := range names {
		id, err := c.cluster.Resolve(name) // which also knows those that an unfinished recovery has removed
		if err != nil {
			return err
		}
		if slices.Contains(plan.Survivors, id) {
			return fmt.Errorf("node %s answers, so nothing was changed; leave it out", ring.Short(id))
		}
		unnamed = slices.DeleteFunc(unnamed, func(other string) bool { return other == id })
	}
	if len(names) > 0 && len(unnamed) > 0 {
		return fmt.Errorf("node %s does not answer either, so nothing was changed; start it, or name it too", ring.Short(unnamed[0]))
	}
	return nil
}
