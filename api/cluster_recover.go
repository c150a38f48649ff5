package api

import (
	"context"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/dht/cluster"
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
func (c *Client) Recover(ctx context.Context) (r Recovery, err error) {
	if r, err = c.PlanRecovery(ctx); err != nil {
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
