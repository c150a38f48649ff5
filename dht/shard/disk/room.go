package disk

import (
	"errors"
	"time"

	"github.com/p2pmr/p2pmr/dht/reserve"
)

const (
	reserveSize = 64 << 20
	// roomToCompact is what Badger needs for a compaction, beyond the table that it has just flushed.
	roomToCompact = 12 << 20
	roomPoll      = 200 * time.Millisecond
)

// roomFor returns the free space that Badger needs once it has been given so many bytes.
func roomFor(written int64) int64 { return roomToCompact + min(written, memTableSize) }

func (s *badgerStore) Room(bytes int64) error {
	return s.reserve.Ensure(roomFor(s.written.Load()+bytes) + bytes)
}

// withRoom holds a write back while the disk cannot take it, and repeats one that finds the room
// gone. To the rest of the node that is a disk that hangs, so other nodes take the lead.
func (db *DB) withRoom(size int64, write func() error) error {
	for warned := false; ; warned = true {
		err := db.store.Room(size)
		if err == nil {
			err = write()
		}
		if !errors.Is(err, reserve.ErrFull) {
			return err
		}
		if !warned {
			db.log.Error("the disk is full and the node's reserve is spent; it stores no metadata until space is freed")
		}
		select {
		case <-db.closed:
			return err
		case <-time.After(roomPoll):
		}
	}
}
