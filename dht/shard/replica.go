package shard

import (
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/liblog"
	"github.com/p2pmr/p2pmr/dht/shard/disk"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
	"github.com/p2pmr/p2pmr/dht/shard/state"
)

const (
	// electionTicks makes a follower stand after 1 to 2 s of silence.
	electionTicks = 10
	// lonelyTicks is how often a replica that hears no leader asks whether it is still a member.
	lonelyTicks = 20
	flushTicks  = 10
)

// replica is one member of one group. It belongs to the loop.
type replica struct {
	host *Host
	id   ID
	raft *raft.RawNode
	log  disk.Log
	// stable is all of the log that is synced. Compaction keeps it small.
	stable *raft.MemoryStorage
	// installs counts the snapshots that log has and stable lacks.
	installs int
	stopped  bool
	touched  bool // it is in the round's list

	// These are nil until the first snapshot.
	data        *disk.State
	machine     *state.Machine
	stored      *pb.Layout // as synced
	flushed     uint64     // the last entry whose changes are on their way to the disk
	appliedTerm uint64
	// grown is the bytes applied since its size was last measured.
	grown int64
	// No entry after the one at altered has changed what a cut sees.
	altered uint64
	pauses  map[*pause]bool

	nodes    map[uint64]string // by replica, from layouts and letters
	heard    map[uint64]uint64 // by replica, the tick of its last letter
	lead     uint64
	standIn  int             // ticks until it stands, if it has no leader then
	handover *raftpb.Message // the leader's word to stand, until all that is committed is applied
	progress signal          // raised whenever Raft had anything to do
	released signal          // raised when a prepared part is finished, or the lead changes
	office   office
}

// startReplica adds the replica that l records.
func (h *Host) startReplica(l disk.Log) (*replica, error) {
	r := &replica{
		host: h, id: ID(l.Shard), log: l, stable: raft.NewMemoryStorage(), grown: unmeasured, pauses: map[*pause]bool{},
		nodes: map[uint64]string{}, heard: map[uint64]uint64{}, progress: make(signal), released: make(signal),
	}
	if l.Space != 0 {
		if err := r.load(); err != nil {
			return nil, err
		}
	}
	var err error
	r.raft, err = raft.NewRawNode(&raft.Config{
		ID: l.Replica, Storage: storage{r.stable, r}, Applied: l.Applied, AsyncStorageWrites: true,
		ElectionTick: electionTicks, HeartbeatTick: 1, PreVote: true, CheckQuorum: true,
		MaxSizePerMsg: 1 << 20, MaxInflightMsgs: 256, MaxInflightBytes: 8 << 20, MaxUncommittedEntriesSize: 16 << 20,
		DisableProposalForwarding: true, StepDownOnRemoval: true,
		Logger: liblog.New(h.log.With("shard", r.id), "raft"),
	})
	if err != nil {
		return nil, err
	}
	h.replicas[r.id] = r
	r.touch()
	return r, nil
}

func (r *replica) load() error {
	if err := r.host.db.Resume(r.log); err != nil {
		return err
	}
	entries, err := r.host.db.Entries(r.log)
	if err != nil {
		return err
	}
	if err := r.stable.ApplySnapshot(snapshotAt(r.log.Base, r.log.BaseTerm, nil)); err != nil {
		return err
	}
	if err := r.stable.Append(entries); err != nil {
		return err
	}
	if r.appliedTerm, err = r.stable.Term(r.log.Applied); err != nil {
		return err
	}
	if err := r.loadState(); err != nil {
		return err
	}
	r.stored = r.machine.Layout
	return nil
}

func (r *replica) loadState() error {
	data := r.host.db.State(disk.Space(r.log.Space))
	machine, err := state.Load(data, r.log.Applied)
	if err == nil {
		r.data, r.machine, r.altered, r.flushed = data, machine, machine.Applied, machine.Applied
		r.noteLayout()
	}
	return err
}

func (r *replica) noteLayout() {
	for _, m := range r.machine.Layout.Members {
		r.nodes[m.Replica] = m.Node
	}
	r.host.announce()
}

// remove stops the replica and leaves a tombstone.
func (r *replica) remove() {
	h, space := r.host, disk.Space(r.log.Space)
	r.stopped = true
	r.resign()
	delete(h.replicas, r.id)
	h.tombstones[r.id] = r.log.Replica
	tombstone := disk.Log{Shard: r.log.Shard, Record: &pb.Record{Replica: r.log.Replica, Removed: true}}
	h.store([]disk.Unit{tombstone.Save(nil)}, func() {
		crash.At("move.removed")
		h.wipe(space)
	})
	h.announce()
}

