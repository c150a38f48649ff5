package api

import (
	"context"
	"time"

	"github.com/p2pmr/p2pmr/dht"
)

// ClusterSettings hold for a whole cluster.
type ClusterSettings = dht.Settings

// Settings returns the cluster's settings, as this client last heard them.
func (c *Client) Settings() ClusterSettings { return c.cluster.Settings() }

// Set changes the cluster's settings. change may be called more than once. A new Replicas counts
// for the files that are written from then on.
func (c *Client) Set(ctx context.Context, change func(*ClusterSettings)) error {
	return c.cluster.Set(ctx, func(s *ClusterSettings) error {
		if change(s); s.Replicas < 1 || s.DeadAfter <= 0 || s.Trash < 0 {
			return &UsageError{Problem: "replicas and dead-after must be above zero, and trash must not be below it"}
		}
		return nil
	})
}

// longestMaintenance is far beyond any repair of a machine, and far short of overflowing a time.
const longestMaintenance = 365 * 24 * time.Hour

// Maintain lets a node be away for so long without being marked dead. Zero ends its maintenance.
// Here and in RemoveNode, the end of a node's ID is enough.
func (c *Client) Maintain(ctx context.Context, node string, d time.Duration) error {
	if d < 0 || d > longestMaintenance {
		return Usagef("maintenance cannot last %s; give a time from 0 to a year", d)
	}
	id, err := c.resolve(ctx, node)
	if err != nil {
		return err
	}
	return c.cluster.Excuse(ctx, id, d)
}

func (c *Client) resolve(ctx context.Context, node string) (string, error) {
	if err := c.cluster.Refresh(ctx); err != nil {
		return "", err
	}
	return c.cluster.Resolve(node)
}
