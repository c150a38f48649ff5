package exec

import (
	"cmp"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// hintCost places the sieves of joins after plain comparisons, and before patterns and functions.
const hintCost = 8

type condition struct {
	all     []*expr.Expr
	columns []int
	cost    int
}

func (r *runner) scan(n *plan.Scan, hints []hint, to vec.Sink) error {
	request, layout := storage.Request{Table: n.Table, Fields: n.Fields, Bounds: Bounds(n)}, plan.Layout(n.Out)
	conditions := conditionsOf(n.Filter, layout)
	cheap := 0
	for _, c := range conditions {
		compiled, err := expr.Compile(expr.AllOf(c.all), layout, r.Env.Env)
		if err != nil {
			return err
		}
		request.Sieves = append(request.Sieves, storage.Sieve{Columns: c.columns, Keep: compiled.Select, Pure: !slices.ContainsFunc(c.all, expr.Volatile)})
		cheap += expr.Bit(c.cost < hintCost)
	}
	if expr.Volatile(n.Filter) {
		hints = nil
	}
	hints = slices.DeleteFunc(slices.Clone(hints), func(h hint) bool { return !slices.Contains(layout, h.id) })
	slices.SortStableFunc(hints, func(a, b hint) int { return cmp.Compare(a.set().density(), b.set().density()) })
	for i, h := range hints {
		column, set := slices.Index(layout, h.id), h.set()
		request.Sieves = slices.Insert(request.Sieves, cheap+i, set.sieve(column))
		request.Bounds = append(request.Bounds, storage.Bound{Column: column, Least: set.least, Most: set.most})
	}
	return r.Scan(n, request, r.ticking(to))
}

// conditionsOf splits a filter into what had best run first, and what later. Cheap conditions on the same columns stay together.
func conditionsOf(filter *expr.Expr, layout []int) (all []condition) {
	if expr.Volatile(filter) {
		return []condition{{[]*expr.Expr{filter}, reads(layout, filter), hintCost}}
	}
	for _, e := range expr.Conjuncts(filter) {
		c := condition{[]*expr.Expr{e}, reads(layout, e), costOf(e)}
		at := slices.IndexFunc(all, func(had condition) bool { return slices.Equal(had.columns, c.columns) && had.cost < hintCost })
		if at < 0 || c.cost >= hintCost {
			all = append(all, c)
		} else { // a range is more selective than either of its ends
			all[at].all, all[at].cost = append(all[at].all, e), min(all[at].cost, c.cost)-1
		}
	}
	slices.SortStableFunc(all, func(a, b condition) int { return cmp.Compare(a.cost, b.cost) })
	return all
}

// costOf weighs the work of a condition, and how few rows it is likely to reject.
func costOf(e *expr.Expr) (cost int) {
	for part := range e.All() {
		switch {
		case part.Op == expr.Literal:
		case part.Op == expr.Column:
			cost += 1 + expr.Bit(vec.LayoutOf(part.Type.Kind) == vec.Strings) + hintCost*expr.Bit(vec.LayoutOf(part.Type.Kind) == vec.Boxes)
		case part.Is(expr.Equal), part.Is(expr.IsNull), part.Is(expr.And):
			cost++
		case part.Is(expr.In), part.Is(expr.Between), part.Is(expr.Or), part.Is(expr.Cast):
			cost += 2
		case part.Is(expr.Less), part.Is(expr.LessEqual), part.Is(expr.Greater), part.Is(expr.GreaterEqual):
			cost += 3
		case part.Is(expr.NotEqual), part.Is(expr.IsNotNull), part.Is(expr.Not):
			cost += 5
		default:
			cost += hintCost
		}
	}
	return cost
}

// boundOf returns what a condition says of one column. Floats get none, as files leave NaN out of their ranges.
func boundOf(e *expr.Expr, layout []int) (bound storage.Bound, ok bool) {
	if e.Op != expr.Call || len(e.Args) == 0 {
		return bound, false
	}
	column, others := e.Args[0], e.Args[1:]
	below, above := e.Is(expr.Less) || e.Is(expr.LessEqual), e.Is(expr.Greater) || e.Is(expr.GreaterEqual)
	if column.Op == expr.Literal && len(others) == 1 {
		column, others, below, above = others[0], e.Args[:1], above, below
	}
	exact := e.Is(expr.Equal) || e.Is(expr.In)
	bound.Column = slices.Index(layout, column.ID)
	if kind := vec.LayoutOf(column.Type.Kind); column.Op != expr.Column || bound.Column < 0 || kind == vec.Floats || kind == vec.Boxes {
		return bound, false
	}
	if !exact && !below && !above {
		return bound, e.Is(expr.IsNotNull)
	}
	for _, other := range others {
		if other.Op != expr.Literal || other.Value == nil || other.Type.Kind != column.Type.Kind && (!other.Type.Kind.Integer() || !column.Type.Kind.Integer()) ||
			other.Type.Scale != column.Type.Scale {
			return bound, false
		}
		if !below && (bound.Least == nil || types.Compare(other.Value, bound.Least) < 0) {
			bound.Least = other.Value
		}
		if !above && (bound.Most == nil || types.Compare(other.Value, bound.Most) > 0) {
			bound.Most = other.Value
		}
	}
	return bound, true
}
