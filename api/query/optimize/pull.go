package optimize

import (
	"maps"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
)

// pull takes out of a subquery the conditions that read the outer columns, if nothing else does and
// they can all be moved to its top. It leaves node as it is.
func (o *optimizer) pull(node plan.Node, outer idSet) (_ plan.Node, conds []*expr.Expr, ok bool) {
	if !outer.readIn(node) {
		return node, nil, true
	}
	switch n := node.(type) {
	case *plan.Filter:
		in, conds, ok := o.pull(n.In, outer)
		up, stay := divide(expr.Conjuncts(n.Cond), outer.touches)
		return filtered(in, stay), append(conds, up...), ok
	case *plan.Project, *plan.Generate, *plan.Sort, *plan.Distribute:
		in, conds, ok := o.pull(*n.Inputs()[0], outer)
		if !ok || outer.readAt(n) {
			return nil, nil, false
		}
		node = plan.Clone(n)
		*node.Inputs()[0] = in
		if p, ok := node.(*plan.Project); ok {
			pass(p, where(in.Columns(), idSet{}.read(conds...).holds))
		}
		return node, conds, true
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			return o.pullGroups(n, outer)
		}
	case *plan.Join:
		return o.pullJoin(n, outer)
	}
	return nil, nil, false
}

// pullGroups is pull for an aggregate, which then groups by its side of each equality too.
func (o *optimizer) pullGroups(n *plan.Aggregate, outer idSet) (*plan.Aggregate, []*expr.Expr, bool) {
	in, conds, ok := o.pull(n.In, outer)
	if !ok || outer.readAt(n) {
		return nil, nil, false
	}
	keys, rest := keysOf(conds, outer, gives(in))
	free := setOf(n.Keys)
	maps.Copy(free, outer)
	if !every(rest, free.covers) {
		return nil, nil, false
	}
	groups, on := o.groupByKeys(in, keys)
	groups.Keys = slices.Concat(n.Keys, where(groups.Keys, func(c plan.Column) bool { return !free[c.ID] }))
	groups.Aggs = slices.Clone(n.Aggs)
	return groups, append(on, rest...), true
}

func (o *optimizer) pullJoin(n *plan.Join, outer idSet) (plan.Node, []*expr.Expr, bool) {
	// A Single would fail for left rows that the conditions were to keep from it.
	if !n.Kind.KeepsLeft() || n.Kind == plan.Single || n.Kind != plan.Inner && (outer.readAt(n) || outer.readIn(n.Right)) {
		return nil, nil, false
	}
	left, ofLeft, leftOK := o.pull(n.Left, outer)
	right, ofRight, rightOK := o.pull(n.Right, outer)
	up, stay := divide(expr.Conjuncts(n.On), outer.touches)
	j := *n
	j.Left, j.Right, j.On = left, right, expr.AllOf(stay)
	return &j, slices.Concat(ofLeft, ofRight, up), leftOK && rightOK
}
