package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/kv"
)

var errRecovering = errors.New("a recovery of the cluster is unfinished; wait for it, or run `p2pmr cluster recover` again")

// edit changes the member list in one transaction, and spreads it.
func (c *Client) edit(ctx context.Context, change func(*clusterpb.Roster) error) error {
	var old stored
	var list *clusterpb.Roster
	err := kv.Update(ctx, c, func(tx *kv.Txn) (err error) {
		if old, err = getRoster(tx.Get, c.roster.Load().Roster); err != nil {
			return err
		}
		if old.Generation != c.host.Generation() {
			return errRecovering
		}
		list = proto.CloneOf(old.Roster)
		if err := change(list); err != nil || proto.Equal(old.Roster, list) {
			return err
		}
		list.Epoch++
		stamp(old.Roster, list)
		return putRoster(tx, list, old.base)
	})
	if err != nil {
		return err
	}
	crash.At("members.edited")
	c.spread(ctx, old.Roster, list)
	return nil
}

// atOnce bounds the calls, and so the new connections, that a question to many nodes has under way.
const atOnce = 512

// ask calls nodes side by side, and returns the replies that come within patience.
func ask[T any](ctx context.Context, nodes []string, call func(context.Context, string) (T, error)) map[string]T {
	replies := map[string]T{}
	var mu sync.Mutex
	var asking errgroup.Group
	asking.SetLimit(atOnce)
	for _, id := range nodes {
		asking.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			if reply, err := call(ctx, id); err == nil {
				mu.Lock()
				defer mu.Unlock()
				replies[id] = reply
			}
			return nil
		})
	}
	_ = asking.Wait() // none returns an error
	return replies
}

func ids(members []*clusterpb.Member) (all []string) {
	for _, m := range members {
		all = append(all, m.Id)
	}
	return all
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
