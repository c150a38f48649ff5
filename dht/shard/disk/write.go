package disk

import (
	"context"
	"errors"
	"time"

	"github.com/p2pmr/p2pmr/dht/kv"
)

// Unit is writes that reach the disk together or not at all. A nil value removes its key.
type Unit []kv.Entry

func cost(key, value []byte) int { return len(key) + len(value) + entryOverhead }

func (u Unit) cost() (total int) {
	for _, e := range u {
		total += cost(e.Key, e.Value)
	}
	return total
}

func costOf(units []Unit) (total int64) {
	for _, u := range units {
		total += int64(u.cost())
	}
	return total
}

// Past bulkBacklog a leader holds back bulk work, and past maxBacklog the node all that it would log.
const bulkBacklog, maxBacklog = 3 << 20, 16 << 20

var errBroken = errors.New("an earlier write failed")

// Store queues units of states, and calls done, unless it is nil, once they and all that Store was given
// before them are synced, which after a failure is never. No Write waits for that.
func (db *DB) Store(units []Unit, done func()) { db.stores.add(job{units: units, done: done}) }

// Behind reports whether Store has so much to do that bulk work should wait.
func (db *DB) Behind() bool { return db.stores.backlog.Load() > bulkBacklog }

func (db *DB) storeAndWait(ctx context.Context, u Unit) error {
	done := make(chan struct{})
	db.Store([]Unit{u}, func() { close(done) })
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Guard has check called before each sync of the journal. Its delay or error counts as the disk's.
func (db *DB) Guard(check func() error) { db.guard.Store(&check) }

// Stalled returns how long the oldest sync in progress has taken.
func (db *DB) Stalled() time.Duration { return max(db.writes.stalled(), db.stores.stalled()) }

func (db *DB) stop(err error) {
	if !db.broken.Swap(true) {
		db.fail(err)
	}
}

// commit writes units in order, in as few transactions as hold them.
func (db *DB) commit(units []Unit) error {
	for len(units) > 0 {
		n, size := 1, units[0].cost()
		for ; n < len(units); n++ {
			if size += units[n].cost(); size > kv.MaxBatch {
				break
			}
		}
		if err := db.stores.timed(func() error { return db.commitTogether(units[:n]) }); err != nil {
			return err
		}
		units = units[n:]
	}
	return nil
}

func (db *DB) commitTogether(units []Unit) error {
	// Only this goroutine changes now.
	if err := db.withRoom(costOf(units), func() error { return db.store.Commit(db.now+1, units) }); err != nil {
		return err
	}
	if db.broken.Load() {
		return errBroken
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	db.now++
	oldest := db.now
	for ts := range db.pins {
		oldest = min(oldest, ts)
	}
	db.store.Release(oldest)
	return nil
}
