package shard

import (
	"context"
	"fmt"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard/disk"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
	"github.com/p2pmr/p2pmr/dht/shard/state"
)

// These are the steps of recovering from a lost majority. They work before Start as well as after.
// The caller must see to it that the lost nodes never return, and that routers are Reset.

// Survivor is a replica with a state. Of two, the newer has the higher Term, and then LastIndex.
type Survivor struct {
	ID ID
	// Range is the keys that it has all of. That of a replica that missed a split overlaps the next.
	Range kv.Range
	// Term is that of its last entry.
	Term, LastIndex uint64
}

// Survivors describes the replicas on this node, in the order of their keys.
func (h *Host) Survivors() (all []Survivor) {
	_ = h.do(func() { // a host that has stopped has no replicas
		for _, r := range h.members() {
			s := Survivor{ID: r.id, Range: r.machine.Layout.Range.Keys()}
			if handingOver(r.machine.Layout) {
				s.Range.End = r.machine.Layout.Surplus.Range.End
			}
			s.LastIndex, _ = r.stable.LastIndex()  // never fails
			s.Term, _ = r.stable.Term(s.LastIndex) // nor for that index
			all = append(all, s)
		}
	})
	return all
}

// Revive makes this node's replica the only voter of its shard, with all of its log committed. The shard
// then owns keys, which is its Survivor's range or the start of that. Transactions stop waiting for
// shards that are not among kept.
func (h *Host) Revive(ctx context.Context, id ID, keys kv.Range, kept []ID) error {
	return h.durably(ctx, func() error {
		r := h.replicas[id]
		if r == nil || r.stopped || r.machine == nil || IDAt(keys.Start) != id || keys.Empty() {
			return fmt.Errorf("this node has no replica of metadata shard %d with those keys", id)
		}
		l := r.log
		revive := &pb.Revive{Layout: &pb.Layout{
			Range: pb.NewRange(keys), Members: []*pb.Member{{Replica: l.Replica, Node: h.peers.Self()}},
			LastReplica: max(r.machine.Layout.LastReplica, beyondLost()),
		}}
		for _, id := range kept {
			revive.Kept = append(revive.Kept, uint64(id))
		}
		r.stopped = true
		r.resign()
		h.db.Fence() // its state must stand still before it is loaded again
		l.Term, l.Vote, l.Commit = l.Term+1, 0, l.Last+1
		data := encode(&pb.Command{Version: state.Version, Op: &pb.Command_Revive{Revive: revive}})
		h.store(l.Append([]*raftpb.Entry{{Term: new(l.Term), Index: new(l.Commit), Data: data}}), func() {
			revived, err := h.startReplica(l)
			if r.check(err); err == nil {
				revived.settle()
			}
		})
		return nil
	})
}

// standAlone brings Raft in line with a revived layout.
func (r *replica) standAlone() {
	conf := r.raft.ApplyConfChange(&raftpb.ConfChange{Type: raftpb.ConfChangeAddNode.Enum(), NodeId: new(r.log.Replica)})
	for _, other := range append(conf.Voters, conf.Learners...) {
		if other != r.log.Replica {
			r.raft.ApplyConfChange(&raftpb.ConfChange{Type: raftpb.ConfChangeRemoveNode.Enum(), NodeId: &other})
		}
	}
	r.standIn = 1
	r.noteLayout()
}

// Discard removes this node's replica of a shard, if it has one.
func (h *Host) Discard(ctx context.Context, id ID) error {
	return h.durably(ctx, func() error {
		if r := h.replicas[id]; r != nil {
			r.remove()
		}
		return nil
	})
}

// Recreate makes an empty shard for keys that no replica has survived of, with this node as its only voter.
func (h *Host) Recreate(ctx context.Context, keys kv.Range) error {
	return h.durably(ctx, func() error {
		if r := h.replicas[IDAt(keys.Start)]; r != nil && r.isMember() {
			return fmt.Errorf("this node already has a replica of metadata shard %d", r.id)
		} else if r != nil {
			r.remove()
		}
		h.store([]disk.Unit{h.create(keys, beyondLost())}, nil)
		return nil
	})
}

// beyondLost returns a number above any replica number, term or index that a lost replica has used.
// Nothing is left to ask, but none of those rises a million times a second.
func beyondLost() uint64 { return uint64(time.Now().UnixMicro()) }

// durably has the loop call step, and waits until what that stores is synced.
func (h *Host) durably(ctx context.Context, step func() error) (err error) {
	synced := make(signal)
	if stopped := h.do(func() {
		err = step()
		h.store(nil, func() { close(synced) })
	}); stopped != nil {
		return stopped
	}
	if err != nil {
		return err
	}
	return h.await(ctx, synced, nil)
}
