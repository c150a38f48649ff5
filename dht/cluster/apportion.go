package cluster

import (
	"cmp"
	"context"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/shard"
)

// The shards of a new cluster have work for 85 members at most. So while there are too few shards
// for every member to vote in about one, they split at a small part of their size.
const (
	membersPerShard = 5
	earlySplit      = 64
)

// splitSize returns the size at which shards split under a list.
func (n *Node) splitSize(list *clusterpb.Roster) int64 {
	size := cmp.Or(n.config.ShardSize, shard.DefaultSplitSize)
	if list.GetFewShards() {
		return max(size/earlySplit, min(size, shard.DefaultSplitSize/earlySplit))
	}
	return size
}

// apportion records whether there are too few shards, while the node leads the root shard.
func (n *Node) apportion() {
	for delay.For(n.ctx, gossipEvery) {
		r := n.roster.Load()
		wanted := max(0, len(r.living)/membersPerShard-shard.Count)
		if wanted == 0 && !r.FewShards {
			continue
		}
		if root, _ := n.root(); root.Leader != n.Self() {
			continue
		}
		splits, err := n.shards.Splits(wanted)
		if err == nil && r.FewShards != (splits < wanted) {
			ctx, cancel := context.WithTimeout(n.ctx, 2*patience)
			err = n.edit(ctx, func(list *clusterpb.Roster) error {
				list.FewShards = splits < wanted
				return nil
			})
			cancel()
		}
		if err != nil {
			n.config.Log.Debug("the number of shards is not recorded yet", "error", err)
		}
	}
}
