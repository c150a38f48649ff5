// Package journal makes small writes durable as cheaply as a disk allows. It overwrites two files in
// turn, so a sync has no blocks to allocate and no file system metadata to store.
//
//	segment  number(8) salt(8) hash(8) frame...
//	frame    salt(8) length(4) hash(8) payload
//
// Each hash is seeded with the one before, and the salt is random. So neither a torn write nor what an
// earlier segment left behind passes for a frame. Only the last frame can be torn, so a bad one that
// has the salt after it is damaged.
package journal

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"syscall"

	"github.com/zeebo/xxh3"

	"github.com/p2pmr/p2pmr/dht/reserve"
)

const (
	// SegmentBytes is where a segment on a real disk counts as full.
	SegmentBytes = 8 << 20
	// A file grows by so many zeros at a time.
	step = 256 << 10

	headerBytes, frameBytes = 24, 20
)

// ErrGap says that the files are damaged, or were copied at different times.
var ErrGap = errors.New("a part of its journal is missing")

// Journal appends to the present segment. It is for one goroutine.
type Journal struct {
	files       [2]File
	limit       int64
	sizes       [2]int64
	number      uint64
	offset      int64
	salt, chain uint64
	buffer      []byte
}

// Segment is what was appended between two calls of Turn.
type Segment struct {
	Number uint64
	Frames [][]byte
}

// Open returns the segments after the one numbered kept, in order. The caller must keep what they hold
// elsewhere before its first Append. A segment counts as full from limit bytes on.
func Open(folder Folder, limit int64, kept uint64) (_ *Journal, found []Segment, err error) {
	j := &Journal{number: kept + 1, limit: limit}
	defer func() {
		if err != nil {
			_ = j.Close() // nothing was written
		}
	}()
	for i := range j.files {
		if j.files[i], err = folder.OpenFile(fmt.Sprintf("%d.journal", i), os.O_RDWR|os.O_CREATE|syscall.O_DSYNC); err != nil {
			return nil, nil, err
		}
		data, err := io.ReadAll(io.NewSectionReader(j.files[i], 0, math.MaxInt64))
		if err != nil {
			return nil, nil, err
		}
		j.sizes[i] = int64(len(data))
		if s, err := parse(data, kept); err != nil {
			return nil, nil, err
		} else if len(s.Frames) > 0 {
			found, j.number = append(found, s), max(j.number, s.Number+1)
		}
	}
	slices.SortFunc(found, func(a, b Segment) int { return cmp.Compare(a.Number, b.Number) })
	for i, s := range found {
		if want := kept + 1 + uint64(i); s.Number != want {
			return nil, nil, fmt.Errorf("%w: segment %d", ErrGap, want)
		}
	}
	return j, found, folder.Sync()
}

// parse returns no frames of a segment up to the one numbered kept.
func parse(data []byte, kept uint64) (s Segment, _ error) {
	if len(data) < headerBytes || bytes.Equal(data[:headerBytes], make([]byte, headerBytes)) {
		return s, nil
	}
	salt, chain, rest := data[8:16], binary.BigEndian.Uint64(data[16:]), data[headerBytes:]
	if chain != xxh3.Hash(data[:16]) { // no write tears a sector
		return s, fmt.Errorf("%w: the start of a segment", ErrGap)
	}
	if s.Number = binary.BigEndian.Uint64(data); s.Number <= kept {
		return s, nil
	}
	for len(rest) >= frameBytes {
		end := frameBytes + int64(binary.BigEndian.Uint32(rest[8:]))
		if end > int64(len(rest)) {
			break
		}
		if chain = xxh3.HashSeed(rest[frameBytes:end], chain); chain != binary.BigEndian.Uint64(rest[12:]) {
			break
		}
		s.Frames, rest = append(s.Frames, rest[frameBytes:end]), rest[end:]
	}
	if len(rest) > 0 && bytes.Contains(rest[1:], salt) {
		return s, fmt.Errorf("%w: frame %d of segment %d", ErrGap, len(s.Frames), s.Number)
	}
	return s, nil
}

// Growth returns at least the disk space that appending so many bytes would take, or 0 if it takes none.
func (j *Journal) Growth(size int) int64 {
	if need := j.offset + int64(headerBytes+frameBytes+size) - j.sizes[j.number%2]; need > 0 {
		return need + step
	}
	return 0
}

// Append stores what fill appends to its argument, whole or not at all, and returns once that is synced.
// After reserve.ErrFull it may be called again.
func (j *Journal) Append(fill func([]byte) []byte) error {
	b, before := j.buffer[:0], *j
	if j.offset == 0 {
		j.salt = rand.Uint64()
		b = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, j.number), j.salt)
		j.chain = xxh3.Hash(b)
		b = binary.BigEndian.AppendUint64(b, j.chain)
	}
	start := len(b)
	b = fill(append(b, make([]byte, frameBytes)...))
	payload := b[start+frameBytes:]
	j.chain = xxh3.HashSeed(payload, j.chain)
	binary.BigEndian.PutUint64(b[start:], j.salt)
	binary.BigEndian.PutUint32(b[start+8:], uint32(len(payload)))
	binary.BigEndian.PutUint64(b[start+12:], j.chain)
	at, file := j.offset, j.number%2
	if j.offset += int64(len(b)); j.offset > j.sizes[file] {
		b, j.sizes[file] = append(b, make([]byte, min(step, j.limit))...), j.offset+min(step, j.limit)
	}
	if cap(b) <= 4*step {
		j.buffer = b
	}
	_, err := j.files[file].WriteAt(b, at)
	if errors.Is(err, syscall.ENOSPC) {
		*j = before
		return fmt.Errorf("%w: %w", reserve.ErrFull, err)
	}
	return err
}

// Full reports whether it is time to Turn.
func (j *Journal) Full() bool { return j.offset >= j.limit }

// Turn ends the present segment, and returns its number. The next Append overwrites the one before it.
func (j *Journal) Turn() uint64 {
	j.number, j.offset = j.number+1, 0
	return j.number - 1
}

// Close closes the files.
func (j *Journal) Close() (err error) {
	for _, f := range j.files {
		if f != nil {
			err = errors.Join(err, f.Close())
		}
	}
	return err
}
