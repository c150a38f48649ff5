package store

import (
	"slices"

	"google.golang.org/grpc/mem"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// maxGroup keeps a transaction within Badger's limit, even if all its chunks lie beside their keys.
const maxGroup = 64

// write is some chunks of a block, and its seal if they are the last.
type write struct {
	id     place.BlockID
	start  int64
	chunks mem.BufferSlice
	seal   *Seal
	done   chan error
}

// length is that of the chunks without their checksums.
func (w write) length() int64 { return int64(w.chunks.Len() - SumSize*len(w.chunks)) }

// claim counts who is writing a block, to keep Collect away from it. A block that is sent again
// may have two writers at once; they write the same bytes, so neither harms the other.
func (s *Store) claim(id place.BlockID, change int) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.writing.claims[id] += change; s.writing.claims[id] == 0 {
		delete(s.writing.claims, id)
	}
}

// Writing counts the blocks that are being written.
func (s *Store) Writing() int {
	s.writing.Lock()
	defer s.writing.Unlock()
	return len(s.writing.claims)
}

// submit takes over the chunks of w, and commits them in the background. Badger syncs once for
// each transaction, however many wait, so the writes that queue behind one sync share the next.
func (s *Store) submit(w write) <-chan error {
	w.done = make(chan error, 1)
	s.claim(w.id, 1) // it may outlast its Writer
	s.writing.Lock()
	s.writing.queue = append(s.writing.queue, w)
	s.writing.Unlock()
	go s.commitNext() // each call takes at least one write, so none is left behind
	return w.done
}

func (s *Store) commitNext() {
	s.gate.Lock()
	defer s.gate.Unlock()
	group, size := s.nextGroup()
	if len(group) == 0 {
		return
	}
	group = s.refuseExcess(group)
	err := s.space.admit(size)
	if err == nil {
		s.space.promised.Add(size)
		err = s.use(func() error { return s.commit(group) })
		s.space.promised.Add(-size)
	}
	for _, w := range group {
		s.finish(w, err)
	}
}

// refuseExcess returns the writes whose blocks stay within the limit, and fails the others.
func (s *Store) refuseExcess(group []write) []write {
	used := s.used.Load()
	return slices.DeleteFunc(group, func(w write) bool {
		length := w.start + w.length()
		if !s.space.within(used + length) {
			s.finish(w, s.space.excess())
			return true
		}
		used += length
		return false
	})
}

func (s *Store) finish(w write, err error) {
	s.release(w.chunks)
	s.claim(w.id, -1)
	w.done <- err
}

func (s *Store) release(chunks mem.BufferSlice) {
	s.buffered.Add(-int64(chunks.Len()))
	chunks.Free()
}

func (s *Store) nextGroup() (group []write, size int64) {
	s.writing.Lock()
	defer s.writing.Unlock()
	for _, w := range s.writing.queue {
		if len(group) == maxGroup || size >= batchSize {
			break
		}
		group, size = append(group, w), size+int64(w.chunks.Len())
	}
	s.writing.queue = slices.Delete(s.writing.queue, 0, len(group))
	return group, size
}

func (s *Store) commit(group []write) error {
	var writes []kv.Write
	var added, written int64
	for i, w := range group {
		written += w.length()
		writes = w.stage(writes)
		if w.seal != nil && !slices.ContainsFunc(group[:i], func(twin write) bool { return twin.id == w.id && twin.seal != nil }) {
			if _, err := s.seal(w.id); err != nil {
				added += w.seal.Length
			}
		}
	}
	if err := s.apply(writes); err != nil {
		return err
	}
	s.used.Add(added)
	s.written.Add(written)
	for _, w := range group {
		if tell := s.onSeal.Load(); tell != nil && w.seal != nil {
			(*tell)(Held{w.id, *w.seal})
		}
	}
	return nil
}

// OnSeal has tell called with each new copy, even one whose writer has given up. It must not block.
func (s *Store) OnSeal(tell func(Held)) { s.onSeal.Store(&tell) }

func (w write) stage(writes []kv.Write) []kv.Write {
	for i, chunk := range w.chunks {
		writes = append(writes, kv.Write{Key: chunkKey(w.id, w.start+int64(i)*ChunkSize), Value: chunk.ReadOnlyData()})
	}
	if w.seal == nil {
		return append(writes, kv.Write{Key: key(unsealedKind, w.id)})
	}
	if w.start > 0 {
		writes = append(writes, kv.Write{Key: key(unsealedKind, w.id), Delete: true})
	}
	return append(writes, kv.Write{Key: key(sealKind, w.id), Value: w.seal.encode(w.id)})
}
