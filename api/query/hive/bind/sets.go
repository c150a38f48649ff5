package bind

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/types"
)

func (b *binder) setOp(s *syntax.SetOp, around surroundings) plan.Node {
	op := strings.ToUpper(s.Op)
	if s.Op != "union" && len(s.Queries) > source.MaxDepth {
		s.Queries[source.MaxDepth].Failf("%s joins more than %d queries; split it up", op, source.MaxDepth)
	}
	var ins []plan.Node
	var common []plan.Column
	for i, q := range s.Queries {
		ins = append(ins, b.query(q, around, nil))
		columns := ins[i].Columns()
		if i == 0 {
			common = slices.Clone(columns)
		} else if len(columns) != len(common) {
			q.Failf("this part of the %s has %d columns, but the first has %d", op, len(columns), len(common))
		}
		for j, c := range columns {
			common[j].Type = widened(q.At, common[j], c.Type)
		}
	}
	for i, in := range ins {
		ins[i] = b.converted(s.Queries[i].At, in, common)
	}
	if s.Op != "union" {
		return b.matched(s, ins)
	}
	union := &plan.Union{Ins: ins, Out: b.IDs.Like(common)}
	if s.All {
		return union
	}
	return distinct(union)
}

func widened(at syntax.At, c plan.Column, other *types.Type) *types.Type {
	t := types.Common(c.Type, other)
	if t == nil {
		at.Failf("the column %s has the type %s here, but %s before; CAST one of them", c.Name, other, c.Type)
	}
	return t
}

// converted gives a node's columns other names and types.
func (b *binder) converted(at syntax.At, in plan.Node, like []plan.Column) plan.Node {
	exprs := plan.Refs(in.Columns())
	for i, c := range like {
		exprs[i] = cast(at, exprs[i], c.Type)
	}
	return project(in, b.IDs.Like(like), exprs)
}

// matched does INTERSECT and EXCEPT by joins. With ALL the copies of a row are numbered, and each matches only that of its number.
func (b *binder) matched(s *syntax.SetOp, ins []plan.Node) plan.Node {
	kind, node := plan.Semi, ins[0]
	if s.Op == "except" {
		kind = plan.Anti
	}
	out := slices.Clone(node.Columns())
	for i, right := range ins[1:] {
		if s.All {
			node, right = b.numbered(node), b.numbered(right)
		}
		on := b.compare(s.Queries[i+1].At, expr.Same, plan.Refs(node.Columns()), plan.Refs(right.Columns()))
		node = project(&plan.Join{Kind: kind, Left: node, Right: right, On: on}, slices.Clone(out), plan.Refs(out))
	}
	if s.All {
		return node
	}
	return distinct(node)
}

func (b *binder) numbered(in plan.Node) plan.Node {
	out := b.IDs.New("copy", types.Of(types.Int))
	call := plan.WindowCall{Out: out, Call: expr.NewCall("row_number", out.Type), Start: plan.Edge{Unbounded: true}}
	return &plan.Window{Unary: plan.Unary{In: in}, Partition: plan.Refs(in.Columns()), Calls: []plan.WindowCall{call}}
}

func (b *binder) values(v *syntax.Values, around surroundings) plan.Node {
	branch := b.branch
	b.branch = nil
	k := b.newBlock(around, oneRow())
	out := make([]plan.Column, len(v.Names))
	rows := make([][]*expr.Expr, len(v.Rows))
	for j, name := range v.Names {
		var target *types.Type
		if branch != nil && b.Target != nil {
			target = b.Target(branch, j)
		}
		out[j] = b.IDs.New(cmp.Or(name, "col"+strconv.Itoa(j+1)), cmp.Or(target, types.Of(types.Void)))
		for i, row := range v.Rows {
			e := k.value(row[j], branch, j)
			if rows[i] = append(rows[i], e); target == nil {
				out[j].Type = widened(row[j].At, out[j], e.Type)
			}
		}
	}
	literals, allLiteral := &plan.Values{Leaf: plan.Leaf{Out: out}}, true
	for i, row := range rows {
		values := make([]types.Value, len(row))
		for j, e := range row {
			row[j] = b.fold(cast(v.Rows[i][j].At, k.ready(e), out[j].Type))
			values[j], allLiteral = row[j].Value, allLiteral && row[j].Op == expr.Literal
		}
		literals.Rows = append(literals.Rows, values)
	}
	if allLiteral {
		return literals
	}
	return &plan.Expand{Unary: plan.Unary{In: k.node}, Out: out, Rows: rows}
}

func (k *block) value(e *syntax.Expr, branch *syntax.Branch, column int) *expr.Expr {
	if e.Kind == syntax.Default && branch != nil {
		if k.Default == nil {
			return null()
		} else if e = k.Default(branch, column); e == nil {
			return null()
		}
	}
	return k.expr(e, rules{clause: "VALUES"})
}
