package sim

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/peer"
	"github.com/p2pmr/p2pmr/dht/shard"
	"github.com/p2pmr/p2pmr/tests/sim/files"
	"github.com/p2pmr/p2pmr/tests/sim/nodes"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

func TestMembersGrowAndShrink(t *testing.T) {
	world.Run(t, "M8", func(w *world.World) {
		peak := world.Pick(w, 3, 4, 5, 6)
		if w.Chance(0.05) { // it costs ten times as much
			peak = 20
			w.Count("growths to 20", 1)
		}
		r := newMemberRig(w, 1, 1)
		r.load()
		founder, ticket, sleeper := r.Nodes[0], r.Ticket(), r.Client("sleeper")
		w.Check(sleeper.Connect(), "connect")
		sleeper.Machine.Pause(time.Hour)
		for _, size := range []int{2, 3, peak} {
			disarm := r.crashInMove()
			var joining []*nodes.Node
			for len(r.Nodes) < size {
				joining = append(joining, r.enlist())
			}
			for _, n := range joining {
				r.insist(n)
			}
			r.Settle(nodes.SettleTime)
			disarm()
		}
		sleeper.Machine.Resume()
		w.Check(sleeper.Do(func(ctx context.Context, s files.Session) error { return r.transact(ctx, s.Cluster) }), "a client that has slept since the founding")
		for len(r.Nodes) > 1 {
			// A client works only while it knows a live member.
			w.Check(r.Judge.Do(func(ctx context.Context, s files.Session) error { return s.Cluster.Refresh(ctx) }), "read the list of members")
			if slices.Contains(r.Nodes, founder) {
				r.useTicket(ticket)
			}
			r.retire(world.Pick(w, r.Nodes...))
		}
		if err := r.tryRemove(r.Nodes[0].ID(), false, refusalTime); err == nil || !strings.Contains(err.Error(), "is the last one") {
			w.Fatalf("the removal of the last node gave: %v", err)
		}
		r.finish()
	})
}

// The founder and the second node each lose power at any step of their first start.
func TestMembersFoundAndJoinDespiteCrashes(t *testing.T) {
	world.Run(t, "M8", func(w *world.World) {
		c := nodes.New(w, nodes.Options{})
		for range 2 {
			n := c.Place(c.NewMachine())
			n.Boot()
			for range 3 {
				disarm := n.Machine.At(world.Pick(w, "", "sync."), 1+w.Rand.IntN(25), shardCrash(w))
				n.Machine.Restart()
				if err := n.Started(); !disarm() && err != nil {
					w.Fatalf("%s does not start: %v", n, err)
				}
			}
			n.Machine.Restart()
			w.Check(n.Started(), "start "+n.String())
			c.Settle(shardPatience)
		}
		if s, err := c.Status(); err != nil || len(s.Nodes) != 2 {
			w.Fatalf("the members are %+v: %v", s.Nodes, err)
		}
	})
}

// crashInMove has a node or the admin die at some step that is to come, and a node start again soon after.
// Disarm waits for that.
func (r *memberRig) crashInMove() (disarm func()) {
	w := r.w
	type steps struct {
		prefix string
		most   int
	}
	at := world.Pick(w, steps{"move.proposed", 2 * shard.Count}, steps{"move.snapshot-", 3 * shard.Count}, steps{"move.removed", shard.Count},
		steps{"move.", 10 * shard.Count}, steps{"sync.", 200}, steps{"send/", 1000}, steps{"join.", 1}, steps{"members.", 2}, steps{"remove.", 2})
	var victim *world.Machine
	stop := w.At(at.prefix, 1+w.Rand.IntN(at.most), func(m *world.Machine) {
		if m != r.admin.Machine && !slices.Contains(r.Machines, m) {
			return
		}
		victim = m
		shardCrash(w)(m)
		w.After(w.Between(0, 3*time.Second), func() {
			if slices.Contains(r.Machines, m) {
				m.Restart()
			}
		})
	})
	return func() {
		stop()
		for _, n := range r.Nodes {
			if n.Machine == victim {
				r.insist(n)
			}
		}
	}
}

// useTicket fails the run unless a new client works with the ticket.
func (r *memberRig) useTicket(ticket peer.Ticket) {
	p := r.w.Machine("newcomer", "").Boot(nil)
	defer p.Exit()
	r.w.Check(p.Do(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, shardPatience)
		defer cancel()
		c, err := r.Dial(ctx, p, ticket)
		if err != nil {
			return err
		}
		return r.transact(ctx, c)
	}), "a client with the first ticket")
}

// retire removes a node under a crash. Then its disk is wiped at once, or it comes back as it was before.
func (r *memberRig) retire(n *nodes.Node) {
	w, m := r.w, n.Machine
	before, disarm := m.Disk.Image(), r.crashInMove()
	r.remove(n.ID(), false)
	r.strikeOff(n)
	way := w.Rand.IntN(3)
	if way > 0 {
		m.PowerCut()
		m.Disk.Restore(world.Image{})
	}
	disarm()
	if w.Chance(0.3) { // what they know of the removal must be on their disks
		for _, other := range r.Machines {
			other.PowerCut()
			other.Restart()
		}
	}
	for _, other := range r.Nodes {
		r.insist(other)
	}
	r.carriesOn("a removal")
	r.checkNoVotes(n)
	switch way {
	case 1:
		return
	case 2:
		m.Disk.Restore(before)
	}
	m.Restart()
	if err := r.refused(n, w.Elapsed()); !errors.Is(err, cluster.ErrRemoved) && !errors.Is(err, shard.ErrStale) {
		w.Fatalf("the removed node %s has exited with: %v", n, err)
	}
}

// replicasOn returns the shards of which a node has a replica.
func (r *memberRig) replicasOn(n *nodes.Node) (replicas []*clusterpb.Shard) {
	r.w.Check(n.Do(func(ctx context.Context, member *cluster.Node) error {
		view, err := clusterpb.NewMembersClient(member.Conn(n.ID())).Look(ctx, &clusterpb.LookRequest{Shards: true})
		replicas = view.GetReplicas()
		return err
	}), "look at "+n.String())
	return replicas
}

func (r *memberRig) checkNoVotes(gone *nodes.Node) {
	for _, n := range r.Nodes {
		for _, s := range r.replicasOn(n) {
			if s.Leader == n.ID() && slices.Contains(s.Voters, gone.ID()) {
				r.w.Fatalf("%s is removed, and still votes in shard %d", gone, s.Id)
			}
		}
	}
}
