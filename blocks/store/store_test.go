package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/dgraph-io/badger/v4"

	"github.com/p2pmr/p2pmr/blocks/place"
)

var owner = Owner{File: [16]byte{1}, Draft: [16]byte{2}}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *Store {
	t.Helper()
	s, err := Open(dir, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func badgerOf(s *Store) *badgerDisk { return s.disk.(*badgerDisk) }

func noise(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func feed(w *Writer, data []byte) error {
	for len(data) > 0 {
		chunk := NewBuffer(min(len(data), ChunkSize) + SumSize)
		data = data[copy(chunk.ReadOnlyData()[:chunk.Len()-SumSize], data):]
		Sign(w.id, w.seal.Length, chunk.ReadOnlyData())
		err := w.Append(context.Background(), chunk)
		chunk.Free()
		if err != nil {
			return err
		}
	}
	return nil
}

func put(s *Store, id place.BlockID, data []byte) error {
	w := s.Create(id, owner, 3)
	defer w.Close()
	if err := feed(w, data); err != nil {
		return err
	}
	return w.Seal(context.Background())
}

// holds fails unless the store has exactly data as that block.
func holds(s *Store, id place.BlockID, data []byte) error {
	c, err := s.Find(id, int64(len(data)))
	if err != nil {
		return err
	}
	got := make([]byte, len(data)+1)
	n, err := c.ReadAt(got, 0)
	if !bytes.Equal(got[:n], data[:n]) || bytes.Count(got[n:], []byte{0}) != len(got)-n {
		return errors.New("wrong bytes were returned")
	}
	if n == len(data) && errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("after %d bytes: %w", n, err)
}

func expect(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func TestCopiesSurviveReopening(t *testing.T) {
	dir, data := t.TempDir(), noise(1, 2*batchSize+5)
	sizes := []int{0, 1, 5000, ChunkSize - 1, ChunkSize, ChunkSize + 1, batchSize, batchSize + 1, len(data)}
	s, total := open(t, dir), 0
	for i, size := range sizes {
		check(t, put(s, place.BlockID{byte(i)}, data[:size]))
		total += size
	}
	check(t, put(s, place.BlockID{2}, data[:5000])) // sent again
	used := s.UsedBytes()
	check(t, s.Close())
	expect(t, holds(s, place.BlockID{1}, data[:1]), errClosed)
	expect(t, put(s, place.BlockID{99}, data[:1]), errClosed)

	s = open(t, dir)
	if used != int64(total) || s.UsedBytes() != used {
		t.Errorf("%d bytes are counted as %d, and then as %d", total, used, s.UsedBytes())
	}
	for i, size := range sizes {
		check(t, holds(s, place.BlockID{byte(i)}, data[:size]))
	}
	c, err := s.Find(place.BlockID{2}, 5000)
	if want := (Seal{owner, 5000, 3}); err != nil || c.Seal != want {
		t.Errorf("got %v and %v", c, err)
	}
	expect(t, holds(s, place.BlockID{2}, data[:4999]), ErrDamaged)
	expect(t, holds(s, place.BlockID{99}, nil), ErrMissing)
}

// The blocks are the largest that Badger keeps beside their keys, where a transaction has least room.
func TestWritesAtOnceShareTransactions(t *testing.T) {
	const blocks = 3 * maxGroup
	s, data := open(t, t.TempDir()), noise(9, 4<<10-SumSize-1)
	var results []<-chan error
	s.gate.Lock()
	for i := range 2 * blocks { // each is sent twice
		w := s.Create(place.BlockID{byte(i / 2)}, owner, 3)
		if err := errors.Join(feed(w, data), w.flush(t.Context(), &w.seal)); err != nil {
			t.Error(err)
		}
		results = append(results, w.syncing)
		w.Close()
	}
	s.gate.Unlock()
	for i, result := range results {
		check(t, <-result)
		check(t, holds(s, place.BlockID{byte(i / 2)}, data))
	}
	if commits := badgerOf(s).db.MaxVersion(); commits != 2*blocks/maxGroup || s.UsedBytes() != int64(blocks*len(data)) {
		t.Errorf("%d commits stored %d bytes", commits, s.UsedBytes())
	}
}

func TestAnyStretchReadsBack(t *testing.T) {
	s, id, data := open(t, t.TempDir()), place.NewID(), noise(2, 3*ChunkSize+77)
	check(t, put(s, id, data))
	c, err := s.Find(id, int64(len(data)))
	check(t, err)
	random := rand.New(rand.NewPCG(2, 0))
	edge := func() int { return min(max(0, random.IntN(5)*ChunkSize+random.IntN(25)-12), len(data)) }
	for range 500 {
		start, end := edge(), edge()
		if start >= end {
			continue
		}
		got := make([]byte, end-start)
		if _, err := c.ReadAt(got, int64(start)); err != nil || !bytes.Equal(got, data[start:end]) {
			t.Fatalf("bytes %d to %d are wrong: %v", start, end, err)
		}
		piece, err := c.Piece(int64(start), int64(end))
		check(t, err)
		if got, ok := Verify(id, int64(start), piece.ReadOnlyData()); !ok || !bytes.Equal(got, data[start:min(end, (start/ChunkSize+1)*ChunkSize)]) {
			t.Fatalf("the piece from %d to %d is wrong", start, end)
		}
		piece.Free()
	}
}

// Data folders hold these bytes.
func TestFormatIsFixed(t *testing.T) {
	id, piece := place.BlockID{0xab}, []byte("data........")
	Sign(id, ChunkSize, piece)
	const want = "63ab00000000000000000000000000000000000001 64617461cfd10744cd5502fa " +
		"0101000000000000012c0000000301000000000000000000000000000000020000000000000000000000000000007a86e15f54500b81"
	if got := fmt.Sprintf("%x %x %x", chunkKey(id, ChunkSize), piece, Seal{owner, 300, 3}.encode(id)); got != want {
		t.Errorf("got %q", got)
	}
}

func TestDamageIsNeverReturned(t *testing.T) {
	dir, data := t.TempDir(), noise(3, 3*ChunkSize)
	s := open(t, dir)
	value := func(key []byte) (v []byte) {
		check(t, s.disk.Get(key, func(value []byte) error { v = bytes.Clone(value); return nil }))
		return v
	}
	harms := map[string]func(*badger.Txn, place.BlockID) error{
		"a lost chunk":   func(txn *badger.Txn, id place.BlockID) error { return txn.Delete(chunkKey(id, ChunkSize)) },
		"an empty chunk": func(txn *badger.Txn, id place.BlockID) error { return txn.Set(chunkKey(id, ChunkSize), nil) },
		"a chunk in the wrong place": func(txn *badger.Txn, id place.BlockID) error {
			return txn.Set(chunkKey(id, ChunkSize), value(chunkKey(id, 0)))
		},
		"a short chunk with a good checksum": func(txn *badger.Txn, id place.BlockID) error {
			short := value(chunkKey(id, ChunkSize))[:100]
			Sign(id, ChunkSize, short)
			return txn.Set(chunkKey(id, ChunkSize), short)
		},
		"a flipped owner": func(txn *badger.Txn, id place.BlockID) error {
			seal := value(key(sealKind, id))
			seal[20]++
			return txn.Set(key(sealKind, id), seal)
		},
	}
	for name, harm := range harms {
		id := place.NewID()
		check(t, put(s, id, data))
		check(t, badgerOf(s).db.Update(func(txn *badger.Txn) error { return harm(txn, id) }))
		if err := holds(s, id, data); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: %v", name, err)
		}
	}

	log, err := os.OpenFile(filepath.Join(dir, "000001.vlog"), os.O_WRONLY, 0)
	check(t, err)
	defer log.Close()
	id := place.NewID()
	check(t, put(s, id, data))
	_, err = log.WriteAt([]byte("rot"), int64(len(harms)*len(data)+2*ChunkSize+ChunkSize/2))
	check(t, err)
	expect(t, holds(s, id, data), ErrDamaged)
}

func TestAFullDiskRefusesAndStillServes(t *testing.T) {
	s, data := open(t, t.TempDir()), noise(4, 1000)
	check(t, put(s, place.BlockID{1}, data))
	s.SetReserve(1 << 60)
	expect(t, put(s, place.BlockID{2}, data), ErrFull)
	expect(t, put(s, place.BlockID{2}, make([]byte, 3*batchSize)), ErrFull)
	check(t, holds(s, place.BlockID{1}, data))
	check(t, s.Collect(t.Context(), everything))
	if s.HasRoom() || s.UsedBytes() != 0 {
		t.Errorf("room: %v, used: %d", s.HasRoom(), s.UsedBytes())
	}
	s.SetReserve(0)
	check(t, put(s, place.BlockID{2}, data))
}

func TestAFailedSyncIsNotAcknowledged(t *testing.T) {
	s, id := open(t, t.TempDir()), place.NewID()
	badgerOf(s).log.Errorf("Error while curlf sync: %v\n", io.ErrShortWrite)
	expect(t, put(s, id, []byte("x")), ErrSyncFailed)
	expect(t, <-s.Failed(), ErrSyncFailed)
	_, _, err := s.Look(id) // its seal can be read, and may not be on the disk
	expect(t, err, ErrSyncFailed)
}

func BenchmarkWrite(b *testing.B) {
	for _, size := range []int{8 << 10, 64 << 20} {
		b.Run(fmt.Sprint(size>>10, "KiB"), func(b *testing.B) {
			s, data := open(b, b.TempDir()), noise(1, size)
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for b.Loop() {
				check(b, put(s, place.NewID(), data))
			}
		})
	}
}

func BenchmarkSmallWritesAtOnce(b *testing.B) {
	s, data := open(b, b.TempDir()), noise(1, 8<<10)
	b.SetParallelism(8)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if err := put(s, place.NewID(), data); err != nil {
				b.Error(err)
			}
		}
	})
}

func BenchmarkRead(b *testing.B) {
	s, id, data := open(b, b.TempDir()), place.NewID(), noise(1, 64<<20)
	check(b, put(s, id, data))
	c, err := s.Find(id, int64(len(data)))
	check(b, err)
	for _, size := range []int{10, 1 << 20} {
		b.Run(fmt.Sprint(size, "B"), func(b *testing.B) {
			b.SetBytes(int64(size))
			b.ReportAllocs()
			for at := int64(0); b.Loop(); at = (at + 1<<20) % c.Length {
				_, err := c.ReadAt(data[:size], at)
				check(b, err)
			}
		})
	}
}
