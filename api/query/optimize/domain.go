package optimize

import (
	"math"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// domain is the distinct values of the outer columns that a subquery reads. Any subquery can be
// computed for all of them at once, with each row carrying the values that it is for.
type domain struct {
	*optimizer
	outer  []plan.Column
	values *plan.Shared
	err    error
}

// bound is part of a subquery that has been computed for a whole domain.
type bound struct {
	node plan.Node
	// by has its copy of each outer column.
	by []plan.Column
	// order is that of a Sort below, which a Limit will need. Its keys are columns of node.
	order []plan.SortKey
}

// joinDomain decorrelates a join of any shape.
func (o *optimizer) joinDomain(j *plan.Join) error {
	shared, columns := share(j.Left)
	d := &domain{optimizer: o, outer: where(columns, outerReads(j.Right).holds)}
	copies := o.IDs.Like(columns)
	distinct := &plan.Aggregate{Unary: over(useOf(shared, copies))}
	for _, c := range d.outer {
		distinct.Keys = append(distinct.Keys, copies[place(columns, c.ID)])
	}
	d.values, _ = share(distinct)
	right := d.bind(j.Right)
	j.Left, j.Right, j.On = useOf(shared, columns), right.node, expr.AllOf(append(sameIn(d.outer, right.by), expr.Conjuncts(j.On)...))
	return d.err
}

func (d *domain) use() *plan.Use { return useOf(d.values, d.IDs.Like(d.outer)) }

func (d *domain) bind(node plan.Node) bound {
	if !setOf(d.outer).readIn(node) {
		values := d.use()
		return bound{node: &plan.Join{Left: node, Right: values}, by: slices.Clone(values.Out)}
	}
	switch n := node.(type) {
	case *plan.Join:
		return d.bindJoin(n)
	case *plan.Union:
		return d.bindUnion(n)
	case *plan.Script, *plan.Scan:
		d.err = expr.Failf("TRANSFORM cannot be in a subquery that reads columns of the query around it; join the two instead")
		return bound{node: node, by: d.outer}
	}
	in := node.Inputs()[0]
	b := d.bind(*in)
	*in = b.node
	renaming(d.outer, b.by).applyTo(node)
	switch n := node.(type) {
	case *plan.Project:
		pass(n, b.by)
		for _, key := range b.order {
			add(n, plan.Column{ID: key.Expr.ID, Type: key.Expr.Type}, key.Expr)
		}
	case *plan.Expand:
		n.Out, b.order = slices.Concat(n.Out, b.by), nil
		for i, row := range n.Rows {
			n.Rows[i] = slices.Concat(row, plan.Refs(b.by))
		}
	case *plan.Window:
		n.Partition = slices.Concat(n.Partition, plan.Refs(b.by))
	case *plan.Sort:
		p := keep(b.node, b.node.Columns())
		for i, key := range n.Keys {
			n.Keys[i].Expr = d.compute(p, key.Expr).Ref()
		}
		node, b.order = p, n.Keys
	case *plan.Limit:
		node = d.limitEach(n, b)
	case *plan.Aggregate:
		grouped := len(n.Keys) > 0
		if n.Keys, b.order = slices.Concat(n.Keys, b.by), nil; !grouped {
			values := d.use()
			return bound{node: d.joinGroups(values, n, sameIn(values.Out, b.by)), by: slices.Clone(values.Out)}
		}
	}
	b.node = node
	return b
}

// limitEach applies a limit to the rows of each value of the domain.
func (d *domain) limitEach(n *plan.Limit, b bound) plan.Node {
	number := d.IDs.New("row_number", types.Of(types.Int))
	numbered := &plan.Window{Unary: over(b.node), Partition: plan.Refs(b.by), Order: slices.Clone(b.order), Calls: []plan.WindowCall{
		{Out: number, Call: expr.NewCall("row_number", number.Type), Start: plan.Edge{Unbounded: true}, End: plan.Edge{Unbounded: true}},
	}}
	first := min(n.Offset, math.MaxInt32)
	last := min(first+min(n.Count, math.MaxInt32), math.MaxInt32)
	return filtered(numbered, []*expr.Expr{
		condition(expr.Greater, number.Ref(), expr.Lit(first, number.Type)), condition(expr.LessEqual, number.Ref(), expr.Lit(last, number.Type)),
	})
}

func (d *domain) bindUnion(n *plan.Union) bound {
	withInputs(n, func(in plan.Node) plan.Node {
		columns := slices.Clone(in.Columns())
		b := d.bind(in)
		return keep(b.node, append(columns, b.by...))
	})
	by := d.IDs.Like(d.outer)
	n.Out = slices.Concat(n.Out, by)
	return bound{node: n, by: by}
}

func (d *domain) bindJoin(n *plan.Join) bound {
	outer := setOf(d.outer)
	if n.Kind == plan.Inner && !outer.readIn(n.Left) {
		n.Left, n.Right = n.Right, n.Left
	}
	left := d.bind(n.Left)
	n.Left = left.node
	rename := renaming(d.outer, left.by)
	rename.applyTo(n)
	if subquery(n.Kind) || n.Kind.KeepsLeft() && !outer.readIn(n.Right) {
		visit(n.Right, rename.applyTo) // which now reads only its own left side, and has its turn later
		return bound{node: n, by: left.by}
	}
	right := d.bind(n.Right)
	n.Right, n.On = right.node, expr.AllOf(append(sameIn(left.by, right.by), expr.Conjuncts(n.On)...))
	if n.Kind.KeepsLeft() {
		return bound{node: n, by: left.by}
	} else if n.Kind != plan.FullOuter {
		return bound{node: n, by: right.by}
	}
	p, by := keep(n, n.Columns()), d.IDs.Like(d.outer)
	for i, c := range by {
		add(p, c, expr.NewCall(expr.Coalesce, c.Type, left.by[i].Ref(), right.by[i].Ref()))
	}
	return bound{node: p, by: by}
}
