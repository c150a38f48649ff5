package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/tests/sim/files"
	"github.com/p2pmr/p2pmr/tests/sim/nodes"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

func TestMembersRecoverWithoutTheirMajority(t *testing.T) {
	world.Run(t, "M11", func(w *world.World) {
		size := world.Pick(w, 3, 5, 5, 8)
		r := newMemberRig(w, size, 3)
		all := slices.Clone(r.Nodes)
		w.Rand.Shuffle(size, func(i, j int) { all[i], all[j] = all[j], all[i] })
		lost := all[min(size/2, world.Pick(w, 1, 2, 2)):]
		r.strikeOff(lost...)
		want, blocks, old := r.markAllButOne(), r.blocks(), r.Judge
		r.Judge = r.Client("judge2")
		off := w.Chance(0.5)
		mend := r.lose(lost, old, off)

		plan := r.recoverUnderCrash()
		stored := r.stored()
		for bucket, marks := range want {
			key := markKey(bucket)
			got, listed := string(stored[string(key)]), slices.ContainsFunc(plan.LostRanges, func(keys kv.Range) bool { return keys.Contains(key) })
			if !slices.Contains(marks, got) || listed != (got == "") {
				w.Fatalf("shard %d has the mark %q, not one of %q, and that it is listed as lost is %v", bucket+1, got, marks, listed)
			}
		}
		w.Count("ranges lost", len(plan.LostRanges))
		r.carriesOn("the recovery")
		r.load()
		r.Settle(nodes.SettleTime)

		epoch := r.Nodes[0].Member().Epoch()
		if w.Chance(0.3) { // which ends their dials of the lost nodes
			for _, n := range r.Nodes {
				shardCrash(w)(n.Machine)
				r.insist(n)
			}
		}
		mend()
		back := w.Elapsed()
		for _, n := range lost {
			if err := r.refused(n, back); !strings.Contains(err.Error(), "p2pmr cluster rejoin") {
				w.Fatalf("%s has exited with: %v", n, err)
			}
		}
		if old.Do(func(ctx context.Context, s files.Session) error {
			ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
			defer cancel()
			return s.Cluster.Refresh(ctx)
		}) == nil {
			w.Fatalf("a client of the old generation still reads")
		}
		r.Skip(48 * time.Hour)
		time.Sleep(3 * time.Second)
		now := r.blocks()
		for id := range blocks {
			if _, kept := now[id]; !kept {
				w.Fatalf("block %s has gone", id.Short())
			}
		}
		if got := r.Nodes[0].Member().Epoch(); got != epoch {
			w.Fatalf("the lost nodes have moved the epoch from %d to %d", epoch, got)
		}
		if len(plan.LostRanges) > 0 || !off && size > 3 { // files may be lost, or all copies of a block
			r.checkRecords()
			return
		}
		for _, n := range lost {
			r.rejoin(n)
		}
		r.try("collect blocks again", func(ctx context.Context, c *cluster.Client) error {
			return c.Set(ctx, func(s *dht.Settings) error { s.KeepBlocks = false; return nil })
		})
		r.finish()
	})
}

// markAllButOne leaves the second survivor, if there is one, with older logs and cut off for a moment
// more. It returns the marks that each shard may have after a recovery.
func (r *memberRig) markAllButOne() (want [kv.Buckets][]string) {
	for bucket := range want {
		want[bucket] = []string{""}
	}
	time.Sleep(time.Second)
	expect := func(n *nodes.Node, marks ...string) {
		for _, s := range r.replicasOn(n) {
			if s.Id > 0 {
				want[s.Id-1] = marks
			}
		}
	}
	if len(r.Nodes) > 1 {
		expect(r.Nodes[1], "first", "second")
		defer r.w.Net.Isolate(r.Nodes[1].Machine)()
	}
	r.mark("second")
	time.Sleep(5 * time.Second) // until its connections have broken, and nothing is sent again
	expect(r.Nodes[0], "second")
	return want
}

func (r *memberRig) blocks() map[place.BlockID]store.Seal {
	all := map[place.BlockID]store.Seal{}
	for _, m := range r.Machines {
		maps.Copy(all, files.Of(m).Copies())
	}
	return all
}

// lose takes the nodes' power, or else parts them from the rest, so that they go on and remove all files.
func (r *memberRig) lose(lost []*nodes.Node, user *files.User, off bool) (mend func()) {
	side := []*world.Machine{user.Machine}
	for _, n := range lost {
		side = append(side, n.Machine)
	}
	for _, n := range lost {
		if off {
			n.Machine.PowerCut()
		}
	}
	heal := r.w.Net.Isolate(side...)
	if !off {
		r.w.Logf("the old majority removes the files: %v", user.Do(func(ctx context.Context, s files.Session) (err error) {
			for i := range 3 {
				err = errors.Join(err, s.Tree.Remove(ctx, fmt.Sprint("/", i), namespace.Removal{SkipTrash: true}))
			}
			return err
		}))
		time.Sleep(world.Pick(r.w, 0, 0, 2*nodes.DeadAfter))
	}
	return func() {
		heal()
		for _, n := range lost {
			n.Machine.Restart()
		}
	}
}

// recoverUnderCrash runs `cluster recover` until it has finished, and returns its first plan.
func (r *memberRig) recoverUnderCrash() (first cluster.Recovery) {
	w, m := r.w, r.admin.Machine
	prefix := world.Pick(w, "recover.", "recover.", "sync.", "send/p2pmr.cluster")
	victim, struck := world.Pick(w, m, world.Pick(w, r.Machines...)), false
	defer victim.At(prefix, 1+w.Rand.IntN(world.Pick(w, 3, 8, 40)), func(m *world.Machine) {
		struck = true
		shardCrash(w)(m)
		if slices.Contains(r.Machines, m) {
			w.After(w.Between(0, 3*time.Second), m.Restart)
		}
	})()
	w.Eventually(nodes.SettleTime, "the recovery finishes", func() error {
		for _, n := range r.Nodes {
			r.insist(n)
		}
		m.Kill()
		p, harmed := m.Boot(nil), struck
		defer p.Exit()
		err := p.Do(func(ctx context.Context) error { return r.recoverOnce(ctx, p, &first) })
		if w.Logf("recover: %v", err); err != nil && struck == harmed {
			w.Fatalf("a recovery has failed without a fault: %v", err)
		}
		return err
	})
	for _, n := range r.Nodes {
		r.insist(n)
	}
	return first
}

func (r *memberRig) recoverOnce(ctx context.Context, p *world.Process, first *cluster.Recovery) error {
	c, err := r.Dial(ctx, p, world.Pick(r.w, r.Nodes...).Member().Ticket())
	if err != nil {
		return err
	}
	plan, err := c.PlanRecovery(ctx)
	switch {
	case err != nil && first.Survivors != nil && strings.Contains(err.Error(), "needs no recovery"):
		return nil
	case err != nil:
		return err
	case len(plan.Survivors) != len(r.Nodes):
		return fmt.Errorf("the plan keeps %d nodes of %d", len(plan.Survivors), len(r.Nodes))
	case first.Survivors == nil:
		*first = plan
	}
	_, err = c.Recover(ctx, plan, func(ctx context.Context) error {
		_, _, err := namespace.GatherOrphans(ctx, c)
		return err
	})
	return err
}
