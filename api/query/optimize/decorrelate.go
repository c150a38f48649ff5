package optimize

import (
	"maps"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// outerReads returns the columns that a tree reads and does not make.
func outerReads(tree plan.Node) idSet {
	read, made := idSet{}, idSet{}
	visit(tree, func(node plan.Node) {
		read.readBy(node)
		if p, ok := node.(*plan.Project); ok { // it may pass on an outer column under that one's ID
			for i, c := range p.Out {
				made[c.ID] = made[c.ID] || !isColumn(p.Exprs[i]) || p.Exprs[i].ID != c.ID
			}
		} else if !is[*plan.Aggregate](node) {
			for _, c := range plan.Declared(node) {
				made[c.ID] = true
			}
		} else {
			for _, agg := range node.(*plan.Aggregate).Aggs {
				made[agg.Out.ID] = true
			}
		}
	})
	maps.DeleteFunc(read, func(id int, _ bool) bool { return made[id] })
	return read
}

// readIn reports whether any node of a tree reads one of the columns.
func (s idSet) readIn(tree plan.Node) bool { return has(tree, s.readAt) }

func (s idSet) readAt(node plan.Node) bool {
	return slices.ContainsFunc(plan.Exprs(node), func(e **expr.Expr) bool { return s.touches(*e) })
}

func correlated(node plan.Node) bool {
	j, ok := node.(*plan.Join)
	return ok && subquery(j.Kind) && gives(j.Left).readIn(j.Right)
}

// decorrelateAll leaves no join whose right side reads its left.
func (o *optimizer) decorrelateAll() (err error) {
	if slices.ContainsFunc(o.trees(), func(tree *plan.Node) bool { return has(*tree, correlated) }) && !o.Plain {
		o.pushFilters() // so that a subquery is run for as few values as can be
	}
	// The outermost goes first, so that a left side never reads a query that is further out.
	var walk func(plan.Node) plan.Node
	done := map[*plan.Shared]bool{}
	walk = func(node plan.Node) plan.Node {
		switch n := node.(type) {
		case *plan.Use:
			if !done[n.Of] {
				done[n.Of] = true
				n.Of.In = walk(n.Of.In)
			}
		case *plan.Join:
			if err == nil && correlated(n) {
				node, err = o.decorrelate(n)
			} else if n.Kind == plan.Single && oneRow(n.Right) && !o.Plain {
				if n.Kind = plan.LeftOuter; n.On == nil {
					n.Kind = plan.Inner
				}
			}
		}
		return withInputs(node, walk)
	}
	for i, root := range o.Roots {
		o.Roots[i] = walk(root)
	}
	return err
}

// oneRow reports whether a node always gives exactly one row.
func oneRow(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Project:
		return oneRow(n.In)
	case *plan.Aggregate:
		return len(n.Keys) == 0
	case *plan.Values:
		return len(n.Rows) == 1
	}
	return false
}

func (o *optimizer) decorrelate(j *plan.Join) (plan.Node, error) {
	outer := gives(j.Left)
	if !o.Plain {
		if j.Kind == plan.Single && j.On == nil {
			if node := o.groupScalar(j.Left, j.Right, outer); node != nil {
				return node, nil
			}
		} else if j.Kind != plan.Single {
			peel(j)
		}
		if right, conds, ok := o.pull(j.Right, outer); ok {
			j.Right, j.On = right, expr.AllOf(append(expr.Conjuncts(j.On), conds...))
			return j, nil
		}
	}
	return j, o.joinDomain(j)
}

// peel takes off the top of the right side what makes no difference to whether a row has a match.
func peel(j *plan.Join) {
	for {
		switch n := j.Right.(type) {
		case *plan.Project:
			s := substituting(n.Out, n.Exprs)
			if !s.fits(j.On) || !s.fits(j.Test) {
				return
			}
			s.applyTo(j)
		case *plan.Limit:
			if n.Offset > 0 || n.Count == 0 || gives(n).readAt(j) {
				return
			}
		case *plan.Aggregate:
			if len(n.Keys) == 0 || len(n.Aggs) > 0 {
				return
			}
		case *plan.Sort:
		default:
			return
		}
		j.Right = *j.Right.Inputs()[0]
	}
}

// groupScalar joins left to a subquery of one aggregated row, by computing that for all values of
// the keys at once. It returns nil if the subquery is of another shape.
func (o *optimizer) groupScalar(left, right plan.Node, outer idSet) plan.Node {
	switch n := right.(type) {
	case *plan.Project:
		if in := o.groupScalar(left, n.In, outer); in != nil {
			p := &plan.Project{Unary: over(in), Out: n.Out, Exprs: n.Exprs}
			pass(p, left.Columns())
			return p
		}
	case *plan.Aggregate:
		if len(n.Keys) == 0 {
			if groups, on, ok := o.pullGroups(n, outer); ok {
				return o.joinGroups(left, groups, on)
			}
		}
	}
	return nil
}

// joinGroups gives each left row the aggregates of its group. One that has no group gets the
// aggregates of no rows, which for count and some others are not NULL.
func (o *optimizer) joinGroups(left plan.Node, groups *plan.Aggregate, on []*expr.Expr) plan.Node {
	j := &plan.Join{Kind: plan.LeftOuter, Left: left, Right: groups, On: expr.AllOf(on)}
	p, found := keep(j, left.Columns()), o.IDs.New("found", types.Of(types.BigInt))
	ofNone := &plan.Aggregate{Unary: over(noRows(o.IDs.Like(groups.In.Columns())))}
	rename := renaming(groups.In.Columns(), ofNone.In.Columns())
	aggs := groups.Aggs
	groups.Aggs = []plan.Agg{{Out: found, Call: expr.NewCall("count", found.Type)}}
	for _, agg := range aggs {
		out := agg.Out
		agg.Out = o.IDs.New(out.Name, out.Type)
		groups.Aggs = append(groups.Aggs, agg)
		otherwise, known := o.ofNoRows(agg.Call)
		if !known {
			c := o.IDs.New(out.Name, out.Type)
			ofNone.Aggs, otherwise = append(ofNone.Aggs, plan.Agg{Out: c, Call: rename.apply(agg.Call)}), c.Ref()
		}
		if known && otherwise.Value == nil {
			add(p, out, agg.Out.Ref())
		} else {
			add(p, out, expr.NewCall(expr.Case, out.Type, condition(expr.IsNull, found.Ref()), otherwise, agg.Out.Ref()))
		}
	}
	if len(ofNone.Aggs) > 0 {
		p.In = &plan.Join{Left: j, Right: ofNone}
	}
	return p
}

// ofNoRows returns the literal that an aggregate gives for no rows, if that can be known now.
func (o *optimizer) ofNoRows(call *expr.Expr) (*expr.Expr, bool) {
	f := expr.Find(call.Func)
	if f.Foreign {
		return nil, false
	}
	acc, err := f.Aggregate(call, o.Env)
	if err != nil {
		return nil, false
	}
	acc.Resize(1)
	out := vec.New(call.Type, 1)
	if acc.Result(0, out) != nil {
		return nil, false
	}
	return expr.Lit(out.Value(0), call.Type), true
}
