package store

import "sync/atomic"

const (
	// roomForTables is what Badger needs to open, or to flush and compact its keys.
	roomForTables = 12 << 20
	// reserveSize lets blocks be removed from a disk that another program has filled.
	reserveSize = 32 << 20
)

// space keeps Badger from filling the disk, as package reserve describes.
type space struct {
	disk   Disk
	margin atomic.Int64
	limit  atomic.Int64
	// most bounds the limit, unless it is 0.
	most int64
	// promised is the size of the writes that were let in and have not ended.
	promised atomic.Int64
}

// admit fails unless n bytes of new blocks leave the margin free, with the reserve built up.
func (s *space) admit(n int64) error {
	if err := s.disk.Ensure(0); err != nil {
		return err
	}
	free, err := s.disk.Free()
	if err == nil && free-s.promised.Load()-n < s.margin.Load() {
		return ErrFull
	}
	return err
}

// tidy runs work that frees space but first takes n bytes, from the reserve if need be.
func (s *space) tidy(n int64, work func() error) error {
	defer s.promised.Add(-n)
	if err := s.disk.Ensure(s.promised.Add(n)); err != nil {
		return err
	}
	return work()
}

// within reports whether the limit allows so many bytes of copies.
func (s *space) within(bytes int64) bool {
	limit := s.limit.Load()
	return limit == 0 || bytes <= limit
}

// excess is the error of a write past the limit, and says whose limit that is.
func (s *space) excess() error {
	if s.limit.Load() == s.most {
		return ErrTooManyLogs
	}
	return ErrLimit
}

// SetReserve sets how many bytes of the disk new blocks must leave free. It starts at reserve.Margin.
func (s *Store) SetReserve(bytes int64) { s.space.margin.Store(bytes) }

// SetLimit bounds UsedBytes. Zero, with which it starts, means as much as the store can hold.
func (s *Store) SetLimit(bytes int64) {
	if most := s.space.most; most > 0 && (bytes == 0 || bytes > most) {
		bytes = most
	}
	s.space.limit.Store(bytes)
}

// FreeBytes is about how much more the store would take.
func (s *Store) FreeBytes() int64 {
	free, _ := s.disk.Free() // a disk that cannot be asked has no room
	free -= s.space.margin.Load()
	if limit := s.space.limit.Load(); limit > 0 {
		free = min(free, limit-s.used.Load())
	}
	return max(free, 0)
}

// HasRoom reports whether the store would take more data now.
func (s *Store) HasRoom() bool { return s.CheckRoom() == nil }

// CheckRoom says why the store would not take more data now.
func (s *Store) CheckRoom() error {
	if !s.space.within(s.used.Load() + ChunkSize) {
		return s.space.excess()
	}
	return s.space.admit(batchSize)
}

// RoomForRepair is how many bytes of copies repair may add. It leaves the last twentieth of the
// disk, or of the limit, to new writes.
func (s *Store) RoomForRepair() int64 {
	free, err := s.disk.Free()
	if err != nil || !s.HasRoom() {
		return 0
	}
	used := s.used.Load()
	room := free - s.space.margin.Load() - batchSize
	if limit := s.space.limit.Load(); limit > 0 {
		room = min(room, limit-used)
	}
	return max(0, room-(room+used)/20)
}

// SetCrowded records whether the node is fuller than most.
func (s *Store) SetCrowded(crowded bool) { s.crowded.Store(crowded) }

// Crowded reports whether the node is fuller than most, so that new blocks should not favour it.
func (s *Store) Crowded() bool { return s.crowded.Load() }

func (s *Store) tidy(room int64, work func() error) error {
	return s.use(func() error { return s.space.tidy(room, work) })
}
