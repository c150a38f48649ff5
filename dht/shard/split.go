package shard

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard/disk"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
	"github.com/p2pmr/p2pmr/dht/shard/state"
)

// A shard splits in four steps, each of which follows from the replicated state and so survives any crash.
//
//  1. The leader finds the middle key, and claims the ID that goes with it.
//  2. One entry ends the shard's range there. The keys beyond stay in its state, frozen, as its surplus.
//  3. Each voter copies the surplus into a replica of the new shard. All copies are alike, whenever they are made.
//  4. Once the new shard answers, the surplus is shed. A voter that made no copy gets a snapshot.

const (
	// DefaultSplitSize is the bytes of keys and values beyond which a shard splits.
	DefaultSplitSize = 16 << 20
	// Shards of rows grow so many times as large, since each costs memory and heartbeats.
	rowsFactor = 4
	// keyGrowth is what a key of a row adds to growth, so that a shard of small rows is measured in time.
	keyGrowth = 256
	// unmeasured is growth enough to have any shard measured.
	unmeasured = math.MaxInt64 / 2
	// For fenceTicks in every fencePeriod, a leader that waits to split prepares nothing in the way.
	// The rest of the time is for the case that what is in the way cannot be finished.
	fenceTicks, fencePeriod = 10, 50
)

// splitting is how far a leader has got with a split.
type splitting struct {
	busy   bool   // a task is measuring the shard, or waiting for the new one
	at     []byte // the key that it has claimed
	since  uint64 // the tick of the claim
	handed bool   // the new shard has answered
	// shedding says that an entry is on its way. Sending one at a time keeps a slow disk from being swamped.
	shedding bool
}

// SplitAt sets the size beyond which the shards that this node leads split. 0 means DefaultSplitSize.
func (h *Host) SplitAt(bytes int64) { h.splitSize.Store(cmp.Or(bytes, DefaultSplitSize)) }

// handingOver reports whether a new shard still depends on this one's voters, which must then stay.
func handingOver(l *pb.Layout) bool { return l.Surplus != nil && !l.Surplus.Shedding }

func (r *replica) fenced() bool {
	s := r.office.split
	return s.at != nil && (r.host.ticks-s.since)%fencePeriod < fenceTicks
}

// fences reports whether a part must start over, so that a split can go ahead.
func (r *replica) fences(prepare *pb.Part) bool {
	return r.fenced() && state.Reaches(prepare, r.office.split.at)
}

// split has a leader take the next step, if any.
func (r *replica) split() {
	h, s := r.host, &r.office.split
	if h.router == nil || !r.inOffice() || s.busy || r.paused() {
		return
	}
	layout, limit := r.machine.Layout, h.splitSize.Load()
	if kv.InRows(layout.Range.Start) {
		limit *= rowsFactor
	}
	switch {
	case handingOver(layout) && !s.handed:
		r.inBackground(func() splitting {
			_, err := h.router.call(h.ctx, &pb.Request{Shard: uint64(IDAt(layout.Range.End)), Op: &pb.Request_Verify{Verify: &pb.Verify{}}})
			return splitting{handed: err == nil}
		})
	case layout.Surplus != nil:
		s.shedding = s.shedding || !h.db.Behind() && r.decree(&pb.Command{Op: &pb.Command_Shed{Shed: layout.Range.End}})
	case s.at != nil:
		if !r.machine.HoldsFrom(s.at) {
			r.decree(&pb.Command{Op: &pb.Command_Split{Split: s.at}})
		}
	case r.id != Root && r.grown > limit/4:
		r.grown = 0
		v := r.view()
		r.inBackground(func() splitting {
			at, err := h.chooseKey(v, limit)
			if err != nil {
				h.log.Debug("shard has not split yet", "shard", r.id, "error", err)
			}
			if at != nil || err != nil { // in case this try comes to nothing
				h.post(func() { r.grown = unmeasured })
			}
			return splitting{at: at}
		})
	}
}

// inBackground runs a step outside the loop. Its result counts if the term and the range are still the same.
func (r *replica) inBackground(step func() splitting) {
	h, term, id := r.host, r.office.term, IDAt(r.machine.Layout.Range.End)
	r.office.split.busy = true
	h.tasks.Go(func() {
		result := step()
		h.post(func() {
			if r.office.term == term && IDAt(r.machine.Layout.Range.End) == id {
				result.since = h.ticks
				r.office.split = result
			}
		})
	})
}

// chooseKey closes v, and returns where to split, or nil.
func (h *Host) chooseKey(v *view, limit int64) (at []byte, err error) {
	middle, err := v.Middle(limit)
	v.close()
	if middle == nil || err != nil {
		return nil, err
	}
	return h.claim(middle, v.Layout.Range.Keys())
}

// claims starts the root shard's keys for the IDs that have been given out.
const claims = "\x01s"

// Splits counts, up to limit, the shards that splits have made. Only the root's leader finds any.
func (h *Host) Splits(limit int) (int, error) {
	entries, err := h.LedPage(kv.Prefix([]byte(claims)), limit)
	return len(entries), err
}

// claim returns the first key from wanted on that may start a shard, or nil unless that is in owned. The
// root shard records each ID that is given out, so two keys with one hash never both start a shard.
func (h *Host) claim(wanted []byte, owned kv.Range) (at []byte, err error) {
	err = kv.Update(h.ctx, h.router, func(tx *kv.Txn) error {
		for at = wanted; ; at = kv.After(at) {
			claim := binary.BigEndian.AppendUint64([]byte(claims), uint64(IDAt(at)))
			if _, taken, err := tx.Get(claim); err != nil || !taken {
				tx.Put(claim, at)
				return err
			}
		}
	})
	if err != nil || !owned.Contains(at) {
		return nil, err
	}
	crash.At("split.claimed")
	return at, nil
}

// bear makes this node's replica of the shard that was split off, unless it has or had one.
func (r *replica) bear() {
	// An entry that is yet to be applied may end the handover, or undo the split in a recovery.
	if r.stopped || r.machine == nil || !handingOver(r.machine.Layout) || r.machine.Applied < r.log.Commit {
		return
	}
	h, surplus := r.host, r.machine.Layout.Surplus
	id, layout := IDAt(surplus.Range.Start), &pb.Layout{Range: surplus.Range, LastReplica: r.machine.Layout.LastReplica}
	for _, m := range r.machine.Layout.Members {
		if !m.Learner {
			layout.Members = append(layout.Members, m)
		}
	}
	if h.bearing[id] || h.replicas[id] != nil || h.tombstones[id] >= r.log.Replica || !hasReplica(layout, r.log.Replica) {
		return
	}
	h.bearing[id] = true
	v, space := r.view(), disk.NewSpace()
	l := disk.Log{Shard: uint64(id), Record: &pb.Record{Replica: r.log.Replica, Term: 1}}
	l.Install(space, surplus.Index, 1) // indexes go on rising, since they are the versions of keys
	h.tasks.Go(func() {
		defer v.close()
		err := v.data.CopyTo(h.ctx, space, state.Stored(surplus.Range.Keys()))
		if err == nil {
			err = h.db.Stage(h.ctx, space, state.Seed(layout))
		}
		if err != nil {
			h.fail(err)
			return
		}
		crash.At("split.copied")
		h.post(func() {
			h.store([]disk.Unit{l.Save(nil)}, func() {
				crash.At("split.born")
				delete(h.bearing, id)
				h.launch(l)
			})
		})
	})
}
