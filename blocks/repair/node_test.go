package repair_test

import (
	"bytes"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsck"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/repair"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/blocks/transfer"
	"github.com/p2pmr/p2pmr/dht/dhttest"
	"github.com/p2pmr/p2pmr/dht/ring"
)

const blockSize, blocks = 8 << 10, 40

// rig is nodes with real stores and sockets, each running repair.
type rig struct {
	*testing.T
	*dhttest.Cluster
	stores []*store.Store
	files  *client.Client
}

func newRig(t *testing.T, nodes int) *rig {
	t.Parallel()
	r := &rig{T: t}
	r.Cluster = dhttest.Start(t, nodes, func(i int, n *dhttest.Node) {
		log, fresh := slog.New(slog.DiscardHandler), i == len(r.stores)
		if fresh {
			s, err := store.Open(t.TempDir(), log)
			r.must(err)
			t.Cleanup(func() { r.must(s.Close()) })
			r.stores = append(r.stores, s)
		}
		transfer.Register(n, n, r.stores[i])
		node := repair.New(n, n, r.stores[i], log)
		var running sync.WaitGroup
		running.Go(func() { node.Run(t.Context()) })
		t.Cleanup(running.Wait)
	})
	r.files = client.New(r.Client(), nil)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) put(name string, replicas int) {
	r.Helper()
	draft := r.files.LazyDraft()
	w := draft.Write(r.Context(), client.Options{Replicas: replicas, BlockSize: blockSize})
	_, err := w.Write(bytes.Repeat([]byte("x"), blocks*blockSize))
	r.must(err)
	file, err := w.Finish()
	r.must(err)
	r.must(r.files.Tree.Create(r.Context(), "/", []namespace.Item{{Name: name, Ref: file.Ref}}, true))
	r.must(draft.Close())
}

// held counts each node's copies, and then those of all.
func (r *rig) held() (each []int64, all int64) {
	for _, s := range r.stores {
		each = append(each, s.UsedBytes()/blockSize)
		all += each[len(each)-1]
	}
	return each, all
}

// rests waits until every block is where it belongs, and the nodes hold so many copies.
func (r *rig) rests(copies int64) []int64 {
	r.Helper()
	for began := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		report, err := fsck.Check(r.Context(), r.Client(), "/", fsck.Options{})
		r.must(err)
		each, all := r.held()
		if report.Healthy && report.Misplaced == 0 && all == copies {
			return each
		} else if time.Since(began) > time.Minute {
			r.Fatalf("the nodes hold %v, want %d in all; fsck gives %+v", each, copies, report)
		}
	}
}

// staysAt gives repair the time for some rounds, in which it must do nothing.
func (r *rig) staysAt(want []int64) {
	r.Helper()
	time.Sleep(1500 * time.Millisecond)
	if got, _ := r.held(); !slices.Equal(got, want) {
		r.Fatalf("the nodes held %v and now hold %v", want, got)
	}
}

func TestNothingMovesUntilANodeIsDeadAndItsReturnUndoesThat(t *testing.T) {
	r := newRig(t, 5)
	r.put("f", 3)
	before := r.rests(3 * blocks)
	r.Stop(1)
	r.Stop(2)
	r.SetState(2, ring.Maintenance)
	r.staysAt(before)
	r.SetState(1, ring.Dead)
	r.Restart(2)
	r.rests(3*blocks + before[1])
	r.Restart(1)
	r.SetState(1, ring.Live)
	if after := r.rests(3 * blocks); !slices.Equal(after, before) {
		t.Errorf("the nodes held %v and now hold %v", before, after)
	}
}

func TestAWriteThatMissedANodeReachesItOnItsReturn(t *testing.T) {
	r := newRig(t, 3)
	r.Stop(2)
	r.put("f", 3)
	r.staysAt([]int64{blocks, blocks, 0})
	r.Restart(2)
	r.rests(3 * blocks)
}

func TestStandInsForAFullNodeCount(t *testing.T) {
	r := newRig(t, 3)
	r.put("f", 2)
	r.rests(2 * blocks)
	r.stores[0].SetLimit(1)
	r.put("g", 2)
	r.staysAt(r.rests(4 * blocks))
}

func TestRepairStopsShortOfTheLimit(t *testing.T) {
	r := newRig(t, 4)
	const limit = 1 << 20
	r.stores[0].SetLimit(limit)
	r.SetState(0, ring.Dead)
	r.must(r.Nodes[1].Refresh(t.Context()))
	r.files = client.New(r.Nodes[1], nil)
	for _, name := range []string{"a", "b", "c", "d", "e", "f"} {
		r.put(name, 3)
	}
	r.SetState(0, ring.Live)
	if got := r.rests(18 * blocks)[0] * blockSize; got == 0 || got > limit*19/20 {
		t.Errorf("repair gave %d bytes to a node that may hold %d", got, limit)
	}
}

func TestCopiesFollowTheReplicaCount(t *testing.T) {
	r := newRig(t, 4)
	r.put("f", 1)
	for _, replicas := range []int{4, 2} {
		r.must(r.files.Tree.Alter(t.Context(), "/f", namespace.Attributes{Replicas: replicas}))
		_, err := fsck.Check(t.Context(), r.Client(), "/", fsck.Options{Nudge: true})
		r.must(err)
		r.rests(int64(replicas) * blocks)
	}
}

func TestALeavingNodeIsEmptiedEvenOfOnlyCopies(t *testing.T) {
	r := newRig(t, 3)
	r.put("one", 1)
	r.put("three", 3)
	r.SetState(1, ring.Leaving)
	r.put("late", 1) // by a client that has not heard
	r.rests(4 * blocks)
	if left, stuck, err := repair.Remaining(t.Context(), r.Client(), "node-1"); left != 0 || stuck != "" || err != nil {
		t.Errorf("%d blocks remain: %q, %v", left, stuck, err)
	}
}

func TestCopiesOfDeletedFilesDoNotSpread(t *testing.T) {
	r := newRig(t, 2)
	r.put("f", 2)
	r.must(r.files.Tree.Remove(t.Context(), "/f", namespace.Removal{SkipTrash: true}))
	janitor := namespace.Janitor{Store: r.Nodes[0], Led: r.Nodes[0].LedPage, Uptime: func() time.Duration { return 0 }}
	r.must(janitor.Sweep(t.Context(), time.Hour))
	r.Grow(2)
	r.staysAt([]int64{blocks, blocks, 0, 0})
}

func TestACopyThatComesAfterTheSweepIsDropped(t *testing.T) {
	r := newRig(t, 2)
	r.put("f", 1)
	r.staysAt(r.rests(blocks))
	held, _, err := r.stores[0].List(place.BlockID{}, 1)
	r.must(err)
	late := transfer.Block{ID: held[0].ID, Length: held[0].Length, Replicas: 1}
	r.must(transfer.New(r.Nodes[1], r.stores[1]).Keep(t.Context(), late, held[0].Owner, func(int) error { return nil }))
	r.rests(blocks)
}
