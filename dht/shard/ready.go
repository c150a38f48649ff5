package shard

import (
	"encoding/binary"
	"fmt"
	"math"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/shard/disk"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

// How much of the applied log is kept: a short tail always, and more for a member that is catching up.
const (
	tailEntries = 512
	tailBytes   = 1 << 20
	// allTailBytes is shared by the replicas of a node.
	allTailBytes = 16 << 20
	catchUpBytes = 32 << 20
)

// settle does all that Raft asks for.
func (r *replica) settle() {
	for !r.stopped {
		r.noteLead()
		r.confirmReads()
		// Raft ignores the word to stand while a change of members is committed but not applied.
		if r.handover != nil && r.machine != nil && r.machine.Applied >= r.raft.BasicStatus().GetCommit() {
			r.step(r.handover)
			r.handover = nil
		}
		if !r.raft.HasReady() {
			return
		}
		ready := r.raft.Ready()
		for _, m := range ready.Messages {
			switch m.GetTo() {
			case raft.LocalAppendThread:
				r.check(r.save(m))
			case raft.LocalApplyThread:
				r.check(r.apply(m))
			default:
				r.send(m)
			}
		}
		r.answerReads(ready.ReadStates)
		r.progress.raise()
	}
}

// check stops the host if err is not nil.
func (r *replica) check(err error) {
	if err != nil {
		r.stopped = true
		r.host.fail(fmt.Errorf("shard %d: %w", r.id, err))
	}
}

// save queues what Raft wants stored, and holds back the responses that depend on it.
func (r *replica) save(m *raftpb.Message) error {
	mustSync := len(m.Entries) > 0 || m.Snapshot != nil
	if m.GetTerm() != 0 {
		mustSync = mustSync || m.GetTerm() != r.log.Term || m.GetVote() != r.log.Vote
		r.log.Term, r.log.Vote, r.log.Commit = m.GetTerm(), m.GetVote(), m.GetCommit()
	}
	if m.Snapshot != nil {
		if err := r.install(m.Snapshot); err != nil {
			return err
		}
	}
	if !mustSync && len(m.Responses) == 0 {
		return nil
	}
	var units []disk.Unit
	if mustSync {
		units, r.host.round.promises = r.log.Append(m.Entries), true
	}
	r.host.store(units, func() {
		if !r.stopped {
			r.check(r.stable.Append(m.Entries))
			r.respond(m)
		}
	})
	return nil
}

func (r *replica) respond(m *raftpb.Message) {
	for _, response := range m.Responses {
		if response.GetTo() == r.log.Replica {
			r.step(response)
		} else {
			r.send(response)
		}
	}
}

// install switches to the staged space that the snapshot names.
func (r *replica) install(s *raftpb.Snapshot) error {
	old := disk.Space(r.log.Space)
	r.log.Install(disk.Space(binary.BigEndian.Uint64(s.Data)), s.Metadata.GetIndex(), s.Metadata.GetTerm())
	r.appliedTerm = s.Metadata.GetTerm()
	if err := r.loadState(); err != nil {
		return err
	}
	r.installs++
	layout := r.machine.Layout
	r.host.store(nil, func() {
		crash.At("move.snapshot-installed")
		r.installs--
		r.stored = layout
		r.check(r.stable.ApplySnapshot(s))
		if old != 0 {
			r.host.wipe(old)
		}
	})
	return nil
}

func (r *replica) apply(m *raftpb.Message) error {
	for _, e := range m.Entries {
		if err := r.applyEntry(e); err != nil {
			return err
		}
	}
	r.respond(m)
	r.tidy()
	r.bear()
	return nil
}

func (r *replica) applyEntry(e *raftpb.Entry) error {
	data, change := e.Data, &raftpb.ConfChange{}
	if e.GetType() == raftpb.EntryConfChange {
		if err := proto.Unmarshal(data, change); err != nil {
			return err
		}
		data = change.Context
	}
	var cmd *pb.Command
	if len(data) > 0 {
		cmd = &pb.Command{}
		if err := proto.Unmarshal(data, cmd); err != nil {
			return err
		}
	}
	reply, err := r.machine.Apply(e.GetIndex(), cmd)
	if err != nil {
		return err
	}
	mark(cmd, "applied")
	r.appliedTerm = e.GetTerm()
	r.grown += int64(len(data) + keyGrowth*len(cmd.GetRan().GetWrites()))
	if alters(cmd) {
		r.altered = e.GetIndex()
	}
	// Raft may put an empty entry in the place of a change of members, and tells nobody.
	if cmd == nil || cmd.GetLayout() != nil {
		r.office.proposedLayout = 0
	}
	// A node needs the members of its groups and of the cluster even if it restarts alone.
	urgent := false
	switch done := reply.Outcome == pb.Outcome_DONE; {
	case cmd.GetLayout() != nil && done:
		urgent = true
		r.raft.ApplyConfChange(change)
		r.noteLayout()
	case cmd.GetSplit() != nil && done:
		urgent = true
		r.office.split, r.grown = splitting{}, unmeasured
		r.noteLayout()
	case cmd.GetShed() != nil:
		r.office.split.shedding = false
	case cmd.GetRevive() != nil:
		urgent = true
		r.standAlone()
	case r.id == Root && done:
		urgent = true
		r.host.announce()
	}
	if cmd.GetFinish() != nil {
		r.released.raise()
	}
	for _, txn := range cmd.GetForget().GetTxns() {
		delete(r.office.tidying, string(txn))
	}
	r.answer(cmd.GetWaiter(), reply)
	if urgent || r.data.Full() {
		r.flush()
	}
	return nil
}

// mark is the crash point of a step that a command has reached.
func mark(cmd *pb.Command, step string) {
	switch {
	case cmd.GetPrepare() != nil:
		crash.At("txn.prepare-" + step)
	case len(cmd.GetCommit().GetOthers()) > 0:
		crash.At("txn.decision-" + step)
	case cmd.GetFinish() != nil:
		crash.At("txn.finish-" + step)
	case cmd.GetForget() != nil:
		crash.At("txn.forget-" + step)
	case cmd.GetLayout() != nil:
		crash.At("move." + step)
	case cmd.GetSplit() != nil:
		crash.At("split." + step)
	case cmd.GetShed() != nil:
		crash.At("split.shed-" + step)
	}
}

// flush stores the state, and then drops the part of the log that nobody needs.
func (r *replica) flush() {
	if r.stopped || r.machine == nil || r.machine.Applied == r.flushed {
		return
	}
	h, data, applied, layout := r.host, r.data, r.machine.Applied, r.machine.Layout
	unit, synced := data.Flush(applied)
	r.flushed = applied
	h.db.Store([]disk.Unit{unit}, func() {
		h.post(func() {
			synced()
			if r.stopped || r.data != data {
				return
			}
			if r.stored = layout; r.installs == 0 {
				r.check(r.compact(applied))
			}
		})
	})
}

func (r *replica) compact(applied uint64) error {
	entries, err := r.stable.Entries(r.log.Base+1, applied+1, math.MaxUint64)
	if err != nil {
		return err
	}
	needed := uint64(math.MaxUint64)
	if r.leads() {
		r.raft.WithProgress(func(member uint64, _ raft.ProgressType, p tracker.Progress) {
			if p.State != tracker.StateReplicate {
				p.Match = p.Next - 1
			}
			if r.hears(member) {
				needed = min(needed, p.Match+1)
			}
		})
	}
	size, tail := 0, min(tailBytes, allTailBytes/len(r.host.replicas))
	for kept := range entries {
		e := entries[len(entries)-1-kept]
		size += len(e.Data)
		if (kept >= tailEntries || size > tail) && (e.GetIndex() < needed || size > catchUpBytes) {
			r.host.store(r.log.Compact(e.GetIndex(), e.GetTerm()), nil)
			return r.stable.Compact(e.GetIndex())
		}
	}
	return nil
}
