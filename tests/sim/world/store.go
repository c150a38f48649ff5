package world

import (
	"bytes"
	"slices"

	"github.com/tidwall/btree"

	"github.com/p2pmr/p2pmr/dht/kv"
)

type tree = btree.Map[string, []byte]

// Store stands in for a database of ordered keys with a log. A power cut leaves it as it was after one
// of the batches, at least the last that was synced.
type Store struct {
	disk *Disk
	name string
	// states has the last synced state, and then that after each later batch.
	states []*tree
	synced int // how many have left states
}

// Store returns the store of that name, which it makes if there is none.
func (d *Disk) Store(name string) *Store {
	if d.stores[name] == nil {
		d.stores[name] = &Store{disk: d, name: name, states: []*tree{{}}}
	}
	return d.stores[name]
}

func (s *Store) latest() *tree { return s.states[len(s.states)-1] }

func (s *Store) copyTo(d *Disk) *Store {
	return &Store{disk: d, name: s.name, states: []*tree{s.latest()}}
}

// Apply writes a batch. A nil value removes its key.
func (s *Store) Apply(batch []kv.Entry) {
	next := s.latest().Copy()
	for _, e := range batch {
		if e.Value == nil {
			next.Delete(string(e.Key))
		} else {
			next.Set(string(e.Key), bytes.Clone(e.Value))
		}
	}
	s.states = append(s.states, next)
}

// Sync makes the earlier batches durable.
func (s *Store) Sync() error {
	upTo := s.synced + len(s.states) - 1
	return s.disk.sync(s.name, func(ok bool) {
		if ok && upTo > s.synced {
			s.states, s.synced = slices.Delete(s.states, 0, upTo-s.synced), upTo
		}
	})
}

// Get returns a copy of a key's value, or nil.
func (s *Store) Get(key []byte) []byte {
	value, _ := s.latest().Get(string(key))
	return bytes.Clone(value)
}

// Scan visits copies of the entries that are in r now, in order, until visit returns false.
func (s *Store) Scan(r kv.Range, visit func(key, value []byte) bool) { scan(s.latest(), r, visit) }

func scan(t *tree, r kv.Range, visit func(key, value []byte) bool) {
	t.Ascend(string(r.Start), func(key string, value []byte) bool {
		return r.Contains([]byte(key)) && visit([]byte(key), bytes.Clone(value))
	})
}

func (s *Store) losePower() {
	w := s.disk.m.w
	kept := w.Rand.IntN(len(s.states))
	w.Count("unsynced writes dropped or torn", len(s.states)-1-kept)
	s.states = []*tree{s.states[kept]}
}
