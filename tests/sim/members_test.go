package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/tests/sim/files"
	"github.com/p2pmr/p2pmr/tests/sim/nodes"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// Joins, removals, rotations and maintenance go on while faults strike.
func TestMembersUnderAllFaults(t *testing.T) {
	world.Run(t, "M8", func(w *world.World) {
		r := newMemberRig(w, 3+w.Rand.IntN(3), 3)
		r.load()
		first := slices.Clone(r.Nodes)
		heal := w.Nemesis(slices.Clone(r.Machines), w.Between(2*time.Second, 10*time.Second))
		var leaver *nodes.Node
		for end := w.Elapsed() + 30*time.Second; w.Elapsed() < end; time.Sleep(w.Between(0, 10*time.Second)) {
			switch n := world.Pick(w, first...); w.Rand.IntN(4) {
			case 0:
				r.enlist()
			case 1:
				if leaver == nil && len(r.Running()) > 3 {
					leaver = n
					w.Logf("remove %s: %v", n, r.tryRemove(n.ID(), false, 10*time.Second))
				}
			case 2:
				r.try("rotate", func(ctx context.Context, c *cluster.Client) error { return c.Rotate(ctx) })
			case 3:
				r.try("excuse", func(ctx context.Context, c *cluster.Client) error { return c.Excuse(ctx, n.ID(), 5*time.Second) })
			}
		}
		heal()
		healed := w.Elapsed()
		time.Sleep(time.Second) // a node whose sync has just failed is still to exit
		if leaver != nil {
			leaver.Machine.Restart()
			r.strikeOff(leaver)
		}
		for _, n := range r.Nodes {
			n.Machine.Restart()
		}
		for _, n := range r.Nodes {
			r.insist(n)
		}
		if leaver != nil {
			r.remove(leaver.ID(), false)
			_ = r.refused(leaver, w.Elapsed()) // any reason will do
		}
		r.Settle(healed + nodes.SettleTime - w.Elapsed())
		for _, n := range first {
			for _, err := range n.Exits {
				if !strings.Contains(err.Error(), world.ErrSync.Error()) && (n != leaver || !errors.Is(err, cluster.ErrRemoved)) {
					w.Fatalf("%s has exited without cause: %v", n, err)
				}
			}
		}
		r.finish()
	})
}

// try runs a command that a fault may foil.
func (r *memberRig) try(what string, command func(context.Context, *cluster.Client) error) {
	err := r.admin.Do(func(ctx context.Context, s files.Session) error { return command(ctx, s.Cluster) })
	r.w.Logf("%s: %v", what, err)
	r.w.Count(fmt.Sprint(what, " succeeds: ", err == nil), 1)
}

func TestMembersOutliveARack(t *testing.T) {
	world.Run(t, "M5", func(w *world.World) {
		r := newMemberRig(w, world.Pick(w, 3, 4, 5, 6, 9), 3)
		r.load()
		w.Check(r.deadAre(nil), "at first")
		s, err := r.Status()
		if w.Check(err, "status"); len(s.CriticalRacks) > 0 {
			w.Fatalf("the racks %v hold the majority of a shard", s.CriticalRacks)
		}
		rack := world.Pick(w, r.Machines...).Rack
		off := slices.DeleteFunc(slices.Clone(r.Machines), func(m *world.Machine) bool { return m.Rack != rack })
		mend := func() {}
		if w.Chance(0.3) { // only its switch
			mend = w.Net.Isolate(off...)
		} else {
			for _, m := range off {
				m.PowerCut()
			}
		}
		cut := w.Elapsed()
		r.carriesOn("the loss of a rack")
		time.Sleep(cut + nodes.DeadAfter - time.Second - w.Elapsed())
		w.Check(r.deadAre(nil), "before --dead-after")
		w.Eventually(cut+2*nodes.DeadAfter-w.Elapsed(), "the rack's nodes are dead", func() error { return r.deadAre(off) })
		r.carriesOn("the deaths")
		r.mark("") // which the rack still has
		time.Sleep(w.Between(0, 5*time.Second))
		for _, m := range w.Machines { // the weekend
			m.JumpClock(60 * time.Hour)
		}
		time.Sleep(w.Between(0, 5*time.Second))
		w.Check(r.deadAre(off), "after the weekend")
		mend()
		for _, m := range off {
			w.After(w.Between(0, 3*time.Second), m.Restart)
		}
		w.Eventually(30*time.Second, "the rack's nodes are back", func() error { return r.deadAre(nil) })
		r.finish()
	})
}

// deadAre fails unless the list has just these nodes as dead.
func (r *memberRig) deadAre(dead []*world.Machine) error {
	return r.admin.Do(func(ctx context.Context, s files.Session) error {
		err := s.Cluster.Refresh(ctx)
		for _, n := range r.Nodes {
			if m, _ := s.Cluster.Ring().Member(n.ID()); (m.State == ring.Dead) != slices.Contains(dead, n.Machine) {
				err = errors.Join(err, fmt.Errorf("%s is %s", n, m.State))
			}
		}
		return err
	})
}
