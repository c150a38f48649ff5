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
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/p2pmr/p2pmr/dht/kv"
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
	store  Store
	log    *slog.Logger
	fail   func(error)
	broken atomic.Bool
	guard  atomic.Pointer[func() error]
	closed chan struct{}
	// halted is closed, by halt, once Badger has been made to stand still.
	halted chan struct{}
	halt   func()
	tasks  sync.WaitGroup
	syncs  stopwatch

	writes, stores *queue // to the journal and to Badger
	journal        *journal.Journal
	recent         journaled

	mu   sync.Mutex
	now  uint64         // the timestamp of the last synced write
	pins map[uint64]int // readers by their timestamps
}

// Open opens or creates the database in dir. If a write fails, fail is called and no later one is made.
func Open(dir string, log *slog.Logger, fail func(error)) (*DB, error) {
	db := newDB(log, fail)
	store, err := openBadger(dir, db)
	if err != nil {
		return nil, err
	}
	if err := db.start(Medium{store, journal.Dir(dir), journal.SegmentBytes}); err != nil {
		return nil, err
	}
	db.tasks.Go(store.maintain)
	return db, nil
}

// OpenOn is Open on another medium than Badger and a real folder.
func OpenOn(m Medium, log *slog.Logger, fail func(error)) (*DB, error) {
	db := newDB(log, fail)
	if err := db.start(m); err != nil {
		return nil, err
	}
	return db, nil
}

func newDB(log *slog.Logger, fail func(error)) *DB {
	db := &DB{log: log, fail: fail, writes: newQueue(), stores: newQueue(), closed: make(chan struct{}), halted: make(chan struct{}), pins: map[uint64]int{}}
	db.halt = sync.OnceFunc(func() { close(db.halted) })
	return db
}

func (db *DB) start(m Medium) error {
	db.store, db.now = m.Store, m.Store.Latest()
	err := db.checkVersion()
	if err == nil {
		err = db.openJournal(m)
	}
	if err != nil {
		return errors.Join(err, db.store.Close())
	}
	go db.serve(db.writes, db.append)
	go db.serve(db.stores, db.commit)
	return nil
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
// If Badger stands still, its files stay open until the process ends.
func (db *DB) Close() error {
	close(db.closed)
	result := make(chan error, 1)
	select {
	case <-db.halted:
	default:
		go func() { result <- db.finish() }()
	}
	select {
	case err := <-result:
		return err
	case <-db.halted:
		return nil // fail has been told why
	}
}

func (db *DB) finish() error {
	db.tasks.Wait()
	db.writes.close()
	db.stores.close()
	_ = db.journal.Close() // every write to it was synced
	return db.store.Close()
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
	return db.store.Scan(ts, r, false, visit)
}
