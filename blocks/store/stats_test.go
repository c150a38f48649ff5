package store

import (
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/p2pmr/p2pmr/blocks/place"
)

func TestStatsCountBytesAndEachDamagedCopyOnce(t *testing.T) {
	s, id, data := open(t, t.TempDir()), place.NewID(), noise(5, 2*ChunkSize+7)
	check(t, put(s, id, data))
	_, err := s.Check(id)
	check(t, err)
	if got, size := s.Stats(), int64(len(data)); got != (Stats{Read: size, Written: size}) {
		t.Errorf("after %d bytes were written and read: %+v", size, got)
	}
	check(t, badgerOf(s).db.Update(func(txn *badger.Txn) error { return txn.Delete(chunkKey(id, 0)) }))
	for range 2 {
		expect(t, holds(s, id, data), ErrDamaged)
	}
	if got := s.Stats(); got.Damaged != 1 || got.DamageFound != 1 {
		t.Errorf("with one damaged copy: %+v", got)
	}
}
