package repair

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// sweepEvery is how often all copies are seen to without a cause.
const sweepEvery = time.Hour

// listed is the member list as it was at the start of a sweep.
type listed struct {
	epoch    uint64
	ring     *ring.Ring
	settings dht.Settings
}

// sweeps sees to all copies at the start and now and then. When the member list changes, it sees to
// those that this concerns, so a change costs the cluster about as much as the member holds.
func (n *Node) sweeps(ctx context.Context) {
	var swept *listed // as of the last sweep that ended, or nil if all copies are due
	due := time.NewTimer(sweepEvery)
	defer due.Stop()
	for delay.For(ctx, gather) {
		changed := n.cluster.Changed()
		now := &listed{n.cluster.Epoch(), n.cluster.Ring(), n.cluster.Settings()}
		if swept != nil && swept.settings != now.settings {
			swept = nil
		}
		current, cancel := context.WithCancel(ctx)
		var sweeping sync.WaitGroup
		sweeping.Go(func() {
			defer cancel()
			if n.sweep(current, swept, now) {
				if swept == nil {
					due.Reset(sweepEvery)
				}
				swept = now
			}
			delay.For(current, leastRetry)
			select {
			case <-current.Done():
			case <-n.sweepSoon:
				swept = nil
			case <-due.C:
				swept = nil
				due.Reset(sweepEvery)
			}
		})
		select {
		case <-current.Done():
		case <-changed:
			n.trouble.clear()
		}
		cancel()
		sweeping.Wait()
	}
}

// sweep goes through the store once for each urgency, unless it all fits one page. It reports
// whether it got to the end.
func (n *Node) sweep(ctx context.Context, was, now *listed) bool {
	for limit := lastCopy; limit <= routine; limit++ {
		first := true
		for page, err := range n.pages() {
			if ctx.Err() != nil {
				return false
			} else if err != nil {
				n.log.Warn("could not list the blocks to repair", "error", err)
				return false
			}
			if first && len(page) < pageSize {
				limit = routine
			}
			first = false
			n.mend(ctx, slices.DeleteFunc(page, func(h store.Held) bool {
				return was != nil && !concerns(was, now, n.cluster.Self(), h.ID, h.Replicas+int(n.beyond.Load()))
			}), limit)
		}
	}
	return ctx.Err() == nil
}

// noteBeyond has sweeps allow for a block that has been given more replicas, or has stand-ins.
func (n *Node) noteBeyond(nodes int) {
	for most := n.beyond.Load(); int64(nodes) > most && !n.beyond.CompareAndSwap(most, int64(nodes)); {
		most = n.beyond.Load()
	}
}

// concerns reports whether a change of the list may matter to a node's copy of a block that has up
// to so many holders. A member that has gone and come back meanwhile counts as changed.
func concerns(was, now *listed, self string, id place.BlockID, replicas int) bool {
	holders := place.Holders(now.ring, id, replicas)
	if len(holders) < replicas || !slices.Contains(holders, self) || !slices.Equal(holders, place.Holders(was.ring, id, replicas)) {
		return true
	}
	for m := range now.ring.Order(id[:]) {
		if m.Changed > was.epoch {
			return true
		}
		if holders = slices.DeleteFunc(holders, func(node string) bool { return node == m.ID }); len(holders) == 0 {
			break
		}
	}
	return false
}
