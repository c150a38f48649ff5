package store

import (
	"context"
	"errors"
	"slices"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/kv"
)

const (
	// sweepPage bounds the blocks that a sweep holds in memory.
	sweepPage = 1 << 16
	// dropBatch bounds a pause of the writers.
	dropBatch = 512
)

// Garbage returns those of an owner's blocks that will never be read again.
type Garbage = func(ctx context.Context, owner Owner, blocks []place.BlockID) ([]place.BlockID, error)

// Collect makes one sweep while the store serves. It removes what unfinished writes left and the
// copies that garbage names, but no block that is being written. If garbage fails, its earlier
// answers still take effect.
func (s *Store) Collect(ctx context.Context, garbage Garbage) error {
	s.collecting.Lock()
	defer s.collecting.Unlock()
	return errors.Join(s.unsealGarbage(ctx, garbage), s.dropLeftovers(ctx), s.reclaim(ctx))
}

func (s *Store) unsealGarbage(ctx context.Context, garbage Garbage) error {
	for from := new(place.BlockID); from != nil; {
		held, next, err := s.List(*from, sweepPage) // no owner can speak for a damaged seal
		if err != nil {
			return err
		}
		doomed, err := ask(ctx, garbage, held)
		if err := errors.Join(err, s.inBatches(ctx, doomed, s.unseal)); err != nil {
			return err
		}
		from = next
	}
	return nil
}

func (s *Store) dropLeftovers(ctx context.Context) error {
	for more := true; more; {
		var marked []place.BlockID
		err := s.use(func() error {
			return s.scan(unsealedKind, place.BlockID{}, func(id place.BlockID, _ []byte) bool {
				marked = append(marked, id)
				return len(marked) < sweepPage
			})
		})
		if err != nil {
			return err
		}
		more = len(marked) == sweepPage
		if err := s.inBatches(ctx, s.unclaimed(marked), s.dropUnsealed); err != nil {
			return err
		}
	}
	return nil
}

func ask(ctx context.Context, garbage Garbage, held []Held) (doomed []place.BlockID, err error) {
	owned := map[Owner][]place.BlockID{}
	for _, h := range held {
		owned[h.Owner] = append(owned[h.Owner], h.ID)
	}
	for owner, ids := range owned {
		answer, err := garbage(ctx, owner, ids)
		if err != nil {
			return doomed, err
		}
		doomed = append(doomed, answer...)
	}
	return doomed, nil
}

func (s *Store) unclaimed(ids []place.BlockID) []place.BlockID {
	s.writing.Lock()
	defer s.writing.Unlock()
	return slices.DeleteFunc(ids, func(id place.BlockID) bool { return s.writing.claims[id] > 0 })
}

// inBatches gives drop the blocks that have no writer, while nothing can be written. A writer that
// comes later writes every chunk anew.
func (s *Store) inBatches(ctx context.Context, ids []place.BlockID, drop func([]place.BlockID) error) error {
	slices.SortFunc(ids, func(a, b place.BlockID) int { return slices.Compare(a[:], b[:]) }) // so a batch touches few tables
	for batch := range slices.Chunk(slices.Compact(ids), dropBatch) {
		if err := ctx.Err(); err != nil {
			return err
		}
		crash.At("block.before-drop")
		s.gate.Lock()
		err := s.tidy(roomForTables, func() error { return drop(s.unclaimed(batch)) })
		s.gate.Unlock()
		if err != nil {
			return err
		}
	}
	return nil
}

// unseal turns copies into leftovers.
func (s *Store) unseal(ids []place.BlockID) error {
	var writes []kv.Write
	var freed int64
	for _, id := range ids {
		if seal, err := s.seal(id); err == nil {
			freed += seal.Length
		}
		writes = append(writes, kv.Write{Key: key(sealKind, id), Delete: true}, kv.Write{Key: key(unsealedKind, id)})
	}
	err := s.apply(writes)
	if err == nil {
		s.used.Add(-freed)
	}
	return err
}

// dropUnsealed deletes the chunks of those blocks that have no seal, and the marks of all.
func (s *Store) dropUnsealed(ids []place.BlockID) error {
	var prefixes, marks [][]byte
	for _, id := range ids {
		if _, err := s.seal(id); errors.Is(err, ErrMissing) {
			prefixes = append(prefixes, key(chunkKind, id))
		}
		marks = append(marks, key(unsealedKind, id))
	}
	for keys := range slices.Chunk(append(s.disk.Doomed(prefixes), marks...), 4*dropBatch) { // marks last, so that a crash leaves them
		writes := make([]kv.Write, len(keys))
		for i, k := range keys {
			writes[i] = kv.Write{Key: k, Delete: true}
		}
		if err := s.apply(writes); err != nil {
			return err
		}
	}
	return nil
}
