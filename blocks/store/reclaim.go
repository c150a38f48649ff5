package store

import (
	"context"
	"errors"

	"github.com/dgraph-io/badger/v4"

	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/reserve"
)

const (
	// A log file's live chunks are moved once this share of it is garbage: less, if space is short.
	easyRatio, tightRatio = 0.3, 0.05
	// compactShare spreads the cost of a compaction: it waits until 1 in so many bytes is dropped.
	compactShare = 50
	// slack is garbage that is not worth a pause.
	slack = 4 << 20
)

// reclaimer makes Badger give the space of dropped chunks back to the disk.
type reclaimer struct {
	*Store
	badger *badgerDisk
}

func (r reclaimer) run(ctx context.Context) error {
	ratio, due := easyRatio, r.used.Load()/compactShare
	if r.space.admit(logFileSize) != nil {
		ratio, due = tightRatio, 0
	}
	dropped := r.badger.dropped.Load()
	if dropped <= due {
		return r.rewriteLogs(ctx, ratio)
	}
	if err := r.compact(); err != nil {
		return err
	}
	err := r.rewriteLogs(ctx, ratio)
	if garbage := r.garbage(); err == nil && garbage > slack && float64(garbage) > ratio*float64(garbage+r.used.Load()) {
		if err = r.reopen(); err == nil {
			err = r.rewriteLogs(ctx, ratio)
		}
	}
	if err == nil {
		r.badger.dropped.Add(-dropped)
	}
	return err
}

// garbage is about how much of the log files belongs to no copy.
func (r reclaimer) garbage() int64 { return max(0, reserve.Taken(r.badger.dir, ".vlog")-r.used.Load()) }

// compact makes Badger count its garbage, which it does only in a compaction. So few keys never
// cause one, but DropPrefix does.
func (r reclaimer) compact() error {
	r.gate.Lock()
	r.life.Lock()   // waits out the reads that still see what was deleted
	r.life.Unlock() //nolint:staticcheck // It guards nothing.
	err := r.tidy(roomForTables, func() error {
		flush := []byte{flushKind}
		if err := r.badger.Commit([]kv.Write{{Key: flush}}); err != nil {
			return err
		}
		return r.badger.log.writer.Compact(func() error { return r.badger.db.DropPrefix(flush) })
	})
	r.gate.Unlock()
	if err != nil {
		return err
	}
	return r.tidy(roomForTables, func() error { return r.badger.db.Flatten(1) })
}

// rewriteLogs deletes log files that hold much garbage, after moving their live chunks.
func (r reclaimer) rewriteLogs(ctx context.Context, ratio float64) error {
	for ctx.Err() == nil {
		var err error
		// The more of a file is garbage, the less room it takes to empty it.
		for _, least := range []float64{ratio, 0.5, 0.75, 0.95} {
			room := roomForTables + int64((1-least)*(logFileSize+batchSize))
			collect := func() error { return r.badger.db.RunValueLogGC(least) }
			if err = r.tidy(room, func() error { return r.badger.log.writer.Collect(collect) }); !errors.Is(err, ErrFull) {
				break
			}
		}
		if errors.Is(err, badger.ErrNoRewrite) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// reopen makes Badger start a new log file. It never rewrites the one that it is filling, nor any
// that has less garbage than that one.
func (r reclaimer) reopen() error {
	r.gate.Lock()
	defer r.gate.Unlock()
	r.life.Lock()
	defer r.life.Unlock()
	if r.life.closed {
		return errClosed
	}
	return r.space.tidy(roomForTables, func() error {
		err := r.badger.db.Close()
		if err == nil {
			err = r.badger.open()
		}
		r.life.closed = err != nil
		return err
	})
}
