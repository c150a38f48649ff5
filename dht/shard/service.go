package shard

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
	"github.com/p2pmr/p2pmr/dht/shard/state"
)

// maxBlocked is how long one call waits for a prepared transaction to get out of its way.
const maxBlocked = 500 * time.Millisecond

var errIncomplete = errors.New("the request is incomplete")

type service struct {
	pb.UnimplementedShardsServer
	host *Host
}

func (s service) Call(ctx context.Context, req *pb.Request) (*pb.Reply, error) {
	h, try := s.host, s.host.read
	if slices.ContainsFunc(req.Given, func(g *pb.Given) bool {
		return g.Check == nil || req.GetCommand() != nil && req.GetCommand().GetCommit() == nil
	}) {
		return nil, status.Error(codes.InvalidArgument, errIncomplete.Error())
	}
	if req.GetRun() != nil {
		replies, err := s.Gather(ctx, &pb.Requests{Requests: []*pb.Request{req}})
		if err != nil {
			return nil, err
		}
		return replies.Replies[0], nil
	}
	if req.GetSplit() != nil {
		try = h.askSplit
	} else if req.GetRead() == nil && req.GetVerify() == nil {
		if err := validate(req.GetCommand()); err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
		admitted, refusal, err := h.screen(ctx, req)
		if err != nil || refusal != nil {
			return refusal, err
		}
		req, try = admitted, h.propose
	}
	for deadline := time.Now().Add(maxBlocked); ; {
		reply, released, err := try(ctx, req)
		if err != nil {
			return nil, err
		}
		if reply.Outcome == pb.Outcome_MOVED {
			reply.Shards = h.statuses()
		}
		if reply.Outcome != pb.Outcome_BLOCKED || h.await(ctx, released, time.After(time.Until(deadline))) != nil || !time.Now().Before(deadline) {
			return reply, nil
		}
	}
}

// validate keeps out of the log what replicas could not apply.
func validate(cmd *pb.Command) error {
	part := partOf(cmd)
	switch {
	case cmd.GetVersion() != state.Version:
		return errors.New("the request is from another version of p2pmr; run the same one everywhere")
	case part == nil && cmd.GetFinish().GetRef() == nil && cmd.GetAbort() == nil,
		part != nil && part.Ref == nil, cmd.GetPrepare() != nil && part.GetHome() == nil:
		return errIncomplete
	}
	var b kv.Batch
	for _, c := range part.GetChecks() {
		b.Checks = append(b.Checks, kv.Check{Range: c.Range.Keys(), Stamp: c.Stamp})
	}
	for _, w := range part.GetWrites() {
		b.Writes = append(b.Writes, kv.Write{Key: w.Key, Value: w.Value})
	}
	return b.CheckSize()
}

func partOf(cmd *pb.Command) *pb.Part {
	if part := cmd.GetCommit(); part != nil {
		return part
	}
	return cmd.GetPrepare()
}

// refusal is a reply from the loop that says what the node knows of a shard.
func (h *Host) refusal(id ID, outcome pb.Outcome) *pb.Reply {
	reply := &pb.Reply{Outcome: outcome}
	if r := h.replicas[id]; r != nil && r.machine != nil {
		reply.Shards = []*pb.Status{r.status()}
	}
	return reply
}

// propose also returns the signal after which a blocked command is worth another try.
func (h *Host) propose(ctx context.Context, req *pb.Request) (reply *pb.Reply, released signal, err error) {
	id, cmd := ID(req.Shard), &pb.Command{Version: state.Version, Waiter: rand.Uint64() | 1, Op: req.GetCommand().Op}
	data, part := encode(cmd), partOf(cmd)
	var p *proposal
	err = h.do(func() {
		outcome := pb.Outcome_NOT_LEADER
		switch r := h.replicas[id]; {
		case r == nil || !r.leads():
		case r.paused():
			outcome, released = pb.Outcome_BLOCKED, r.released
		case r.fences(cmd.GetPrepare()):
			outcome = pb.Outcome_ABORTED
		// A new part must have enough of its window left for its retries.
		case part != nil && !req.Repeat && part.Ref.Born+state.Window/2 < r.machine.Applied:
			outcome = pb.Outcome_TOO_OLD
		default:
			mark(cmd, "proposed")
			p = r.propose(cmd.Waiter, data)
		}
		if p == nil {
			reply = h.refusal(id, outcome)
		}
	})
	if err != nil {
		return &pb.Reply{Outcome: pb.Outcome_NOT_LEADER}, nil, nil // a host that has stopped leads nothing
	}
	if p == nil {
		return reply, released, nil
	}
	if err := h.await(ctx, p.done, nil); err != nil {
		return nil, nil, err
	}
	return p.reply, p.released, nil
}
