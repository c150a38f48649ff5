// Package store keeps one node's copies of blocks, as checksummed chunks in Badger.
//
// A copy exists once its seal does. Every write is synced, and the seal is written last and removed
// first, so a crash leaves a whole copy or leftovers that Collect removes.
package store

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/reserve"
)

var (
	// ErrMissing says that there is no copy.
	ErrMissing = errors.New("the block is missing")
	// ErrDamaged says that a copy's bytes are not those that were written.
	ErrDamaged = errors.New("the block is damaged")
	// ErrFull says that a write would eat into the disk's margin.
	ErrFull = reserve.ErrFull
	// ErrLimit says that a write would pass the limit. It is an ErrFull.
	ErrLimit error = limitError("it has reached its --storage")
	// ErrTooManyLogs says that a write would need more files than the system allows. It is an ErrFull.
	ErrTooManyLogs error = limitError("it has as many files open as it may; raise vm.max_map_count and the limit on open files")

	errClosed = errors.New("the block store is closed")
)

type limitError string

func (e limitError) Error() string { return string(e) }

func (limitError) Unwrap() error { return ErrFull }

// Store is safe for concurrent use.
type Store struct {
	disk Disk
	// reclaim gives the space of dropped chunks back, where the disk does not do so by itself.
	reclaim func(context.Context) error
	log     *slog.Logger
	space   space
	used    atomic.Int64
	// read and written are the bytes of chunks since Open.
	read, written atomic.Int64
	// buffered is the size of the chunks that all Writers hold in memory.
	buffered atomic.Int64

	marks               *marks // its lock is taken last
	crowded, syncFailed atomic.Bool
	onSeal              atomic.Pointer[func(Held)]
	failed              chan error

	// Locks are taken in this order.
	collecting sync.Mutex
	// gate is held to change the disk. During a drop, Badger would fail a write.
	gate sync.Mutex
	life struct {
		sync.RWMutex // shared by whatever uses the disk
		closed       bool
	}
	writing struct {
		sync.Mutex
		claims map[place.BlockID]int
		queue  []write
	}
}

// New returns the store that a disk holds. If that succeeds, the store closes the disk.
func New(disk Disk, log *slog.Logger) (*Store, error) {
	s := &Store{disk: disk, log: log, space: space{disk: disk}, marks: newMarks(), failed: make(chan error, 1)}
	s.reclaim = func(context.Context) error { return nil }
	s.writing.claims = map[place.BlockID]int{}
	s.SetReserve(reserve.Margin)
	return s, s.scan(sealKind, place.BlockID{}, func(id place.BlockID, value []byte) bool {
		if seal, err := decodeSeal(id, value); err == nil {
			s.used.Add(seal.Length)
		}
		return true
	})
}

// UsedBytes is the length of all copies together.
func (s *Store) UsedBytes() int64 { return s.used.Load() }

// Close waits for the disk. Whatever uses the store later fails.
func (s *Store) Close() error {
	s.life.Lock()
	defer s.life.Unlock()
	if s.life.closed {
		return nil
	}
	s.life.closed = true
	return s.space.tidy(roomForTables, s.disk.Close) // without room it stays open, and all is synced
}

// use runs f unless the store is closed, and keeps it open meanwhile. It must not be nested.
func (s *Store) use(f func() error) error {
	s.life.RLock()
	defer s.life.RUnlock()
	if s.life.closed {
		return errClosed
	}
	return f()
}

func (s *Store) seal(id place.BlockID) (seal Seal, err error) {
	err = s.disk.Get(key(sealKind, id), func(value []byte) (err error) {
		seal, err = decodeSeal(id, value)
		return err
	})
	return seal, err
}

// scan visits the seals or marks from an ID on, until visit returns false.
func (s *Store) scan(kind byte, from place.BlockID, visit func(id place.BlockID, value []byte) bool) error {
	return s.disk.Scan(key(kind, from), func(key, value []byte) bool {
		var id place.BlockID
		copy(id[:], key[1:])
		return visit(id, value)
	})
}

// apply commits writes. After a failed sync the store takes no more, and vouches for no copy.
func (s *Store) apply(writes []kv.Write) error {
	if s.syncFailed.Load() {
		return ErrSyncFailed
	}
	err := s.disk.Commit(writes)
	if errors.Is(err, ErrSyncFailed) && !s.syncFailed.Swap(true) {
		s.failed <- err
	}
	return err
}

// Failed yields an error once a sync has failed, after which the node must stop.
func (s *Store) Failed() <-chan error { return s.failed }
