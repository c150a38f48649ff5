package mirror

import (
	"context"
	"io"
	"iter"

	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// smallFile is the size up to which a file waits for others, and so is copied again after a kill.
const smallFile = 128 << 10

// Put is that of fsys.Tree.
type Put func(ctx context.Context, file fsys.Info, from io.Reader) error

// Batcher is a tree in which many changes can share one step.
type Batcher interface {
	// Batch gives fill a Put whose files get their names later, and tells named of each once it has.
	// Those that were put get them even if fill fails. Calls of either may run at once.
	Batch(ctx context.Context, named func(fsys.Info), fill func(context.Context, Put) error) error
	// RemoveEach is Remove for each entry in turn. It ranges over their indexes and outcomes.
	RemoveEach(ctx context.Context, entries []fsys.Info) iter.Seq2[int, error]
}

func (r *run) copyAll(ctx context.Context, source fsys.Info, target string, old *fsys.Info) error {
	fill := func(ctx context.Context, later Put) error {
		r.putLater = later
		return r.phase(ctx, func(ctx context.Context) error { return r.entry(ctx, source, target, old) })
	}
	if batcher, ok := r.to.(Batcher); ok && source.Dir {
		return batcher.Batch(ctx, r.copied, fill)
	}
	return fill(ctx, nil)
}

func (r *run) removeExtra(ctx context.Context) error {
	if batcher, ok := r.to.(Batcher); ok && !r.DryRun {
		for i, err := range batcher.RemoveEach(ctx, r.extra) {
			if err := r.removed(r.extra[i], err); err != nil {
				return err
			}
		}
		return nil
	}
	return r.phase(ctx, func(ctx context.Context) error {
		for _, e := range r.extra {
			r.group.Go(func() error { return r.remove(ctx, e) })
		}
		return nil
	})
}
