package api

import (
	"context"
	"fmt"

	"github.com/p2pmr/p2pmr/blocks/drain"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// RemoveNodeOptions say how a node is removed.
type RemoveNodeOptions = drain.Options

// RemoveNode empties a node and takes it out of the cluster. Once it returns, the node's folder may be
// deleted. It refuses to lose the last copy of a block, or a majority.
//
// If it is cut short the node goes on being emptied, until RemoveNode is called again or CancelRemove is.
func (c *Client) RemoveNode(ctx context.Context, node string, o RemoveNodeOptions) error {
	id, err := c.resolve(ctx, node)
	if err != nil {
		return err
	}
	if _, member := c.cluster.Ring().Member(id); !member {
		return nil
	}
	if o.Dead {
		if err := c.checkLastCopies(ctx, id); err != nil {
			return err
		}
	}
	return drain.Remove(ctx, c.cluster, id, o)
}

// CancelRemove keeps a node whose removal has not finished. Its share of the data moves back.
func (c *Client) CancelRemove(ctx context.Context, node string) error {
	id, err := c.resolve(ctx, node)
	if err != nil {
		return err
	}
	return c.cluster.Stay(ctx, id)
}

func (c *Client) checkLastCopies(ctx context.Context, id string) error {
	report, err := c.Fsck(ctx, "/", FsckOptions{Trash: true})
	if err == nil && report.Missing > 0 {
		err = fmt.Errorf("node %s may hold the last copy of blocks that no other node has (%d); start it, or give up the files that `p2pmr cluster fsck --trash` lists with `p2pmr fs rm` and `p2pmr fs expunge`", ring.Short(id), report.Missing)
	}
	return err
}
