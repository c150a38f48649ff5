package transfer

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/p2pmr/p2pmr/blocks/store"
)

const (
	// aheadFactor times what a run of reads has used is fetched ahead of it. So a lone read fetches
	// just its own bytes, and a scan of a whole block takes a few calls.
	aheadFactor = 8
	// maxCursors is how many runs of reads a Reader keeps track of.
	maxCursors = 4
)

// Reader reads one block, and returns only verified bytes. It is safe for concurrent use.
type Reader struct {
	client *Client
	block  Block
	ctx    context.Context
	cancel context.CancelCauseFunc
	// own finds this node's copy, whether or not it should have one.
	own      func() (*store.Copy, error)
	reported sync.Once

	mu      sync.Mutex
	idle    []*cursor      // oldest first
	strikes map[string]int // how often each node has been slow or has failed
}

// cursor is a run of reads, each of which began where the last ended.
type cursor struct {
	start, at int64
	fetch     *fetch // the bytes from at on, if any are coming
}

// Open returns a reader that works until ctx ends or it is closed. It asks no node yet.
func (c *Client) Open(ctx context.Context, b Block) *Reader {
	r := &Reader{client: c, block: b, strikes: map[string]int{}}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.own = sync.OnceValues(func() (*store.Copy, error) {
		if c.local == nil {
			return nil, store.ErrMissing
		}
		return c.local.Find(b.ID, b.Length)
	})
	return r
}

// ReadAt implements io.ReaderAt.
func (r *Reader) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, errors.New("a block has no negative offsets")
	}
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	size := int(max(0, min(int64(len(p)), r.block.Length-offset)))
	for n < size && err == nil {
		var got int
		got, err = r.read(p[n:size], offset+int64(n))
		n += got
	}
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

// read fills some of p: from this node's copy as far as that is sound, and otherwise from others.
func (r *Reader) read(p []byte, offset int64) (int, error) {
	if own, err := r.own(); err == nil {
		if n, _ := own.ReadAt(p, offset); n > 0 { // find asks this node again, and reports why it fails
			return n, nil
		}
		p = p[:min(int64(len(p)), store.ChunkSize-offset%store.ChunkSize)] // its next chunk may be sound
	}
	c := r.take(offset)
	defer r.keep(c)
	n := 0
	for n < len(p) {
		if c.fetch == nil {
			ahead := aheadFactor * (offset - c.start)
			f, err := r.find(c.at, min(offset+int64(len(p))+ahead, r.block.Length))
			if err != nil {
				return n, err
			}
			c.fetch = f
		}
		got, err := c.fetch.read(p[n:], r.client.patience/beatsPerPatience)
		n, c.at = n+got, c.at+int64(got)
		if err != nil {
			if !errors.Is(err, io.EOF) {
				r.strike(c.fetch.node)
			}
			c.close()
		}
	}
	return n, nil
}

// take returns the cursor that stands at offset, or a new one.
func (r *Reader) take(offset int64) *cursor {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, c := range r.idle {
		if c.at == offset {
			r.idle = slices.Delete(r.idle, i, i+1)
			return c
		}
	}
	return &cursor{start: offset, at: offset}
}

func (r *Reader) keep(c *cursor) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idle = append(r.idle, c); len(r.idle) > maxCursors {
		r.idle[0].close()
		r.idle = slices.Delete(r.idle, 0, 1)
	}
}

func (r *Reader) strike(node string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.strikes[node]++
}

// Close stops whatever is being fetched. It never fails.
func (r *Reader) Close() error {
	r.cancel(fs.ErrClosed)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.idle {
		c.close()
	}
	r.idle = nil
	return nil
}

func (c *cursor) close() {
	if c.fetch != nil {
		c.fetch.close()
		c.fetch = nil
	}
}
