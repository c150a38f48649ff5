package namespace

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/p2pmr/p2pmr/dht/kv"
)

// batchChanges is how many changes share a transaction, at most.
const batchChanges = 500

// Change is one of the many that Apply makes.
type Change struct {
	paths []string
	apply func(*kv.Txn) error
}

// Removing is Tree.Remove as a Change.
func Removing(path string, how Removal) Change {
	return Change{[]string{path}, func(tx *kv.Txn) error { return Remove(tx, path, how) }}
}

// Renaming is Tree.Rename as a Change.
func Renaming(from, to string) Change {
	return Change{[]string{from, to}, func(tx *kv.Txn) error { return relink(tx, from, to, findPlace, false) }}
}

// Altering is Tree.Alter as a Change.
func Altering(path string, to Attributes) Change {
	return Change{[]string{path}, func(tx *kv.Txn) error { return Alter(tx, path, to) }}
}

// Apply makes changes as if one after another, and ranges over their indexes and outcomes. Many
// share a transaction, but none is made after one that fails unless the caller goes on.
func (t Tree) Apply(ctx context.Context, changes []Change) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		for at, size := 0, batchChanges; at < len(changes); {
			batch := changes[at:min(at+size, len(changes))]
			var err error
			if len(batch) == 1 {
				err = kv.Update(ctx, t.Store, batch[0].apply)
			} else if err = kv.Try(ctx, t.Store, nil, func(tx *kv.Txn) error { return applyAll(tx, batch) }); errors.Is(err, kv.ErrConflict) || errors.Is(err, kv.ErrTooLarge) {
				// Halving finds the one that is refused, and gets out of the way of a busy folder's other writers.
				size = len(batch) / 2
				continue
			} else if errors.Is(err, kv.ErrUnknown) {
				err = fmt.Errorf("%w; that holds for all %d paths from %s to %s", err, len(batch), batch[0].paths[0], batch[len(batch)-1].paths[0])
			}
			for range batch {
				if !yield(at, err) {
					return
				}
				at++
			}
			if err == nil {
				size = min(2*size, batchChanges)
			}
		}
	}
}

func applyAll(tx *kv.Txn, batch []Change) error {
	inFolder := map[string][]string{}
	for _, c := range batch {
		for _, path := range c.paths {
			if parts, err := split(path); err == nil && len(parts) > 0 {
				dir := parts.parent().String()
				inFolder[dir] = append(inFolder[dir], parts.last())
			}
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(inFolder)) {
		parts, _ := split(dir) // it came from split
		folder, err := findFolder(tx, parts)
		if names := inFolder[dir]; err == nil {
			err = readAhead(tx, folder, slices.Min(names), slices.Max(names), len(names))
		}
		if err != nil {
			return err
		}
	}
	for _, c := range batch {
		if err := c.apply(tx); err != nil {
			return err
		}
	}
	return nil
}

// readAhead reads the stretch of a folder in which a transaction is about to look up so many names.
func readAhead(tx *kv.Txn, folder ID, first, last string, names int) error {
	if names < 4 { // a range would only conflict with more
		return nil
	}
	return tx.ReadAhead(kv.Range{Start: entryKey(folder, first), End: kv.After(entryKey(folder, last))}, 4*names)
}
