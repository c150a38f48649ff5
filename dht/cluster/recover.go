package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/peer"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/dht/shard"
)

const (
	// lastCall is how long a node must stay silent to be given up. It outlasts a restart.
	lastCall = 5 * time.Second
	// stepPatience is how long a survivor may be out of reach during a recovery.
	stepPatience = 30 * time.Second
)

var errNotLost = errors.New("the cluster has its majority, and needs no recovery; take out a lost node with `p2pmr cluster remove ID --dead`")

// Recovery is what a recovery keeps and gives up.
type Recovery struct {
	// Survivors are the members that answer. The others are LostNodes, and are removed.
	Survivors, LostNodes []string
	// LostRanges are the keys of which no survivor has a replica.
	LostRanges []kv.Range
}

// PlanRecovery says what a recovery would do now, and changes nothing.
func (c *Client) PlanRecovery(ctx context.Context) (Recovery, error) {
	r, views, err := c.currentViews(ctx)
	if err != nil {
		return Recovery{}, err
	}
	shards := shardsIn(views)
	if !r.Recovering && tiled(shards) && !slices.ContainsFunc(shards, func(info shard.Info) bool { return !majority(info.Voters, views) }) {
		return Recovery{}, errNotLost
	}
	plan := Recovery{Survivors: slices.Sorted(maps.Keys(views))}
	plan.LostNodes = absent(ids(r.Members), views)
	s, err := c.salvage(ctx, plan.Survivors)
	plan.LostRanges = s.lost
	return plan, err
}

// Recover rebuilds the cluster from the survivors of this client's plan, as a new generation. It
// changes nothing if one of the lost nodes answers within a few seconds. Before the shards grow again it
// calls mend, to put right what the layers above have lost. It may be cut short anywhere, and called again.
func (c *Client) Recover(ctx context.Context, plan Recovery, mend func(context.Context) error) (_ Recovery, err error) {
	if err := c.confirmLost(ctx, plan.LostNodes); err != nil {
		return plan, err
	}
	list := c.nextGeneration(plan.LostNodes)
	if plan.LostRanges, err = c.rebuild(ctx, list, mend); err != nil {
		return plan, fmt.Errorf("%w; the recovery is unfinished, so run `p2pmr cluster recover` again with --cluster the data folder of a node that runs", err)
	}
	return plan, nil
}

// confirmLost fails if one of nodes answers within lastCall.
func (c *Client) confirmLost(ctx context.Context, nodes []string) error {
	for end := time.Now().Add(lastCall); len(nodes) > 0; {
		last := !time.Now().Before(end)
		views := ask(ctx, nodes, func(ctx context.Context, id string) (*clusterpb.View, error) {
			return c.look(ctx, id, &clusterpb.LookRequest{})
		})
		if back := sortedKeys(views); len(back) > 0 {
			return fmt.Errorf("node %s answers again, so nothing was changed; see with `p2pmr cluster recover` whether a recovery is still needed", ring.Short(back[0]))
		}
		if last || !delay.For(ctx, min(retryEvery, time.Until(end))) {
			break
		}
	}
	return context.Cause(ctx)
}

// nextGeneration returns the list without the lost members.
func (c *Client) nextGeneration(lost []string) *clusterpb.Roster {
	list := proto.CloneOf(c.roster.Load().Roster)
	list.Epoch++
	list.Generation, list.Recovering, list.Settings.KeepBlocks = peer.NextGeneration(list.Generation), true, true
	for _, id := range lost {
		expel(list, id)
	}
	for _, m := range list.Members {
		m.Dead, m.Leaving = false, false
	}
	return list
}

func (c *Client) rebuild(ctx context.Context, list *clusterpb.Roster, mend func(context.Context) error) ([]kv.Range, error) {
	survivors := ids(list.Members)
	_, err := onEach(ctx, c, survivors, func(ctx context.Context, _ string, node clusterpb.MembersClient) (*clusterpb.Done, error) {
		return node.Expect(ctx, list)
	})
	if err != nil {
		return nil, err
	}
	crash.At("recover.announced")
	c.adopt(list)
	c.host.Enter(list.Generation)
	// A survivor that answers from now on has entered, so its logs stand still.
	s, err := c.salvage(ctx, survivors)
	if err != nil {
		return nil, err
	}
	// The last round has no work. It makes each node forget where shards were.
	for _, round := range []map[string]*clusterpb.Work{s.discard, s.build, nil} {
		_, err := onEach(ctx, c, survivors, func(ctx context.Context, id string, node clusterpb.MembersClient) (*clusterpb.Done, error) {
			return node.Rebuild(ctx, round[id])
		})
		if err != nil {
			return nil, err
		}
		crash.At("recover.round")
	}
	c.router.Reset()
	crash.At("recover.rebuilt")
	if err := mend(ctx); err != nil {
		return nil, err
	}
	crash.At("recover.mended")
	done := proto.CloneOf(list)
	done.Epoch, done.Recovering = list.Epoch+1, false
	stamp(list, done)
	if err := replaceRoster(ctx, c, done); err != nil {
		return nil, err
	}
	c.spread(ctx, list, done)
	return s.lost, nil
}

func (c *Client) salvage(ctx context.Context, survivors []string) (salvage, error) {
	logs, err := onEach(ctx, c, survivors, func(ctx context.Context, _ string, node clusterpb.MembersClient) (*clusterpb.Logs, error) {
		return node.Survivors(ctx, &clusterpb.Done{})
	})
	if err != nil {
		return salvage{}, err
	}
	return planSalvage(logs), nil
}

// onEach makes a call to every one of nodes, and repeats it while the node is out of reach.
func onEach[T any](ctx context.Context, c *Client, nodes []string, call func(context.Context, string, clusterpb.MembersClient) (T, error)) (map[string]T, error) {
	replies := make([]T, len(nodes))
	var calls errgroup.Group
	for i, id := range nodes {
		calls.Go(func() (err error) {
			for began := time.Now(); ; {
				replies[i], err = call(ctx, id, clusterpb.NewMembersClient(c.Conn(id)))
				switch {
				case err == nil:
					return nil
				case ctx.Err() != nil:
					return context.Cause(ctx)
				case status.Code(err) != codes.Unavailable:
					return fmt.Errorf("node %s failed: %s", ring.Short(id), status.Convert(err).Message())
				case time.Since(began) > stepPatience || !delay.For(c.ctx, retryEvery/5):
					return fmt.Errorf("node %s has stopped answering", ring.Short(id))
				}
			}
		})
	}
	err := calls.Wait()
	byNode := map[string]T{}
	for i, id := range nodes {
		byNode[id] = replies[i]
	}
	return byNode, err
}
