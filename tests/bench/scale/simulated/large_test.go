package simulated

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/tests/sim/work"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// These scenarios reach code that only a large cluster runs.

func TestLargeJobWidensItsCircleAndItsSuccessorFollows(t *testing.T) {
	world.Run(t, "", func(w *world.World) {
		const refusing, maps = 140, 10
		f, job := newFleet(w, 200), &work.Job{Output: "/far", Maps: maps, MapTime: 20 * time.Second}
		w.Net.Intercept(func(m world.Message) world.Verdict {
			return world.Verdict{Lose: m.Method == servicepb.Tasks_Work_FullMethodName && f.rank(job, m.To.ID) < refusing && !m.Reply}
		})
		f.submit(job)
		w.Eventually(8*time.Second, "all tasks start", func() error {
			if len(job.Attempts) < maps {
				return fmt.Errorf("%d have", len(job.Attempts))
			}
			return nil
		})
		f.killCoordinator(job)
		f.await(job)
		for _, a := range job.Attempts[:maps] {
			if a.Process.Alive() && a.Finished == 0 {
				w.Fatalf("attempt %v on a live node was given up", a.ID)
			}
		}
		if lost := int(offer.MilliCPUs / 1000); len(job.Attempts) > maps+lost {
			w.Fatalf("%d tasks took %d attempts, of which at most %d were lost", maps, len(job.Attempts), lost)
		}
	})
}

func TestLargeListSpreadsThroughLossAndRotation(t *testing.T) {
	world.Run(t, "", func(w *world.World) {
		f := newFleet(w, 600) // too many for one value
		w.Net.Intercept(func(m world.Message) world.Verdict {
			return world.Verdict{Lose: m.Method == clusterpb.Members_Pass_FullMethodName && w.Chance(0.1)}
		})
		gone := world.Pick(w, f.Nodes...)
		gone.Machine.Kill()
		f.Nodes = f.Running()
		var epoch uint64
		f.onSome(1, "change the list", func(ctx context.Context, _ int, member *cluster.Node, _ *client.Client) error {
			w.Check(member.Rotate(ctx), "rotate")
			w.Check(member.Leave(ctx, gone.ID(), true), "leave")
			defer func() { epoch = member.Epoch() }()
			return member.Expel(ctx, gone.ID())
		})
		w.Eventually(10*time.Second, "all have the list", func() error {
			for _, n := range f.Nodes {
				if m := n.Member(); m.Epoch() < epoch || m.Ticket().Rotation != 1 || len(m.Ring().Members()) != len(f.Nodes) {
					return fmt.Errorf("%s has epoch %d of %d, and rotation %d", n, m.Epoch(), epoch, m.Ticket().Rotation)
				}
			}
			return nil
		})
		f.lists = nil // so the next node works the list out for itself
		f.admit()
	})
}
