package lead

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/s3"
	"github.com/p2pmr/p2pmr/coordinator/bucket"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/kv"
)

const (
	// storePatience is how long a finished job waits for an object store that does not answer.
	storePatience = 15 * time.Minute
	resultFolder  = "result"
)

// finish stores a batch. Before one that ends a job with an output in an object store, it sends
// that there. The last reports are journaled first, so a successor finds the same parts and goes on.
func (c *Coordinator) finish(b batch) error {
	if b.last.GetState() != servicepb.State_STATE_SUCCEEDED || !fsys.IsObject(c.spec.Output) {
		return c.store(b)
	}
	last := b.last
	b.last, b.steady = nil, true
	if err := c.store(b); err != nil {
		return err
	}
	if err := c.deliver(); err != nil {
		return err
	}
	return c.store(batch{last: last})
}

func (c *Coordinator) deliver() error {
	ctx, cancel := context.WithCancelCause(c.ctx)
	defer cancel(nil)
	holds := func() error {
		return kv.Update(ctx, c.Cluster, func(tx *kv.Txn) error {
			_, err := record.Hold(tx, c.id, c.epoch)
			return err
		})
	}
	c.helpers.Go(func() {
		for delay.For(ctx, leaseCheck) {
			if err := holds(); errors.Is(err, record.ErrFenced) {
				cancel(err)
			}
		}
	})
	result := draftFiles{c.Files, map[string]namespace.Info{
		resultFolder: {Info: fsys.Info{Path: resultFolder, Dir: true}, ID: namespace.ID(c.id)},
	}}
	p, err := bucket.Publication(ctx, c.id.String(), c.spec, result, resultFolder, holds)
	if err != nil {
		return fmt.Errorf("on the node that coordinates the job, %w", err)
	}
	if err = c.insist(ctx, p); err != nil && c.givesUp(err) {
		if err := p.Withdraw(ctx); err != nil {
			c.Log.Warn("could not remove an unfinished output", "output", c.spec.Output, "error", err)
		}
	}
	return err
}

// insist runs p through outages of the cluster, and for a while through those of the store.
func (c *Coordinator) insist(ctx context.Context, p s3.Publication) error {
	defer c.journal.outage.Store(nil)
	c.journal.outage.Store(new("its result is being sent to " + c.spec.Output))
	for since := (time.Time{}); ; {
		err := p.Run(ctx)
		if since.IsZero() {
			since = time.Now()
		}
		if !client.Unreachable(err) && (!errors.Is(err, s3.ErrUnavailable) || time.Since(since) > storePatience) {
			return err
		}
		if c.journal.outage.Store(new(err.Error())); !delay.For(ctx, retryPause) {
			return context.Cause(ctx)
		}
	}
}

// givesUp reports whether, after err, no successor will finish the output.
func (c *Coordinator) givesUp(err error) bool {
	s, unknown := record.Get(c.ctx, c.Cluster, c.id)
	if unknown != nil || c.ctx.Err() != nil && !record.Over(s) {
		return false
	}
	if record.Over(s) {
		return s.State != servicepb.State_STATE_SUCCEEDED
	}
	return s.Epoch == c.epoch && !errors.Is(err, record.ErrFenced)
}

// draftFiles is a job's draft, which has no path, for one walk from its top.
type draftFiles struct {
	files   *client.Client
	folders map[string]namespace.Info
}

func (d draftFiles) Stat(_ context.Context, path string) (fsys.Info, error) {
	if folder, seen := d.folders[path]; seen {
		return folder.Info, nil
	}
	return fsys.Info{}, namespace.Missing(path)
}

func (d draftFiles) List(ctx context.Context, dir string) (entries []fsys.Info, _ error) {
	for e, err := range d.files.Tree.Entries(ctx, d.folders[dir], "") {
		if err != nil {
			return nil, err
		}
		if entries = append(entries, e.Info); e.Dir {
			d.folders[e.Path] = e
		}
	}
	return entries, nil
}

func (d draftFiles) Open(ctx context.Context, file fsys.Info) (fsys.File, error) {
	return d.files.Open(ctx, file)
}
