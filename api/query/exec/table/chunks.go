// Package table holds rows and keys in memory for operators. Its arrays grow by chunks and, but
// for nested values, have no pointers, so neither copying nor the collector touches them again.
package table

import (
	"unsafe"

	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/shuffle/memory"
)

const (
	chunkRows = vec.Size
	maxSlab   = 8 << 20 // bytes
)

// Chunks is an array that never moves.
type Chunks[T any] struct {
	chunks []*[chunkRows]T
	slab   []T
	n      int
}

// Len returns the number of elements.
func (c *Chunks[T]) Len() int { return c.n }

// At points to an element.
func (c *Chunks[T]) At(i int32) *T { return &c.chunks[uint32(i)/chunkRows][uint32(i)%chunkRows] }

func (c *Chunks[T]) grow() {
	if len(c.slab) == 0 {
		size := min(max(c.n/2, chunkRows), maxSlab/int(unsafe.Sizeof(*new(T)))) / chunkRows * chunkRows
		c.slab = memory.Huge[T](size, size)
	}
	c.chunks, c.slab = append(c.chunks, (*[chunkRows]T)(c.slab)), c.slab[chunkRows:]
}

// Push adds an element.
func (c *Chunks[T]) Push(value T) {
	if c.n == len(c.chunks)*chunkRows {
		c.grow()
	}
	*c.At(int32(c.n)) = value
	c.n++
}

// Append adds elements.
func (c *Chunks[T]) Append(values []T) {
	for len(values) > 0 {
		if c.n == len(c.chunks)*chunkRows {
			c.grow()
		}
		n := copy(c.chunks[c.n/chunkRows][c.n%chunkRows:], values)
		c.n, values = c.n+n, values[n:]
	}
}

// Reset drops the elements, and keeps their memory.
func (c *Chunks[T]) Reset() { c.n = 0 }

func (c *Chunks[T]) gather(to []T, rows []int32) {
	chunks := c.chunks
	for i, row := range rows {
		to[i] = chunks[uint32(row)/chunkRows][uint32(row)%chunkRows]
	}
}

// Ref locates a string of a Text. Later strings have greater ones.
type Ref uint64

const (
	refBits    = 20
	wholeBlock = 1<<refBits - 1 // as a length
	maxBlock   = 1 << (refBits - 1)
)

// Text holds strings, which never move or change.
type Text struct {
	blocks [][]byte
	bytes  int64
}

// Add copies a string.
func (t *Text) Add(s string) Ref {
	last := len(t.blocks) - 1
	if last < 0 || len(s) >= cap(t.blocks[last])-len(t.blocks[last]) {
		size := max(len(s), min(max(int(t.bytes/2), 1<<10), maxBlock))
		t.blocks, last = append(t.blocks, make([]byte, 0, size)), last+1
	}
	at := len(t.blocks[last])
	t.blocks[last] = append(t.blocks[last], s...)
	t.bytes += int64(len(s))
	return Ref(last<<(2*refBits) | at<<refBits | min(len(s), wholeBlock))
}

// Bytes returns a string as bytes, which must not be changed.
func (t *Text) Bytes(r Ref) []byte {
	block := t.blocks[r>>(2*refBits)]
	if r&wholeBlock == wholeBlock {
		return block
	}
	return block[r>>refBits&wholeBlock:][:r&wholeBlock]
}

func (t *Text) get(r Ref) string { return vec.Borrow(t.Bytes(r)) }

// Size is the bytes of all strings.
func (t *Text) Size() int64 { return t.bytes }
