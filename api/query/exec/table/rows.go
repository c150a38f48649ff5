package table

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// Rows holds copies of rows, to be fetched by their numbers. Many goroutines may fetch at once.
type Rows struct {
	columns []column
	text    Text
	n       int
	bytes   int64
	// keys, if not nil, are of the columns at places.
	keys   *Keys
	places []int
}

type column struct {
	// nulls and high are empty until a value needs them.
	nulls      Chunks[bool]
	ints, high Chunks[int64]
	floats     Chunks[float64]
	strings    Chunks[Ref]
	boxes      Chunks[types.Value]
}

// Len returns the number of rows.
func (r *Rows) Len() int { return r.n }

// Bytes is about how much memory the rows take.
func (r *Rows) Bytes() int64 { return r.bytes + r.text.bytes }

// KeysOf returns an empty table for the keys at some places of the rows. The two hold each long string once.
func (r *Rows) KeysOf(places []int) *Keys {
	r.keys, r.places = NewKeys(), places
	r.keys.long, r.keys.lent = &r.text, true
	return r.keys
}

// Append copies a batch. After KeysOf, it needs the number of each row's key.
func (r *Rows) Append(b *vec.Batch, numbers []int32) {
	if r.columns == nil {
		r.columns = make([]column, len(b.Columns))
	}
	end := r.n + b.Rows
	for i, v := range b.Columns {
		c := &r.columns[i]
		if len(v.Nulls)+c.nulls.n > 0 {
			for c.nulls.n < end-len(v.Nulls) {
				c.nulls.Push(false)
			}
			c.nulls.Append(v.Nulls)
			r.bytes += int64(b.Rows)
		}
		c.ints.Append(v.Ints)
		if len(v.High)+c.high.n > 0 {
			for c.high.n < end-len(v.High) {
				c.high.Push(*c.ints.At(int32(c.high.n)) >> 63)
			}
			c.high.Append(v.High)
			r.bytes += 8 * int64(b.Rows)
		}
		c.floats.Append(v.Floats)
		key := slices.Index(r.places, i)
		for row, s := range v.Strings {
			if v.IsNull(row) {
				s = ""
			} else if key >= 0 {
				if ref, ok := r.keys.refOf(key, numbers[row]); ok {
					c.strings.Push(ref)
					continue
				}
			}
			c.strings.Push(r.text.Add(s))
		}
		c.boxes.Append(v.Boxes)
		for _, value := range v.Boxes {
			r.bytes += vec.BytesOf(value)
		}
		r.bytes += 8 * int64(b.Rows)
	}
	r.n = end
}

// Gather makes out the values that some rows have in a column.
func (r *Rows) Gather(out *vec.Vector, column int, rows []int32) {
	c := &r.columns[column]
	out.Reset(len(rows))
	if c.nulls.n > 0 {
		c.nulls.gather(out.NullFlags(), rows)
	}
	switch out.Layout() {
	case vec.Ints, vec.Wides:
		if c.ints.gather(out.Ints, rows); c.high.n > 0 {
			out.High = vec.Sized(out.High, len(rows))
			c.high.gather(out.High, rows)
		}
	case vec.Floats:
		c.floats.gather(out.Floats, rows)
	case vec.Strings:
		for i, row := range rows {
			out.Strings[i] = r.text.get(*c.strings.At(row))
		}
	case vec.Boxes:
		c.boxes.gather(out.Boxes, rows)
	}
}

// Numbers ranges over the numbers of all rows, a batch at a time.
func (r *Rows) Numbers(yield func([]int32) bool) {
	rows := make([]int32, min(r.n, vec.Size))
	for first := 0; first < r.n; first += vec.Size {
		rows = rows[:min(r.n-first, vec.Size)]
		for i := range rows {
			rows[i] = int32(first + i)
		}
		if !yield(rows) {
			return
		}
	}
}
