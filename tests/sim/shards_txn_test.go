package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
	"github.com/p2pmr/p2pmr/dht/shard/state"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// Each of two rivals writes its own key only if it finds the other's absent, by a read of that key or of a
// range. Those are the shapes of two creates of one name, a create in a folder that is being removed, and two
// moves that would make a circle. All four keys may lie in different shards.
func TestShardsRivals(t *testing.T) {
	world.Run(t, "F8", func(w *world.World) {
		rig := new(shardRig).start(w, 3)
		heal := w.Nemesis(rig.machines, 3*time.Second)
		const pairs = 40
		var marks [pairs][2][]byte
		var won [pairs][2]bool
		bucket := func() []byte { return []byte{kv.FirstBucket + byte(w.Rand.IntN(4))} }
		for i := range marks {
			if marks[i] = [2][]byte{fmt.Append(bucket(), i, "a/x"), fmt.Append(bucket(), i, "b/x")}; w.Chance(0.25) {
				marks[i][1] = marks[i][0]
			}
		}
		var racing sync.WaitGroup
		for side := range 2 {
			p, router := rig.client()
			for i, keys := range marks {
				theirs := world.Pick(w, kv.Only(keys[1-side]), kv.Prefix(bytes.TrimSuffix(keys[1-side], []byte("x"))))
				mine, other := []byte{byte(side)}, fmt.Append(bucket(), "other", i, side)
				race := func(tx *kv.Txn) error {
					own, _, err := tx.Get(keys[side])
					if won[i][side] = bytes.Equal(own, mine); err != nil || won[i][side] {
						return err
					}
					found, err := tx.Scan(theirs, 1)
					if won[i][side] = len(found) == 0; won[i][side] {
						tx.Put(keys[side], mine)
						tx.Put(other, mine)
					}
					return err
				}
				racing.Go(func() {
					time.Sleep(time.Duration(i)*150*time.Millisecond + w.Between(0, 4*time.Millisecond))
					for p.Do(func(ctx context.Context) error { return kv.Update(ctx, router, race) }) != nil {
						w.Count("races run again", 1)
					}
					w.Operation()
				})
			}
		}
		time.Sleep(pairs * 150 * time.Millisecond)
		heal()
		racing.Wait()
		stored := rig.settle()
		for i, keys := range marks {
			for side, key := range keys {
				if won[i][0] == won[i][1] || bytes.Equal(stored[string(key)], []byte{byte(side)}) != won[i][side] {
					w.Fatalf("the rivals for %q were told %v, and %q holds %v", keys, won[i], key, stored[string(key)])
				}
			}
		}
	})
}

// A node or the client crashes at a step of a commit over three shards, and stays down. Replies get lost.
// In the end every request comes again, a day later by all clocks.
func TestShardsCommitOnce(t *testing.T) {
	world.Run(t, "F9", func(w *world.World) {
		h := &txnHistory{shardRig: new(shardRig).start(w, 3)}
		var requests []*pb.Request
		loss := 0.0
		stopWatching := w.Net.Intercept(func(m world.Message) (v world.Verdict) {
			if req := new(pb.Request); m.Method == pb.Shards_Call_FullMethodName && !m.Reply && proto.Unmarshal(m.Data, req) == nil && req.GetCommand() != nil {
				requests = append(requests, req)
			}
			return world.Verdict{Lose: m.Reply && w.Chance(loss)}
		})
		for range 4 {
			point, most := "txn."+world.Pick(w, "prepared", "answered", "finishing", "finished", "resolving"), 1
			if w.Chance(0.7) {
				point, most = "txn."+world.Pick(w, "prepare-", "decision-", "finish-", "forget-"), 4
			}
			if w.Chance(0.3) {
				point, most = world.Pick(w, "sync.", "send"+pb.Shards_Call_FullMethodName, "receive"+pb.Shards_Call_FullMethodName), 16
			}
			p, router := h.client()
			if point == "txn.resolving" {
				p.Machine.At("txn.prepared", 1, shardCrash(w))
			}
			disarm := w.At(point, 1+w.Rand.IntN(most), shardCrash(w))
			loss = world.Pick(w, 0, 0.3)
			_ = p.Do(func(ctx context.Context) error { // the history has the outcome
				return h.run(ctx, router, world.Pick(w, nil, []int{0, -7}), []int{0, 6, 12})
			})
			loss = 0
			h.usable("a crash at " + point)
			time.Sleep(300 * time.Millisecond)
			disarm()
			for _, m := range h.machines {
				m.Restart()
			}
			w.Eventually(shardPatience, "the node to return", h.placed)
			time.Sleep(w.Between(0, time.Second))
		}
		stopWatching()
		if w.Chance(0.02) {
			shardOutgrowWindow(h.shardRig)
		}
		before := h.settle()
		for _, m := range h.machines {
			m.JumpClock(24 * time.Hour)
		}
		shardRepeat(h.shardRig, requests)
		if !maps.EqualFunc(before, h.settle(), bytes.Equal) {
			w.Fatalf("a request that came again has changed what is stored")
		}
		h.check()
	})
}

// shardOutgrowWindow has the first shard forget the requests that it has seen.
func shardOutgrowWindow(r *shardRig) {
	const writers = 256
	p, router := r.client()
	var writing sync.WaitGroup
	for range writers {
		writing.Go(func() {
			r.w.Check(p.Do(func(ctx context.Context) (err error) {
				for range state.Window/writers + 4 {
					err = errors.Join(err, router.Commit(ctx, kv.Batch{Writes: []kv.Write{{Key: []byte{kv.FirstBucket}, Delete: true}}}))
				}
				return err
			}), "write")
		})
	}
	writing.Wait()
}

// shardRepeat sends requests to the nodes again, in any order.
func shardRepeat(r *shardRig, requests []*pb.Request) {
	p, _ := r.client()
	for _, i := range r.w.Rand.Perm(len(requests)) {
		r.w.Fault("late request", "to shard %d", requests[i].Shard)
		for _, m := range r.machines {
			r.w.Check(p.Do(func(ctx context.Context) error {
				reply, err := pb.NewShardsClient(p.Conn(m.Name)).Call(ctx, requests[i])
				if reply.GetOutcome() == pb.Outcome_TOO_OLD {
					r.w.Count("requests refused as too old", 1)
				}
				return err
			}), "a repeated request")
		}
	}
}