// touch has the replica settled at the end of the round.
func (r *replica) touch() {
	if !r.touched {
		r.touched, r.host.round.touched = true, append(r.host.round.touched, r)
	}
}

func (r *replica) step(m *raftpb.Message) {
	_ = r.raft.Step(m) // refuses only what Raft may as well have lost
	r.touch()
}

func (r *replica) tick() {
	r.raft.Tick()
	r.touch()
	if r.standIn--; r.standIn == 0 && r.raft.BasicStatus().Lead == raft.None {
		_ = r.raft.Campaign() // if it cannot, the election timeout follows
	}
	now := r.host.ticks
	if now%flushTicks == 0 {
		r.flush()
	}
	if now%lonelyTicks == 0 && !r.leads() && !r.hears(r.lead) {
		r.askIfMember()
	}
	r.tidy()
	r.forget()
	r.split()
	r.bear()
}

// standSoon spares a group that has no leader its election timeout. Its voters stand in turn, all
// but one that is gone, and pre-vote keeps that from disturbing a leader that others still hear.
func (r *replica) standSoon(gone uint64) {
	if r.machine == nil {
		return
	}
	voters := confOf(r.machine.Layout).Voters
	if len(voters) == 1 && !r.leads() {
		_ = r.raft.Campaign()
		r.touch()
	}
	voters = slices.DeleteFunc(voters, func(v uint64) bool { return v == gone })
	if at := slices.Index(voters, r.log.Replica); at >= 0 {
		r.standIn = 1 + 3*((at+int(r.id))%len(voters))
	}
}

// hears reports whether a member has written lately.
func (r *replica) hears(member uint64) bool {
	at, ok := r.heard[member]
	return member == r.log.Replica || ok && r.host.ticks < at+electionTicks
}

func (r *replica) isMember() bool {
	return r.machine != nil && hasReplica(r.machine.Layout, r.log.Replica)
}

func hasReplica(l *pb.Layout, replica uint64) bool {
	return slices.ContainsFunc(l.Members, func(m *pb.Member) bool { return m.Replica == replica })
}

func (r *replica) status() *pb.Status {
	layout := r.machine.Layout
	s := &pb.Status{Shard: uint64(r.id), Range: layout.Range, Leader: r.nodes[r.lead], Term: r.log.Term, Applied: r.machine.Applied}
	for _, m := range layout.Members {
		if m.Learner {
			s.Learners = append(s.Learners, m.Node)
		} else {
			s.Voters = append(s.Voters, m.Node)
		}
	}
	return s
}

// view is a replica's state at one moment, for use outside the loop. The host stays open until it is closed.
type view struct {
	*state.Reader
	data *disk.View
	host *Host
	// These are set for a request, the first only for the shard that it is addressed to.
	released signal
	status   *pb.Status
}

func (r *replica) view() *view {
	r.host.tasks.Add(1)
	data := r.data.View()
	return &view{Reader: r.machine.Freeze(data), data: data, host: r.host}
}

func (v *view) close() {
	v.data.Close()
	v.host.tasks.Done()
}

// storage is what Raft reads. Members and snapshots come from the replica's state.
type storage struct {
	*raft.MemoryStorage
	r *replica
}

func (s storage) InitialState() (*raftpb.HardState, *raftpb.ConfState, error) {
	l := s.r.log
	// The commit index is stored only along with other things, and ahead of a long append.
	commit := min(max(l.Commit, l.Applied), l.Last)
	return &raftpb.HardState{Term: new(l.Term), Vote: new(l.Vote), Commit: &commit}, confOf(s.r.stored), nil
}

func (s storage) Snapshot() (*raftpb.Snapshot, error) { return s.r.snapshot(), nil }

func (r *replica) snapshot() *raftpb.Snapshot {
	return snapshotAt(r.machine.Applied, r.appliedTerm, r.machine.Layout)
}

func snapshotAt(index, term uint64, l *pb.Layout) *raftpb.Snapshot {
	return &raftpb.Snapshot{Metadata: &raftpb.SnapshotMetadata{Index: &index, Term: &term, ConfState: confOf(l)}}
}

func confOf(l *pb.Layout) *raftpb.ConfState {
	conf := &raftpb.ConfState{AutoLeave: new(false)}
	for _, m := range l.GetMembers() {
		if m.Learner {
			conf.Learners = append(conf.Learners, m.Replica)
		} else {
			conf.Voters = append(conf.Voters, m.Replica)
		}
	}
	return conf
}
