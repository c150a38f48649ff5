package files

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/blocks/fsck"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/tests/sim/nodes"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// Rig is a cluster that stores files, and the history of what was done to them.
type Rig struct {
	*nodes.Cluster
	// Machines are those of the nodes.
	Machines []*world.Machine
	// Judge is a client that no fault is aimed at.
	Judge *User

	w       *world.World
	nodes   map[*world.Machine]*nodes.Node
	stores  map[*world.Machine]*store.Store
	history history
}

// New starts a node on each of the racks, which may repeat. Things stay in the trash for the time given.
func New(w *world.World, trash time.Duration, racks ...string) *Rig {
	r := &Rig{w: w, nodes: map[*world.Machine]*nodes.Node{}, stores: map[*world.Machine]*store.Store{}, history: history{w: w}}
	r.Cluster = nodes.New(w, nodes.Options{
		Settings: dht.Settings{Trash: trash},
		Attach: func(p *world.Process, _ *nodes.Node, member *cluster.Node) func() {
			n := Attach(p, member)
			r.stores[p.Machine] = n.Store
			return n.Start
		},
	})
	for _, rack := range racks {
		m := w.Machine(fmt.Sprint("n", len(r.Machines)), rack)
		r.Machines, r.nodes[m] = append(r.Machines, m), r.Add(m)
	}
	r.Settle(nodes.SettleTime)
	r.Judge = r.Client("judge")
	return r
}

// ID returns the ID of a machine's node.
func (r *Rig) ID(m *world.Machine) string { return r.nodes[m].ID() }

// Skip has the janitors count time as passed.
func (r *Rig) Skip(d time.Duration) {
	for _, m := range r.Machines {
		m.Process().Skipped += d
	}
}

// Holders returns the machines that are sure to have a block on their disks.
func (r *Rig) Holders(id place.BlockID) []*world.Machine {
	return slices.DeleteFunc(slices.Clone(r.Machines), func(m *world.Machine) bool { _, has := Of(m).Copies()[id]; return !has })
}

// Snapshot returns the namespace as it was at one moment of the call.
func (r *Rig) Snapshot() (namespace.Tree, error) {
	memory := new(kv.Memory)
	return namespace.Tree{Store: memory}, r.Judge.Do(func(ctx context.Context, s Session) error {
		var all kv.Batch
		for e, err := range s.Cluster.Cut(ctx, kv.Records()) {
			if err != nil {
				return err
			}
			all.Writes = append(all.Writes, kv.Write{Key: e.Key, Value: e.Value})
		}
		return memory.Commit(ctx, all)
	})
}

// Finish starts the nodes that are down, and makes the checks that follow every test. The drafts of
// dead writers are aged by Skip, which saves simulating an idle minute.
func (r *Rig) Finish() {
	deadline := r.w.Elapsed() + nodes.SettleTime
	for _, m := range r.Machines {
		m.Restart()
	}
	r.Settle(nodes.SettleTime)
	r.w.Eventually(deadline-r.w.Elapsed(), "every block has its copies, and nothing else is left", func() error {
		r.Skip(namespace.DraftTimeout)
		err := r.AtRest()
		if err != nil {
			time.Sleep(4 * time.Second)
		}
		return err
	})
	for _, path := range r.history.paths() {
		r.w.Check(r.Judge.Read(path, 0), "read "+path+" at the end")
	}
	r.history.check()
}

// AtRest fails unless fsck --verify finds all blocks in their places, and the disks hold nothing else.
func (r *Rig) AtRest() error {
	return r.Judge.Do(func(ctx context.Context, s Session) error { return AtRest(ctx, s.Cluster, r.Machines) })
}

// AtRest is Rig.AtRest for any cluster.
func AtRest(ctx context.Context, c dht.Cluster, machines []*world.Machine) error {
	listed := map[string]bool{}
	report, err := fsck.Check(ctx, c, "/", fsck.Options{Verify: true, Trash: true, Each: func(f fsck.File) error {
		for _, b := range f.Blocks {
			listed[b.ID] = true
		}
		return nil
	}})
	if err == nil && (!report.Healthy || report.Misplaced > 0) {
		err = fmt.Errorf("fsck finds %+v", report)
	}
	for _, m := range machines {
		err = errors.Join(err, Of(m).strays(listed))
	}
	return err
}

func (m *Machine) strays(listed map[string]bool) error {
	copies, expected := m.Copies(), 0
	for id := range copies {
		if !listed[id.String()] {
			return fmt.Errorf("%s has the stray block %s", m.Name, id.Short())
		}
		expected += 1 + int((copies[id].Length+store.ChunkSize-1)/store.ChunkSize)
	}
	if have := len(m.disk.records); have != expected {
		return fmt.Errorf("%s has %d records, and its copies need %d", m.Name, have, expected)
	}
	return nil
}
