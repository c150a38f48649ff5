package exec

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

func (r *runner) newColumn(t *types.Type) plan.Column {
	r.lastID--
	return plan.Column{ID: r.lastID, Type: t}
}

// widen returns a node with the columns of another, and after them those of exprs that are not
// among these. It also returns where each of exprs is.
func (r *runner) widen(in plan.Node, exprs []*expr.Expr) (plan.Node, []int) {
	columns := in.Columns()
	wide := &plan.Project{Unary: plan.Unary{In: in}, Out: slices.Clone(columns), Exprs: plan.Refs(columns)}
	places := make([]int, len(exprs))
	for i, e := range exprs {
		places[i] = slices.IndexFunc(wide.Exprs, func(had *expr.Expr) bool {
			return e.Op == expr.Column && had.Op == expr.Column && e.ID == had.ID || had.Equals(e) && !expr.Volatile(e)
		})
		if places[i] < 0 {
			places[i] = len(wide.Out)
			wide.Out, wide.Exprs = append(wide.Out, r.newColumn(e.Type)), append(wide.Exprs, e)
		}
	}
	if len(wide.Out) == len(columns) {
		return in, places
	}
	return wide, places
}

func typesOf(node plan.Node) []*types.Type { return plan.Types(node.Columns()) }

// pick returns the columns of a batch at some places, in the memory of into.
func pick(into []*vec.Vector, b *vec.Batch, places []int) []*vec.Vector {
	into = into[:0]
	for _, place := range places {
		into = append(into, b.Columns[place])
	}
	return into
}

// reads returns the places in layout of the columns that some expressions read, in order.
func reads(layout []int, exprs ...*expr.Expr) (places []int) {
	for _, e := range exprs {
		for part := range e.All() {
			if at := slices.Index(layout, part.ID); part.Op == expr.Column && at >= 0 {
				places = append(places, at)
			}
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// subset gives some rows of batches, and copies nothing if those are all.
type subset struct{ own *vec.Batch }

func (s *subset) of(b *vec.Batch, rows []int32) *vec.Batch {
	if len(rows) == b.Rows {
		return b
	}
	if s.own == nil {
		s.own = &vec.Batch{}
		for _, v := range b.Columns {
			s.own.Columns = append(s.own.Columns, &vec.Vector{Type: v.Type})
		}
	}
	s.own.Gather(b, rows)
	return s.own
}

func (s *subset) give(b *vec.Batch, rows []int32, to vec.Sink) error {
	if len(rows) == 0 {
		return nil
	}
	return to(s.of(b, rows))
}
