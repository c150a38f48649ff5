package optimize

import (
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// hashMarks rewrites each Mark whose Test is an equality, and reports whether there was one. As it
// stands, such a join must compare all pairs, for a NULL on either side makes its answer NULL.
func (o *optimizer) hashMarks() (found bool) {
	o.everyNode(func(node plan.Node) plan.Node {
		if j, ok := node.(*plan.Join); ok && j.Kind == plan.Mark && j.Test != nil {
			test, isKey := keyOf(j.Test, gives(j.Left), gives(j.Right))
			if keys, rest := splitOn(j); isKey && !test.NullsMatch && len(rest) == 0 {
				found = true
				return o.hashMark(j, test, keys)
			}
		}
		return node
	})
	return found
}

// hashMark looks for an equal row by hashing, and learns from counts of the right's rows and values whether a miss is NULL.
func (o *optimizer) hashMark(j *plan.Join, test plan.JoinKey, keys []plan.JoinKey) plan.Node {
	shared, columns := share(j.Right)
	others := o.IDs.Like(columns)
	rename := renaming(columns, others)
	for i := range keys {
		keys[i].Right = rename.apply(keys[i].Right)
	}
	counts, on := o.groupByKeys(useOf(shared, others), keys)
	count := func(args ...*expr.Expr) *expr.Expr {
		out := o.IDs.New("count", types.Of(types.BigInt))
		counts.Aggs = append(counts.Aggs, plan.Agg{Out: out, Call: expr.NewCall("count", out.Type, args...)})
		return expr.NewCall(expr.Coalesce, out.Type, out.Ref(), bigint(0))
	}
	rows, values := count(), count(rename.apply(test.Right))
	unknown := condition(expr.And, condition(expr.Greater, rows, bigint(0)),
		condition(expr.Or, condition(expr.IsNull, test.Left), condition(expr.Less, values, rows)))

	matched := &plan.Join{
		Kind: plan.Mark, Left: j.Left, Right: useOf(shared, columns), On: expr.AllOf(append(expr.Conjuncts(j.On), j.Test)),
		Marked: o.IDs.New("matched", j.Marked.Type),
	}
	p := keep(&plan.Join{Kind: plan.LeftOuter, Left: matched, Right: counts, On: expr.AllOf(on)}, j.Left.Columns())
	add(p, j.Marked, condition(expr.Or, matched.Marked.Ref(), condition(expr.And, unknown, expr.Lit(nil, j.Marked.Type))))
	return p
}
