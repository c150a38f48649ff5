package vec

import "github.com/p2pmr/p2pmr/api/query/types"

// Size is the most rows that a batch has. Its columns then stay in the cache.
const Size = 2048

// RowsFor returns the most rows that a batch of so many columns should have, so that no width makes it large.
func RowsFor(columns int) int {
	const values = 256 * Size
	return min(max(values/max(columns, 1), 1), Size)
}

// Batch is some rows. Each column has Rows values, and there may be no column at all.
type Batch struct {
	Rows    int
	Columns []*Vector
}

// Sink takes batches, none of which is empty. It must not change one, and borrows it until it returns.
type Sink func(*Batch) error

var ascending = func() (rows [Size]int32) {
	for i := range rows {
		rows[i] = int32(i)
	}
	return rows
}()

// All returns the rows from 0 up to n, which is at most Size. They must not be changed.
func All(n int) []int32 { return ascending[:n:n] }

// NewBatch returns a batch with no rows.
func NewBatch(columns []*types.Type) *Batch {
	b := &Batch{Columns: make([]*Vector, len(columns))}
	for i, t := range columns {
		b.Columns[i] = &Vector{Type: t}
	}
	return b
}

// Reset makes room for n rows, which are yet to be set.
func (b *Batch) Reset(n int) {
	b.Rows = n
	for _, v := range b.Columns {
		v.Reset(n)
	}
}

// Row returns a copy of row i.
func (b *Batch) Row(i int) []types.Value {
	row := make([]types.Value, len(b.Columns))
	for c, v := range b.Columns {
		row[c] = v.Value(i)
	}
	return row
}

// Gather makes b the given rows of another batch, whose strings it borrows.
func (b *Batch) Gather(from *Batch, rows []int32) {
	b.Rows = len(rows)
	for c, v := range b.Columns {
		v.Gather(from.Columns[c], rows)
	}
}

// Gather makes v the given values of another vector, whose strings it borrows. v may be from itself if rows ascend.
func (v *Vector) Gather(from *Vector, rows []int32) {
	v.Nulls, v.Ints, v.High = gather(v.Nulls, from.Nulls, rows), gather(v.Ints, from.Ints, rows), gather(v.High, from.High, rows)
	v.Floats, v.Strings, v.Boxes = gather(v.Floats, from.Floats, rows), gather(v.Strings, from.Strings, rows), gather(v.Boxes, from.Boxes, rows)
}

func gather[T any](to, from []T, rows []int32) []T {
	if len(from) == 0 {
		return to[:0]
	}
	to = Sized(to, len(rows))
	for i, row := range rows {
		to[i] = from[row]
	}
	return to
}
