package badgerdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
)

// ErrDamaged says that a table's file has changed since it was written.
var ErrDamaged = errors.New("a table is damaged")

// Guard keeps a managed database from losing keys in silence. Badger takes a damaged block for the
// end of its table, in a read and in a compaction. A Guard includes a Census, and is safe for concurrent use.
type Guard struct {
	// Halt is called for a compaction that would lose keys. That then never ends, and neither do
	// Badger's Flatten and Close, so the old tables stay as they are. Reads fail from then on.
	Halt func(error)

	halted context.Context
	halt   context.CancelCauseFunc
	// dropping keeps reads from waiting for Badger's own lock, which a DropPrefix that has halted never frees.
	dropping sync.RWMutex

	db        atomic.Pointer[badger.DB]
	signposts sync.Map // by the table's number
	census    Census
}

// Open checks all tables, and opens the database. Its logger must call Debugf.
func (g *Guard) Open(o badger.Options) (*badger.DB, error) {
	if err := checkFolder(o); err != nil {
		return nil, err
	}
	g.halted, g.halt = context.WithCancelCause(context.Background())
	// A damaged filter would hide keys too.
	db, err := badger.OpenManaged(o.WithChecksumVerificationMode(options.OnBlockRead).WithBloomFalsePositive(0).
		WithCompression(options.None).WithBlockCacheSize(0))
	if err == nil {
		g.census.Watch(db)
		g.db.Store(db)
	}
	return db, err
}

// checkFolder precedes Badger, which panics at some damage. What cannot be read is left to Badger to report.
func checkFolder(o badger.Options) error {
	var manifest badger.Manifest
	_ = with(filepath.Join(o.Dir, badger.ManifestFilename), os.O_RDONLY, func(f *os.File) (err error) {
		manifest, _, err = badger.ReplayManifestFile(f, o.ExternalMagicVersion, o)
		return err
	})
	for id := range manifest.Tables {
		if data, err := os.ReadFile(table.NewFilename(id, o.Dir)); errors.Is(err, fs.ErrNotExist) || err == nil && !soundTable(data) {
			return ErrDamaged
		}
	}
	return nil
}

// Scrub checks all tables, so that damage is found where nobody reads.
func (g *Guard) Scrub() error { return g.check(func(*table.Table) bool { return true }) }

func (g *Guard) check(wanted func(*table.Table) bool) (err error) {
	for _, t := range holdTables(g.db.Load()) {
		if wanted(t) && !soundTable(t.Data) {
			err = ErrDamaged
		}
		_ = t.DecrRef() // a file that stays is removed at the next start
	}
	return err
}

// DropPrefix is Badger's, but returns if its compaction halts.
func (g *Guard) DropPrefix(prefix []byte) error {
	g.dropping.Lock()
	defer g.dropping.Unlock()
	result := make(chan error, 1)
	go func() { result <- g.db.Load().DropPrefix(prefix) }()
	select {
	case err := <-result:
		return err
	case <-g.halted.Done():
		return context.Cause(g.halted)
	}
}

func (g *Guard) newIterator(txn *badger.Txn, o badger.IteratorOptions) (*badger.Iterator, error) {
	g.dropping.RLock()
	defer g.dropping.RUnlock()
	if g.halted.Err() != nil {
		return nil, context.Cause(g.halted)
	}
	return txn.NewIterator(o), nil
}

// Read gives use an iterator as of ts that stands at start, and must not seek again. If Read returns
// ErrDamaged, that may have left keys out. In reverse, some damage goes unnoticed.
func (g *Guard) Read(ts uint64, o badger.IteratorOptions, start []byte, use func(*badger.Iterator) error) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // Badger follows a block's offsets before it checks them
			if err = g.Scrub(); err == nil {
				panic(cause)
			}
		}
	}()
	txn := g.db.Load().NewTransactionAt(ts, false)
	defer txn.Discard()
	it, err := g.newIterator(txn, o)
	if err != nil {
		return err
	}
	defer it.Close()
	it.Seek(start)
	err = use(it)
	sought := y.KeyWithTs(start, ts)
	if !allRead(it, func(t *table.Table) bool { return g.leads(t, sought) }) {
		return ErrDamaged
	}
	return err
}

// leads reports whether a table's index has led a search for key to the right block.
func (g *Guard) leads(t *table.Table, key []byte) bool {
	known, ok := g.signposts.Load(t.ID())
	if !ok {
		known, _ = g.signposts.LoadOrStore(t.ID(), signpostsOf(t.Data))
	}
	s := known.(*signposts)
	return s != nil && s.lead(key)
}

// Debugf is to be given Badger's messages of that level. Before a compaction takes effect, it checks the tables that were read.
func (g *Guard) Debugf(format string, _ ...any) {
	if format != afterCompaction {
		return
	}
	g.signposts.Clear() // of tables that are about to go, among others
	err := g.census.Debugf(format)
	if db := g.db.Load(); err == nil && db != nil { // or else Open has only just checked all
		err = g.check(func(t *table.Table) bool { return mayBeCompacted(db, t) })
	}
	if err != nil {
		g.halt(err)
		g.Halt(err)
		select {}
	}
}
