package spill

import (
	"fmt"
	"hash/crc32"
	"os"

	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/api/query/vec/keys"
	"github.com/p2pmr/p2pmr/api/query/vec/wire"
)

// file holds batches, to be read in any order. It has no name, so it goes with its process.
type file struct {
	handle *os.File
	frames []frame
	size   int64
}

type frame struct {
	offset int64
	length int
	sum    uint32
}

func checksum(data []byte) uint32 { return crc32.ChecksumIEEE(data) }

func (f *file) write(space *Space, b *vec.Batch) (err error) {
	if f.handle == nil {
		if f.handle, err = space.create(); err != nil {
			return err
		}
		if err := os.Remove(f.handle.Name()); err != nil {
			return err
		}
	}
	space.frame = wire.AppendBatch(space.frame[:0], b)
	if _, err := f.handle.WriteAt(space.frame, f.size); err != nil {
		return fmt.Errorf("spill rows that do not fit in memory: %w", err)
	}
	f.frames = append(f.frames, frame{f.size, len(space.frame), checksum(space.frame)})
	f.size += int64(len(space.frame))
	return space.Tick()
}

// page is a batch that was read, with the bytes that its strings borrow.
type page struct {
	batch *vec.Batch
	data  []byte
}

func (f *file) read(space *Space, number int, into *page) error {
	at := f.frames[number]
	into.data = vec.Sized(into.data, at.length)
	if _, err := f.handle.ReadAt(into.data, at.offset); err != nil {
		return fmt.Errorf("read spilled rows: %w", err)
	}
	if checksum(into.data) != at.sum {
		return wire.ErrDamaged
	}
	if err := wire.ReadBatch(into.data, into.batch); err != nil {
		return err
	}
	return space.Tick()
}

func (f *file) close() {
	if f.handle != nil {
		_ = f.handle.Close() // its rows are no longer wanted
	}
	*f = file{}
}

// Fanout is how many parts rows are split into at a time.
const Fanout = 16

// Parts splits rows among files by a hash of their keys, which is the same in each attempt. Each part keeps its rows' order.
type Parts struct {
	space   *Space
	columns []*types.Type
	keys    []int
	seed    uint64
	parts   [Fanout]struct {
		file
		held   *vec.Builder
		picked []int32
		rows   int64
	}
	hashes  []uint64
	vectors []*vec.Vector
}

// Split returns Parts, which must be closed. Rows of one part are split again at a greater depth.
func (s *Space) Split(columns []*types.Type, keys []int, depth int) *Parts {
	return &Parts{space: s, columns: columns, keys: keys, seed: uint64(depth) + 1, hashes: make([]uint64, vec.Size)}
}

// Add copies a batch.
func (p *Parts) Add(b *vec.Batch) error {
	p.vectors = p.vectors[:0]
	for _, column := range p.keys {
		p.vectors = append(p.vectors, b.Columns[column])
	}
	keys.Hash(p.hashes[:b.Rows], p.vectors, p.seed)
	for row, hash := range p.hashes[:b.Rows] {
		part := &p.parts[hash%Fanout]
		part.picked = append(part.picked, int32(row))
	}
	limit := min(max(p.space.Budget/(16*Fanout), 8<<10), 128<<10)
	for i := range p.parts {
		part := &p.parts[i]
		if len(part.picked) == 0 {
			continue
		}
		if part.held == nil {
			part.held = vec.NewBuilder(p.columns)
		}
		if part.held.Batch().Rows+len(part.picked) > vec.Size || part.held.Bytes() > limit {
			if err := p.flush(i); err != nil {
				return err
			}
		}
		part.held.Append(b, part.picked)
		part.rows, part.picked = part.rows+int64(len(part.picked)), part.picked[:0]
	}
	return nil
}

func (p *Parts) flush(i int) error {
	part := &p.parts[i]
	if part.held == nil || part.held.Batch().Rows == 0 {
		return nil
	}
	defer part.held.Reset()
	return part.write(p.space, part.held.Batch())
}

// Finish follows the last Add.
func (p *Parts) Finish() error {
	for i := range p.parts {
		if err := p.flush(i); err != nil {
			return err
		}
		p.parts[i].held = nil
	}
	return nil
}

// Rows returns how many a part has.
func (p *Parts) Rows(part int) int64 { return p.parts[part].rows }

// Source returns what gives the rows of a part, as often as it is called.
func (p *Parts) Source(part int) func(vec.Sink) error {
	return func(to vec.Sink) error {
		f, into := &p.parts[part].file, page{batch: vec.NewBatch(p.columns)}
		for number := range f.frames {
			if err := f.read(p.space, number, &into); err != nil {
				return err
			}
			if err := to(into.batch); err != nil {
				return err
			}
		}
		return nil
	}
}

// Drop frees the disk of one part.
func (p *Parts) Drop(part int) { p.parts[part].close() }

// Close drops all parts.
func (p *Parts) Close() {
	for i := range p.parts {
		p.Drop(i)
	}
}
