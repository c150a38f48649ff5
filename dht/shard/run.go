package shard

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

const (
	// A Run takes no more calls once it has runBytes, and a message no more Runs once it has messageBytes.
	runBytes, messageBytes = 512 << 10, 4 << 20
	// linger is how long calls to a node gather behind a message that is not yet answered.
	linger = 10 * time.Millisecond
	// Long answers come in several messages of about replyBytes, so that one is made while another is read.
	replyBytes, maxSenders = 512 << 10, 4
	txnSize                = 16
)

// errand is the calls of one caller to one shard.
type errand struct {
	shard   ID
	calls   []*pb.Write
	places  []int // of the calls among the caller's
	size    int
	answers []*pb.Answer // nil if all are to be made again
	err     error
	done    signal
}

type route struct {
	node   string
	writes bool
}

// outbox holds the errands that wait for the next message on a route.
type outbox struct {
	mu      sync.Mutex
	waiting []*errand
	senders int
	// most is how many errands would bring replyBytes of answers, to go by the last message, or 0.
	most int
}

// Run has leaders run the procedure for each call, at most once if it writes, and for those of one key
// in order. Concurrent calls to a node share a message. After an error, some calls may have been made.
func (r *Router) Run(ctx context.Context, writes bool, calls []kv.Call) ([][]byte, error) {
	answers, pending := make([][]byte, len(calls)), make([]int, len(calls))
	for i := range pending {
		pending[i] = i
	}
	for retry := r.newRetry(); len(pending) > 0; {
		if ctx.Err() != nil {
			return nil, partly(context.Cause(ctx), writes && len(pending) < len(calls))
		}
		errands, rest, err := r.errands(calls, pending)
		if err != nil {
			return nil, err
		}
		for _, e := range errands {
			r.dispatch(e, writes)
		}
		for _, e := range errands {
			select {
			case <-e.done:
			case <-ctx.Done():
				return nil, partly(context.Cause(ctx), writes)
			}
			if e.err != nil {
				return nil, partly(e.err, writes && (len(errands) > 1 || len(pending) < len(calls)))
			}
			for i, place := range e.places {
				switch {
				case e.answers == nil || e.answers[i].Again:
					rest = append(rest, place)
				case e.answers[i].Lost:
					return nil, fmt.Errorf("%w: its answer was lost on the way", kv.ErrUnknown)
				default:
					answers[place] = e.answers[i].Value
				}
			}
		}
		if len(rest) < len(pending) {
			retry.deadline = time.Now().Add(r.patience)
		} else if !retry.pause(ctx) {
			err := cmp.Or(context.Cause(ctx), fmt.Errorf("%w: shard %d has not served the call in %v", kv.ErrUnavailable, errands[0].shard, r.patience))
			return nil, partly(err, writes && len(pending) < len(calls))
		}
		slices.Sort(rest)
		pending = rest
	}
	return answers, nil
}

// partly keeps an error from saying that nothing was written when something may have been.
func partly(err error, written bool) error {
	if written && !errors.Is(err, kv.ErrUnknown) {
		return fmt.Errorf("%w: %w", kv.ErrUnknown, err)
	}
	return err
}

// errands divides the first of the pending calls among their shards, and returns the rest.
func (r *Router) errands(calls []kv.Call, pending []int) (errands []*errand, rest []int, _ error) {
	total, known := 0, r.count()
	for n, place := range pending {
		call := calls[place]
		id, err := r.owner(call.Key)
		if err != nil {
			return nil, nil, err
		}
		at := slices.IndexFunc(errands, func(e *errand) bool { return e.shard == id })
		// Once a new shard is known, a key's later call could overtake its earlier one.
		if n > 0 && r.count() != known || total >= messageBytes || at >= 0 && (len(errands[at].calls) == maxCalls || errands[at].size >= runBytes) {
			return errands, slices.Clone(pending[n:]), nil
		}
		if at < 0 {
			at, errands = len(errands), append(errands, &errand{shard: id, done: make(signal)})
		}
		e, size := errands[at], len(call.Key)+len(call.Body)
		e.calls, e.places = append(e.calls, &pb.Write{Key: call.Key, Value: call.Body}), append(e.places, place)
		e.size, total = e.size+size, total+size
	}
	return errands, nil, nil
}

func (r *Router) count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.shards)
}

