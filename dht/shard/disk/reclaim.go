package disk

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/p2pmr/p2pmr/dht/reserve"
)

// Badger drops what is removed only when it compacts, and compacts only when it is written to. So a
// database that falls quiet after many removals is made to.
const (
	reclaimEvery = 10 * time.Second
	// quietBytes is the most that is written in that time to a database that counts as quiet.
	quietBytes = 1 << 20
	// Garbage is worth a compaction from minGarbage on, once it is 1 in garbageShare bytes on disk.
	minGarbage, garbageShare = 8 << 20, 4
	samples                  = 128
)

// scrubRounds of reclaimEvery make ten minutes.
const scrubRounds = 60

// countGarbage estimates what the removals in u will free. Of very many it looks up a sample.
func (s *badgerStore) countGarbage(txn *badger.Txn, u Unit) {
	step := 1 + len(u)/samples
	for i := rand.N(step); i < len(u); i += step {
		if u[i].Value != nil {
			continue
		}
		if item, err := txn.Get(u[i].Key); err == nil {
			s.garbage.Add(item.EstimatedSize() * int64(step))
		}
	}
}

// maintain gives back space, and looks for damage, until the database closes.
func (s *badgerStore) maintain() {
	for round := 1; ; round++ {
		select {
		case <-s.db.closed:
			return
		case <-time.After(reclaimEvery):
			if round%scrubRounds == 0 {
				if err := s.guard.Scrub(); err != nil {
					s.db.stop(advise(err))
					return
				}
			}
			if err := s.reclaim(s.traffic.Swap(0) < quietBytes); err != nil {
				s.db.log.Warn("the metadata store has not given back its unused space yet", "error", err)
			}
		}
	}
}

func (s *badgerStore) reclaim(quiet bool) error {
	dir := s.badger.Opts().Dir
	tables, garbage := reserve.Taken(dir, ".sst"), s.garbage.Load()
	free, err := reserve.Free(dir)
	if err != nil || free < reserve.Margin+tables { // Badger would not survive running out
		return err
	}
	if quiet && garbage >= max(minGarbage, (tables+reserve.Taken(dir, ".vlog"))/garbageShare) {
		if err := s.writer.Compact(s.compact); err != nil {
			return err
		}
		s.garbage.Add(-garbage)
	}
	for err == nil {
		err = s.writer.Collect(func() error { return s.badger.RunValueLogGC(0.5) })
	}
	if errors.Is(err, badger.ErrNoRewrite) {
		return nil
	}
	return err
}

// compact flushes the memtable by dropping a key, for want of another way. Badger refuses writes
// meanwhile, so that is done by the goroutine that writes.
func (s *badgerStore) compact() error {
	key, flushed := []byte{tagFlush}, make(chan error, 1)
	s.db.Store([]Unit{{{Key: key, Value: key}}}, func() { flushed <- s.guard.DropPrefix(key) })
	select {
	case <-s.db.closed:
		return nil
	case err := <-flushed:
		if err != nil {
			return err
		}
	}
	return s.badger.Flatten(1)
}
