package repair

import (
	"context"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/repair/repairpb"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/blocks/transfer"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/ring"
)

const (
	// pageSize bounds the copies that are seen to at once, and so repair's memory.
	pageSize = 1 << 14
	// fetchRate is how many bytes a second a node takes in: under half of a gigabit link, which
	// leaves the rest to jobs. All nodes fetch at once, so a large cluster heals faster.
	fetchRate = 48 << 20
	// gather lets causes that come together be dealt with together.
	gather = 200 * time.Millisecond
	// A retry waits from leastRetry to mostRetry, longer each time.
	leastRetry, mostRetry = time.Second, 30 * time.Second
)

// Node is one node's part in repair.
type Node struct {
	cluster dht.Cluster
	store   *store.Store
	blocks  *transfer.Client
	log     *slog.Logger

	pace     *rate.Limiter
	memory   *semaphore.Weighted
	incoming atomic.Int64 // the length of the blocks being fetched
	mending  atomic.Int64 // the blocks that mend has yet to get through
	beyond   atomic.Int64 // the most nodes that a block has concerned beyond the replicas in its seal
	dropping sync.Mutex

	sweepSoon chan struct{}
	// Blocks that someone has pointed out, that met a failure, and that wait for a silent node.
	nudged, failed, waiting *backlog
	trouble                 trouble
}

// New registers a node's service. The node mends nothing before Run.
func New(registrar grpc.ServiceRegistrar, cluster dht.Cluster, blocks *store.Store, log *slog.Logger) *Node {
	n := &Node{
		cluster: cluster, store: blocks, blocks: transfer.New(cluster, blocks), log: log,
		pace: rate.NewLimiter(fetchRate, mostShare), memory: semaphore.NewWeighted(fetchMemory),
		sweepSoon: make(chan struct{}, 1), nudged: newBacklog(), failed: newBacklog(), waiting: newBacklog(),
	}
	repairpb.RegisterRepairServer(registrar, &server{node: n})
	blocks.OnSeal(n.sealed)
	return n
}

// sealed comes back to a copy that does not belong here. Its sender may have had an old member list,
// or have given this node up, and the sweep for the present list may be over.
func (n *Node) sealed(h store.Held) {
	if !slices.Contains(place.Holders(n.cluster.Ring(), h.ID, h.Replicas), n.cluster.Self()) {
		n.nudged.add(h.ID)
	}
}

// Run works until ctx ends. Each cause has a loop of its own, so that a damaged copy never waits
// for a rebalancing.
func (n *Node) Run(ctx context.Context) {
	var loops sync.WaitGroup
	for _, loop := range []func(context.Context){n.sweeps, n.nudges, n.retries, n.returns, n.heal, n.scrub, n.compare} {
		loops.Go(func() { loop(ctx) })
	}
	loops.Wait()
}

func (n *Node) pages() iter.Seq2[[]store.Held, error] {
	return func(yield func([]store.Held, error) bool) {
		for from := new(place.BlockID); from != nil; {
			page, next, err := n.store.List(*from, pageSize)
			if !yield(page, err) || err != nil {
				return
			}
			from = next
		}
	}
}

func (n *Node) nudges(ctx context.Context) {
	for await(ctx, n.nudged.added) && delay.For(ctx, gather) {
		n.workOff(ctx, n.nudged)
	}
}

func (n *Node) retries(ctx context.Context) {
	for pause := leastRetry; await(ctx, n.failed.added) && delay.For(ctx, pause); {
		n.workOff(ctx, n.failed)
		if pause = min(2*pause, mostRetry); len(n.failed.added) == 0 {
			pause = leastRetry
		}
	}
}

// returns comes back to blocks when a silent holder of theirs answers. Until then they cost nothing.
func (n *Node) returns(ctx context.Context) {
	settled := func(node string) bool {
		if m, ok := n.cluster.Ring().Member(node); !ok || !m.Keeps() {
			return true
		}
		_, err := look(ctx, n.cluster, node, new(repairpb.Question), lookPatience)
		return err == nil
	}
	for await(ctx, n.waiting.added) {
		for delay.For(ctx, leastRetry) {
			if nodes := n.waiting.nodes(); len(nodes) == 0 || slices.ContainsFunc(nodes, settled) {
				break
			}
		}
		n.workOff(ctx, n.waiting)
	}
}

// heal replaces damaged copies.
func (n *Node) heal(ctx context.Context) {
	for await(ctx, n.store.DamageFound()) && delay.For(ctx, gather) {
		n.mendSome(ctx, n.store.DamagedCopies())
	}
}

func (n *Node) workOff(ctx context.Context, b *backlog) {
	select {
	case <-b.added:
	default:
	}
	ids, overflow := b.take()
	if overflow {
		signal(n.sweepSoon)
	}
	n.mendSome(ctx, ids)
}

// mendSome passes over a copy whose seal is damaged. The other holders find it lacking.
func (n *Node) mendSome(ctx context.Context, ids []place.BlockID) {
	var held []store.Held
	for _, id := range ids {
		if seal, _, err := n.store.Look(id); err == nil && seal.Length > 0 {
			held = append(held, store.Held{ID: id, Seal: seal})
		}
	}
	n.mend(ctx, held, routine)
}

func (n *Node) leaving() bool {
	self, _ := n.cluster.Ring().Member(n.cluster.Self())
	return self.State == ring.Leaving
}

func await[T any](ctx context.Context, c <-chan T) bool {
	select {
	case <-ctx.Done():
	case <-c:
	}
	return ctx.Err() == nil
}
