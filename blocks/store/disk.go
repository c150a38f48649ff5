package store

import (
	"errors"

	"github.com/p2pmr/p2pmr/dht/kv"
)

// ErrSyncFailed says that what was written may be lost with the power, although it can be read.
var ErrSyncFailed = errors.New("the disk has failed a sync")

// Disk is what a Store needs of a database and of the space around it. Reads may run at any time,
// and commits come one by one. Values that it shows may be mapped memory.
type Disk interface {
	// Get shows f a value, or returns ErrMissing.
	Get(key []byte, f func(value []byte) error) error
	// Scan visits the keys from one on that share its first byte, until visit returns false.
	Scan(from []byte, visit func(key, value []byte) bool) error
	// Doomed returns the keys that have one of the sorted prefixes, which are about to be deleted.
	Doomed(prefixes [][]byte) [][]byte
	// Commit makes writes in order, and syncs them. They survive a crash together or not at all.
	// It keeps none of their bytes.
	Commit(writes []kv.Write) error
	// Free returns how many bytes may still be written.
	Free() (int64, error)
	// Ensure sees to it that need bytes are free, from a reserve if need be, or returns ErrFull.
	Ensure(need int64) error
	Close() error
}
