package transfer

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/blocks/transfer/blockpb"
	"github.com/p2pmr/p2pmr/dht"
)

// beatsPerPatience is how many chances a node has to show progress before it is given up.
const beatsPerPatience = 5

func beatInterval(h *blockpb.Header) time.Duration {
	return max(time.Duration(h.PatienceMillis)*time.Millisecond/beatsPerPatience, time.Millisecond)
}

// link feeds a block to the next node of a pipeline. None of its methods waits long for a node
// that makes no progress, and once it is broken they do nothing.
type link struct {
	node   string
	stream grpc.BidiStreamingClient[blockpb.Header, blockpb.Ack] // nil once broken
	cancel context.CancelCauseFunc
	// waiting is set while a method waits for the node, and alive by each sign of progress.
	waiting, alive atomic.Bool
	// last gets the node's last word, or one in its place that says what became of it.
	last chan *blockpb.Ack
}

func dial(ctx context.Context, peers dht.Peers, node string, h *blockpb.Header) *link {
	ctx, cancel := context.WithCancelCause(ctx)
	l := &link{node: node, cancel: cancel, last: make(chan *blockpb.Ack, 1)}
	go l.watch(ctx, beatInterval(h))
	defer l.wait()()
	stream, err := blockpb.NewBlocksClient(peers.Bulk(node)).Write(ctx, withCodec)
	if err != nil {
		l.fail(ctx, err)
		return l
	}
	go l.listen(ctx, stream)
	if stream.Send(h) == nil { // otherwise listen learns why
		l.stream = stream
	}
	return l
}

// wait marks the link as waiting, until its result is called.
func (l *link) wait() (done func()) {
	l.waiting.Store(true)
	return func() {
		l.waiting.Store(false)
		l.alive.Store(true)
	}
}

// watch counts ticks and not time, so a process that was paused blames nobody for the pause.
func (l *link) watch(ctx context.Context, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for missed := 0; missed < beatsPerPatience; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if missed++; l.alive.Swap(false) || !l.waiting.Load() {
				missed = 0
			}
		}
	}
	l.cancel(errSilent)
}

func (l *link) listen(ctx context.Context, stream grpc.BidiStreamingClient[blockpb.Header, blockpb.Ack]) {
	for {
		ack, err := stream.Recv()
		if err != nil {
			l.fail(ctx, err)
			return
		}
		if len(ack.Outcomes) > 0 {
			l.last <- ack
			return
		}
		l.alive.Store(true)
	}
}

func (l *link) fail(ctx context.Context, err error) {
	l.last <- &blockpb.Ack{Outcomes: []*blockpb.Outcome{outcome(l.node, plain(ctx, err))}}
}

func (l *link) send(piece mem.Buffer) {
	defer l.wait()()
	if l.stream != nil && l.stream.SendMsg(&piece) != nil {
		l.stream = nil
	}
}

func (l *link) result() *blockpb.Ack {
	defer l.wait()()
	return <-l.last
}

func outcome(node string, err error) *blockpb.Outcome {
	if err == nil {
		return &blockpb.Outcome{Node: node}
	}
	return &blockpb.Outcome{Node: node, Problem: err.Error()}
}

func problem(text string) error {
	switch text {
	case "":
		return nil
	case store.ErrFull.Error():
		return store.ErrFull
	case store.ErrLimit.Error():
		return store.ErrLimit
	case store.ErrTooManyLogs.Error():
		return store.ErrTooManyLogs
	}
	return errors.New(text)
}
