package client

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// The pause between sweeps grows with their cost, so that they take a small share of a node's time.
const (
	sweepPause   = 2 * time.Second
	collectPause = 15 * time.Second
	pauseFactor  = 20
	longestPause = 10 * time.Minute
)

// Maintain runs on every node until ctx ends. In the shards that the node leads it abandons dead
// writers' drafts, expires the trash and purges. And it drops the node's blocks that no file needs.
func Maintain(ctx context.Context, node dht.Member, blocks *store.Store, log *slog.Logger) {
	up := &uptime{last: time.Now()}
	repeat := func(what string, least func() time.Duration, sweep func() error) {
		pace := delay.Pace{Most: longestPause, Factor: pauseFactor}
		for pause := least(); rest(ctx, node, up, pause); {
			began := time.Now()
			err := sweep()
			pace.Least = least()
			pause = pace.After(time.Since(began))
			if err != nil && ctx.Err() == nil {
				log.Warn("could not finish "+what+"; will try again", "error", err)
				pause = collectPause // the time went on waiting, not on work
			}
		}
	}
	janitor := namespace.Janitor{Store: node, Led: node.LedPage, Uptime: up.read}
	var both sync.WaitGroup
	both.Go(func() {
		repeat("purging deleted files", func() time.Duration { return sweepPause }, func() error { return janitor.Sweep(ctx, node.Settings().Trash) })
	})
	repeat("collecting blocks", func() time.Duration { return collectEvery(node.Ring()) }, func() error { return collect(ctx, node, blocks) })
	both.Wait()
}

// collectEvery grows with the cluster. Every node that has a block of a file asks that file's shard
// about it, so a large file would otherwise keep one leader busy.
func collectEvery(members *ring.Ring) time.Duration {
	const nodesPerPause = 64
	return min(collectPause*time.Duration(max(1, len(members.Members())/nodesPerPause)), longestPause)
}

// rest pauses, and reports whether ctx goes on. A leaving node hurries, since it is not empty until
// it has dropped what no file needs.
func rest(ctx context.Context, node dht.Member, up *uptime, pause time.Duration) bool {
	for end := time.Now().Add(pause); delay.For(ctx, min(time.Second, time.Until(end))); {
		up.read()
		if self, _ := node.Ring().Member(node.Self()); self.State == ring.Leaving || !time.Now().Before(end) {
			return true
		}
	}
	return false
}

func collect(ctx context.Context, cluster dht.Cluster, blocks *store.Store) error {
	return blocks.Collect(ctx, func(ctx context.Context, owner store.Owner, ids []place.BlockID) ([]place.BlockID, error) {
		garbage, err := namespace.Garbage(ctx, cluster, owner.File, owner.Draft, ids)
		if cluster.Settings().KeepBlocks { // looked at last, in case the answer came from a recovered shard
			return nil, err
		}
		return garbage, err
	})
}
