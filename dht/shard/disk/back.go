package disk

import "github.com/p2pmr/p2pmr/dht/kv"

// Set changes a key in this view alone. A nil value removes it.
func (v *View) Set(key, value []byte) { v.recent.Set(string(key), change{value: value}) }

// Back returns a key of r from which on r has at most n keys on disk and n in memory. Removed keys count.
func (v *View) Back(r kv.Range, n int) []byte {
	from, left := r.Start, n
	v.recent.Descend(string(r.End), func(key string, _ change) bool {
		if key < string(r.End) && key > string(from) {
			if left--; left == 0 {
				from = []byte(key)
			}
		}
		return left > 0 && key > string(from)
	})
	if key := v.db.store.Back(v.ts, kv.Range{Start: v.space.stateKey(from), End: v.space.stateKey(r.End)}, n); key != nil {
		return key[len(v.space.stateKey(nil)):]
	}
	return from
}
