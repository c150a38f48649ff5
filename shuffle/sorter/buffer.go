package sorter

import (
	"fmt"
	"unsafe"

	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/shuffle/memory"
	"github.com/p2pmr/p2pmr/shuffle/run"
)

const (
	// maxBuffer caps a buffer whatever the budget: past it, cache misses and fresh pages cost more than a wider merge.
	maxBuffer = 48 << 20
	// maxRecord is the most that a key and its value may ever hold together.
	maxRecord = 1 << 30
	// indexCost is what a record takes beside its bytes: an entry, and room to move it to.
	indexCost = 2 * int(unsafe.Sizeof(entry{}))
)

// entry stands for a record while sorting, so that records never move.
type entry struct {
	prefix    uint64
	offset    uint32
	partition uint32
}

// buffer holds encoded records in a flat arena.
type buffer struct {
	arena   []byte
	entries []entry
	spare   []entry
	counts  []uint32 // of the radix sort
	budget  int
	longest int // of a record
	free    int
	touched byte // keeps the loads in touch alive
}

func newBuffer(budget int64) buffer {
	return buffer{budget: int(min(budget, maxBuffer)), longest: maxRecord}
}

// fits reports whether a record can be added now.
func (b *buffer) fits(key, value []byte) bool {
	return len(key)+len(value)+run.MaxHeader+indexCost <= b.free
}

func (b *buffer) add(key, value []byte, partition uint32) {
	offset := len(b.arena)
	b.arena = run.AppendRecord(b.arena, key, value)
	b.entries = append(b.entries, entry{run.Prefix(key), uint32(offset), partition})
	b.free -= len(b.arena) - offset + indexCost
}

// reset empties the buffer and makes sure that the given record fits, even one past the budget.
func (b *buffer) reset(key, value []byte) error {
	size := len(key) + len(value)
	if size > b.longest {
		return b.tooLong(size)
	}
	b.free = max(b.budget, size+run.MaxHeader+indexCost)
	if b.free == cap(b.arena) {
		b.arena, b.entries = b.arena[:0], b.entries[:0]
		return nil
	}
	// Each part is reserved for its worst case. Only what is touched takes memory.
	b.release()
	most := b.budget/indexCost + 1
	var err error
	if b.arena, err = memory.Allocate[byte](b.free); err != nil {
		return err
	}
	if b.entries, err = memory.Allocate[entry](most); err != nil {
		return err
	}
	b.spare, err = memory.Allocate[entry](most)
	b.arena, b.entries = b.arena[:0], b.entries[:0]
	return err
}

func (b *buffer) tooLong(size int) error {
	way := "emit it in pieces"
	if b.longest < format.MaxRecord { // beyond that, more memory does not help
		way += ", or raise --memory"
	}
	return fmt.Errorf("a record of %.1f MiB is past the %d MiB that a task has room for; %s", float64(size)/(1<<20), b.longest>>20, way)
}

func (b *buffer) release() {
	memory.Release(b.arena)
	memory.Release(b.entries)
	memory.Release(b.spare)
	b.arena, b.entries, b.spare = nil, nil, nil
}

func (b *buffer) key(e entry) []byte {
	record := b.arena[e.offset:]
	key, value, _ := run.Bounds(record)
	return record[key:value]
}

// touch starts loading some records at once, so that their cache misses overlap.
func (b *buffer) touch(entries []entry) {
	var sum byte
	last := uint32(len(b.arena) - 1)
	for _, e := range entries {
		sum += b.arena[e.offset] + b.arena[min(e.offset+64, last)]
	}
	b.touched = sum
}

// writeTo appends the records of entries to the open segment of w.
func (b *buffer) writeTo(w *run.Writer, entries []entry) {
	for len(entries) > 0 {
		batch := entries[:min(len(entries), 64)]
		b.touch(batch)
		for _, e := range batch {
			record := b.arena[e.offset:]
			_, _, end := run.Bounds(record)
			w.AddEncoded(record[:end])
		}
		entries = entries[len(batch):]
	}
}
