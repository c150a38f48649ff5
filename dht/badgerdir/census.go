package badgerdir

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
)

var errUnwritten = errors.New("a table could not be written; check the disk and the limit on open files")

const (
	// afterCompaction is what Badger logs when it has read a compaction's tables, and before it replaces them.
	afterCompaction = "Discard stats: %v"
	// A new table has half a minute of running time to be written.
	tablePoll, tablePolls = 2 * time.Millisecond, 15_000
)

// Census sees that each table which Badger begins is written. If one cannot be made, Badger ends the
// compaction as if all were well, and drops its keys. A Census is safe for concurrent use.
type Census struct {
	// Polls is how often a table is looked for, if not as usual.
	Polls int

	mu sync.Mutex
	db *badger.DB
	// All tables below written have been seen whole.
	written uint64
}

// Watch begins with a database that has just been opened, or ends with nil.
func (c *Census) Watch(db *badger.DB) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.db = db; db != nil {
		c.written = nextTable(db)
	}
}

// Debugf is to be given Badger's messages of that level. They alone tell when a compaction is about
// to take effect, which it must not after an error. So no table is removed before it has been seen.
func (c *Census) Debugf(format string) error {
	if format != afterCompaction {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.db == nil {
		return nil
	}
	for next := nextTable(c.db); c.written < next; c.written++ {
		for polls := 0; !finished(table.NewFilename(c.written, c.db.Opts().Dir)); polls++ {
			if polls == cmp.Or(c.Polls, tablePolls) {
				return errUnwritten
			}
			time.Sleep(tablePoll)
		}
	}
	return nil
}
