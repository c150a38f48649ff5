package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/p2pmr/p2pmr/dht/badgerdir"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/liblog"
	"github.com/p2pmr/p2pmr/dht/reserve"
)

const (
	logFileSize = 64 << 20
	// Chunks must bypass the LSM tree, which then holds little and needs little memory.
	valueThreshold, memTableSize = 4 << 10, 4 << 20
)

// badgerDisk is the Disk of a node.
type badgerDisk struct {
	*reserve.Reserve
	dir string
	db  *badger.DB
	log *badgerLog
	// dropped is the size of the deleted chunks that Badger may not have counted as garbage.
	dropped atomic.Int64
}

// Open opens the store in dir, or creates it.
func Open(dir string, log *slog.Logger) (_ *Store, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot open the blocks in %s: %w", dir, err)
		}
	}()
	d := &badgerDisk{dir: dir, log: &badgerLog{Logger: log, quiet: liblog.New(log, "badger")}}
	if d.Reserve, err = reserve.Open(dir, reserveSize, roomForTables); err != nil {
		return nil, err
	}
	d.log.writer = &badgerdir.Writer{Dir: dir, Reserve: d.Reserve, Threshold: valueThreshold, MemTable: memTableSize}
	if err := d.open(); err != nil {
		return nil, err
	}
	s, err := New(d, log)
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	// A third of the files is left to garbage and to connections.
	s.space.most = badgerdir.MostFiles() * 2 / 3 * logFileSize
	if free := s.FreeBytes(); free+s.UsedBytes() > s.space.most {
		log.Warn("the node can use only part of its disk; raise vm.max_map_count and the limit on open files", "gib", s.space.most>>30)
	}
	s.SetLimit(0)
	r := reclaimer{s, d}
	d.dropped.Store(max(0, r.garbage()-slack))
	s.reclaim = r.run
	return s, nil
}

func (d *badgerDisk) open() (err error) {
	if err := badgerdir.Mend(d.dir); err != nil {
		return err
	}
	d.log.census.Watch(nil) // Badger may compact before it returns
	d.db, err = badger.Open(badger.DefaultOptions(d.dir).WithLogger(d.log).
		WithSyncWrites(true).WithValueThreshold(valueThreshold).WithValueLogFileSize(logFileSize).
		WithMemTableSize(memTableSize).WithNumMemtables(2).WithNumCompactors(2).WithNumLevelZeroTables(1).
		WithChecksumVerificationMode(options.OnBlockRead). // damaged keys then go missing, and repair brings their blocks back
		WithCompression(options.None).WithBlockCacheSize(0).WithDetectConflicts(false).WithMetricsEnabled(false))
	if err == nil {
		d.log.census.Watch(d.db)
	}
	return err
}

func (d *badgerDisk) Close() error { return d.db.Close() }

func (d *badgerDisk) Free() (int64, error) { return reserve.Free(d.dir) }

// Get may keep writers waiting while f runs.
func (d *badgerDisk) Get(key []byte, f func(value []byte) error) error {
	return d.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get(key)
		if errors.Is(err, badger.ErrKeyNotFound) {
			return ErrMissing
		} else if err != nil {
			return err
		}
		return item.Value(f)
	})
}

func (d *badgerDisk) Scan(from []byte, visit func(key, value []byte) bool) error {
	return d.db.View(func(txn *badger.Txn) error {
		it := txn.NewIterator(badger.IteratorOptions{Prefix: from[:1]})
		defer it.Close()
		more := true
		for it.Seek(from); more && it.Valid(); it.Next() {
			if err := it.Item().Value(func(value []byte) error { more = visit(it.Item().Key(), value); return nil }); err != nil {
				return err
			}
		}
		return nil
	})
}

func (d *badgerDisk) Doomed(prefixes [][]byte) (keys [][]byte) {
	txn := d.db.NewTransaction(false)
	defer txn.Discard()
	it := txn.NewIterator(badger.IteratorOptions{Prefix: []byte{chunkKind}, AllVersions: true}) // so it never runs far to find a live key
	defer it.Close()
	for _, prefix := range prefixes {
		for it.Seek(prefix); it.Valid() && bytes.HasPrefix(it.Item().Key(), prefix); it.Next() {
			keys = append(keys, it.Item().KeyCopy(nil))
			d.dropped.Add(it.Item().EstimatedSize())
		}
	}
	return keys
}

// Commit is safe for seals because Badger syncs values before the keys that point to them.
func (d *badgerDisk) Commit(writes []kv.Write) error {
	entries := func(yield func(key, value []byte) bool) {
		for _, w := range writes {
			if !yield(w.Key, w.Value) {
				return
			}
		}
	}
	return d.log.writer.Write(entries, func() error { return d.commit(writes) })
}

func (d *badgerDisk) commit(writes []kv.Write) error {
	err := d.db.Update(func(txn *badger.Txn) (err error) {
		for i := 0; i < len(writes) && err == nil; i++ {
			if w := writes[i]; w.Delete {
				err = txn.Delete(w.Key)
			} else {
				err = txn.Set(w.Key, w.Value)
			}
		}
		return err
	})
	if d.log.syncFailed.Load() {
		return ErrSyncFailed
	}
	return err
}

// badgerLog passes on Badger's complaints. It also notices a failed sync of the value log, which
// Badger only logs while the commit succeeds.
type badgerLog struct {
	*slog.Logger
	quiet      liblog.Printer
	writer     *badgerdir.Writer
	census     badgerdir.Census
	syncFailed atomic.Bool
}

func (l *badgerLog) Errorf(format string, args ...any) {
	if strings.HasPrefix(format, "Error while curlf sync") {
		l.syncFailed.Store(true)
	}
	l.Warningf(format, args...)
}

func (l *badgerLog) Warningf(format string, args ...any) {
	l.Warn("block store: "+strings.TrimSpace(fmt.Sprintf(format, args...)), "library", "badger")
}

func (l *badgerLog) Infof(format string, args ...any) {
	if err := badgerdir.Salvage(l.writer.Dir, format, args); err != nil {
		l.Warningf("a log could not be checked before its chunks were moved: %v", err)
	}
	l.quiet.Infof(format, args...)
}

func (l *badgerLog) Debugf(format string, _ ...any) {
	l.writer.Debugf(format)
	if err := l.census.Debugf(format); err != nil {
		// To return would lose blocks, and to wait would hold the locks that an orderly stop needs. All is synced.
		l.Error("the block store cannot go on, so the node stops", "error", err)
		os.Exit(1)
	}
}
