package exec

import "github.com/p2pmr/p2pmr/api/query/vec"

// bar is a number that has been seen to be too late for the top rows, as then is each at or after it.
type bar struct {
	set     bool
	integer int64
	float   float64
	kept    []int32
}

func (b *bar) raise(v *vec.Vector, row int) {
	switch {
	case v.IsNull(row) || len(v.High) > 0:
	case len(v.Ints) > 0:
		b.set, b.integer = true, v.Ints[row]
	case len(v.Floats) > 0:
		b.set, b.float = true, v.Floats[row]
	}
}

// pass returns the rows that the bar does not rule out.
func (b *bar) pass(v *vec.Vector, descending bool) []int32 {
	if len(v.High) > 0 {
		return vec.All(v.Len())
	} else if len(v.Ints) > 0 {
		b.kept = before(b.kept[:0], v, v.Ints, b.integer, descending)
	} else {
		b.kept = before(b.kept[:0], v, v.Floats, b.float, descending)
	}
	return b.kept
}

func before[T int64 | float64](kept []int32, v *vec.Vector, values []T, bar T, descending bool) []int32 {
	for i, value := range values {
		if late := descending && value <= bar || !descending && value >= bar; !late || v.IsNull(i) {
			kept = append(kept, int32(i))
		}
	}
	return kept
}
