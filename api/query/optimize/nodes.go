package optimize

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
)

// visit calls do for each node of a tree, before its inputs. It does not enter what is shared.
func visit(node plan.Node, do func(plan.Node)) {
	do(node)
	for _, in := range node.Inputs() {
		visit(*in, do)
	}
}

// has reports whether a test holds for any node of a tree.
func has(node plan.Node, test func(plan.Node) bool) bool {
	return test(node) || slices.ContainsFunc(node.Inputs(), func(in *plan.Node) bool { return has(*in, test) })
}

func is[T plan.Node](node plan.Node) bool {
	_, ok := node.(T)
	return ok
}

// withInputs replaces each input of a node, and returns the node.
func withInputs(node plan.Node, change func(plan.Node) plan.Node) plan.Node {
	for _, in := range node.Inputs() {
		*in = change(*in)
	}
	return node
}

// transform replaces each node of a tree, after its inputs.
func transform(node plan.Node, change func(plan.Node) plan.Node) plan.Node {
	return change(withInputs(node, func(in plan.Node) plan.Node { return transform(in, change) }))
}

func over(in plan.Node) plan.Unary { return plan.Unary{In: in} }

// keep returns a Project that passes on some columns.
func keep(in plan.Node, columns []plan.Column) *plan.Project {
	return &plan.Project{Unary: over(in), Out: slices.Clone(columns), Exprs: plan.Refs(columns)}
}

// add gives a Project one more column, unless it has it.
func add(p *plan.Project, c plan.Column, e *expr.Expr) {
	if place(p.Out, c.ID) < 0 {
		p.Out, p.Exprs = append(slices.Clip(p.Out), c), append(slices.Clip(p.Exprs), e)
	}
}

// pass is add for columns of the input.
func pass(p *plan.Project, columns []plan.Column) {
	p.Out, p.Exprs = slices.Clip(p.Out), slices.Clip(p.Exprs)
	given := setOf(p.Out)
	for _, c := range columns {
		if !given[c.ID] {
			given[c.ID], p.Out, p.Exprs = true, append(p.Out, c), append(p.Exprs, c.Ref())
		}
	}
}

// compute makes a Project give an expression, and returns its column.
func (o *optimizer) compute(p *plan.Project, e *expr.Expr) plan.Column {
	if at := slices.IndexFunc(p.Exprs, e.Equals); at >= 0 && !pinned(e) {
		return p.Out[at]
	}
	c := o.IDs.New("", e.Type)
	add(p, c, e)
	return c
}

func place(columns []plan.Column, id int) int {
	return slices.IndexFunc(columns, func(c plan.Column) bool { return c.ID == id })
}

func filtered(in plan.Node, conds []*expr.Expr) plan.Node {
	if len(conds) == 0 {
		return in
	}
	return &plan.Filter{Unary: over(in), Cond: expr.AllOf(conds)}
}

func noRows(columns []plan.Column) plan.Node {
	return &plan.Values{Leaf: plan.Leaf{Out: slices.Clone(columns)}}
}

func useOf(shared *plan.Shared, columns []plan.Column) *plan.Use {
	return &plan.Use{Leaf: plan.Leaf{Out: slices.Clone(columns)}, Of: shared}
}

// share returns rows that can be read many times, and the columns that they have.
func share(node plan.Node) (*plan.Shared, []plan.Column) {
	p := keep(node, nil)
	pass(p, node.Columns())
	return &plan.Shared{In: p}, slices.Clone(p.Out)
}

// subquery reports whether the right side of a join may read the left.
func subquery(kind plan.JoinKind) bool {
	return kind == plan.Semi || kind == plan.Anti || kind == plan.Mark || kind == plan.Single
}

// unrepeatable reports whether a node may give other rows, or have an effect, when it is run again.
func unrepeatable(node plan.Node) bool {
	return is[*plan.Script](node) || is[*plan.Limit](node) || slices.ContainsFunc(plan.Exprs(node), func(e **expr.Expr) bool { return pinned(*e) })
}

// divide returns the items that pass a test, and the others.
func divide[T any](items []T, test func(T) bool) (yes, no []T) {
	for _, item := range items {
		if test(item) {
			yes = append(yes, item)
		} else {
			no = append(no, item)
		}
	}
	return yes, no
}

func where[T any](items []T, test func(T) bool) []T {
	yes, _ := divide(items, test)
	return yes
}

func every[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}
