package namespace

import (
	"io/fs"

	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// Layer orders the records of another cluster's namespace. If they are imported a layer at a time,
// then neither a reader nor the janitor meets a record before all that it holds.
type Layer int

// The layers, from the first to import.
const (
	// Counts are replica counts, which are needed to store blocks.
	Counts Layer = iota
	// Contents are pages, each of which follows its blocks.
	Contents
	// Inner entries are those below the top folder.
	Inner
	// Nameless are the drafts, the trash and the queue of the purge.
	Nameless
	// Top entries make the rest visible.
	Top
)

// LayerOf returns the layer of a key, and whether it is the namespace's at all.
func LayerOf(key []byte) (Layer, bool) {
	switch kv.TableOf(key) {
	case wanted:
		return Counts, true
	case pages:
		return Contents, true
	case entries:
		if idOf(entries.Tail(key)) == (ID{}) {
			return Top, true
		}
		return Inner, true
	case drafts, trash, doomed:
		return Nameless, true
	}
	return 0, false
}

// BlocksOf returns the blocks that any stored entry keeps from collection. Only a page has some.
func BlocksOf(stored kv.Entry) (FileBlocks, error) {
	if kv.TableOf(stored.Key) != pages {
		return FileBlocks{}, nil
	}
	page, err := decode[nspb.Page](stored.Value)
	return FileBlocks{idOf(pages.Tail(stored.Key)), page.GetBlocks()}, err
}

// Import stores a record of another cluster's namespace, less what it says of that cluster's nodes.
// A writer's draft is abandoned, since its writer is not here.
func Import(tx *kv.Txn, stored kv.Entry) (err error) {
	key, value := stored.Key, stored.Value
	switch kv.TableOf(key) {
	case pages:
		value, err = amended(value, func(page *nspb.Page) { dropHints(page.Blocks...) })
	case trash:
		value, err = amended(value, func(item *nspb.Trashed) { item.Seen = nil; dropHints(item.Entry.GetSole()) })
	case entries:
		if entryName(key) == "" {
			break
		}
		if value, err = amended(value, func(e *nspb.Entry) { dropHints(e.Sole) }); err == nil {
			err = checkTopFree(tx, key)
		}
	case drafts:
		tx.Put(key, value)
		return Release(tx, idOf(drafts.Tail(key)))
	}
	tx.Put(key, value)
	return err
}

func amended[T any, M message[T]](value []byte, change func(M)) ([]byte, error) {
	m, err := decode[T, M](value)
	if err != nil {
		return nil, err
	}
	change(m)
	return encode(m), nil
}

func dropHints(blocks ...*nspb.Block) {
	for _, b := range blocks {
		if b != nil {
			b.Hint = nil
		}
	}
}

// checkTopFree guards the only names that someone can have taken during an import.
func checkTopFree(tx *kv.Txn, key []byte) error {
	if layer, _ := LayerOf(key); layer != Top {
		return nil
	}
	_, taken, err := tx.Get(key)
	if taken {
		return Refuse(fs.ErrExist, "/%s was made during the restore, and the backup has that name too; rename it", entryName(key))
	}
	return err
}
