package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/repair"
	"github.com/p2pmr/p2pmr/blocks/repair/repairpb"
	"github.com/p2pmr/p2pmr/dht/reserve"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/tests/sim/files"
	"github.com/p2pmr/p2pmr/tests/sim/nodes"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

const blockReads = "/p2pmr.block.Blocks/Read"

// replicaCount is a count that a file may have had until some time.
type replicaCount struct {
	replicas int
	until    time.Duration
}

// copyGuard fails the run at the moment that a drop leaves a block of /file with too few copies on all
// disks together. A drop may go by any count that the file has had since its node asked for confirmations.
type copyGuard struct {
	w      *world.World
	rig    *files.Rig
	blocks []place.BlockID
	counts []replicaCount
}

const forever = 1000 * time.Hour

func guardCopies(w *world.World, r *files.Rig, blocks, replicas int) *copyGuard {
	g := &copyGuard{w: w, rig: r, counts: []replicaCount{{replicas, forever}}}
	w.Check(r.Judge.Put("/file", files.Blocks(blocks, replicas), false), "put")
	for _, m := range r.Machines {
		g.blocks = slices.AppendSeq(g.blocks, maps.Keys(files.Of(m).Copies()))
	}
	asked := map[*world.Machine]time.Duration{}
	w.Net.Intercept(func(m world.Message) world.Verdict {
		if q := new(repairpb.Question); m.Method == repairpb.Repair_Look_FullMethodName && !m.Reply && proto.Unmarshal(m.Data, q) == nil && q.Verify {
			asked[m.From.Machine] = w.Elapsed()
		}
		return world.Verdict{}
	})
	for _, m := range r.Machines {
		files.Of(m).Removing = func(id place.BlockID) {
			least := len(r.Machines)
			for _, c := range g.counts {
				if c.until >= asked[m] {
					least = min(least, c.replicas)
				}
			}
			w.Count("surplus copies dropped", 1)
			if left := len(r.Holders(id)); left < least {
				w.Fatalf("%s drops block %s, which leaves %d copies of %d", m.Name, id.Short(), left, least)
			}
		}
	}
	return g
}

func (g *copyGuard) setReplicas(replicas int) {
	g.w.Operation()
	g.w.Logf("setrep %d", replicas)
	g.counts = append(g.counts, replicaCount{replicas, forever})
	last := len(g.counts) - 1
	var changed error
	_ = g.rig.Judge.Do(func(ctx context.Context, s files.Session) error { // the nudge may be lost
		if changed = s.Tree.Alter(ctx, "/file", namespace.Attributes{Replicas: replicas}); changed != nil {
			return changed
		}
		for i := range g.counts[:last] {
			if g.counts[i].until == forever {
				g.counts[i].until = g.w.Elapsed()
			}
		}
		repair.Nudge(ctx, s.Cluster, g.blocks)
		return nil
	})
	g.w.Check(changed, "setrep")
}

// flap has a node begin to leave, and stay after all.
func flap(w *world.World, r *files.Rig, m *world.Machine, meanwhile func()) {
	w.Fault("leave and stay", "%s", m.Name)
	_ = r.Judge.Do(func(ctx context.Context, s files.Session) error { return s.Cluster.Leave(ctx, r.ID(m), false) }) // it may be refused
	meanwhile()
	w.Eventually(time.Minute, "the node stays", func() error {
		return r.Judge.Do(func(ctx context.Context, s files.Session) error { return s.Cluster.Stay(ctx, r.ID(m)) })
	})
}

func TestFilesKeepTheirCountOfCopies(t *testing.T) {
	world.Run(t, "F5", func(w *world.World) {
		r := filesOnNodes(w, 4)
		g := guardCopies(w, r, 8, world.Pick(w, 1, 1, 2, 3))
		for range 5 {
			// The first node to get so far stops, or only its dropping does, as behind a slow write.
			stalled, stall := make(chan struct{}), w.Between(time.Second, 6*time.Second)
			disarm := w.At(world.Pick(w, "repair.marked", "repair.confirmed", "block.before-drop", "block.before-drop"), 1, func(m *world.Machine) {
				if close(stalled); w.Chance(0.25) {
					m.Pause(stall)
				} else {
					w.Fault("stalled drop", "%s for %v", m.Name, stall)
					time.Sleep(stall)
				}
			})
			await := func() {
				select {
				case <-stalled:
				case <-time.After(3 * time.Second):
				}
			}
			switch leaver := world.Pick(w, r.Machines...); w.Rand.IntN(3) {
			case 0:
				g.setReplicas(1)
				await()
				g.setReplicas(2 + w.Rand.IntN(2))
			case 1:
				flap(w, r, leaver, func() { await(); g.setReplicas(1 + w.Rand.IntN(3)) })
			default:
				flap(w, r, leaver, await)
			}
			time.Sleep(w.Between(stall/2, stall+time.Second))
			disarm()
		}
		r.Finish()
	})
}

