// Package vec holds rows as batches of columns.
package vec

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/types"
)

// Layout says which slice of a Vector holds its values.
type Layout uint8

// The layouts.
const (
	// Ints holds Void, Boolean (0 or 1), the integers, Date and YearMonth.
	Ints Layout = iota
	// Wides holds Decimal (its digits at the type's scale), Timestamp and DayTime, in Ints and perhaps High.
	Wides
	// Floats holds Double, and Float rounded to 32 bits.
	Floats
	// Strings holds String, Varchar, Char and Binary.
	Strings
	// Boxes holds Array, Map, Struct and Any.
	Boxes
)

// LayoutOf returns the layout of a kind.
func LayoutOf(k types.Kind) Layout {
	switch k {
	case types.Decimal, types.Timestamp, types.DayTime:
		return Wides
	case types.Float, types.Double:
		return Floats
	case types.String, types.Varchar, types.Char, types.Binary:
		return Strings
	case types.Array, types.Map, types.Struct, types.Any:
		return Boxes
	default:
		return Ints
	}
}

// Vector is the values of one column. What a NULL's place holds is any value of the layout.
type Vector struct {
	Type *types.Type
	// Nulls is empty if no value is NULL.
	Nulls []bool
	Ints  []int64
	// High is empty while every wide value fits in Ints, as nearly all do. Otherwise it has their upper halves.
	High   []int64
	Floats []float64
	// Strings may point into a buffer that is reused, and so are as borrowed as the vector.
	Strings []string
	// Boxes own their memory, and may be kept.
	Boxes []types.Value
}

// New returns a vector of n values, which are yet to be set.
func New(t *types.Type, n int) *Vector {
	v := &Vector{Type: t}
	v.Reset(n)
	return v
}

// Layout returns that of the vector's type.
func (v *Vector) Layout() Layout { return LayoutOf(v.Type.Kind) }

// Len returns the number of values.
func (v *Vector) Len() int { return len(v.Ints) + len(v.Floats) + len(v.Strings) + len(v.Boxes) }

// Sized returns n elements of any content, in the memory of s if that has room.
func Sized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Reset makes room for n values, which are yet to be set. None is NULL.
func (v *Vector) Reset(n int) {
	v.Nulls, v.High = v.Nulls[:0], v.High[:0]
	switch v.Layout() {
	case Ints, Wides:
		v.Ints = Sized(v.Ints, n)
	case Floats:
		v.Floats = Sized(v.Floats, n)
	case Strings:
		v.Strings = Sized(v.Strings, n)
	case Boxes:
		v.Boxes = Sized(v.Boxes, n)
	}
}

// IsNull reports whether value i is NULL.
func (v *Vector) IsNull(i int) bool { return len(v.Nulls) > 0 && v.Nulls[i] }

// NullFlags returns Nulls with a flag for every value.
func (v *Vector) NullFlags() []bool {
	if len(v.Nulls) == 0 {
		v.Nulls = Sized(v.Nulls, v.Len())
		clear(v.Nulls)
	}
	return v.Nulls
}

// SetNull makes value i NULL. It leaves nothing stale in its place.
func (v *Vector) SetNull(i int) {
	v.NullFlags()[i] = true
	switch v.Layout() {
	case Strings:
		v.Strings[i] = ""
	case Boxes:
		v.Boxes[i] = nil
	case Floats:
		v.Floats[i] = 0
	default:
		v.SetWide(i, types.Int128{})
	}
}

// Wide returns value i of the layout Wides.
func (v *Vector) Wide(i int) types.Int128 {
	if len(v.High) == 0 {
		return types.Wide(v.Ints[i])
	}
	return types.Int128{High: v.High[i], Low: uint64(v.Ints[i])}
}

// SetWide sets value i of the layout Wides. Once one has needed High, all must be set this way.
func (v *Vector) SetWide(i int, n types.Int128) {
	low, fits := n.Narrow()
	if v.Ints[i] = low; !fits || len(v.High) > 0 {
		v.widen()
		v.High[i] = n.High
	}
}

func (v *Vector) widen() {
	if len(v.High) == 0 {
		v.High = Sized(v.High, len(v.Ints))
		for i, low := range v.Ints {
			v.High[i] = low >> 63
		}
	}
}
