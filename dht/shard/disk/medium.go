package disk

import (
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard/journal"
)

// Medium is what a database is kept on.
type Medium struct {
	Store   Store
	Journal journal.Folder
	// SegmentBytes is where the journal turns.
	SegmentBytes int64
}

// Store is ordered keys as of timestamps. Reads may run beside one writer.
type Store interface {
	// Latest returns the timestamp of the last commit.
	Latest() uint64
	// Commit writes the units whole or not at all, as of the next timestamp, and syncs them.
	Commit(ts uint64, units []Unit) error
	// Release says that nothing will be read as of an earlier timestamp.
	Release(ts uint64)
	// Scan gives visit copies, or with lend, memory that it uses again.
	Scan(ts uint64, r kv.Range, lend bool, visit func(key, value []byte) bool) error
	// Back returns the nth key from the end of r, or nil if that is not above its start. It may count
	// keys that are removed, and each of a key's versions.
	Back(ts uint64, r kv.Range, n int) []byte
	// Room returns reserve.ErrFull unless the disk can take so many more bytes.
	Room(bytes int64) error
	Close() error
}
