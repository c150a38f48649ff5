package exec

import (
	"cmp"
	"math"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// farthest is past the end of any partition, and far from overflow.
const farthest = 1 << 60

// framer returns what gives the frame of each row in turn. Within a partition, neither end ever moves back.
func (w *windower) framer(c plan.WindowCall) func(*position) span {
	start, end := w.edge(c.Start, c.Range, 0), w.edge(c.End, c.Range, 1)
	return func(at *position) span {
		first := start(at)
		return span{first, max(end(at), first)}
	}
}

// edge returns what finds the start of a frame if past is 0, and its end if past is 1.
func (w *windower) edge(e plan.Edge, ranged bool, past int64) func(*position) int64 {
	of := func(s span) int64 { return s.start + past*s.rows() }
	switch {
	case e.Unbounded:
		return func(at *position) int64 { return of(at.partition) }
	case !ranged:
		offset := min(max(e.Offset, -farthest), farthest) + past
		return func(at *position) int64 { return min(max(at.row+offset, at.partition.start), at.partition.end) }
	case e.Offset == 0 || len(w.node.Order) != 1 || vec.LayoutOf(w.node.Order[0].Expr.Type.Kind) > vec.Floats:
		return func(at *position) int64 { return of(at.peers) } // no distance sets such keys apart
	}
	compare, current, other := shifted(w.node.Order[0], e.Offset), w.values(w.orderPlaces[0]), w.values(w.orderPlaces[0])
	var row int64
	return func(at *position) int64 {
		if at.row == at.partition.start {
			row = at.row
		}
		for v, i := current(at.row); row < at.partition.end; row++ {
			if u, k := other(row); int64(compare(u, k, v, i)) >= past {
				break
			}
		}
		return row
	}
}

// shifted returns what compares, in the order of a key, one value with another that is moved along that order.
// A date moves by days, and a timestamp by seconds.
func shifted(key plan.SortKey, offset int64) func(u *vec.Vector, k int, v *vec.Vector, i int) int {
	direction, unit := 1-2*expr.Bit(key.Descending), types.Pow10(key.Expr.Type.Scale)
	if kind := key.Expr.Type.Kind; kind == types.Timestamp || kind == types.DayTime {
		unit = types.Pow10(9)
	}
	step, small := unit.Mul(types.Product(offset, int64(direction)))
	return func(u *vec.Vector, k int, v *vec.Vector, i int) int {
		if a, b := u.IsNull(k), v.IsNull(i); a || b {
			return (expr.Bit(a) - expr.Bit(b)) * (1 - 2*expr.Bit(key.NullsFirst))
		}
		if len(v.Floats) > 0 {
			a, b := u.Floats[k], v.Floats[i]+float64(offset)*float64(direction)
			return direction * cmp.Or(expr.Bit(math.IsNaN(a))-expr.Bit(math.IsNaN(b)), cmp.Compare(a, b))
		}
		moved, fits := v.Wide(i).AddChecked(step)
		if !small || !fits {
			return cmp.Compare(0, offset)
		}
		return direction * u.Wide(k).Cmp(moved)
	}
}
