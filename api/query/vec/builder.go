package vec

import (
	"slices"
	"unsafe"

	"github.com/p2pmr/p2pmr/api/query/types"
)

// Builder gathers copies of rows into one batch, which may be longer than Size.
type Builder struct {
	batch *Batch
	text  Arena
	bytes int64
}

// NewBuilder returns a Builder with no rows.
func NewBuilder(columns []*types.Type) *Builder { return &Builder{batch: NewBatch(columns)} }

// Batch returns the rows so far. They are borrowed until Reset.
func (b *Builder) Batch() *Batch { return b.batch }

// Bytes is about how much memory the rows take.
func (b *Builder) Bytes() int64 { return b.bytes }

// Reset drops the rows, and keeps their memory for others.
func (b *Builder) Reset() {
	b.batch.Reset(0)
	b.text.Reset()
	b.bytes = 0
}

// Append copies some rows of a batch.
func (b *Builder) Append(from *Batch, rows []int32) {
	had := b.batch.Rows
	for c, v := range b.batch.Columns {
		source := from.Columns[c]
		if len(source.Nulls) > 0 {
			v.Nulls = appendRows(v.NullFlags(), source.Nulls, rows)
		} else if len(v.Nulls) > 0 {
			v.Nulls = append(v.Nulls, make([]bool, len(rows))...)
		}
		b.bytes += 8 * int64(len(rows))
		switch v.Layout() {
		case Ints, Wides:
			b.appendInts(v, source, rows)
		case Floats:
			v.Floats = appendRows(v.Floats, source.Floats, rows)
		case Strings:
			v.Strings = appendRows(v.Strings, source.Strings, rows)
			for i := had; i < len(v.Strings); i++ {
				if v.IsNull(i) {
					v.Strings[i] = ""
				}
				v.Strings[i] = b.text.Keep(v.Strings[i])
				b.bytes += 8 + int64(len(v.Strings[i]))
			}
		case Boxes:
			v.Boxes = appendRows(v.Boxes, source.Boxes, rows)
			for _, value := range v.Boxes[had:] {
				b.bytes += BytesOf(value)
			}
		}
	}
	b.batch.Rows += len(rows)
}

func (b *Builder) appendInts(v, source *Vector, rows []int32) {
	if len(source.High) > 0 {
		v.widen()
		v.High = appendRows(v.High, source.High, rows)
	} else if len(v.High) > 0 {
		for _, row := range rows {
			v.High = append(v.High, source.Ints[row]>>63)
		}
	}
	if v.Ints = appendRows(v.Ints, source.Ints, rows); len(v.High) > 0 {
		b.bytes += 8 * int64(len(rows))
	}
}

func appendRows[T any](to, from []T, rows []int32) []T {
	had := len(to)
	to = slices.Grow(to, len(rows))[:had+len(rows)]
	added := to[had:][:len(rows)]
	for i, row := range rows {
		added[i] = from[row]
	}
	return to
}

// BytesOf is about how much memory a value takes.
func BytesOf(value types.Value) int64 {
	const box = 32
	sum := func(values []types.Value) (n int64) {
		for _, v := range values {
			n += BytesOf(v)
		}
		return n
	}
	switch x := value.(type) {
	case string:
		return box + int64(len(x))
	case types.Bytes:
		return box + int64(len(x))
	case types.List:
		return box + sum(x)
	case types.Tuple:
		return box + sum(x)
	case types.Entries:
		return 2*box + sum(x.Keys) + sum(x.Values)
	}
	return box
}

// Borrow returns bytes as a string, which lasts while they are not changed.
func Borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Arena holds copies of strings in a few blocks. Its zero value is empty.
type Arena struct {
	blocks [][]byte
	used   int // of blocks
	open   []byte
}

// Keep returns a copy of s that lasts until Reset.
func (a *Arena) Keep(s string) string {
	if len(s) == 0 {
		return ""
	}
	if len(s) > cap(a.open)-len(a.open) {
		a.advance(len(s))
	}
	at := len(a.open)
	a.open = append(a.open, s...)
	return unsafe.String(&a.open[at], len(s))
}

func (a *Arena) advance(need int) {
	if a.used == len(a.blocks) {
		a.blocks = append(a.blocks, nil)
	}
	if cap(a.blocks[a.used]) < need {
		a.blocks[a.used] = make([]byte, 0, max(need, 512<<min(a.used, 7)))
	}
	a.open = a.blocks[a.used]
	a.used++
}

// Reset has later strings overwrite those that were kept.
func (a *Arena) Reset() { a.used, a.open = 0, nil }

// Slice makes v a view of the values of another vector from start up to end. v must then never be written to.
func (v *Vector) Slice(from *Vector, start, end int) {
	*v = Vector{
		from.Type, part(from.Nulls, start, end), part(from.Ints, start, end), part(from.High, start, end),
		part(from.Floats, start, end), part(from.Strings, start, end), part(from.Boxes, start, end),
	}
}

func part[T any](s []T, start, end int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[start:end:end]
}

// Slice makes b a view of the rows of another batch from start up to end. b must then never be written to.
func (b *Batch) Slice(from *Batch, start, end int) {
	b.Rows = end - start
	for c, v := range b.Columns {
		v.Slice(from.Columns[c], start, end)
	}
}

// Copy sets value i to one of another vector of the same layout, whose string it borrows.
func (v *Vector) Copy(i int, from *Vector, row int) {
	if from.IsNull(row) {
		v.SetNull(i)
		return
	}
	if len(v.Nulls) > 0 {
		v.Nulls[i] = false
	}
	switch {
	case len(v.Ints) > 0:
		v.SetWide(i, from.Wide(row))
	case len(v.Floats) > 0:
		v.Floats[i] = from.Floats[row]
	case len(v.Strings) > 0:
		v.Strings[i] = from.Strings[row]
	default:
		v.Boxes[i] = from.Boxes[row]
	}
}
