package optimize

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// aggregation is the calls that one pass over an aggregate's input computes.
type aggregation struct {
	// distinct all have the same arguments. If there are any, the others are divisible.
	distinct, others []plan.Agg
}

// splitDistinct rewrites an aggregate that has DISTINCT calls into ones that have none. Calls with
// different arguments are computed apart, and joined by the keys.
func (o *optimizer) splitDistinct(node plan.Node) plan.Node {
	n, ok := node.(*plan.Aggregate)
	if !ok {
		return node
	}
	var others []plan.Agg
	var parts []aggregation
	for i, agg := range n.Aggs {
		if n.Aggs[i].Distinct = false; !agg.Distinct || agg.Call.Is("min") || agg.Call.Is("max") {
			others = append(others, n.Aggs[i])
			continue
		}
		at := slices.IndexFunc(parts, func(part aggregation) bool {
			return slices.EqualFunc(part.distinct[0].Call.Args, agg.Call.Args, (*expr.Expr).Equals)
		})
		if at < 0 {
			at, parts = len(parts), append(parts, aggregation{})
		}
		parts[at].distinct = append(parts[at].distinct, n.Aggs[i])
	}
	switch {
	case len(parts) == 0:
		return n
	case every(others, divisible) && !o.Plain:
		parts[0].others = others
	case len(others) > 0:
		parts = append(parts, aggregation{others: others})
	}
	if len(parts) == 1 {
		return o.aggregateTwice(n.In, n.Keys, parts[0], nil)
	}
	shared, columns := share(n.In)
	all := o.aggregateTwice(useOf(shared, columns), n.Keys, parts[0], nil)
	for _, part := range parts[1:] {
		copies, keys := o.IDs.Like(columns), slices.Clone(n.Keys)
		for i, key := range keys {
			keys[i] = copies[place(columns, key.ID)]
		}
		all = &plan.Join{Left: all, Right: o.aggregateTwice(useOf(shared, copies), keys, part, renaming(columns, copies)), On: expr.AllOf(sameIn(n.Keys, keys))}
	}
	return keep(all, n.Columns())
}

// aggregateTwice groups by the keys and the distinct arguments, and then by the keys alone.
func (o *optimizer) aggregateTwice(in plan.Node, keys []plan.Column, part aggregation, rename substitution) plan.Node {
	for i, agg := range part.others {
		part.others[i].Call = rename.apply(agg.Call)
	}
	if len(part.distinct) == 0 {
		return &plan.Aggregate{Unary: over(in), Keys: slices.Clone(keys), Aggs: part.others}
	}
	p := keep(in, in.Columns())
	first := &plan.Aggregate{Unary: over(p), Keys: slices.Clone(keys)}
	args := rename.applyAll(part.distinct[0].Call.Args)
	for i, arg := range args {
		// Literals may be parameters of the function, but with no key at all there would be a group even of no rows.
		if !isLiteral(arg) || i == 0 {
			c := o.compute(p, arg)
			if args[i] = c.Ref(); place(first.Keys, c.ID) < 0 {
				first.Keys = append(first.Keys, c)
			}
		}
	}
	second := &plan.Aggregate{Unary: over(first), Keys: slices.Clone(keys)}
	result := keep(second, keys)
	for _, agg := range part.distinct {
		second.Aggs = append(second.Aggs, plan.Agg{Out: agg.Out, Call: expr.NewCall(agg.Call.Func, agg.Call.Type, args...)})
		add(result, agg.Out, agg.Out.Ref())
	}
	for _, agg := range part.others {
		early := o.IDs.New(agg.Out.Name, agg.Out.Type)
		first.Aggs = append(first.Aggs, plan.Agg{Out: early, Call: agg.Call})
		add(result, agg.Out, o.combine(second, agg, early.Ref()))
	}
	return result
}

// divisible reports whether combine can compute an aggregate from its results for parts of a group.
func divisible(agg plan.Agg) bool {
	// A part's sum of decimals that overflows is NULL, which would then be passed over.
	t := agg.Call.Type
	return agg.Call.Is("count") || agg.Call.Is("min") || agg.Call.Is("max") ||
		agg.Call.Is("sum") && t.Kind.Number() && (t.Kind != types.Decimal || t.Precision < types.MaxPrecision)
}

// combine adds to an aggregate what merges the results of agg for parts of a group, and returns the whole result.
func (o *optimizer) combine(into *plan.Aggregate, agg plan.Agg, parts *expr.Expr) *expr.Expr {
	out, name := o.IDs.New(agg.Out.Name, agg.Out.Type), agg.Call.Func
	whole := out.Ref()
	if name == "count" {
		name, whole = "sum", expr.NewCall(expr.Coalesce, out.Type, whole, bigint(0))
	}
	into.Aggs = append(into.Aggs, plan.Agg{Out: out, Call: expr.NewCall(name, out.Type, parts)})
	return whole
}
