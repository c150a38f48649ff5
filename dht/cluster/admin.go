package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// shortestSuffix keeps a slip of the finger from naming a node.
const shortestSuffix = 4

// Resolve returns the ID of the one node, a member or removed, whose ID ends in suffix.
func (c *Client) Resolve(suffix string) (string, error) {
	r := c.roster.Load()
	found := slices.DeleteFunc(slices.Concat(ids(r.Members), r.Removed), func(id string) bool { return !strings.HasSuffix(id, suffix) })
	switch {
	case len(suffix) < shortestSuffix || len(found) > 1:
		return "", fmt.Errorf("%q is too short to name one node; give its ID as `p2pmr cluster status` prints it", suffix)
	case len(found) == 0:
		return "", fmt.Errorf("no node's ID ends in %q; `p2pmr cluster status` lists them", suffix)
	}
	return found[0], nil
}

func (c *Client) editMember(ctx context.Context, id string, change func(*clusterpb.Roster, *clusterpb.Member) error) error {
	return c.edit(ctx, func(list *clusterpb.Roster) error {
		m := memberOf(list, id)
		if m == nil {
			return fmt.Errorf("node %s has been removed; `p2pmr cluster status` lists those that are left", ring.Short(id))
		}
		return change(list, m)
	})
}

// Set changes the cluster's settings. change may be called more than once.
func (c *Client) Set(ctx context.Context, change func(*dht.Settings) error) error {
	return c.edit(ctx, func(list *clusterpb.Roster) error {
		s := settingsOf(list.Settings)
		err := change(&s)
		list.Settings = settingsMessage(s)
		return err
	})
}

func settingsOf(s *clusterpb.Settings) dht.Settings {
	return dht.Settings{
		Replicas: int(s.GetReplicas()), DeadAfter: time.Duration(s.GetDeadAfterNanos()),
		Trash: time.Duration(s.GetTrashNanos()), KeepBlocks: s.GetKeepBlocks(),
	}
}

func settingsMessage(s dht.Settings) *clusterpb.Settings {
	return &clusterpb.Settings{Replicas: uint32(s.Replicas), DeadAfterNanos: int64(s.DeadAfter), TrashNanos: int64(s.Trash), KeepBlocks: s.KeepBlocks}
}

// Excuse keeps a member from being marked dead for so long. Zero ends that.
func (c *Client) Excuse(ctx context.Context, id string, d time.Duration) error {
	return c.editMember(ctx, id, func(_ *clusterpb.Roster, m *clusterpb.Member) error {
		switch {
		case d == 0:
			m.AwayUntilNanos = 0
		case m.Dead || m.Leaving:
			return fmt.Errorf("node %s is %s, and its copies are being made elsewhere; only a live node can go into maintenance", ring.Short(id), stateOf(m))
		default:
			m.AwayUntilNanos = time.Now().Add(d).UnixNano()
		}
		return nil
	})
}

// Leave has a member's votes and blocks moved away. With dead, it is marked dead at once. Leave
// refuses if any shard would then have no majority within reach.
func (c *Client) Leave(ctx context.Context, id string, dead bool) error {
	views := c.survey(ctx, c.roster.Load())
	return c.editMember(ctx, id, func(list *clusterpb.Roster, m *clusterpb.Member) error {
		switch answers := views[id] != nil; {
		case dead && answers:
			return fmt.Errorf("node %s still answers; leave out --dead, and it is emptied first", ring.Short(id))
		case !dead && !answers:
			return fmt.Errorf("node %s does not answer, so it cannot be emptied; start it, or add --dead if it is gone for good", ring.Short(id))
		}
		m.Leaving, m.Dead, m.AwayUntilNanos = true, dead, 0
		return checkMajorities(newRoster(list), views, id)
	})
}

// checkMajorities refuses a list under which a shard would have no majority among the views.
func checkMajorities(r *roster, views map[string]*clusterpb.View, leaver string) error {
	if r.placed == 0 {
		return fmt.Errorf("node %s is the last one that could hold the cluster's data; add another first", ring.Short(leaver))
	}
	for _, info := range shardsIn(views) {
		if goal := r.goal(info); !majority(goal, views) {
			return fmt.Errorf("without node %s, some metadata would have no majority within reach; first start or remove node %s", ring.Short(leaver), ring.Short(absent(goal, views)[0]))
		}
	}
	return nil
}

// Stay undoes Leave.
func (c *Client) Stay(ctx context.Context, id string) error {
	return c.editMember(ctx, id, func(_ *clusterpb.Roster, m *clusterpb.Member) error {
		m.Leaving = false
		return nil
	})
}

// Leaving reports whether a member is being removed, dead or not.
func (c *Client) Leaving(id string) bool { return memberOf(c.roster.Load().Roster, id).GetLeaving() }

// Replicas returns how many shards may still have a replica on a node, and the other members that
// are out of reach and not dead, for which a move may be waiting.
func (c *Client) Replicas(ctx context.Context, id string) (count int, silent []string) {
	r := c.roster.Load()
	views := c.survey(ctx, r)
	shards := shardsIn(views)
	for _, info := range shards {
		if info.Leader == "" || slices.Contains(slices.Concat(info.Voters, info.Learners), id) {
			count++
		}
	}
	if !tiled(shards) {
		count++
	}
	for m := range r.after(id) {
		if views[m.Id] == nil && !m.Dead {
			silent = append(silent, m.Id)
		}
	}
	return count, silent
}

// ErrStaying says that someone has called Stay.
var ErrStaying = errors.New("the removal was cancelled, and the node stays")

// Expel takes a leaving member that holds nothing any more off the list, for good.
func (c *Client) Expel(ctx context.Context, id string) error {
	return c.edit(ctx, func(list *clusterpb.Roster) error {
		if m := memberOf(list, id); m != nil && !m.Leaving {
			return ErrStaying
		}
		expel(list, id)
		return nil
	})
}

func expel(list *clusterpb.Roster, id string) {
	if dropMember(list, id) {
		list.Removed = append(list.Removed, id)
	}
}