func TestFilesAreReadWhileRepairCrashes(t *testing.T) {
	world.Run(t, "F6", func(w *world.World) {
		r := filesOnNodes(w, 4)
		guardCopies(w, r, 6, 1+w.Rand.IntN(3))
		w.Check(r.Judge.Put("/long", files.Shape{Size: 300_000}, false), "put")
		stop := files.Repeat([]*files.User{r.Client("reader"), r.On(world.Pick(w, r.Machines...))}, func(u *files.User) {
			_ = u.Read(world.Pick(w, "/file", "/file", "/file", "/long"), w.Between(0, time.Second)) // it may be out of reach, never missing
		})
		for range 3 {
			disarm := w.At(world.Pick(w, "repair.", "repair.", "block.", "send"+blockReads, "receive/p2pmr.repair.Repair/Fetch"), 1+w.Rand.IntN(12), func(m *world.Machine) {
				world.Pick(w, (*world.Machine).Kill, (*world.Machine).PowerCut)(m)
				if slices.Contains(r.Machines, m) {
					w.After(w.Between(0, 3*time.Second), m.Restart)
				}
			})
			if victim := world.Pick(w, r.Machines...); w.Chance(0.2) {
				victim.PowerCut()
				time.Sleep(2 * nodes.DeadAfter)
				victim.Restart()
			} else {
				flap(w, r, victim, func() { time.Sleep(w.Between(time.Second, 5*time.Second)) })
			}
			time.Sleep(w.Between(0, 3*time.Second))
			disarm()
		}
		stop()
		r.Finish()
	})
}

// Every node is up, so every read must succeed.
func TestFilesAreReadWhileTheirBlocksMove(t *testing.T) {
	world.Run(t, "F6", func(w *world.World) {
		r := filesOnNodes(w, 3)
		guardCopies(w, r, 5, 1)
		w.Check(r.Judge.Put("/one", files.Shape{Size: 9000, Options: client.Options{Replicas: 1}}, false), "put")
		delay := world.Pick(w, 0, 150*time.Millisecond, 2*time.Second)
		w.Net.Intercept(func(m world.Message) (v world.Verdict) {
			if m.Method == blockReads && !m.Reply && !slices.Contains(r.Machines, m.From.Machine) {
				v.Delay = w.Between(0, delay)
			}
			return v
		})
		users := []*files.User{r.Client("first"), r.Client("second")}
		for _, m := range r.Machines {
			users = append(users, r.On(m))
		}
		stop := files.Repeat(users, func(u *files.User) {
			w.Check(u.Read(world.Pick(w, "/file", "/one"), w.Between(0, time.Second)), "a read while blocks move")
		})
		for range 6 {
			flap(w, r, world.Pick(w, r.Machines...), func() { time.Sleep(w.Between(300*time.Millisecond, 2*time.Second)) })
			time.Sleep(w.Between(0, 2*time.Second))
		}
		stop()
		r.Finish()
	})
}

func TestFilesOutliveARack(t *testing.T) {
	world.Run(t, "M5", func(w *world.World) {
		r := files.New(w, 24*time.Hour, "a", "b", "c", "a", "b", "c")
		const count = 8
		for i := range count {
			w.Check(r.Judge.Put(fmt.Sprint("/", i), files.Blocks(4, 0), false), "put")
		}
		// Repair would need half as much again, and may take all but a twentieth of the room for blocks.
		rack, room := world.Pick(w, "a", "b", "c"), map[*world.Machine]int64{}
		var off []string
		for _, m := range r.Machines {
			if m.Rack == rack {
				m.PowerCut()
				off = append(off, r.ID(m))
			} else {
				room[m] = files.Of(m).Used()*5/4 + 20_000
				files.Of(m).Capacity = reserve.Margin + 8<<20 + room[m]
			}
		}
		cut := w.Elapsed()
		w.Eventually(10*time.Second, "the rest carry on", func() error {
			return errors.Join(r.Judge.Put("/new", files.Shape{Size: 10}, true), r.Judge.Read("/0", 0))
		})
		w.Eventually(cut+2*nodes.DeadAfter-w.Elapsed(), "the rack's nodes are dead", func() error {
			return r.Judge.Do(func(ctx context.Context, s files.Session) error {
				err := s.Cluster.Refresh(ctx)
				for _, id := range off {
					if m, _ := s.Cluster.Ring().Member(id); m.State != ring.Dead {
						return errors.New("one is not")
					}
				}
				return err
			})
		})
		time.Sleep(5 * time.Second)
		for m, room := range room {
			if used := files.Of(m).Used(); used > room-room/20 {
				w.Fatalf("repair has filled %s with %d bytes of %d", m.Name, used, room)
			}
			files.Of(m).Capacity = 0
		}
		for i := range count {
			switch name := fmt.Sprint("/", i); w.Rand.IntN(4) {
			case 0:
				w.Check(r.Judge.Put(name, files.AnyShape(w), true), "put")
			case 1, 2:
				w.Check(r.Judge.Remove(name, w.Chance(0.5)), "remove")
			}
		}
		time.Sleep(3 * time.Second)
		r.Skip(60 * time.Hour)
		time.Sleep(w.Between(0, 20*time.Second))
		r.Finish()
	})
}
