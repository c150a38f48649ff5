// Package disk keeps all of a node's replicas in one Badger database, with a journal before it.
//
//	v                    the version of this layout
//	f                    is there for a moment, to force a flush
//	j                    the last segment of the journal that it has all of
//	n                    the node's present Life
//	p                    its Past
//	w node               the Life in which another node was last heard
//	r shard(8)           a replica's Record, or its tombstone
//	s space(8) l index(8)  an entry of its log
//	s space(8) a           the last entry that its state has applied
//	s space(8) d key       its state
//
// A snapshot is written to a space of its own, and installed by the one write that names that space
// in the record. Spaces that no record names are removed.
package disk

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/liblog"
	"github.com/p2pmr/p2pmr/dht/reserve"
	"github.com/p2pmr/p2pmr/dht/shard/journal"
)

const (
	version    = "1"
	tagVersion = 'v'
	tagFlush   = 'f'
	tagJournal = 'j'
	tagApplied = 'a'
	tagLife    = 'n'
	tagPast    = 'p'
	tagWitness = 'w'
	tagRecord  = 'r'
	tagSpace   = 's'
	tagLog     = 'l'
	tagState   = 'd'

	// Badger takes 15 % of this in one transaction, which must hold unitBytes and a batch of
	// kv.MaxBatch besides.
	memTableSize = 32 << 20
	// Values from valueThreshold on go to the value log.
	valueThreshold = 1 << 20
	// unitBytes is where a unit that could be split is split.
	unitBytes = 512 << 10
	// copyBytes leaves room in a transaction for one more unit that ends with the largest value.
	copyBytes = 2 << 20
	// entryOverhead covers Badger's own bytes for an entry, and its limit on their number.
	entryOverhead = 100
)

// DB is the database. It is safe for concurrent use.
//
// It gives Badger its timestamps itself, because otherwise a read waits for the sync in progress.
type DB struct {
	badger *badger.DB
	log    *slog.Logger
	fail   func(error)
	broken atomic.Bool
	guard  atomic.Pointer[func() error]
	closed chan struct{}
	tasks  sync.WaitGroup
	// traffic is the bytes written lately, and garbage those removed since the last forced compaction.
	traffic, garbage atomic.Int64
	syncs            stopwatch
	reserve          *reserve.Reserve
	// written is what Badger was given since it opened.
	written atomic.Int64

	writes, stores *queue // to the journal and to Badger
	journal        *journal.Journal
	recent         journaled

	mu   sync.Mutex
	now  uint64         // the timestamp of the last synced write
	pins map[uint64]int // readers by their timestamps
}

// Open opens or creates the database in dir. If a write fails, fail is called and no later one is made.
func Open(dir string, log *slog.Logger, fail func(error)) (*DB, error) {
	db := &DB{log: log, fail: fail, writes: newQueue(), stores: newQueue(), closed: make(chan struct{}), pins: map[uint64]int{}}
	err := db.openReserve(dir)
	if err != nil {
		return nil, err
	}
	db.badger, err = badger.OpenManaged(badger.DefaultOptions(dir).WithLogger(logger{liblog.New(log, "badger"), db}).
		WithSyncWrites(true).WithValueThreshold(valueThreshold).WithValueLogFileSize(64 << 20).WithVerifyValueChecksum(true).
		WithMemTableSize(memTableSize).WithNumMemtables(2).WithNumCompactors(2).WithNumLevelZeroTables(1).
		WithChecksumVerificationMode(options.OnBlockRead).
		WithCompression(options.None).WithBlockCacheSize(0).WithDetectConflicts(false).WithMetricsEnabled(false))
	if err != nil {
		return nil, err
	}
	db.now = db.badger.MaxVersion()
	if err = db.checkVersion(); err == nil {
		err = db.openJournal(dir)
	}
	if err != nil {
		return nil, errors.Join(err, db.badger.Close())
	}
	go db.serve(db.writes, db.append)
	go db.serve(db.stores, db.commit)
	db.tasks.Go(db.collectGarbage)
	return db, nil
}

func (db *DB) checkVersion() error {
	key, stored := []byte{tagVersion}, ""
	if err := db.scan(kv.Only(key), func(_, value []byte) bool { stored = string(value); return false }); err != nil {
		return err
	}
	switch stored {
	case "":
		return db.commit([]Unit{{{Key: key, Value: []byte(version)}}})
	case version:
		return nil
	}
	return fmt.Errorf("its layout is of version %s, and this program knows version %s; upgrade p2pmr", stored, version)
}

// Close makes the writes that are queued, and closes the database. No reader may be at work.
func (db *DB) Close() error {
	close(db.closed)
	db.tasks.Wait()
	db.writes.close()
	db.stores.close()
	_ = db.journal.Close() // every write to it was synced
	if err := db.reserve.Ensure(roomFor(db.written.Load())); err != nil {
		return err // closing would write a table, and all is synced
	}
	return db.badger.Close()
}

// pin returns the present timestamp, and keeps what it shows until unpin.
func (db *DB) pin() uint64 {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.pins[db.now]++
	return db.now
}

func (db *DB) unpin(ts uint64) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.pins[ts]--; db.pins[ts] == 0 {
		delete(db.pins, ts)
	}
}

func (db *DB) scan(r kv.Range, visit func(key, value []byte) bool) error {
	ts := db.pin()
	defer db.unpin(ts)
	return db.scanAt(ts, r, false, visit)
}

// scanAt gives visit copies, or with lend, memory that it uses again.
func (db *DB) scanAt(ts uint64, r kv.Range, lend bool, visit func(key, value []byte) bool) error {
	txn := db.badger.NewTransactionAt(ts, false)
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
	db *DB
}

func (l logger) Errorf(format string, args ...any) {
	text := strings.TrimSpace(fmt.Sprintf(format, args...))
	l.db.log.Error("metadata store", "library", "badger", "error", text)
	if strings.Contains(format, "sync") {
		l.db.stop(errors.New(text))
	}
}
