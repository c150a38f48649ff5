package repair

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/repair/repairpb"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/blocks/transfer"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/ring"
)

const (
	idSize = len(place.BlockID{})
	// fetchMemory is shared by a node's fetches. Each takes its length within these bounds, as the
	// store holds two batches of a long block at most. Many short ones then share each sync.
	fetchMemory, leastShare, mostShare = 32 << 20, 1 << 20, 16 << 20
)

var errMalformed = status.Error(codes.InvalidArgument, "the question about a block is malformed")

type server struct {
	repairpb.UnimplementedRepairServer
	node *Node
	// fetching has a channel for each block on its way here, which is closed at the end.
	fetching sync.Map
}

func (s *server) Look(ctx context.Context, q *repairpb.Question) (*repairpb.Answer, error) {
	blocks := s.node.store
	answer := &repairpb.Answer{Room: blocks.RoomForRepair(), UsedBytes: blocks.UsedBytes()}
	if err := blocks.CheckRoom(); errors.Is(err, store.ErrFull) {
		answer.Full = err.Error()
	}
	for _, id := range q.Blocks {
		if len(id) != idSize {
			return nil, errMalformed
		}
		_, condition, err := blocks.Look(place.BlockID(id))
		if err == nil && q.Verify && condition == store.Sound {
			condition, err = blocks.Check(place.BlockID(id))
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		answer.Conditions = append(answer.Conditions, byte(condition))
	}
	return answer, nil
}

func (s *server) Nudge(_ context.Context, q *repairpb.Question) (*repairpb.Nothing, error) {
	for _, id := range q.Blocks {
		if len(id) != idSize {
			return nil, errMalformed
		}
		if _, condition, _ := s.node.store.Look(place.BlockID(id)); condition != store.Absent {
			s.node.nudged.add(place.BlockID(id))
		}
	}
	return new(repairpb.Nothing), nil
}

func (s *server) Remaining(ctx context.Context, _ *repairpb.Nothing) (*repairpb.Remainder, error) {
	n := s.node
	if !n.leaving() { // it must refuse new blocks before it may say that it has none
		if err := n.cluster.Refresh(ctx); err != nil {
			return nil, err
		}
	}
	left := &repairpb.Remainder{Blocks: int64(n.store.Writing())} // first, as these turn into copies
	for page, err := range n.pages() {
		if err != nil {
			return nil, err
		}
		left.Blocks += int64(len(page))
	}
	if left.Blocks > 0 {
		left.Stuck = n.trouble.lasting()
		if n.cluster.Settings().KeepBlocks {
			left.Stuck = "no block is dropped after a recovery until `p2pmr cluster set` allows it"
		}
		signal(n.sweepSoon)
	}
	return left, nil
}

func (s *server) Fetch(ctx context.Context, wanted *repairpb.Blocks) (*repairpb.Fetched, error) {
	var all errgroup.Group
	all.SetLimit(fetchMemory / leastShare)
	for _, b := range wanted.Blocks {
		all.Go(func() error { return s.fetchOnce(ctx, b) })
	}
	if err := all.Wait(); err != nil {
		return &repairpb.Fetched{Problem: err.Error()}, nil //nolint:nilerr // The call itself worked.
	}
	return new(repairpb.Fetched), nil
}

// fetchOnce waits for any other fetch of the block, after which there is mostly nothing to do.
func (s *server) fetchOnce(ctx context.Context, b *repairpb.Block) error {
	if len(b.Id) != idSize || len(b.File) != idSize || len(b.Draft) != idSize || b.Length <= 0 {
		return errors.New("a request for a block is malformed")
	}
	id, done := place.BlockID(b.Id), make(chan struct{})
	for {
		other, busy := s.fetching.LoadOrStore(id, done)
		if !busy {
			break
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer close(done)
	defer s.fetching.Delete(id)
	block := transfer.Block{ID: id, Length: b.Length, Replicas: int(b.Replicas), Hint: []string{b.Source}}
	return s.node.fetch(ctx, block, store.Owner{File: [16]byte(b.File), Draft: [16]byte(b.Draft)})
}

// fetch makes this node's copy sound.
func (n *Node) fetch(ctx context.Context, b transfer.Block, owner store.Owner) error {
	n.store.SetLeaving(false, b.ID)
	_, before, err := n.store.Look(b.ID)
	if err != nil || before == store.Sound || before == store.Leaving {
		return err
	}
	if before == store.Absent { // a damaged copy does not queue behind a rebalancing
		share := min(max(b.Length, leastShare), mostShare)
		if err := n.memory.Acquire(ctx, share); err != nil {
			return err
		}
		defer n.memory.Release(share)
	}
	defer n.incoming.Add(-b.Length)
	if n.incoming.Add(b.Length) > n.store.RoomForRepair() || n.leaving() {
		return fmt.Errorf("node %s takes no more blocks", ring.Short(n.cluster.Self()))
	}
	crash.At("repair.before-fetch")
	err = n.blocks.Keep(ctx, b, owner, func(bytes int) error {
		crash.At("repair.chunk")
		return n.pace.WaitN(ctx, bytes)
	})
	if err != nil {
		return err
	}
	crash.At("repair.after-fetch")
	if before == store.Damaged {
		if after, err := n.store.Check(b.ID); after == store.Damaged || err != nil {
			return errors.Join(err, store.ErrDamaged)
		}
		n.log.Info("replaced a damaged copy", "block", b.ID.String())
	}
	return nil
}
