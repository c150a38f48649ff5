package exec

import (
	"sync"

	"github.com/p2pmr/p2pmr/api/query/exec/table"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/shuffle/memory"
)

// build is the right rows of a join, by their keys. Once it is finished it is only read.
type build struct {
	types  []*types.Type
	places []int // of the keys
	rows   table.Rows
	keys   *table.Keys
	// Key k has the rows order[starts[k]:starts[k+1]]. If starts is nil, it has row k alone.
	starts, order []int32
	sets          []func() *keySet

	// These serve only until it is finished.
	firstsOnly bool
	// keyOf has the key of each row from the batch on in which one came twice.
	keyOf   table.Chunks[int32]
	finder  table.Finder
	vectors []*vec.Vector
	firsts  []int32
	some    subset
}

func newBuild(j *joiner) *build {
	b := &build{types: j.right.types, places: j.right.keys, firstsOnly: j.asksOnly() && j.On == nil}
	b.keys = b.rows.KeysOf(b.places)
	budget := j.Budget // the table may outlive the task, and must not hold on to it
	for _, place := range b.places {
		b.sets = append(b.sets, sync.OnceValue(func() *keySet { return newKeySet(&b.rows, place, b.types[place], budget) }))
	}
	return b
}

// bytes counts ahead for the index, the sets and the flags of matched rows.
func (b *build) bytes() int64 {
	return b.rows.Bytes() + b.keys.Bytes() + int64(b.rows.Len())*int64(4+8*expr.Bit(b.rows.Len() > b.keys.Len()))
}

func (b *build) full() bool { return b.keys.Full() || b.rows.Len() > 1<<30 }

func (b *build) add(batch *vec.Batch) {
	next := int32(b.keys.Len())
	b.vectors = pick(b.vectors, batch, b.places)
	numbers := b.finder.Add(b.keys, b.vectors, batch.Rows)
	if b.firstsOnly {
		b.firsts = b.firsts[:0]
		for row, number := range numbers {
			if number == next {
				numbers[len(b.firsts)] = number
				b.firsts, next = append(b.firsts, int32(row)), next+1
			}
		}
		batch = b.some.of(batch, b.firsts)
	}
	if b.rows.Append(batch, numbers); b.rows.Len() > b.keys.Len() {
		b.keyOf.Append(numbers)
	}
}

// finish lists the rows of each key, in the order in which they came.
func (b *build) finish() {
	if rows, keys := b.rows.Len(), b.keys.Len(); rows > keys {
		unique := int32(rows - b.keyOf.Len())
		keyOf := func(row int32) int32 {
			if row < unique {
				return row
			}
			return *b.keyOf.At(row - unique)
		}
		b.starts, b.order = memory.Huge[int32](keys+1, keys+1), memory.Huge[int32](rows, rows)
		for row := range int32(rows) {
			b.starts[keyOf(row)]++
		}
		for key := range keys {
			b.starts[key+1] += b.starts[key]
		}
		for row := int32(rows) - 1; row >= 0; row-- {
			start := &b.starts[keyOf(row)]
			*start--
			b.order[*start] = row
		}
	}
	b.keyOf, b.finder, b.vectors, b.some = table.Chunks[int32]{}, table.Finder{}, nil, subset{}
}

// each gives the rows that are wanted.
func (b *build) each(wanted func(row int32) bool, to vec.Sink) error {
	out := vec.NewBatch(b.types)
	for numbers := range b.rows.Numbers {
		out.Rows = 0
		for _, row := range numbers {
			numbers[out.Rows] = row
			out.Rows += expr.Bit(wanted(row))
		}
		if out.Rows == 0 {
			continue
		}
		for c, v := range out.Columns {
			b.rows.Gather(v, c, numbers[:out.Rows])
		}
		if err := to(out); err != nil {
			return err
		}
	}
	return nil
}
