package cluster

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/cluster/watch"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/dht/shard"
)

// Each node probes its neighbour in the list, and names a silent one to the root shard's voters.
// Those then probe it themselves, as they do every dead member, and whichever of them finds its
// time up asks the others. So an idle node makes one call a round, in a cluster of any size.

// sentry is a node's watch, and the members that others have asked it to probe.
type sentry struct {
	sync.Mutex
	watch.Watch
	suspects []string
}

// roundEvery keeps the delay that rounds add small beside --dead-after.
func (c *Client) roundEvery() time.Duration {
	return min(max(c.Settings().DeadAfter/10, 100*time.Millisecond), gossipEvery)
}

// patrol makes rounds of probes until Close. A probe also fetches a newer list.
func (n *Node) patrol() {
	for delay.For(n.ctx, n.roundEvery()) {
		r := n.roster.Load()
		root, votes := n.root()
		neighbours, targets := n.targets(r, votes)
		views := ask(n.ctx, targets, func(ctx context.Context, id string) (*clusterpb.View, error) {
			return n.look(ctx, id, &clusterpb.LookRequest{})
		})
		answers := map[string]bool{}
		for _, id := range targets {
			answers[id] = views[id] != nil
		}
		n.sentry.Lock()
		if votes && root.Leader == "" { // it may be the one that is cut off
			n.sentry.Reset()
		}
		n.sentry.Round(time.Now(), answers)
		n.sentry.Unlock()
		if silent := slices.DeleteFunc(neighbours, func(id string) bool { return answers[id] }); len(silent) > 0 {
			voters := union(r.voters(shard.Root), root.Voters)
			n.running.Go(func() { n.consult(voters, silent) })
		}
	}
}

// root describes the root shard, and reports whether this node votes in it.
func (n *Node) root() (shard.Info, bool) {
	for _, info := range slices.Concat(n.shards.Shards(), n.router.Known()) {
		if info.ID == shard.Root {
			return info, slices.Contains(info.Voters, n.Self())
		}
	}
	return shard.Info{}, false
}

// targets returns whom to probe in this round, and which of those are the node's neighbours.
func (n *Node) targets(r *roster, votes bool) (neighbours, all []string) {
	n.sentry.Lock()
	defer n.sentry.Unlock()
	silent := n.sentry.Silent()
	neighbours = n.sentry.Neighbours(ids(r.next(n.Self(), 1+2*len(silent), false)))
	var watched []string
	if votes {
		watched = slices.DeleteFunc(slices.Concat(r.dead, n.sentry.suspects, silent), func(id string) bool { return memberOf(r.Roster, id) == nil })
	}
	n.sentry.suspects = nil
	return neighbours, union(neighbours, watched)
}

// opinion has the node probe suspects from now on, and returns the changes that it would vote for.
func (n *Node) opinion(suspects []string) *clusterpb.Opinion {
	n.sentry.Lock()
	defer n.sentry.Unlock()
	n.sentry.suspects = union(n.sentry.suspects, suspects)
	r := n.roster.Load()
	gone, steady := n.sentry.Opinion(time.Now(), n.Settings().DeadAfter)
	return &clusterpb.Opinion{
		Gone: slices.DeleteFunc(gone, func(id string) bool { return !mortal(memberOf(r.Roster, id)) }),
		Back: slices.DeleteFunc(steady, func(id string) bool { return !memberOf(r.Roster, id).GetDead() }),
	}
}

// mortal reports whether silence may have a member marked dead.
func mortal(m *clusterpb.Member) bool { return m != nil && !m.Dead && m.AwayUntilNanos == 0 }

func (n *Node) consult(voters, suspects []string) map[string]*clusterpb.Opinion {
	return ask(n.ctx, voters, func(ctx context.Context, id string) (*clusterpb.Opinion, error) {
		return clusterpb.NewMembersClient(n.Conn(id)).Consult(ctx, &clusterpb.Suspects{Ids: suspects})
	})
}

// preside records deaths, returns and the end of maintenance while the node votes in the root shard.
func (n *Node) preside() {
	for delay.For(n.ctx, n.roundEvery()) {
		r, own, now := n.roster.Load(), n.opinion(nil), time.Now()
		over := func(m *clusterpb.Member) bool { return m.AwayUntilNanos != 0 && m.AwayUntilNanos <= now.UnixNano() }
		overdue := slices.ContainsFunc(r.away, func(id string) bool { return over(memberOf(r.Roster, id)) })
		if len(own.Gone)+len(own.Back) == 0 && !overdue {
			continue
		}
		root, votes := n.root()
		if !votes {
			continue
		}
		var gone, back [][]string
		for _, opinion := range n.consult(root.Voters, own.Gone) {
			gone, back = append(gone, opinion.Gone), append(back, opinion.Back)
		}
		dead, returned := watch.Agreed(len(root.Voters), gone), watch.Agreed(len(root.Voters), back)
		if len(dead)+len(returned) == 0 && !overdue {
			continue
		}
		// Opinions go stale, so they do not wait for a majority to come back.
		ctx, cancel := context.WithTimeout(n.ctx, 2*patience)
		err := n.edit(ctx, func(list *clusterpb.Roster) error {
			if list.Epoch != r.Epoch || time.Since(now) > n.sentry.Gap {
				return nil
			}
			for _, m := range list.Members {
				m.Dead = m.Dead && !slices.Contains(returned, m.Id) || mortal(m) && slices.Contains(dead, m.Id)
				if over(m) {
					m.AwayUntilNanos = 0
				}
			}
			return nil
		})
		cancel()
		if err != nil {
			n.config.Log.Debug("a change of state is not recorded yet", "error", err)
		}
	}
}

// logChanges says what a new list changes for members of the old one.
func (n *Node) logChanges(old *clusterpb.Roster, r *roster) {
	changes := r.since(editionOf(old))
	for _, id := range changes.Removed {
		if memberOf(old, id) != nil {
			n.config.Log.Info("a node was removed", "node", ring.Short(id))
		}
	}
	for _, m := range changes.Members {
		if was := memberOf(old, m.Id); was != nil && stateOf(m) != stateOf(was) {
			n.config.Log.Info("a node's state has changed", "node", ring.Short(m.Id), "state", stateOf(m).String())
		}
	}
	if number := r.Rotation.GetNumber(); number != old.GetRotation().GetNumber() {
		n.config.Log.Info("the ticket has been rotated; older tickets and tokens are refused", "rotation", number)
	}
}
