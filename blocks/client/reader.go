package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/transfer"
)

// maxIdle bounds the streams that an open file keeps for reads that may go on.
const maxIdle = 4

// Open opens a file by its Ref, so whatever has become of its path. It does no I/O, and ctx
// governs the reads.
func (c *Client) Open(ctx context.Context, file fsys.Info) (fsys.File, error) {
	l, err := c.layoutOf(file)
	if err != nil {
		return nil, err
	}
	return l.open(ctx, file.Size), nil
}

// OpenPath looks a file up and opens it. For a very small one, the same call brings its bytes.
func (c *Client) OpenPath(ctx context.Context, path string) (namespace.Info, fsys.File, error) {
	info, page, err := c.Tree.Fetch(ctx, path)
	if err != nil {
		return info, nil, err
	}
	l, err := c.layoutOf(info.Info)
	if err != nil {
		return info, nil, err
	}
	l.whole = cmp.Or(page, l.whole)
	return info, l.open(ctx, info.Size), nil
}

func (l layout) open(ctx context.Context, size int64) *reader {
	r := &reader{layout: l, size: size}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	return r
}

type reader struct {
	layout
	ctx    context.Context
	cancel context.CancelCauseFunc
	size   int64

	mu   sync.Mutex
	idle []stream // the oldest first
}

// stream is an open block. One read at a time has it, so none is closed while in use.
type stream struct {
	*transfer.Reader
	start int64 // of the block in the file
}

func (r *reader) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fmt.Errorf("read %s at byte %d: %w", r.path, offset, fs.ErrInvalid)
	}
	done := 0
	for done < len(p) {
		at := offset + int64(done)
		if err := context.Cause(r.ctx); err != nil {
			return done, err
		}
		if at >= r.size {
			return done, io.EOF
		}
		n, err := r.readSome(p[done:][:min(int64(len(p)-done), r.size-at)], at)
		if done += n; err != nil {
			return done, err
		}
	}
	return done, nil
}

// readSome reads as far as the end of one block.
func (r *reader) readSome(p []byte, offset int64) (int, error) {
	page, err := r.page(r.ctx, offset)
	if err != nil {
		return 0, err
	}
	if len(page.Data) > 0 {
		return copy(p, page.Data[offset-page.Start:]), nil
	}
	block, start := blockAt(page, offset)
	left := start + block.Length - offset
	p = p[:min(int64(len(p)), left)]
	s := r.take(block, start)
	n, err := s.ReadAt(p, offset-start)
	if n == len(p) && int64(n) < left {
		r.keep(s)
		return n, nil
	}
	_ = s.Close() // only frees the stream
	if n == len(p) {
		return n, nil
	}
	if _, gone := r.storedPage(r.ctx, offset); errors.Is(gone, ErrPurged) {
		return n, gone
	}
	return n, fmt.Errorf("read %s at byte %d: %w", r.path, offset+int64(n), err)
}

func (r *reader) take(block transfer.Block, start int64) stream {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.idle, func(s stream) bool { return s.start == start })
	if i < 0 {
		return stream{r.client.blocks.Open(r.ctx, block), start}
	}
	s := r.idle[i]
	r.idle = slices.Delete(r.idle, i, i+1)
	return s
}

func (r *reader) keep(s stream) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idle = append(r.idle, s); len(r.idle) > maxIdle || r.ctx.Err() != nil {
		_ = r.idle[0].Close() // only frees the stream
		r.idle = slices.Delete(r.idle, 0, 1)
	}
}

func (r *reader) Close() (err error) {
	r.cancel(fs.ErrClosed)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.idle {
		err = errors.Join(err, s.Close())
	}
	r.idle = nil
	return err
}
