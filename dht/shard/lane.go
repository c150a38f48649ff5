package shard

import (
	"bytes"
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
	"github.com/p2pmr/p2pmr/dht/shard/state"
)

// keptAnswer is the longest answer that a receipt holds.
const keptAnswer = 256

// lane lines up the Runs that write to one shard. Its leader runs those that wait against the applied
// state, proposes all their writes as one entry, and takes the next only once that is applied.
type lane struct {
	mu      sync.Mutex
	waiting []*turn
	busy    bool
}

type turn struct {
	req   *pb.Request
	reply *pb.Reply
	done  signal
}

func (h *Host) runWrites(ctx context.Context, reqs []*pb.Request) (replies []*pb.Reply, _ error) {
	turns := make([]*turn, len(reqs))
	for i, req := range reqs {
		turns[i] = &turn{req: req, done: make(signal)}
		l := loadOrNew[lane](&h.lanes, ID(req.Shard))
		l.mu.Lock()
		if l.waiting = append(l.waiting, turns[i]); !l.busy {
			l.busy = true
			go h.drive(ID(req.Shard), l)
		}
		l.mu.Unlock()
	}
	for _, t := range turns {
		if err := h.await(ctx, t.done, nil); err != nil {
			return nil, err
		}
		replies = append(replies, t.reply)
	}
	return replies, nil
}

func loadOrNew[T any](m *sync.Map, key any) *T {
	value, ok := m.Load(key)
	if !ok {
		value, _ = m.LoadOrStore(key, new(T))
	}
	return value.(*T)
}

// take returns the turns of the next entry, among which no Run comes twice.
func (l *lane) take() (turns []*turn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	calls, size := 0, 0
	for _, t := range l.waiting {
		run := t.req.GetRun()
		if calls >= maxCalls || size >= runBytes ||
			slices.ContainsFunc(turns, func(o *turn) bool { return bytes.Equal(o.req.GetRun().Ref.Txn, run.Ref.Txn) }) {
			break
		}
		turns, calls, size = append(turns, t), calls+1+len(run.Calls), size+sizeOf(run.Calls)
	}
	l.waiting, l.busy = slices.Delete(l.waiting, 0, len(turns)), len(turns) > 0
	return turns
}

func sizeOf(calls []*pb.Write) (size int) {
	for _, c := range calls {
		size += len(c.Key) + len(c.Value)
	}
	return size
}

func (h *Host) drive(id ID, l *lane) {
	for turns := l.take(); len(turns) > 0; turns = l.take() {
		if h.db.Behind() {
			_ = h.await(h.ctx, h.db.Stored(), nil) // a host that has stopped refuses the turns
		}
		failure := h.runTurns(id, turns)
		for failure.GetOutcome() == pb.Outcome_MOVED { // a split came first
			failure = h.runTurns(id, turns)
		}
		for _, t := range turns {
			if failure != nil {
				t.reply = failure
			}
			close(t.done)
		}
	}
}

// runTurns gives each turn its reply, or returns one for all.
func (h *Host) runTurns(id ID, turns []*turn) (failure *pb.Reply) {
	var v *view
	var term uint64
	// withLead calls fn in the loop, if the node leads in one term throughout and may propose.
	withLead := func(fn func(*replica) bool) bool {
		failure = &pb.Reply{Outcome: pb.Outcome_NOT_LEADER}
		_ = h.do(func() { // a host that has stopped leads nothing
			r := h.replicas[id]
			if r != nil && r.inOffice() && (term == 0 || term == r.office.term) && !r.paused() && fn(r) {
				failure = nil
			} else {
				failure = h.refusal(id, pb.Outcome_NOT_LEADER)
			}
		})
		return failure == nil
	}
	if !withLead(func(r *replica) bool {
		v, term = r.view(), r.office.term
		v.status = r.status()
		return true
	}) {
		return failure
	}
	ran, err := h.draft(v, turns)
	v.close()
	if err != nil {
		h.fail(err)
		return &pb.Reply{Outcome: pb.Outcome_NOT_LEADER}
	}
	if len(ran.Receipts) == 0 {
		return nil
	}
	cmd := &pb.Command{Version: state.Version, Waiter: rand.Uint64() | 1, Op: &pb.Command_Ran{Ran: ran}}
	data := encode(cmd)
	var p *proposal
	if !withLead(func(r *replica) bool { p = r.propose(cmd.Waiter, data); return p != nil }) {
		return failure
	}
	if h.await(h.ctx, p.done, nil) != nil {
		return &pb.Reply{Outcome: pb.Outcome_INTERRUPTED}
	}
	if p.reply.Outcome != pb.Outcome_DONE {
		return p.reply
	}
	return nil
}

// draft runs the turns that are new, each of which sees the writes of those before it.
func (h *Host) draft(v *view, turns []*turn) (_ *pb.Ran, err error) {
	ran, written := &pb.Ran{}, map[string]*pb.Write{}
	size, count, room := 0, 0, answerBytes
	accept := func(writes []kv.Write) bool {
		more := 0
		for _, w := range writes {
			more += len(w.Key) + len(w.Value)
		}
		if size+more > kv.MaxBatch || count+len(writes) > kv.MaxWrites {
			return false
		}
		size, count = size+more, count+len(writes)
		for _, w := range writes {
			written[string(w.Key)] = &pb.Write{Key: w.Key, Value: w.Value, Delete: w.Delete}
			v.data.Set(state.Draft(w))
		}
		return true
	}
	for _, t := range turns {
		run := t.req.GetRun()
		if t.reply, err = v.Receipt(run.Ref, t.req.Repeat); err != nil {
			return nil, err
		}
		if t.reply != nil {
			t.reply.Shards = []*pb.Status{v.status}
			continue
		}
		t.reply = h.runCalls(h.ctx, v, run, &room, accept)
		ran.Receipts = append(ran.Receipts, &pb.Receipt{Ref: run.Ref, Reply: receiptOf(t.reply)})
	}
	ran.Writes = slices.SortedFunc(maps.Values(written), func(a, b *pb.Write) int { return bytes.Compare(a.Key, b.Key) })
	return ran, nil
}

func receiptOf(reply *pb.Reply) []byte {
	kept := &pb.Reply{Outcome: pb.Outcome_DONE, Answers: slices.Clone(reply.Answers)}
	for i, a := range kept.Answers {
		if len(a.Value) > keptAnswer {
			kept.Answers[i] = &pb.Answer{Lost: true}
		}
	}
	return encode(kept)
}
