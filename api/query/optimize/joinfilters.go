package optimize

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
)

// pushJoin is push for a join, whose own conditions may move too.
func (o *optimizer) pushJoin(j *plan.Join, conds []*expr.Expr) plan.Node {
	if j.Kind == plan.RightOuter {
		j.Kind, j.Left, j.Right = plan.LeftOuter, j.Right, j.Left
	}
	if j.Kind == plan.Mark {
		if node := o.unmark(j, conds); node != nil {
			return node
		}
	}
	left, right := gives(j.Left), gives(j.Right)
	needsLeft, needsRight := slices.ContainsFunc(conds, left.rejectedBy), slices.ContainsFunc(conds, right.rejectedBy)
	switch {
	case j.Kind == plan.LeftOuter && needsRight:
		j.Kind = plan.Inner
	case j.Kind == plan.FullOuter && needsLeft:
		j.Kind = plan.LeftOuter
		return o.pushJoin(j, conds)
	case j.Kind == plan.FullOuter && needsRight:
		j.Kind = plan.RightOuter
		return o.pushJoin(j, conds)
	case !j.Kind.KeepsLeft():
		return filtered(withInputs(j, func(in plan.Node) plan.Node { return o.push(in, nil) }), conds)
	}

	stay, on := divide(o.conditions(j.On), pinned)
	var toLeft, toRight []*expr.Expr
	if j.Kind == plan.Inner {
		on, conds = including(on, conds...), nil
	} else {
		toLeft, conds = divide(conds, left.covers)
		toLeft = including(toLeft, implied(conds, left)...)
	}
	known := slices.Concat(on, toLeft)
	if j.Kind == plan.Inner || j.Kind == plan.Semi {
		var own []*expr.Expr
		own, on = divide(on, left.covers)
		toLeft = including(toLeft, slices.Concat(own, implied(on, left), carried(on, known, j.Right, left))...)
	}
	j.Left = o.push(j.Left, toLeft)
	toRight, on = divide(on, right.covers)
	j.Right = o.push(j.Right, including(toRight, slices.Concat(implied(on, right), carried(on, known, j.Left, right))...))
	j.On = expr.AllOf(append(on, stay...))
	if empty(j.Left) || empty(j.Right) && (j.Kind == plan.Inner || j.Kind == plan.Semi) {
		return noRows(j.Columns())
	}
	return filtered(j, conds)
}

// unmark makes a semi or anti join of a Mark whose column is one of conds, or returns nil.
func (o *optimizer) unmark(j *plan.Join, conds []*expr.Expr) plan.Node {
	marked := j.Marked.Ref()
	switch {
	case slices.ContainsFunc(conds, marked.Equals):
		j.Kind, j.On, j.Test = plan.Semi, expr.AllOf(append(expr.Conjuncts(j.On), expr.Conjuncts(j.Test)...)), nil
	case j.Test == nil && slices.ContainsFunc(conds, condition(expr.Not, marked).Equals):
		j.Kind = plan.Anti
	default:
		return nil
	}
	p := keep(j, j.Columns())
	add(p, j.Marked, expr.Bool(j.Kind == plan.Semi))
	return o.push(p, conds)
}

// implied returns what the ORs among conds demand of one side, whichever branch holds.
func implied(conds []*expr.Expr, side idSet) (all []*expr.Expr) {
	for _, cond := range conds {
		if !cond.Is(expr.Or) {
			continue
		}
		var branches []*expr.Expr
		for _, branch := range cond.Args {
			branches = append(branches, expr.AllOf(where(expr.Conjuncts(branch), side.owns)))
		}
		if !slices.Contains(branches, nil) {
			all = append(all, anyOf(including(nil, branches...)))
		}
	}
	return all
}

// carried returns what known and the rows of other say of single columns, said of the columns of a side that on makes equal to them.
func carried(on, known []*expr.Expr, other plan.Node, side idSet) (all []*expr.Expr) {
	for _, equal := range on {
		if !equatesColumns(equal) || !exact(equal.Args[0].Type) {
			continue
		}
		from, to := equal.Args[0], equal.Args[1]
		if side[from.ID] {
			from, to = to, from
		}
		if side[from.ID] || !side[to.ID] {
			continue
		}
		for _, fact := range append(where(known, idSet{from.ID: true}.owns), facts(other, from)...) {
			if harmless(fact) {
				all = including(all, substitution{from.ID: to}.apply(fact))
			}
		}
	}
	return all
}

// harmless reports whether e only compares, and so cannot fail on values that the query never gives it.
func harmless(e *expr.Expr) bool {
	return !e.Has(func(part *expr.Expr) bool {
		return part.Op == expr.Call && opposites[part.Func] == "" &&
			!slices.Contains([]string{expr.And, expr.Or, expr.Not, expr.In, expr.Like, expr.Same, expr.Cast}, part.Func)
	})
}

func equatesColumns(e *expr.Expr) bool {
	return e.Is(expr.Equal) && every(e.Args, isColumn) && e.Args[0].Type.Equal(e.Args[1].Type)
}

// facts returns conditions on one column that are true of all rows of a node.
func facts(node plan.Node, column *expr.Expr) []*expr.Expr {
	own := func(cond *expr.Expr) []*expr.Expr { return where(expr.Conjuncts(cond), idSet{column.ID: true}.owns) }
	switch n := node.(type) {
	case *plan.Scan:
		return own(n.Filter)
	case *plan.Filter:
		return append(facts(n.In, column), own(n.Cond)...)
	case *plan.Project:
		if at := place(n.Out, column.ID); at >= 0 && isColumn(n.Exprs[at]) {
			return substitution{n.Exprs[at].ID: column}.applyAll(facts(n.In, n.Exprs[at]))
		}
	case *plan.Aggregate:
		return facts(n.In, column)
	case *plan.Join:
		if n.Kind == plan.Inner {
			return append(facts(n.Left, column), facts(n.Right, column)...)
		} else if n.Kind.KeepsLeft() {
			return facts(n.Left, column)
		}
	}
	return nil
}
