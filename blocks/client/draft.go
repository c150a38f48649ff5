package client

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// closeTimeout bounds the wait of Close. A draft that it cannot reach expires by itself.
const closeTimeout = 5 * time.Second

// Draft is a draft that this process keeps alive until Close. Until then it is safe for concurrent use.
type Draft struct {
	ID namespace.ID

	client *Client
	once   sync.Once
	err    error              // of recording it
	stop   context.CancelFunc // nil unless it is recorded and not closed
	over   atomic.Bool        // a renewal has found it gone
}

// NewDraft records a draft.
func (c *Client) NewDraft(ctx context.Context) (*Draft, error) {
	d := c.LazyDraft()
	if err := d.Record(ctx); err != nil {
		return nil, err
	}
	return d, nil
}

// LazyDraft returns a draft that is recorded only when its first block is written, so that very
// small files cost no transaction but the one that names them.
func (c *Client) LazyDraft() *Draft { return &Draft{ID: namespace.NewID(), client: c} }

// KeepBlocks stops the collection of all blocks until the draft is closed, or this process is gone.
func (c *Client) KeepBlocks(ctx context.Context) (*Draft, error) {
	d := &Draft{ID: namespace.NewKeeperID(), client: c}
	return d, d.Record(ctx)
}

// Record records the draft, if that has not been tried. It fails once the draft is known to be over.
func (d *Draft) Record(ctx context.Context) error {
	d.once.Do(func() {
		d.err = kv.Update(ctx, d.client.cluster, func(tx *kv.Txn) error { return namespace.OpenDraft(tx, d.ID, false) })
		if d.err == nil {
			ctx, d.stop = context.WithCancel(context.WithoutCancel(ctx))
			go d.renew(ctx)
		}
	})
	if d.over.Load() {
		return namespace.ErrDraftOver
	}
	return d.err
}

func (d *Draft) renew(ctx context.Context) {
	for delay.For(ctx, namespace.DraftTimeout/10) {
		// Any other error may pass, and shows when the draft is published if it does not.
		err := kv.Update(ctx, d.client.cluster, func(tx *kv.Txn) error { return namespace.RenewDraft(tx, d.ID) })
		if errors.Is(err, namespace.ErrDraftOver) {
			d.over.Store(true)
			return
		}
	}
}

// Write starts a file under the draft.
func (d *Draft) Write(ctx context.Context, options Options) *Writer {
	w := d.client.Write(ctx, d.ID, options)
	w.record = d.Record
	return w
}

// WriteTail starts bytes that are to follow those of a file. Their Ref is for namespace.Tree.Append.
func (d *Draft) WriteTail(ctx context.Context, file namespace.Info) *Writer {
	w := d.Write(ctx, Options{Replicas: file.Replicas, BlockSize: file.BlockSize})
	w.owner.File, w.tail = file.ID, true
	return w
}

// Close abandons the draft, unless it was published or held. Files that have a name outside it stay.
func (d *Draft) Close() error {
	d.once.Do(func() { d.err = namespace.ErrDraftOver })
	if d.stop == nil {
		return nil
	}
	d.stop()
	d.stop = nil
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	return kv.Update(ctx, d.client.cluster, func(tx *kv.Txn) error { return namespace.Release(tx, d.ID) })
}
