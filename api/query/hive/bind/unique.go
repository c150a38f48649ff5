package bind

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// uniqueJoin joins all tables fully, and keeps the keys that all of them have, or one that is preserved.
func (b *binder) uniqueJoin(u *syntax.UniqueJoin, around surroundings) relation {
	var sides []relation
	var keys [][]*expr.Expr
	var present, kept []*expr.Expr
	for _, side := range u.Sides {
		k := b.newBlock(around, b.table(side.Table, around))
		if keys = append(keys, k.exprs(side.Keys, rules{clause: "UNIQUEJOIN"})); len(k.waiting) > 0 {
			side.Table.Name.Failf("the keys of UNIQUEJOIN cannot have subqueries")
		} else if len(keys[len(keys)-1]) != len(keys[0]) {
			side.Table.Name.Failf("each table of UNIQUEJOIN needs the same number of keys")
		}
		passed, mark := k.node.Columns(), b.IDs.New("present", types.Of(types.Boolean))
		node := project(k.node, append(slices.Clone(passed), mark), append(plan.Refs(passed), expr.Lit(true, mark.Type)))
		sides, present = append(sides, relation{node, k.columns}), append(present, b.call(u.At, expr.IsNotNull, mark.Ref()))
		if side.Preserve {
			kept = append(kept, present[len(present)-1])
		}
	}
	for i := range keys[0] { // text meets numbers as a double, as in a comparison
		numeric := slices.ContainsFunc(keys, func(own []*expr.Expr) bool { return own[i].Type.Kind.Number() })
		for _, own := range keys {
			if numeric && own[i].Type.Kind.Text() {
				own[i] = cast(u.At, own[i], types.Of(types.Double))
			}
		}
	}
	k, common := b.newBlock(around, sides[0]), keys[0]
	for n := 1; n < len(sides); n++ {
		node := &plan.Join{Kind: plan.FullOuter, Left: k.node, Right: sides[n].node, On: k.compare(u.At, expr.Equal, common, keys[n])}
		k, common = b.newBlock(around, relation{node, slices.Concat(k.columns, sides[n].columns)}), slices.Clone(common)
		b.spend(u.At, len(k.columns))
		for i := range common {
			common[i] = b.call(u.At, expr.Coalesce, common[i], keys[n][i])
		}
	}
	k.filter(b.joined(u.At, "or", append(kept, b.joined(u.At, "and", present))))
	return k.relation
}
