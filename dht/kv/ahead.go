package kv

import (
	"bytes"
	"slices"
)

// ReadAhead reads the start of r, up to limit entries, so that Get needs no call for a key in it.
// The transaction then depends on all of that stretch.
func (tx *Txn) ReadAhead(r Range, limit int) error {
	for limit > 0 && !r.Empty() {
		page, err := tx.store.Read(tx.ctx, r, limit)
		if err != nil {
			return err
		}
		tx.checks, tx.ahead = append(tx.checks, page.Check), append(tx.ahead, page)
		r.Start, limit = page.Check.Range.End, limit-len(page.Entries)
	}
	return nil
}

// fromAhead answers a Get from what ReadAhead has read, if that covers key.
func (tx *Txn) fromAhead(key []byte) (_ Write, covered bool) {
	for _, page := range tx.ahead {
		if page.Check.Range.Contains(key) {
			at, found := slices.BinarySearchFunc(page.Entries, key, func(e Entry, key []byte) int { return bytes.Compare(e.Key, key) })
			if !found {
				return Write{Delete: true}, true
			}
			return Write{Value: page.Entries[at].Value}, true
		}
	}
	return Write{}, false
}
