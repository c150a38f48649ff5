package cluster

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/shard"
)

// Status is the cluster as its nodes report it.
type Status struct {
	// Settled says that every shard has a leader and its full set of voters, whether or not all are up.
	Settled bool `json:"settled"`
	// Serving says that every shard has a leader and a majority within reach.
	Serving bool `json:"serving"`
	// Spread says that every shard is led by the node that the ring picks, so no leader is about to change.
	Spread bool   `json:"-"`
	Epoch  uint64 `json:"epoch"`
	// Recovering says that a recovery has begun and not ended.
	Recovering bool `json:"recovering"`
	// KeepBlocks says that no block is collected, as after a recovery.
	KeepBlocks bool `json:"keep_blocks"`
	// Nodes are in order of ID.
	Nodes []NodeStatus `json:"nodes"`
	// Removed are the IDs of former members.
	Removed []string `json:"-"`
	// CriticalNodes and CriticalRacks are those whose loss, beside the nodes that are already out
	// of reach, would take the majority from a shard.
	CriticalNodes []string `json:"critical_nodes"`
	CriticalRacks []string `json:"critical_racks"`
}

// NodeStatus is one member.
type NodeStatus struct {
	ID      string `json:"id"`
	Host    string `json:"host"`
	Rack    string `json:"rack"`
	Version string `json:"version"`
	// State is what the member list records, and stays "live" for a while after the node falls silent.
	State     string   `json:"state"`
	Reachable bool     `json:"reachable"`
	UsedBytes int64    `json:"used_bytes"`
	FreeBytes int64    `json:"free_bytes"`
	Addrs     []string `json:"addrs"`
}

// Status asks every member at once, and waits about two seconds for a silent one. It needs no majority.
func (c *Client) Status(ctx context.Context) (Status, error) {
	r, views, err := c.currentViews(ctx)
	if err != nil {
		return Status{}, err
	}
	return judge(r, views), nil
}

// currentViews surveys until no member knows of a newer list.
func (c *Client) currentViews(ctx context.Context) (*roster, map[string]*clusterpb.View, error) {
	for {
		r := c.roster.Load()
		views := c.survey(ctx, r)
		switch {
		case ctx.Err() != nil:
			return nil, nil, context.Cause(ctx)
		case len(views) == 0:
			return nil, nil, fmt.Errorf("%w at any of its addresses; start its nodes", ErrUnreachable)
		case r == c.roster.Load():
			return r, views, nil
		}
	}
}

// majority reports whether more than half of voters have answered.
func majority(voters []string, views map[string]*clusterpb.View) bool {
	return 2*len(absent(voters, views)) < len(voters)
}

func absent(nodes []string, views map[string]*clusterpb.View) []string {
	return slices.DeleteFunc(slices.Clone(nodes), func(id string) bool { return views[id] != nil })
}

// survey returns the view of each member that answers.
func (c *Client) survey(ctx context.Context, r *roster) map[string]*clusterpb.View {
	return ask(ctx, ids(r.GetMembers()), func(ctx context.Context, id string) (*clusterpb.View, error) {
		return c.look(ctx, id, &clusterpb.LookRequest{Shards: true, NoHints: true, UsedBytes: true})
	})
}

// judge draws the status from the views of the members that answered.
func judge(r *roster, views map[string]*clusterpb.View) Status {
	shards := shardsIn(views)
	whole := tiled(shards) && !r.Recovering
	s := Status{Settled: whole, Serving: whole, Spread: whole, Epoch: r.Epoch, Removed: r.Removed, Recovering: r.Recovering, KeepBlocks: r.Settings.GetKeepBlocks()}
	for _, m := range r.Members {
		s.Nodes = append(s.Nodes, NodeStatus{
			ID: m.Id, Host: m.Host, Rack: m.Rack, Version: m.Version, Addrs: m.Addrs,
			State:     stateOf(m).String(),
			Reachable: views[m.Id] != nil, UsedBytes: views[m.Id].GetUsedBytes(), FreeBytes: views[m.Id].GetFreeBytes(),
		})
	}
	nodes, racks := map[string]bool{}, map[string]bool{}
	for _, info := range shards {
		up := slices.DeleteFunc(slices.Clone(info.Voters), func(voter string) bool { return views[voter] == nil })
		spare := len(up) - (len(info.Voters)/2 + 1)
		goal := r.goal(info)
		s.Serving = s.Serving && info.Leader != "" && spare >= 0
		s.Settled = s.Settled && s.Serving && complete(info, goal)
		s.Spread = s.Spread && slices.Index(goal, info.Leader) == 0
		if spare < 0 {
			continue
		}
		inRack := map[string]int{}
		for _, voter := range up {
			if spare == 0 {
				nodes[voter] = true
			}
			rack := memberOf(r.Roster, voter).Rack
			if inRack[rack]++; inRack[rack] > spare && rack != "" {
				racks[rack] = true
			}
		}
	}
	s.CriticalNodes, s.CriticalRacks = sortedKeys(nodes), sortedKeys(racks)
	return s
}

// shardsIn returns each shard as its leader sees it, in the order of their keys. One whose leader
// did not say so itself has none, and is as some other replica sees it.
func shardsIn(views map[string]*clusterpb.View) []shard.Info {
	shards := map[shard.ID]shard.Info{}
	for node, view := range views {
		for _, info := range shardInfos(view.Replicas) {
			if info.Leader != node {
				info.Leader = ""
			}
			if best := shards[info.ID]; info.Leader != "" || best.Leader == "" && len(info.Voters) > len(best.Voters) {
				shards[info.ID] = info
			}
		}
	}
	return slices.SortedFunc(maps.Values(shards), func(a, b shard.Info) int {
		return cmp.Or(bytes.Compare(a.Range.Start, b.Range.Start), cmp.Compare(a.ID, b.ID))
	})
}

// tiled reports whether each key has exactly one of shards, which are in order.
func tiled(shards []shard.Info) bool {
	next := shard.AllKeys.Start
	for _, info := range shards {
		if !bytes.Equal(info.Range.Start, next) {
			return false
		}
		next = info.Range.End
	}
	return bytes.Equal(next, shard.AllKeys.End)
}

// sortedKeys is never nil, which JSON would show as null.
func sortedKeys[V any](set map[string]V) []string {
	return append([]string{}, slices.Sorted(maps.Keys(set))...)
}
