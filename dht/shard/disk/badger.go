package disk

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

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

// badgerStore is the Store of a real node.
type badgerStore struct {
	db      *DB
	badger  *badger.DB
	reserve *reserve.Reserve
	writer  *badgerdir.Writer
	// verified is when the tables were last checked.
	verified time.Time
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
	s.badger, err = badger.OpenManaged(badger.DefaultOptions(dir).WithLogger(logger{liblog.New(db.log, "badger"), db, s.writer}).
		WithSyncWrites(true).WithValueThreshold(valueThreshold).WithValueLogFileSize(64 << 20).WithVerifyValueChecksum(true).
		WithMemTableSize(memTableSize).WithNumMemtables(2).WithNumCompactors(2).WithNumLevelZeroTables(1).
		WithChecksumVerificationMode(options.OnBlockRead).
		WithCompression(options.None).WithBlockCacheSize(0).WithDetectConflicts(false).WithMetricsEnabled(false))
	if err != nil {
		return nil, err
	}
	if err := s.verify(); err != nil {
		return nil, errors.Join(err, s.badger.Close())
	}
	return s, nil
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

func (s *badgerStore) Back(ts uint64, r kv.Range, n int) []byte {
	txn := s.badger.NewTransactionAt(ts, false)
	defer txn.Discard()
	it := txn.NewIterator(badger.IteratorOptions{Reverse: true, AllVersions: true})
	defer it.Close()
	for it.Seek(r.End); it.Valid() && bytes.Compare(it.Item().Key(), r.Start) > 0; it.Next() {
		if key := it.Item().Key(); bytes.Compare(key, r.End) < 0 {
			if n--; n == 0 {
				return bytes.Clone(key)
			}
		}
	}
	return nil
}

func (s *badgerStore) Scan(ts uint64, r kv.Range, lend bool, visit func(key, value []byte) bool) error {
	txn := s.badger.NewTransactionAt(ts, false)
	defer txn.Discard()
	visitItem := func(item *badger.Item) (_ bool, err error) {
		key, value := item.Key(), []byte(nil)
		if lend && item.ValueSize() < valueThreshold/2 { // the item has a copy of its own, until the next
			err = item.Value(func(own []byte) error { value = own; return nil })
		} else {
			key = bytes.Clone(key)
			value, err = item.ValueCopy(nil)
		}
		if err == nil && len(value) == 0 { // how Badger reports a bad checksum
			err = fmt.Errorf("the value of key %q is damaged", item.Key())
		}
		return err == nil && visit(key, value), err
	}
	shared := 0
	for shared < min(len(r.Start), len(r.End)) && r.Start[shared] == r.End[shared] {
		shared++
	}
	if shared == len(r.Start) && string(r.End[shared:]) == "\x00" { // one key, which filters can find
		item, err := txn.Get(r.Start)
		if errors.Is(err, badger.ErrKeyNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if _, err := visitItem(item); err == nil {
			return nil
		}
		// Garbage collection may have just moved the value, which it does not do to an iterator.
	}
	// With all versions shown, the iterator does not run past the range in search of a live key.
	it := txn.NewIterator(badger.IteratorOptions{Prefix: r.Start[:shared], AllVersions: true})
	defer it.Close()
	var previous []byte
	for it.Seek(r.Start); it.Valid() && bytes.Compare(it.Item().Key(), r.End) < 0; it.Next() {
		item := it.Item()
		if bytes.Equal(item.Key(), previous) {
			continue
		}
		if previous = item.KeyCopy(previous); item.IsDeletedOrExpired() {
			continue
		}
		if more, err := visitItem(item); !more {
			return err
		}
	}
	return nil
}

// logger passes on Badger's errors, since a failed sync of its value log is reported no other way.
type logger struct {
	liblog.Printer
	db     *DB
	writer *badgerdir.Writer
}

func (l logger) Debugf(format string, _ ...any) { l.writer.Debugf(format) }

func (l logger) Errorf(format string, args ...any) {
	text := strings.TrimSpace(fmt.Sprintf(format, args...))
	l.db.log.Error("metadata store", "library", "badger", "error", text)
	if strings.Contains(format, "sync") {
		l.db.stop(errors.New(text))
	}
}
