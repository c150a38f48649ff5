package namespace

import (
	"context"
	"errors"
	"sync"

	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/dht/kv"
)

const (
	// maxKnown bounds the records that a Known holds.
	maxKnown = 4096
	// inlineField is the number of nspb.Entry.Inline.
	inlineField = 14
)

// Known remembers folders' entries and marks, so that a path costs one call and not one for each
// name. None is trusted: its check goes with that call. The zero value is empty, and nil stays so.
type Known struct {
	mu    sync.Mutex
	pages map[string]kv.Page
}

func (k *Known) get(key []byte) (page kv.Page, ok bool) {
	if k != nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		page, ok = k.pages[string(key)]
	}
	return page, ok
}

func (k *Known) add(page kv.Page) {
	if k != nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		if k.pages == nil || len(k.pages) == maxKnown {
			k.pages = map[string]kv.Page{}
		}
		k.pages[string(page.Check.Range.Start)] = page
	}
}

func (k *Known) drop(checks ...kv.Check) {
	if k != nil {
		k.mu.Lock()
		defer k.mu.Unlock()
		for _, c := range checks {
			delete(k.pages, string(c.Range.Start))
		}
	}
}

// way is a getter for one descent. It takes folders from memory, and has the next read confirm them.
type way struct {
	Tree
	ctx context.Context
	// spare is how many more entries may come from memory.
	spare int
	// given is what came from memory since the last read.
	given []kv.Check
	// If bytes is set, page gets that of the last entry, if it came along.
	bytes bool
	page  *kv.Entry
}

func (w *way) Get(key []byte) ([]byte, bool, error) {
	if w.spare--; w.spare >= 0 {
		if page, ok := w.Known.get(key); ok {
			w.given = append(w.given, page.Check)
			return page.Entries[0].Value, true, nil
		}
	}
	lookup := kv.Lookup{Key: key, Given: w.given}
	if w.bytes {
		lookup.Link = inlineField
	}
	found, err := w.Store.Get(w.ctx, lookup)
	if errors.Is(err, kv.ErrConflict) {
		w.Known.drop(w.given...)
	}
	if w.given, w.page = nil, found.Linked; err != nil || len(found.Entries) == 0 {
		return nil, false, err
	}
	if w.spare >= 0 {
		if entry, _ := decode[nspb.Entry](found.Entries[0].Value); entry.GetDir() {
			w.Known.add(found.Page)
		}
	}
	return found.Entries[0].Value, true, nil
}

// find describes a path. Its last name is always read, so no answer rests on memory alone.
func (t Tree) find(ctx context.Context, path string, bytes bool) (Info, *nspb.Page, error) {
	parts, err := split(path)
	if err != nil {
		return Info{}, nil, err
	}
	w := way{Tree: t, ctx: ctx, spare: len(parts) - 1, bytes: bytes}
	entry, err := lookUp(&w, parts)
	if errors.Is(err, kv.ErrConflict) {
		w.spare = 0
		entry, err = lookUp(&w, parts)
	}
	if err != nil {
		return Info{}, nil, err
	}
	var page *nspb.Page
	if w.page != nil {
		page, err = decode[nspb.Page](w.page.Value)
	}
	return describe(parts.String(), entry), page, err
}

// tryCreate is Create for one file in a folder that exists, in one call if that is known and the
// name is free. It leaves every other case to the caller, with kv.ErrConflict.
func (t Tree) tryCreate(ctx context.Context, dir names, file Item, replace bool) error {
	w := way{Tree: t, ctx: ctx, spare: len(dir)}
	entry, depth, err := descend(&w, dir)
	if err != nil {
		return err
	}
	if depth < len(dir) || !entry.Dir {
		return kv.ErrConflict
	}
	at := place{folder: idOf(entry.Id), path: append(dir[:depth:depth], file.Name).String()}
	mark, known := t.Known.get(markKey(at.folder))
	if !known && depth > 0 {
		if mark, err = t.Store.Read(ctx, kv.Only(markKey(at.folder)), 1); err != nil {
			return err
		}
		if len(mark.Entries) == 0 {
			t.Known.drop(w.given...)
			return kv.ErrConflict
		}
		t.Known.add(mark)
	}
	err = kv.Try(ctx, t.Store, w.given, func(tx *kv.Txn) (err error) {
		if depth > 0 {
			tx.Presume(mark)
		}
		if !replace { // then a name that is taken is rare
			tx.Presume(kv.Absent(at.key()))
		}
		if at.entry, err = get[nspb.Entry](tx, at.key()); err != nil {
			return err
		}
		return at.create(tx, file, replace)
	})
	if errors.Is(err, kv.ErrConflict) {
		t.Known.drop(append(w.given, mark.Check)...)
	}
	return err
}