func (r *Router) dispatch(e *errand, writes bool) {
	to := route{r.shard(e.shard).Leader, writes}
	box := loadOrNew[outbox](&r.outboxes, to)
	box.mu.Lock()
	defer box.mu.Unlock()
	if box.waiting = append(box.waiting, e); box.senders == 0 || box.senders < maxSenders && box.most > 0 && len(box.waiting) >= box.most {
		box.senders++
		go r.empty(to, box)
	}
}

func (b *outbox) take() []*errand {
	b.mu.Lock()
	defer b.mu.Unlock()
	n := 0
	for size := 0; n < len(b.waiting) && size < messageBytes && (n < b.most || b.most == 0); n++ {
		size += b.waiting[n].size
	}
	taken := slices.Clone(b.waiting[:n])
	if b.waiting = slices.Delete(b.waiting, 0, n); n == 0 {
		b.senders--
	}
	return taken
}

// empty sends one message after another. If one is slow, a new goroutine takes over.
func (r *Router) empty(to route, box *outbox) {
	for errands := box.take(); len(errands) > 0; errands = box.take() {
		relief := time.AfterFunc(linger, func() { r.empty(to, box) })
		answered := r.send(to, errands)
		box.mu.Lock()
		box.most = 1 + len(errands)*replyBytes/(1+answered)
		box.mu.Unlock()
		if !relief.Stop() {
			return
		}
	}
}

// merge makes one request of each shard's errands, as far as they fit.
func (r *Router) merge(errands []*errand, writes bool) (reqs []*pb.Request, senders [][]*errand) {
	for _, e := range errands {
		at := slices.IndexFunc(reqs, func(req *pb.Request) bool {
			calls := req.GetRun().Calls
			return ID(req.Shard) == e.shard && len(calls)+len(e.calls) <= maxCalls && (!writes || sizeOf(calls) < runBytes)
		})
		if at < 0 {
			run := &pb.Run{}
			if writes {
				run.Ref = &pb.Ref{Txn: make([]byte, txnSize), Born: r.shard(e.shard).applied}
				_, _ = rand.Read(run.Ref.Txn) // never fails
			}
			at, reqs, senders = len(reqs), append(reqs, &pb.Request{Shard: uint64(e.shard), Op: &pb.Request_Run{Run: run}}), append(senders, nil)
		}
		run := reqs[at].GetRun()
		run.Calls, senders[at] = append(run.Calls, e.calls...), append(senders[at], e)
	}
	return reqs, senders
}

// send leaves each request that the node does not settle to a search of its own. That outlives any one
// caller, and ends with the router's patience. It returns the bytes of the node's answers.
func (r *Router) send(to route, errands []*errand) (answered int) {
	reqs, senders := r.merge(errands, to.writes)
	var out *pb.Replies
	var reached peer.Peer
	var err error
	if to.node != "" && r.peers.Reachable(to.node) {
		ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
		out, err = pb.NewShardsClient(r.peers.Conn(to.node)).Gather(ctx, &pb.Requests{Requests: reqs},
			grpc.Peer(&reached), grpc.CallContentSubtype(gatherCodec{}.Name()))
		cancel()
	}
	for i, req := range reqs {
		var reply *pb.Reply
		if i < len(out.GetReplies()) {
			reply = out.Replies[i]
			r.learn(to.node, reply.Shards)
		}
		if reply.GetOutcome() == pb.Outcome_DONE {
			for _, a := range reply.Answers {
				answered += len(a.Value)
			}
			deliver(senders[i], reply, nil)
			continue
		}
		repeat := err != nil && reached.Addr != nil || reply.GetOutcome() == pb.Outcome_INTERRUPTED
		s := &search{Router: r, req: &pb.Request{Shard: req.Shard, Op: req.Op, Repeat: repeat}, silent: map[string]bool{}}
		if err != nil {
			s.silent[to.node] = true
		}
		go func() {
			reply, err := s.find(context.Background())
			if reply.GetOutcome() == pb.Outcome_TOO_OLD && s.req.Repeat {
				err = fmt.Errorf("%w: shard %d was out of reach for too long to tell", kv.ErrUnknown, req.Shard)
			}
			deliver(senders[i], reply, err)
		}()
	}
	return answered
}

func deliver(errands []*errand, reply *pb.Reply, err error) {
	answers := reply.GetAnswers()
	for _, e := range errands {
		if e.err = err; len(answers) >= len(e.calls) {
			e.answers, answers = answers[:len(e.calls)], answers[len(e.calls):]
		}
		close(e.done)
	}
}
