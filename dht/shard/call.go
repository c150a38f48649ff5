package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/ring"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
	"github.com/p2pmr/p2pmr/dht/shard/state"
)

const (
	// callTimeout passes over a leader that has frozen.
	callTimeout = 3 * time.Second
	maxPause    = 100 * time.Millisecond
	// Nodes that seem unreachable are asked only on every so many passes.
	thoroughPass = 8
)

// retry paces the tries of one request.
type retry struct {
	deadline time.Time
	limit    time.Duration
}

func (r *Router) newRetry() *retry { return &retry{time.Now().Add(r.patience), 2 * time.Millisecond} }

// pause waits a little longer each time, and reports whether to try again.
func (r *retry) pause(ctx context.Context) bool {
	delay.For(ctx, r.limit/2+rand.N(r.limit/2))
	r.limit = min(2*r.limit, maxPause)
	return r.goOn(ctx)
}

func (r *retry) goOn(ctx context.Context) bool {
	return ctx.Err() == nil && time.Now().Before(r.deadline)
}

// search is one request's way to its shard's leader.
type search struct {
	*Router
	req *pb.Request
	// silent says of each node that was asked whether it last failed to answer.
	silent map[string]bool
	// holder is the home of the transaction that was in the way, if that was the last answer.
	holder *pb.Ref
	// confirmed is the leader that a follower last named.
	confirmed string
}

// call sends req until a leader gives a final answer, and marks it as a repeat once a copy may have
// been applied. Its error then wraps kv.ErrUnknown if req is a commit.
func (r *Router) call(ctx context.Context, req *pb.Request) (*pb.Reply, error) {
	return (&search{Router: r, req: req, silent: map[string]bool{}}).find(ctx)
}

func (s *search) find(ctx context.Context) (*pb.Reply, error) {
	req, retry := s.req, s.newRetry()
	for pass := 1; ; pass++ {
		asked := map[string]bool{}
		for node := s.next(asked, pass); node != "" && retry.goOn(ctx); node = s.next(asked, pass) {
			asked[node] = true
			reply, err := s.ask(ctx, node)
			if reply != nil || err != nil {
				return reply, err
			}
			if s.holder != nil {
				break // that was the leader
			}
			// Passes differ in length, or a fault that comes in a rhythm could hit the leader's reply in each.
			if s.silent[node] && node == s.shard(ID(req.Shard)).Leader && s.peers.Reachable(node) && rand.N(2) == 0 {
				break
			}
		}
		if !retry.pause(ctx) {
			return nil, s.failure(ctx)
		}
	}
}

// next returns the likeliest node that was not asked in this pass, or "".
func (s *search) next(asked map[string]bool, pass int) string {
	id := ID(s.req.Shard)
	k := s.shard(id)
	fresh := func(node string) bool { return node != "" && !asked[node] }
	if fresh(k.Leader) && !s.silent[k.Leader] && s.peers.Reachable(k.Leader) {
		return k.Leader
	}
	nodes := slices.Concat(k.Voters, s.candidates(id), []string{k.Leader})
	nodes = slices.DeleteFunc(nodes, func(node string) bool { return !fresh(node) })
	reachable := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return !s.peers.Reachable(node) })
	switch answering := slices.IndexFunc(reachable, func(node string) bool { return !s.silent[node] }); {
	case slices.Contains(reachable, k.Leader) && len(asked) > 0:
		return k.Leader
	case len(reachable) > 0:
		return reachable[max(answering, 0)]
	case len(nodes) > 0 && (len(asked) == 0 || pass%thoroughPass == 0):
		return nodes[pass%len(nodes)]
	}
	return ""
}

// ask returns neither a reply nor an error if the search should go on.
func (s *search) ask(ctx context.Context, node string) (reply *pb.Reply, err error) {
	timeout := callTimeout
	if s.req.GetRun() != nil && s.silent[node] && s.confirmed == node {
		timeout *= 4 // it may only be slow, over a very wide row
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer s.whenOvertaken(ctx, ID(s.req.Shard), node, cancel)()
	var reached peer.Peer
	req := &pb.Request{Shard: s.req.Shard, Op: s.req.Op, Repeat: s.req.Repeat, Given: s.req.Given}
	reply, err = pb.NewShardsClient(s.peers.Conn(node)).Call(ctx, req, grpc.Peer(&reached))
	s.silent[node], s.holder = err != nil, reply.GetHolder()
	s.learn(node, reply.GetShards())
	if reply.GetOutcome() == pb.Outcome_NOT_LEADER && len(reply.Shards) > 0 {
		s.confirmed = reply.Shards[0].Leader
	}
	switch {
	case status.Code(err) == codes.InvalidArgument && !s.req.Repeat:
		return nil, errors.New(status.Convert(err).Message())
	case err != nil && reached.Addr == nil: // it was never sent
	case err != nil || reply.Outcome == pb.Outcome_INTERRUPTED:
		s.req.Repeat = true
	case reply.Outcome != pb.Outcome_NOT_LEADER && reply.Outcome != pb.Outcome_BLOCKED:
		return reply, nil
	}
	return nil, nil
}

func (s *search) failure(ctx context.Context) error {
	unknown := s.req.Repeat && (s.req.GetCommand().GetCommit() != nil || s.req.GetRun().GetRef() != nil)
	switch {
	case ctx.Err() != nil && unknown:
		return fmt.Errorf("%w: %w", kv.ErrUnknown, context.Cause(ctx))
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case unknown:
		return fmt.Errorf("%w: %s", kv.ErrUnknown, s.need())
	}
	return fmt.Errorf("%w: %s", kv.ErrUnavailable, s.need())
}

// need says which nodes would let the request through.
func (s *search) need() string {
	id, subject := ID(s.req.Shard), "metadata shard"
	if s.holder != nil {
		id, subject = ID(s.holder.Shard), "an unfinished change is in the way, and its metadata shard"
	}
	voters := s.shard(id).Voters
	if len(voters) == 0 {
		voters = s.candidates(id)
	}
	missing := slices.DeleteFunc(slices.Clone(voters), func(node string) bool {
		silent, asked := s.silent[node]
		return !silent && (asked || s.holder != nil && s.peers.Reachable(node))
	})
	need := fmt.Sprintf("%s %d needs %d of the nodes %s", subject, id, len(voters)/2+1, names(voters))
	if len(missing) == 0 {
		return need + "; check that they run and can reach each other"
	}
	return need + "; start or reconnect " + names(missing) + ", or if they are lost for good, run `p2pmr cluster recover`"
}

func names(nodes []string) string {
	short := make([]string, len(nodes))
	for i, node := range nodes {
		short[i] = ring.Short(node)
	}
	slices.Sort(short)
	return cmp.Or(strings.Join(short, ", "), "(none is known)")
}

// command sends cmd to the shard of a part.
func (r *Router) command(ctx context.Context, part *pb.Ref, cmd *pb.Command, given ...*pb.Given) (pb.Outcome, error) {
	cmd.Version = state.Version
	req := &pb.Request{Shard: part.Shard, Op: &pb.Request_Command{Command: cmd}, Given: given}
	reply, err := r.call(ctx, req)
	if reply.GetOutcome() == pb.Outcome_TOO_OLD && req.Repeat && cmd.GetCommit() != nil {
		err = fmt.Errorf("%w: metadata shard %d was out of reach for too long to tell", kv.ErrUnknown, part.Shard)
	}
	return reply.GetOutcome(), err
}
