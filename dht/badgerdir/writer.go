package badgerdir

import (
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/dht/durable"
	"github.com/p2pmr/p2pmr/dht/reserve"
)

const (
	// low is the free space below which another program could take the rest during one write.
	low = 2 << 30
	// entryOverhead covers what Badger adds to a key and its value in a log.
	entryOverhead = 64
	// folio is the most that the kernel allocates when one byte of a mapped file is written.
	folio = 2 << 20

	// A new memtable is followed by a flush and a compaction, which are given watchTime.
	watchTime, watchEvery = 10 * time.Second, 10 * time.Millisecond
	roomPoll              = 200 * time.Millisecond

	// beforeWrite is what Badger logs before it writes a batch, on the goroutine that does.
	beforeWrite = "writeRequests called. Writing to value log"
	// beforeTable is what it logs before a compaction writes a table, which is then given tableRoom.
	beforeTable = "[%d] LOG Compact. Added %d keys. Skipped %d keys. Iteration took: %v"
	tableRoom   = 4 << 20
)

// Writer surrounds the writes to a database. Badger's logs are sparse files that it fills through
// mapped memory, so on a disk that is low the Writer allocates first what a write will touch. It is
// safe for concurrent use, with one Write at a time.
type Writer struct {
	Dir     string
	Reserve *reserve.Reserve
	// Threshold is Badger's ValueThreshold, and MemTable its MemTableSize.
	Threshold, MemTable int64

	synced stamp

	mu           sync.Mutex
	listed       stamp
	names        []string
	keys, values int64 // the bytes that the Write in progress adds to each log
	collecting   bool
	memtable     int // the newest that has been seen
}

// Write calls commit, which stores entries. If the disk cannot take them it returns reserve.ErrFull instead.
func (w *Writer) Write(entries iter.Seq2[[]byte, []byte], commit func() error) error {
	keys, values := int64(entryOverhead), int64(0)
	for key, value := range entries {
		size := int64(len(key) + entryOverhead)
		if keys += size; int64(len(value)) < w.Threshold {
			keys += int64(len(value))
		} else {
			values += size + int64(len(value))
		}
	}
	w.mu.Lock()
	w.keys, w.values = keys, values
	filled, err := w.allocate(keys, values)
	w.mu.Unlock()
	// A full memtable is written out as a table. With small keys it is full at little more than half of its log.
	if err == nil && filled >= w.MemTable/2 {
		err = w.Reserve.AwaitCalm()
	}
	if err == nil {
		err = commit()
	}
	w.mu.Lock()
	w.keys, w.values = 0, 0
	if w.memtable > 0 && w.isLow() {
		_ = w.look() // only to start a watch
	}
	w.mu.Unlock()
	if err != nil {
		return err
	}
	return w.syncNames()
}

// syncNames makes new logs outlast a power cut. Badger syncs what they hold, but not their names.
func (w *Writer) syncNames() error {
	return w.synced.ifChanged(w.Dir, func() error { return durable.Sync(w.Dir) })
}

// Compact calls compact, which has Badger write tables, unless another program keeps filling the disk.
func (w *Writer) Compact(compact func() error) error {
	if err := w.Reserve.AwaitCalm(); err != nil {
		return err
	}
	if w.isLow() {
		go w.watch()
	}
	return compact()
}

// Collect calls collect, which runs Badger's garbage collection. Its writes wait while the disk is full.
func (w *Writer) Collect(collect func() error) error {
	set := func(collecting bool) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.collecting = collecting
	}
	set(true)
	defer set(false)
	return collect()
}

// Debugf is to be given Badger's messages of that level. They alone tell when a collection or a
// compaction writes, which then waits while the disk is full.
func (w *Writer) Debugf(format string, _ ...any) {
	for format == beforeTable && errors.Is(w.Reserve.Ensure(tableRoom), reserve.ErrFull) {
		time.Sleep(roomPoll)
	}
	for format == beforeWrite && errors.Is(w.allocateForCollect(), reserve.ErrFull) {
		if w.Reserve.Ensure(w.batch()+2*folio) != nil {
			time.Sleep(roomPoll)
		} else {
			time.Sleep(watchEvery)
		}
	}
}

// batch is the most that Badger writes for one request.
func (w *Writer) batch() int64 { return w.MemTable * 15 / 100 }

func (w *Writer) allocateForCollect() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.collecting {
		return nil
	}
	_, err := w.allocate(w.keys+w.batch()/8, w.values+w.batch()) // it moves only large values
	return err
}

func (w *Writer) isLow() bool {
	free, err := reserve.Free(w.Dir)
	return err == nil && free < low
}

// allocate returns how much the log of keys holds, or 0 if the disk is not low.
func (w *Writer) allocate(keys, values int64) (filled int64, _ error) {
	if !w.isLow() {
		return 0, nil
	}
	if err := w.look(); err != nil {
		return 0, err
	}
	var errs [4]error
	filled, errs[0] = allocateAfter(keyLog.path(w.Dir, w.memtable), 0, keys)
	// The write goes to the next memtable if this one is full. Badger takes an empty file for its own.
	_, errs[1] = allocateAfter(keyLog.path(w.Dir, w.memtable+1), os.O_CREATE, keys)
	_, errs[2] = allocateAfter(filepath.Join(w.Dir, "DISCARD"), 0, 0)
	if values > 0 {
		_, errs[3] = allocateAfter(valueLog.path(w.Dir, valueLog.newest(w.names)), 0, values)
	}
	if err := errors.Join(errs[:]...); errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return 0, reserve.ErrFull
	}
	return filled, nil // where nothing can be allocated, the check of free space has to do
}

// look finds the logs that Badger is filling.
func (w *Writer) look() error {
	err := w.listed.ifChanged(w.Dir, func() (err error) {
		w.names, err = list(w.Dir)
		return err
	})
	if err != nil {
		return err
	}
	memtable := keyLog.newest(w.names)
	if info, err := os.Stat(keyLog.path(w.Dir, memtable)); err == nil && info.Size() == 0 {
		memtable--
	}
	if w.memtable > 0 && memtable > w.memtable {
		go w.watch()
	}
	w.memtable = memtable
	return nil
}

// watch draws on the reserve for a table that is being built, since nothing can be allocated for one.
func (w *Writer) watch() {
	need := w.MemTable + w.batch()
	for range watchTime / watchEvery {
		free, err := reserve.Free(w.Dir)
		if err != nil {
			return
		}
		if free < need {
			_ = w.Reserve.Ensure(need) // nothing else can be done
		}
		time.Sleep(watchEvery)
	}
}

// allocateAfter gives a file disk blocks for n more bytes than have been written to it, and returns those.
func allocateAfter(path string, flag int, n int64) (end int64, _ error) {
	err := with(path, os.O_RDWR|flag, func(f *os.File) (err error) {
		var size int64
		if end, size, err = written(f); err != nil {
			return err
		}
		to := (end + n + entryOverhead + folio - 1) / folio * folio
		if size > 0 {
			to = min(to, size)
		}
		from := end / folio * folio
		return reserve.Allocate(f, from, to-from)
	})
	if errors.Is(err, fs.ErrNotExist) { // Badger has moved on
		return 0, nil
	}
	return end, err
}
