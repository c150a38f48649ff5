// Package plan holds the plan of a query: what both languages are translated to, the optimizer
// rewrites, and the operators run.
//
// A plan is a tree, but for Shared. Columns have IDs that are unique in a statement, and
// expressions name them by those, so that a node can move without being renumbered.
package plan

import (
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// Column is one that a node gives. Its name is only for people.
type Column struct {
	ID   int
	Name string
	Type *types.Type
}

// Ref returns the expression that reads the column.
func (c Column) Ref() *expr.Expr { return expr.Ref(c.ID, c.Type) }

// IDs hands out the columns of one statement.
type IDs struct{ last int }

// New returns a column with a fresh ID.
func (ids *IDs) New(name string, t *types.Type) Column {
	ids.last++
	return Column{ids.last, name, t}
}

// Like returns new columns with the names and types of the given ones.
func (ids *IDs) Like(columns []Column) []Column {
	made := make([]Column, len(columns))
	for i, c := range columns {
		made[i] = ids.New(c.Name, c.Type)
	}
	return made
}

// Node is one step of a plan.
type Node interface {
	// Columns are those of its batches, in order.
	Columns() []Column
	// Inputs points to the nodes that it reads, so that they can be replaced.
	Inputs() []*Node
}

// Unary is part of each node that reads one other. It passes on that one's columns, unless the node says otherwise.
type Unary struct{ In Node }

// Columns implements Node.
func (u *Unary) Columns() []Column { return u.In.Columns() }

// Inputs implements Node.
func (u *Unary) Inputs() []*Node { return []*Node{&u.In} }

// Leaf is part of each node that reads no other.
type Leaf struct{ Out []Column }

// Columns implements Node.
func (l *Leaf) Columns() []Column { return l.Out }

// Inputs implements Node.
func (*Leaf) Inputs() []*Node { return nil }

// appendColumns gathers those of a chain of nodes in one slice. A copy at each link would cost the square of its length.
func appendColumns(dst []Column, node Node) []Column {
	switch n := node.(type) {
	case *Filter, *Sort, *Limit, *Distribute:
		return appendColumns(dst, *n.Inputs()[0])
	case *Generate:
		return append(appendColumns(dst, n.In), n.Made...)
	case *Window:
		dst = appendColumns(dst, n.In)
		for _, c := range n.Calls {
			dst = append(dst, c.Out)
		}
		return dst
	case *Join:
		switch n.Kind {
		case Semi, Anti:
			return appendColumns(dst, n.Left)
		case RightSemi, RightAnti:
			return appendColumns(dst, n.Right)
		case Mark:
			return append(appendColumns(dst, n.Left), n.Marked)
		default:
			return appendColumns(appendColumns(dst, n.Left), n.Right)
		}
	}
	return append(dst, node.Columns()...)
}

// Refs returns the expressions that read columns.
func Refs(columns []Column) []*expr.Expr {
	refs := make([]*expr.Expr, len(columns))
	for i, c := range columns {
		refs[i] = c.Ref()
	}
	return refs
}

// Types returns the types of columns.
func Types(columns []Column) []*types.Type {
	all := make([]*types.Type, len(columns))
	for i, c := range columns {
		all[i] = c.Type
	}
	return all
}

// Layout returns the IDs of columns, which is how an evaluator finds them in a batch.
func Layout(columns []Column) []int {
	ids := make([]int, len(columns))
	for i, c := range columns {
		ids[i] = c.ID
	}
	return ids
}
