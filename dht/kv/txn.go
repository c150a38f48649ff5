package kv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/dht/delay"
)

// Txn is one try at a transaction, for one goroutine. Its reads see its own writes.
type Txn struct {
	ctx      context.Context
	store    Store
	checks   []Check
	given    []Check
	presumes bool             // some of what it rests on was never read
	seen     map[string]Write // what Get has read, with Delete for an absent key
	ahead    []Page
	writes   map[string]Write
}

// Update runs fn and commits its writes, and starts over whenever what it read has changed. So
// fn must have no other effect. Its error, too, is returned only if its reads were consistent.
func Update(ctx context.Context, store Store, fn func(*Txn) error) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		tx := newTxn(ctx, store)
		refusal := fn(tx)
		if isFinal(ctx, refusal) {
			return refusal
		}
		if refusal != nil {
			clear(tx.writes)
		}
		switch err := tx.commit(); {
		case err == nil:
			return refusal
		case !errors.Is(err, ErrConflict):
			return err
		}
		if !delay.For(ctx, rand.N(pause)) {
			return context.Cause(ctx)
		}
	}
}

func newTxn(ctx context.Context, store Store) *Txn {
	return &Txn{ctx: ctx, store: store, seen: map[string]Write{}, writes: map[string]Write{}}
}

// isFinal reports an error that another try would only repeat.
func isFinal(ctx context.Context, err error) bool {
	return errors.Is(err, ErrUnavailable) || err != nil && ctx.Err() != nil
}

func (tx *Txn) commit() error {
	if len(tx.writes) == 0 && len(tx.checks) <= 1 && !tx.presumes { // one read is consistent by itself
		return nil
	}
	b := Batch{Checks: tx.checks, Given: tx.given}
	for _, key := range slices.Sorted(maps.Keys(tx.writes)) {
		b.Writes = append(b.Writes, tx.writes[key])
	}
	if err := b.CheckSize(); err != nil {
		return err
	}
	return tx.store.Commit(tx.ctx, b)
}

// CheckSize returns an error that wraps ErrTooLarge if b is past a limit.
func (b Batch) CheckSize() error {
	size := 0
	for _, c := range b.Checks {
		size += len(c.Range.Start) + len(c.Range.End) + len(c.Stamp)
	}
	for _, w := range b.Writes {
		if len(w.Key) > MaxKey || len(w.Value) > MaxValue {
			return fmt.Errorf("%w: it has a key of %d bytes with a value of %d", ErrTooLarge, len(w.Key), len(w.Value))
		}
		size += len(w.Key) + len(w.Value)
	}
	if size > MaxBatch || len(b.Writes) > MaxWrites {
		return fmt.Errorf("%w: it has %d writes and %d bytes, and may have %d and %d MiB", ErrTooLarge, len(b.Writes), size, MaxWrites, MaxBatch>>20)
	}
	return nil
}

// Get returns the value of key, and whether it has one.
func (tx *Txn) Get(key []byte) ([]byte, bool, error) {
	w, ok := tx.writes[string(key)]
	if !ok {
		w, ok = tx.seen[string(key)]
	}
	if !ok {
		w, ok = tx.fromAhead(key)
	}
	if !ok {
		page, err := tx.store.Read(tx.ctx, Only(key), 1)
		if err != nil {
			return nil, false, err
		}
		tx.Presume(page)
		w = tx.seen[string(key)]
	}
	return w.Value, !w.Delete, nil
}

// Scan returns the first limit entries of r, or all if there are fewer.
func (tx *Txn) Scan(r Range, limit int) ([]Entry, error) {
	var found []Entry
	for len(found) < limit && !r.Empty() {
		page, err := tx.store.Read(tx.ctx, r, limit-len(found))
		if err != nil {
			return nil, err
		}
		tx.checks = append(tx.checks, page.Check)
		found = append(found, tx.overlay(page)...)
		r.Start = page.Check.Range.End
	}
	return found[:min(len(found), limit)], nil
}

// overlay returns a page's entries as the transaction's writes leave them.
func (tx *Txn) overlay(page Page) []Entry {
	entries := slices.DeleteFunc(page.Entries, func(e Entry) bool { _, written := tx.writes[string(e.Key)]; return written })
	for _, w := range tx.writes {
		if !w.Delete && page.Check.Range.Contains(w.Key) {
			entries = append(entries, Entry{w.Key, w.Value})
		}
	}
	slices.SortFunc(entries, func(a, b Entry) int { return bytes.Compare(a.Key, b.Key) })
	return entries
}

// Put sets key. The caller leaves both slices as they are.
func (tx *Txn) Put(key, value []byte) { tx.writes[string(key)] = Write{Key: key, Value: value} }

// Delete removes key, if it exists.
func (tx *Txn) Delete(key []byte) { tx.writes[string(key)] = Write{Key: key, Delete: true} }

// All ranges over r outside any transaction. Each page is current when it is read.
func All(ctx context.Context, store Store, r Range) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for r := r; !r.Empty(); {
			page, err := store.Read(ctx, r, 1000)
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, e := range page.Entries {
				if !yield(e, nil) {
					return
				}
			}
			r.Start = page.Check.Range.End
		}
	}
}
