package repair

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/repair/repairpb"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/blocks/transfer"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/ring"
)

const (
	// lookBatch and verifyBatch are how many blocks one question names. Each has its patience.
	lookBatch, lookPatience     = 4096, 10 * time.Second
	verifyBatch, verifyPatience = 32, 5 * time.Minute
	// nodesAtOnce bounds the calls, and so the new connections, that are under way.
	nodesAtOnce = 256
)

func service(peers dht.Peers, node string) repairpb.RepairClient {
	return repairpb.NewRepairClient(peers.Conn(node))
}

// Survey asks about many blocks with few calls: each node gets its questions in batches, and many
// nodes are asked at once.
type Survey struct {
	Peers dht.Peers
	Ring  *ring.Ring
	// Verify has each copy read through.
	Verify bool
}

// Holders fills in the reports of the blocks' holders, and of those that stand in for them.
func (s Survey) Holders(ctx context.Context, blocks []*Block) {
	unasked := func(b *Block) []string { return Decide(s.Ring, *b).Unasked }
	for len(blocks) > 0 {
		blocks = s.ask(ctx, blocks, unasked)
	}
}

// Everyone fills in the reports of all members. One that is dead counts as silent.
func (s Survey) Everyone(ctx context.Context, blocks []*Block) {
	s.among(ctx, blocks, func(*Block) []ring.Member { return s.Ring.Members() })
}

// Near is Everyone for the holders, and those near them in the ring's order.
func (s Survey) Near(ctx context.Context, blocks []*Block) {
	s.among(ctx, blocks, func(b *Block) []ring.Member { return place.Near(s.Ring, b.ID) })
	s.Holders(ctx, blocks)
}

func (s Survey) among(ctx context.Context, blocks []*Block, members func(*Block) []ring.Member) {
	s.ask(ctx, blocks, func(b *Block) (nodes []string) {
		for _, m := range members(b) {
			if m.State == ring.Dead {
				b.Reports[m.ID] = Report{Silent: true}
			} else if _, asked := b.Reports[m.ID]; !asked {
				nodes = append(nodes, m.ID)
			}
		}
		return nodes
	})
}

// ask makes one round of questions, and returns the blocks that it was about.
func (s Survey) ask(ctx context.Context, blocks []*Block, whom func(*Block) []string) (asked []*Block) {
	questions := map[string][]*Block{}
	for _, b := range blocks {
		if b.Reports == nil {
			b.Reports = map[string]Report{}
		}
		nodes := whom(b)
		for _, node := range nodes {
			questions[node] = append(questions[node], b)
		}
		if len(nodes) > 0 {
			asked = append(asked, b)
		}
	}
	var mu sync.Mutex
	var calls errgroup.Group
	calls.SetLimit(nodesAtOnce)
	for node, about := range questions {
		calls.Go(func() error {
			reports := s.look(ctx, node, about)
			mu.Lock()
			defer mu.Unlock()
			for i, b := range about {
				b.Reports[node] = reports[i]
			}
			return nil
		})
	}
	_ = calls.Wait() // none returns an error
	return asked
}

func (s Survey) look(ctx context.Context, node string, blocks []*Block) (reports []Report) {
	size, patience := lookBatch, lookPatience
	if s.Verify {
		size, patience = verifyBatch, verifyPatience
	}
	for batch := range slices.Chunk(blocks, size) {
		q := &repairpb.Question{Verify: s.Verify}
		for _, b := range batch {
			q.Blocks = append(q.Blocks, b.ID[:])
		}
		answer, err := look(ctx, s.Peers, node, q, patience)
		if err != nil || len(answer.Conditions) != len(batch) {
			break
		}
		for i, c := range answer.Conditions {
			reports = append(reports, Report{Condition: store.Condition(c), Full: answer.Room < batch[i].Length})
		}
	}
	return append(reports, slices.Repeat([]Report{{Silent: true}}, len(blocks)-len(reports))...)
}

func look(ctx context.Context, peers dht.Peers, node string, q *repairpb.Question, patience time.Duration) (*repairpb.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return service(peers, node).Look(ctx, q)
}

// Remaining asks a leaving node how many copies it still holds. stuck says why it has long been
// unable to hand them over, if so.
func Remaining(ctx context.Context, c dht.Cluster, node string) (blocks int64, stuck string, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	left, err := service(c, node).Remaining(ctx, new(repairpb.Nothing))
	if err != nil {
		return 0, "", fmt.Errorf("node %s does not say which blocks it holds; check that it runs", ring.Short(node))
	}
	return left.Blocks, left.Stuck, nil
}

// Nudge has the nodes that may hold some blocks look at them soon. A sweep makes up for any that miss it.
func Nudge(ctx context.Context, c dht.Cluster, blocks []place.BlockID) {
	about := map[string][]place.BlockID{}
	for _, id := range blocks {
		for _, m := range place.Near(c.Ring(), id) {
			if m.State != ring.Dead && c.Reachable(m.ID) {
				about[m.ID] = append(about[m.ID], id)
			}
		}
	}
	var calls errgroup.Group
	calls.SetLimit(nodesAtOnce)
	for node, blocks := range about {
		calls.Go(func() error {
			for batch := range slices.Chunk(blocks, lookBatch) {
				transfer.Nudge(ctx, c, []string{node}, batch...)
			}
			return nil
		})
	}
	_ = calls.Wait() // none returns an error
}
