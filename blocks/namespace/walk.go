package namespace

import (
	"context"
	"iter"

	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// Blocks ranges over a file's blocks, in order. It ends early if the file is purged.
func (t Tree) Blocks(ctx context.Context, file Info) iter.Seq2[*nspb.Block, error] {
	return func(yield func(*nspb.Block, error) bool) {
		if file.Dir || file.Size <= MaxInline {
			return
		}
		if ref, err := decode[nspb.Ref](file.Ref); err == nil && len(ref.Page.GetBlocks()) > 0 {
			yield(ref.Page.Blocks[0], nil)
			return
		}
		for page, err := range records[nspb.Page](ctx, t.Store, pagesFrom(file.ID, 0)) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, block := range page.Blocks {
				if page.Start >= file.Size || !yield(block, nil) {
					return
				}
			}
		}
	}
}

// records ranges over the values in r, up to the first error.
func records[T any, M message[T]](ctx context.Context, store kv.Store, r kv.Range) iter.Seq2[M, error] {
	return func(yield func(M, error) bool) {
		for stored, err := range kv.All(ctx, store, r) {
			var m M
			if err == nil {
				m, err = decode[T, M](stored.Value)
			}
			if !yield(m, err) || err != nil {
				return
			}
		}
	}
}

// Led is LedPage of dht.Member.
type Led func(r kv.Range, limit int) ([]kv.Entry, error)

// ledBatch is how many records are held, and changed in one transaction, by those who range over a table.
const ledBatch = 200

// batches ranges over a table's records in the shards that the node leads, up to the first error.
func (led Led) batches(table kv.Table) iter.Seq2[[]kv.Entry, error] {
	return func(yield func([]kv.Entry, error) bool) {
		for _, r := range table.Ranges() {
			for !r.Empty() {
				batch, err := led(r, ledBatch)
				if err != nil {
					yield(nil, err)
					return
				}
				if len(batch) == 0 {
					break
				}
				if r.Start = kv.After(batch[len(batch)-1].Key); !yield(batch, nil) {
					return
				}
			}
		}
	}
}

// FileBlocks is some of a file's blocks.
type FileBlocks struct {
	File   ID
	Blocks []*nspb.Block
}

// Blocks ranges over the blocks that are listed in the shards that the node leads. Their files may
// be in the trash, not named yet, or on their way out.
func (led Led) Blocks() iter.Seq2[FileBlocks, error] {
	return func(yield func(FileBlocks, error) bool) {
		for batch, err := range led.batches(pages) {
			for i := 0; i < len(batch) && err == nil; i++ {
				var page *nspb.Page
				page, err = decode[nspb.Page](batch[i].Value)
				if len(page.GetBlocks()) > 0 && !yield(FileBlocks{idOf(pages.Tail(batch[i].Key)), page.Blocks}, nil) {
					return
				}
			}
			if err != nil {
				yield(FileBlocks{}, err)
				return
			}
		}
	}
}
