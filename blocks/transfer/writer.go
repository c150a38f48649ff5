package transfer

import (
	"context"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"time"

	"google.golang.org/grpc/mem"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/blocks/transfer/blockpb"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// Writer writes one block. Chunks go down a pipeline of its holders as they fill, and stay in
// memory until Finish, which sends them again to stand-ins for any holder that failed.
// It is not safe for concurrent use, and must end with Finish or Abort.
type Writer struct {
	client *Client
	ctx    context.Context
	owner  store.Owner
	block  Block
	ended  bool

	chunks  mem.BufferSlice
	filling mem.Buffer // the next chunk, if it has any bytes
	filled  int

	pipeline *relay // nil until there is something to send
	patience time.Duration
	sealed   []string
	failed   problems
}

// Create starts a block. On a node that has room and is not fuller than most, one copy stays there.
func (c *Client) Create(ctx context.Context, owner store.Owner, replicas int) *Writer {
	id := place.NewID()
	if c.local != nil && c.local.HasRoom() && !c.local.Crowded() {
		id = place.Draw(c.cluster.Ring(), c.cluster.Self(), place.NewID)
	}
	return &Writer{client: c, ctx: ctx, owner: owner, block: Block{ID: id, Replicas: max(replicas, 1)}, patience: c.patience, failed: problems{}}
}

// Write implements io.Writer. The failure of a holder is no error here.
func (w *Writer) Write(p []byte) (n int, err error) {
	if w.ended {
		return 0, fs.ErrClosed
	}
	for n < len(p) && w.ctx.Err() == nil {
		if w.filling == nil {
			w.filling = store.NewBuffer(store.ChunkSize + store.SumSize)
		}
		copied := copy(w.filling.ReadOnlyData()[w.filled:store.ChunkSize], p[n:])
		n += copied
		if w.filled += copied; w.filled == store.ChunkSize {
			w.emit()
		}
	}
	return n, context.Cause(w.ctx)
}

// emit signs the chunk that was being filled, and sends it.
func (w *Writer) emit() {
	if w.pipeline == nil {
		w.pipeline = w.connect(w.wanted())
	}
	chunk := w.filling.Slice(0, w.filled+store.SumSize)
	w.filling.Free()
	store.Sign(w.block.ID, w.block.Length, chunk.ReadOnlyData())
	w.block.Length += int64(w.filled)
	w.chunks, w.filling, w.filled = append(w.chunks, chunk), nil, 0
	w.pipeline.put(w.ctx, chunk)
}

// Finish returns once the block is synced on as many nodes as it has replicas, or on all that can
// take it. One node is too few, unless only one was asked for or the cluster has no other.
func (w *Writer) Finish() (Block, error) {
	if w.ended {
		return Block{}, fs.ErrClosed
	}
	defer w.Abort()
	if w.filled > 0 {
		w.emit()
	}
	if w.pipeline != nil && w.ctx.Err() == nil {
		w.seal()
	}
	w.complete()
	if len(w.sealed) < w.needed() && w.ctx.Err() == nil {
		// A node may have been slow, or cut off from just one other, or have joined lately.
		w.client.refresh(w.ctx)
		w.patience, w.failed = 2*w.patience, problems{}
		w.complete()
	}
	if w.ctx.Err() != nil {
		return Block{}, context.Cause(w.ctx)
	}
	if len(w.sealed) < w.needed() && w.failed.allFull() {
		return Block{}, fmt.Errorf("%w (%v)", ErrNoSpace, w.failed)
	}
	if len(w.sealed) < w.needed() {
		return Block{}, fmt.Errorf("%w: it needs %d and %d took it (%v); bring those nodes back, free their disks or add a node",
			ErrTooFewCopies, w.needed(), len(w.sealed), w.failed)
	}
	slices.Sort(w.sealed)
	if !slices.Equal(w.sealed, slices.Sorted(slices.Values(w.client.Holders(w.block)))) {
		w.block.Hint = w.sealed
		Nudge(w.ctx, w.client.cluster, w.sealed, w.block.ID)
	}
	return w.block, nil
}

// Abort gives the block up, and leaves what was stored to collection. After Finish it does nothing.
func (w *Writer) Abort() {
	if w.pipeline != nil {
		w.pipeline.close()
	}
	if w.filling != nil {
		w.filling.Free()
	}
	w.chunks.Free()
	w.pipeline, w.filling, w.chunks, w.ended = nil, nil, nil, true
}

// needed is the fewest copies that may be acknowledged.
func (w *Writer) needed() int { return place.Needed(w.client.cluster.Ring(), min(w.block.Replicas, 2)) }

// wanted returns the next nodes to try. Those that seem unreachable, or keep no blocks, are tried
// only if too few are left without them.
func (w *Writer) wanted() []string {
	var nodes, doubtful []string
	cluster := w.client.cluster
	members := cluster.Ring()
	fit := func(m ring.Member) bool {
		return m.Keeps() && w.failed[m.ID] == nil && (w.client.isLocal(m.ID) || cluster.Reachable(m.ID))
	}
	for node := range place.OrderAmong(members, w.block.ID, fit) {
		switch m, _ := members.Member(node); {
		case len(w.sealed)+len(nodes) >= w.block.Replicas:
			return nodes
		case w.failed[node] != nil || slices.Contains(w.sealed, node):
		case fit(m):
			nodes = append(nodes, node)
		default:
			doubtful = append(doubtful, node)
		}
	}
	short := max(0, w.needed()-len(w.sealed)-len(nodes))
	return append(nodes, doubtful[:min(short, len(doubtful))]...)
}

// connect starts a pipeline through nodes. If this node is among them, it comes first.
func (w *Writer) connect(nodes []string) *relay {
	var local *store.Store
	if at := slices.IndexFunc(nodes, w.client.isLocal); at >= 0 {
		local, nodes = w.client.local, slices.Delete(nodes, at, at+1)
	}
	return newRelay(w.ctx, w.client.cluster, local, &blockpb.Header{
		Block: w.block.ID[:], File: w.owner.File[:], Draft: w.owner.Draft[:], Replicas: int32(w.block.Replicas),
		Downstream: nodes, PatienceMillis: w.patience.Milliseconds(),
	})
}

// seal ends the pipeline. Its first node always has an outcome; those behind a failure have none,
// and so are tried again.
func (w *Writer) seal() {
	crash.At("write.before-seal")
	ack := w.pipeline.seal(w.ctx)
	crash.At("write.after-seal")
	w.pipeline.close()
	w.pipeline = nil
	for _, o := range ack.Outcomes {
		if err := problem(o.Problem); err != nil {
			w.failed[o.Node] = err
		} else {
			w.sealed = append(w.sealed, o.Node)
		}
	}
	// An old member list must not pass one copy off as all that the cluster can hold.
	if int(ack.Members) > place.Needed(w.client.cluster.Ring(), math.MaxInt) {
		w.client.refresh(w.ctx)
	}
}

// complete sends the whole block again until it has its replicas or no node is left to try.
func (w *Writer) complete() {
	for nodes := w.wanted(); len(nodes) > 0 && w.ctx.Err() == nil; nodes = w.wanted() {
		w.pipeline = w.connect(nodes)
		for _, chunk := range w.chunks {
			w.pipeline.put(w.ctx, chunk)
		}
		w.seal()
	}
}
