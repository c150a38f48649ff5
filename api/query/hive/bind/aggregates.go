package bind

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// insideAggregate checks that an aggregate may stand here, and returns the rules of its arguments.
func (k *block) insideAggregate(e *syntax.Expr, r rules) rules {
	if !r.aggregates {
		e.Failf("%s cannot have the aggregate %s", r.clause, e.Text)
	}
	return rules{clause: "the argument of an aggregate"}
}

// aggregateCall does FILTER by making the first argument NULL, as aggregates pass over such rows.
func (k *block) aggregateCall(e *syntax.Expr, c syntax.Clauses, args []*expr.Expr, r rules) *expr.Expr {
	if c.Filter != nil {
		if len(args) == 0 {
			args = append(args, expr.Bool(true))
		}
		args[0] = k.call(e.At, "if", k.condition(c.Filter, r), args[0], null())
	}
	if c.Distinct && len(args) == 0 {
		e.Failf("DISTINCT needs an argument")
	}
	return k.callee(e)(args...)
}

// aggregate returns what stands for a call's result. The function may have made an expression of other aggregates.
func (k *block) aggregate(e *syntax.Expr, c syntax.Clauses, call *expr.Expr) *expr.Expr {
	return call.Rewrite(func(part *expr.Expr) *expr.Expr {
		if !isAggregate(part) {
			return part
		}
		known := &k.group.plain
		if c.Distinct {
			known = &k.group.distinct
		}
		out, ok := known.find(k.binder, part)
		if !ok {
			out = k.IDs.New(e.Text, part.Type)
			known.add(k.binder, part, out)
			k.group.aggs = append(k.group.aggs, plan.Agg{Out: out, Call: part, Distinct: c.Distinct})
		}
		return out.Ref()
	})
}

func (k *block) withinGroup(e *syntax.Expr, c syntax.Clauses, r rules) *expr.Expr {
	r = k.insideAggregate(e, r)
	args, keys := k.exprs(e.Args, r), k.sortKeys(c.Within, func(e *syntax.Expr) *expr.Expr { return k.expr(e, r) })
	switch e.Text {
	case "rank", "dense_rank", "percent_rank", "cume_dist":
		return k.hypothetical(e, c, args, keys, r)
	case "percentile_cont", "percentile_disc":
		if len(keys) != 1 || len(args) != 1 {
			e.Failf("%s takes one fraction, and one key after ORDER BY", e.Text)
		}
		return k.aggregate(e, c, k.aggregateCall(e, c, []*expr.Expr{keys[0].Expr, args[0], expr.Bool(keys[0].Descending)}, r))
	}
	e.Failf("%s takes no WITHIN GROUP", e.Text)
	return nil
}

// hypothetical ranks a row that is not in the group, by counting those that would come before it.
func (k *block) hypothetical(e *syntax.Expr, c syntax.Clauses, row []*expr.Expr, keys []plan.SortKey, r rules) *expr.Expr {
	if len(row) != len(keys) {
		e.Failf("%s takes a value for each key after ORDER BY", e.Text)
	}
	call := func(name string, args ...*expr.Expr) *expr.Expr { return k.call(e.At, name, args...) }
	before := expr.Bool(e.Text == "cume_dist") // which counts ties too
	var values []*expr.Expr
	for i, key := range slices.Backward(keys) {
		op := expr.Less
		if key.Descending {
			op = expr.Greater
		}
		before = call(expr.Case, call(expr.Same, key.Expr, row[i]), before, call(expr.IsNull, key.Expr), expr.Bool(key.NullsFirst),
			call(expr.IsNull, row[i]), expr.Bool(!key.NullsFirst), call(op, key.Expr, row[i]))
		values = append(values, key.Expr)
	}
	count := func(cond, what *expr.Expr) *expr.Expr {
		if c.Filter != nil {
			cond = call(expr.And, cond, k.condition(c.Filter, r))
		}
		return k.aggregate(e, syntax.Clauses{Distinct: e.Text == "dense_rank"}, call("count", call("if", cond, what, null())))
	}
	one := bigint(1)
	switch e.Text {
	case "rank":
		return call("+", count(before, one), one)
	case "dense_rank":
		return call("+", count(before, call("struct", values...)), one)
	case "percent_rank":
		return call(expr.Coalesce, call("/", count(before, one), count(expr.Bool(true), one)), expr.Lit(0.0, types.Of(types.Double)))
	}
	return call("/", call("+", count(before, one), one), call("+", count(expr.Bool(true), one), one))
}
