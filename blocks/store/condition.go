package store

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/p2pmr/p2pmr/blocks/place"
)

// Condition is what a store says of its copy of a block. The values travel between nodes.
type Condition uint8

const (
	// Absent says that there is no copy.
	Absent Condition = iota
	// Sound is a copy in which no damage has been found, and which is here to stay.
	Sound
	// Damaged is a copy that failed a read. It stays, as its other chunks may be the last.
	Damaged
	// Leaving is a copy that may be dropped at any moment, so nobody may rely on it.
	Leaving
)

// marks are kept in memory only: a restart cancels a drop, and damage is found again.
type marks struct {
	sync.Mutex
	leaving, damaged map[place.BlockID]bool
	found            chan struct{}
	everDamaged      int
}

func newMarks() *marks {
	return &marks{leaving: map[place.BlockID]bool{}, damaged: map[place.BlockID]bool{}, found: make(chan struct{}, 1)}
}

func (m *marks) setDamaged(id place.BlockID, damaged bool) {
	m.Lock()
	defer m.Unlock()
	if !damaged {
		delete(m.damaged, id)
	} else if !m.damaged[id] {
		m.damaged[id] = true
		m.everDamaged++
		select {
		case m.found <- struct{}{}:
		default:
		}
	}
}

// Held is a copy in a listing.
type Held struct {
	ID place.BlockID
	Seal
}

// List returns up to limit copies from an ID on, and where the next ones start, if there are any.
// It passes over copies whose seal is damaged.
func (s *Store) List(from place.BlockID, limit int) (held []Held, next *place.BlockID, err error) {
	err = s.use(func() error {
		return s.scan(sealKind, from, func(id place.BlockID, value []byte) bool {
			if len(held) == limit {
				next = new(id)
			} else if seal, err := decodeSeal(id, value); err == nil {
				held = append(held, Held{id, seal})
			}
			return next == nil
		})
	})
	return held, next, err
}

// Look describes a copy without reading it. The seal is zero if it is absent or itself damaged.
func (s *Store) Look(id place.BlockID) (seal Seal, c Condition, err error) {
	err = s.use(func() (err error) {
		s.marks.Lock()
		defer s.marks.Unlock()
		switch seal, err = s.seal(id); {
		case s.syncFailed.Load():
			return ErrSyncFailed
		case errors.Is(err, ErrMissing):
			delete(s.marks.damaged, id)
		case errors.Is(err, ErrDamaged) || err == nil && s.marks.damaged[id]:
			c = Damaged
		case err != nil:
			return err
		case s.marks.leaving[id]:
			c = Leaving
		default:
			c = Sound
		}
		return nil
	})
	return seal, c, err
}

// Check reads a copy through, and then describes it.
func (s *Store) Check(id place.BlockID) (Condition, error) {
	seal, _, err := s.Look(id)
	c := Copy{Seal: seal, store: s, id: id}
	for at := int64(0); err == nil; at += ChunkSize {
		err = c.chunk(at, func([]byte) {})
	}
	if errors.Is(err, io.EOF) {
		s.marks.setDamaged(id, false)
	} else if !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrMissing) {
		return Absent, err
	}
	_, condition, err := s.Look(id)
	return condition, err
}

// DamageFound yields a value after a read has found a damaged copy.
func (s *Store) DamageFound() <-chan struct{} { return s.marks.found }

// DamagedCopies returns the copies that are known to be damaged.
func (s *Store) DamagedCopies() []place.BlockID {
	s.marks.Lock()
	defer s.marks.Unlock()
	return slices.Collect(maps.Keys(s.marks.damaged))
}

// SetLeaving marks copies as leaving, or takes the mark back, which cancels a Drop that has not begun.
func (s *Store) SetLeaving(leaving bool, ids ...place.BlockID) {
	s.marks.Lock()
	defer s.marks.Unlock()
	for _, id := range ids {
		if delete(s.marks.leaving, id); leaving {
			s.marks.leaving[id] = true
		}
	}
}

// Drop removes those of some copies that are still marked as leaving. Collect frees their space.
func (s *Store) Drop(ctx context.Context, ids []place.BlockID) error {
	return s.inBatches(ctx, ids, func(batch []place.BlockID) error {
		s.marks.Lock() // to the end, so that no copy is called sound between the test and the drop
		defer s.marks.Unlock()
		return s.unseal(slices.DeleteFunc(batch, func(id place.BlockID) bool { return !s.marks.leaving[id] }))
	})
}
