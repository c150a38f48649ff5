package bind

import (
	"maps"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// completed returns a window with what it takes from named ones.
func (k *block) completed(w syntax.Window) syntax.Window {
	for steps := 0; w.Base != ""; steps++ {
		base := k.windows[w.Base]
		if base == nil {
			w.Failf("there is no window named %s%s", w.Base, source.Suggest(w.Base, slices.Collect(maps.Keys(k.windows))))
		} else if steps > source.MaxDepth {
			w.Failf("the window %s is defined by itself", w.Base)
		}
		if w.Partition == nil {
			w.Partition = base.Partition
		}
		if w.Order == nil {
			w.Order = base.Order
		}
		if w.Frame == nil {
			w.Frame = base.Frame
		}
		w.Base = base.Base
	}
	return w
}

// window returns the column that a function over a window is to give.
func (k *block) window(e *syntax.Expr, c syntax.Clauses, r rules) *expr.Expr {
	if !r.windows {
		e.Failf("%s cannot have a function with OVER; compute it in a subquery, or use QUALIFY", r.clause)
	} else if c.Within != nil {
		e.Failf("WITHIN GROUP with OVER is not supported; give the value as the first argument")
	} else if len(k.waiting) >= syntax.MaxHeight {
		e.Failf("the query has more than %d subqueries and windows; split it up", syntax.MaxHeight)
	}
	w := k.completed(*c.Over)
	inner := rules{clause: "a window", aliases: aliasesLast, aggregates: r.aggregates}
	if !k.group.written {
		inner.aliases = aliasesWithin
	}
	partition := k.exprs(w.Partition, inner)
	order := k.sortKeys(w.Order, func(e *syntax.Expr) *expr.Expr { return k.expr(e, inner) })
	call := plan.WindowCall{Distinct: c.Distinct, IgnoreNulls: c.IgnoreNulls}
	setFrame(&call, w, order)
	inner.windows, inner.over = true, c.Over
	args := k.arguments(e, inner)
	wait := func(bound *expr.Expr) *expr.Expr {
		call.Call, call.Out = bound, k.IDs.New(e.Text, bound.Type)
		k.waiting[call.Out.ID] = &plan.Window{Partition: slices.Clone(partition), Order: slices.Clone(order), Calls: []plan.WindowCall{call}}
		return call.Out.Ref()
	}
	if own := k.windowFunction(e, args, &call); own != nil {
		if c.Distinct || c.Filter != nil {
			e.Failf("%s takes no DISTINCT or FILTER", e.Text)
		}
		return wait(own)
	}
	bound := k.aggregateCall(e, c, args, inner)
	made := bound.Rewrite(func(part *expr.Expr) *expr.Expr {
		if isAggregate(part) {
			return wait(part)
		}
		return part
	})
	if made == bound {
		e.Failf("%s is no aggregate or window function, so it takes no OVER", e.Text)
	}
	return made
}

func setFrame(call *plan.WindowCall, w syntax.Window, order []plan.SortKey) {
	frame := syntax.Frame{Range: true, Start: syntax.Edge{Unbounded: true}}
	if w.Frame != nil {
		frame = *w.Frame
	}
	if frame.Range && (frame.Start.Offset != 0 || frame.End.Offset != 0) {
		if len(order) != 1 {
			w.Failf("RANGE with a distance needs one key after ORDER BY")
		} else if t := order[0].Expr.Type; !t.Kind.Number() && !t.Kind.Temporal() {
			w.Failf("RANGE cannot measure a distance in the type %s; use ROWS", t)
		}
	} else if frame.Range && len(order) == 0 { // all rows tie
		frame = syntax.Frame{Start: syntax.Edge{Unbounded: true}, End: syntax.Edge{Unbounded: true}}
	}
	call.Range, call.Start, call.End = frame.Range, plan.Edge(frame.Start), plan.Edge(frame.End)
}

// windowFunction returns the call of a function that is no aggregate, or nil.
func (k *block) windowFunction(e *syntax.Expr, args []*expr.Expr, call *plan.WindowCall) *expr.Expr {
	takes := func(least, most int) {
		if len(args) < least || len(args) > most {
			e.Failf("%s takes from %d to %d arguments, not %d", e.Text, least, most, len(args))
		}
	}
	count := func(arg *expr.Expr, least int64) *expr.Expr {
		n, ok := k.fold(arg).Value.(int64)
		if !ok || n < least || n != types.Int.Wrap(n) {
			e.Failf("%s takes a constant int of at least %d", e.Text, least)
		}
		return integer(int(n))
	}
	switch e.Text {
	case "row_number", "rank", "dense_rank": // Hive passes over their arguments
		return expr.NewCall(e.Text, types.Of(types.Int))
	case "percent_rank", "cume_dist":
		return expr.NewCall(e.Text, types.Of(types.Double))
	case "ntile":
		takes(1, 1)
		return expr.NewCall(e.Text, types.Of(types.Int), count(args[0], 1))
	case "lag", "lead":
		takes(1, 3)
		args = append(args, []*expr.Expr{integer(1), null()}[len(args)-1:]...)
		t := args[0].Type
		if t.Kind == types.Void {
			t = args[2].Type
		}
		return expr.NewCall(e.Text, t, cast(e.At, args[0], t), count(args[1], 0), cast(e.At, args[2], t))
	case "first_value", "last_value":
		if takes(1, 2); len(args) == 2 {
			skip, ok := k.fold(args[1]).Value.(bool)
			if !ok {
				e.Failf("the second argument of %s, which says whether to pass over NULLs, must be TRUE or FALSE", e.Text)
			}
			call.IgnoreNulls = call.IgnoreNulls || skip
		}
		return expr.NewCall(e.Text, args[0].Type, args[0])
	}
	return nil
}
