package sim

import (
	"context"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

func shardCrash(w *world.World) func(*world.Machine) {
	return world.Pick(w, (*world.Machine).Kill, (*world.Machine).PowerCut)
}

// Large values make logs so long that they are compacted, and so a node that was away needs snapshots.
func TestShardsUnderAllFaults(t *testing.T) {
	world.Run(t, "F8 F9 F10 M13", func(w *world.World) {
		h := &txnHistory{shardRig: new(shardRig).start(w, world.Pick(w, 3, 3, 3, 5)), padding: world.Pick(w, 0, 0, 500, 500, 40_000)}
		stopLoad, heal := h.load(4, 100*time.Millisecond), w.Nemesis(h.machines, 1500*time.Millisecond)
		healClients := w.Nemesis(w.Machines[len(h.machines):], 4*time.Second, world.CrashAtStep, world.Pause, world.ClockJump)
		time.Sleep(12 * time.Second)
		heal()
		healClients()
		stopLoad()
		h.check()
	})
}

// A leader is cut off from the other nodes but not from a client, to which it must show nothing old.
func TestShardsDeposeALeader(t *testing.T) {
	world.Run(t, "M2 M3", func(w *world.World) {
		h := &txnHistory{shardRig: new(shardRig).start(w, 3)}
		p, router := h.client()
		read := func(ctx context.Context) error { return h.run(ctx, router, []int{0}, nil) }
		w.Check(p.Do(read), "read")
		m := h.leader(txnKey(0))
		heal := w.Net.Cut(h.machines, []*world.Machine{m})
		if w.Chance(0.8) { // so that it wakes before it has missed its followers
			m.Pause(time.Minute)
		}
		h.usable("the loss of a leader")
		p.Go(func() { w.Check(read(context.Background()), "read") })
		time.Sleep(w.Between(0, 5*time.Millisecond))
		m.Resume()
		time.Sleep(time.Second)
		heal()
		time.Sleep(time.Second)
		h.check()
	})
}

func TestShardsLoseAllPower(t *testing.T) {
	world.Run(t, "F10", func(w *world.World) {
		h := &txnHistory{shardRig: new(shardRig).start(w, world.Pick(w, 1, 2, 3, 3, 5)), padding: world.Pick(w, 0, 2000, 2000, 60_000)}
		stopLoad := h.load(4, 50*time.Millisecond)
		blackout := func(*world.Machine) {
			for _, m := range h.machines {
				m.PowerCut()
			}
		}
		for range 3 {
			time.Sleep(w.Between(0, 1500*time.Millisecond))
			disarm := w.At(world.Pick(w, "sync.", "send/", "txn."), 1+w.Rand.IntN(20), blackout)
			if time.Sleep(500 * time.Millisecond); !disarm() {
				blackout(nil)
			}
			for i, at := range w.Rand.Perm(len(h.machines)) {
				m := h.machines[at]
				if time.Sleep(w.Between(0, time.Second)); w.Chance(0.3) { // again, while it replays its journal
					disarm := m.At("sync.", 1+w.Rand.IntN(8), shardCrash(w))
					m.Restart()
					time.Sleep(100 * time.Millisecond)
					disarm()
				}
				if m.Restart(); i == len(h.machines)/2 {
					h.usable("the return of a majority")
				}
			}
		}
		stopLoad()
		h.check()
	})
}

func TestShardsOutliveADisk(t *testing.T) {
	world.Run(t, "M13", func(w *world.World) {
		h := &txnHistory{shardRig: new(shardRig).start(w, 3)}
		stopLoad := h.load(w.Rand.IntN(3), 200*time.Millisecond)
		time.Sleep(w.Between(0, time.Second))
		m := h.leader(txnKey(w.Rand.IntN(len(txnState{}))))
		if w.Chance(0.5) {
			heal := m.Disk.Hang()
			h.usable("the hang of a leader's disk")
			heal()
		} else {
			m.Disk.FailSync()
			h.usable("a leader's failed sync")
			w.Eventually(time.Second, "the node whose sync has failed to stop", func() error {
				if m.Up() {
					return world.ErrSync
				}
				return nil
			})
			if w.Chance(0.5) {
				m.PowerCut()
			}
			m.Restart()
		}
		time.Sleep(time.Second)
		stopLoad()
		h.check()
	})
}

// Shards split and move while nodes crash at each step of that, and old mail turns up again.
func TestShardsSplitAndMove(t *testing.T) {
	world.Run(t, "M12", func(w *world.World) {
		rig := &shardRig{voters: 3, splitSize: world.Pick[int64](w, 6<<10, 16<<10)}
		h := &txnHistory{shardRig: rig.start(w, world.Pick(w, 3, 4, 4, 5)), padding: 600}
		var mail []world.Message
		w.Net.Intercept(func(m world.Message) (v world.Verdict) {
			if m.Method == pb.Shards_Raft_FullMethodName && !m.Reply && w.Chance(0.02) {
				mail = append(mail, m)
			}
			return v
		})
		stopLoad, heal := h.load(3, 100*time.Millisecond), func() {}
		if w.Chance(0.5) {
			heal = w.Nemesis(h.machines, 4*time.Second)
		}
		for range 4 {
			point := world.Pick(w, "split.claimed", "split.proposed", "split.applied", "split.copied", "split.born", "split.shed-proposed", "split.shed-applied")
			if len(h.machines) > h.voters && w.Chance(0.4) {
				if h.shift++; w.Chance(0.7) {
					point = world.Pick(w, "move.proposed", "move.applied", "move.snapshot-sent", "move.snapshot-staged", "move.snapshot-installed", "move.removed")
				}
			}
			disarm := w.At(point, world.Pick(w, 1, 1, 2, 3), func(m *world.Machine) {
				shardCrash(w)(m)
				w.After(w.Between(0, 3*time.Second), m.Restart)
			})
			time.Sleep(3 * time.Second)
			disarm()
			shardResend(w, mail)
		}
		heal()
		stopLoad()
		h.settle()
		shardResend(w, mail)
		h.check()
	})
}

// Everything at once: shards split, move, and change their number of voters under all faults and clean stops.
func TestShardsChangeShape(t *testing.T) {
	world.Run(t, "M8 M12", func(w *world.World) {
		padding := world.Pick(w, 300, 300, 30_000)
		rig := (&shardRig{voters: 3, splitSize: int64(30 * padding)}).start(w, 4)
		h := &txnHistory{shardRig: rig, padding: padding}
		stopLoad := h.load(3, 100*time.Millisecond)
		heal, restart := w.Nemesis(h.machines, 2*time.Second), w.Nemesis(h.machines, 4*time.Second, rig.stop)
		for range 5 {
			rig.voters, rig.shift = 1+w.Rand.IntN(4), w.Rand.IntN(4)
			w.Logf("shards are to have %d voters, shifted by %d", rig.voters, rig.shift)
			time.Sleep(w.Between(0, 4*time.Second))
		}
		heal()
		restart()
		stopLoad()
		h.check()
	})
}

// shardResend delivers some Raft mail again, however old it is.
func shardResend(w *world.World, mail []world.Message) {
	for _, i := range w.Rand.Perm(len(mail))[:min(len(mail), 20)] {
		m, letters := mail[i], &pb.Mail{}
		w.Check(proto.Unmarshal(m.Data, letters), "mail")
		if from := m.From.Machine.Process(); from == m.From && from.Alive() {
			w.Fault("late mail", "from %s to %s", from.ID, m.To.ID)
			from.Go(func() {
				if stream, err := pb.NewShardsClient(from.Conn(m.To.ID)).Raft(context.Background()); err == nil {
					_ = stream.Send(letters) // it may be lost like any other
				}
			})
		}
	}
}
