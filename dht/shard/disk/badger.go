package disk

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"

	"github.com/p2pmr/p2pmr/dht/badgerdir"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/liblog"
	"github.com/p2pmr/p2pmr/dht/reserve"
)

const (
	// Badger takes 15 % of this in one transaction, which must hold unitBytes and a batch of
	// kv.MaxBatch besides.
	memTableSize = 32 << 20
	// Values from valueThreshold on go to the value log.
	valueThreshold = 1 << 20
)

const damageAdvice = "check the disk, and bring the node back with `p2pmr cluster rejoin`"

// badgerStore is the Store of a real node.
type badgerStore struct {
	db      *DB
	badger  *badger.DB
	reserve *reserve.Reserve
	writer  *badgerdir.Writer
	guard   *badgerdir.Guard
	// traffic is the bytes written lately, and garbage those removed since the last forced compaction.
	traffic, garbage atomic.Int64
	// written is what Badger was given since it opened.
	written atomic.Int64
}

func openBadger(dir string, db *DB) (_ *badgerStore, err error) {
	s := &badgerStore{db: db}
	s.written.Store(reserve.Taken(dir, ".mem")) // what a crash left to be flushed
	if s.reserve, err = reserve.Open(dir, reserveSize, roomFor(s.written.Load())); err != nil {
		return nil, err
	}
	if err := badgerdir.Mend(dir); err != nil {
		return nil, err
	}
	s.writer = &badgerdir.Writer{Dir: dir, Reserve: s.reserve, Threshold: valueThreshold, MemTable: memTableSize}
	s.guard = &badgerdir.Guard{Halt: func(err error) {
		db.halt()
		db.stop(advise(err))
	}}
	s.badger, err = s.guard.Open(badger.DefaultOptions(dir).WithLogger(logger{liblog.New(db.log, "badger"), s}).
		WithSyncWrites(true).WithValueThreshold(valueThreshold).WithValueLogFileSize(64 << 20).WithVerifyValueChecksum(true).
		WithMemTableSize(memTableSize).WithNumMemtables(2).WithNumCompactors(2).WithNumLevelZeroTables(1).
		WithDetectConflicts(false).WithMetricsEnabled(false))
	return s, advise(err)
}

// advise adds the way out to the error of a damaged table.
func advise(err error) error {
	if errors.Is(err, badgerdir.ErrDamaged) {
		return fmt.Errorf("%w; %s", err, damageAdvice)
	}
	return err
}

func (s *badgerStore) Latest() uint64 { return s.badger.MaxVersion() }

func (s *badgerStore) Release(ts uint64) { s.badger.SetDiscardTs(ts) }

func (s *badgerStore) Close() error {
	if err := s.Room(0); err != nil {
		return err // closing would write a table, and all is synced
	}
	return s.badger.Close()
}

func (s *badgerStore) Commit(ts uint64, units []Unit) error {
	entries := func(yield func(key, value []byte) bool) {
		for _, u := range units {
			for _, e := range u {
				if !yield(e.Key, e.Value) {
					return
				}
			}
		}
	}
	return s.writer.Write(entries, func() error { return s.commit(ts, units) })
}

func (s *badgerStore) commit(ts uint64, units []Unit) (err error) {
	size := costOf(units)
	s.written.Add(size)
	s.traffic.Add(size)
	txn := s.badger.NewTransactionAt(ts-1, true)
	defer txn.Discard()
	for _, u := range units {
		s.countGarbage(txn, u)
		for _, e := range u {
			if e.Value == nil {
				err = txn.Delete(e.Key)
			} else {
				err = txn.Set(e.Key, e.Value)
			}
			if err != nil {
				return err
			}
		}
	}
	return txn.CommitAt(ts, nil)
}

// Back only guides a Scan, which is left to report any damage.
func (s *badgerStore) Back(ts uint64, r kv.Range, n int) (nth []byte) {
	_ = s.guard.Read(ts, badger.IteratorOptions{Reverse: true, AllVersions: true}, r.End, func(it *badger.Iterator) error {
		for ; nth == nil && it.Valid() && bytes.Compare(it.Item().Key(), r.Start) > 0; it.Next() {
			if key := it.Item().Key(); bytes.Compare(key, r.End) < 0 {
				if n--; n == 0 {
					nth = bytes.Clone(key)
				}
			}
		}
		return nil
	})
	return nth
}

// Scan stops the database if it fails, since not every caller can.
func (s *badgerStore) Scan(ts uint64, r kv.Range, lend bool, visit func(key, value []byte) bool) error {
	shared := 0
	for shared < min(len(r.Start), len(r.End)) && r.Start[shared] == r.End[shared] {
		shared++
	}
	// With all versions shown, the iterator does not run past the range in search of a live key.
	err := advise(s.guard.Read(ts, badger.IteratorOptions{Prefix: r.Start[:shared], AllVersions: true}, r.Start, func(it *badger.Iterator) error {
		var previous []byte
		for single := r.Single(); it.Valid() && bytes.Compare(it.Item().Key(), r.End) < 0; it.Next() {
			item := it.Item()
			if bytes.Equal(item.Key(), previous) {
				continue
			}
			if !item.IsDeletedOrExpired() {
				if key, value, err := entryOf(item, lend); err != nil || !visit(key, value) {
					return err
				}
			}
			if single { // which may have very many versions
				break
			}
			previous = item.KeyCopy(previous)
		}
		return nil
	}))
	if err != nil {
		s.db.stop(err)
	}
	return err
}

func entryOf(item *badger.Item, lend bool) (key, value []byte, err error) {
	if key = item.Key(); lend && item.ValueSize() < valueThreshold/2 { // the item has a copy of its own, until the next
		err = item.Value(func(own []byte) error { value = own; return nil })
	} else {
		key = bytes.Clone(key)
		value, err = item.ValueCopy(nil)
	}
	if err == nil && len(value) == 0 { // how Badger reports a bad checksum
		err = fmt.Errorf("the value of key %q is damaged; %s", key, damageAdvice)
	}
	return key, value, err
}

// logger passes on Badger's errors, since a failed sync of its value log is reported no other way.
type logger struct {
	liblog.Printer
	store *badgerStore
}

func (l logger) Debugf(format string, _ ...any) {
	l.store.writer.Debugf(format)
	l.store.guard.Debugf(format)
}

func (l logger) Errorf(format string, args ...any) {
	db, text := l.store.db, strings.TrimSpace(fmt.Sprintf(format, args...))
	db.log.Error("metadata store", "library", "badger", "error", text)
	if strings.Contains(format, "sync") {
		db.stop(errors.New(text))
	}
}
