package bind

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/source"
)

// from translates a FROM clause. broadcast has the tables that a hint names.
func (b *binder) from(from syntax.From, around surroundings, broadcast []string) relation {
	switch f := from.(type) {
	case *syntax.Table:
		return b.table(f, around)
	case *syntax.Derived:
		node := b.renamed(b.query(f.Query, around, nil), f.Columns)
		return relation{node, visible(f.Alias, node.Columns())}
	case *syntax.Lateral:
		return b.lateral(f, b.from(f.Left, around, broadcast), around)
	case *syntax.UniqueJoin:
		return b.uniqueJoin(f, around)
	case *syntax.Join:
		return b.join(f, around, broadcast)
	}
	return oneRow()
}

func (b *binder) lateral(l *syntax.Lateral, left relation, around surroundings) relation {
	k := b.newBlock(around, left)
	call := k.functionOrGenerator(l.Call, rules{clause: "LATERAL VIEW"})
	if !isGenerator(call) {
		l.Call.Failf("%s is not a table function, as explode is", l.Call.Text)
	}
	made := k.generate(l.Call.At, call, l.Outer, l.Columns)
	b.spend(l.At, len(left.columns))
	return relation{k.node, slices.Concat(left.columns, visible(l.Alias, made))}
}

func (b *binder) join(j *syntax.Join, around surroundings, broadcast []string) relation {
	left, right := b.from(j.Left, around, broadcast), b.from(j.Right, around, broadcast)
	kind := map[string]plan.JoinKind{"left": plan.LeftOuter, "right": plan.RightOuter, "full": plan.FullOuter, "semi": plan.Semi, "anti": plan.Anti}[j.Kind]
	node := &plan.Join{Kind: kind, Left: left.node, Right: right.node}
	k := b.newBlock(around, relation{node, slices.Concat(left.columns, right.columns)})
	b.spend(j.At, len(k.columns))
	// Hive too decides by size, unless it is told to heed hints.
	node.Broadcast = b.disabled("hive.ignore.mapjoin.hint") && kind != plan.RightOuter && kind != plan.FullOuter &&
		!slices.ContainsFunc(right.columns, func(c column) bool { return !slices.Contains(broadcast, c.table) })
	if j.Using != nil {
		k.using(j, node, left, right)
	} else if on := k.condition(j.On, rules{clause: "ON"}); kind == plan.Inner && len(k.waiting) > 0 {
		k.filter(on)
	} else {
		node.On = on
		k.supplySides(j, node)
	}
	if kind == plan.Semi || kind == plan.Anti {
		return relation{node, left.columns}
	}
	return k.relation
}

// supplySides joins each subquery in the ON of an outer join to the side that it reads.
func (k *block) supplySides(j *syntax.Join, node *plan.Join) {
	for id := range reads(node.On) {
		sub, ok := k.waiting[id].(*plan.Join)
		if !ok {
			continue
		}
		needs := map[int]bool{}
		k.noteReads(sub, needs)
		needed := func(c plan.Column) bool { return needs[c.ID] }
		side := &node.Right
		if slices.ContainsFunc(node.Left.Columns(), needed) {
			if side = &node.Left; slices.ContainsFunc(node.Right.Columns(), needed) {
				j.On.Failf("a subquery that reads both sides of an outer, semi or anti join is not supported")
			}
		}
		k.node = *side
		k.supply(expr.Ref(id, nil))
		*side, k.node = k.node, node
	}
}

// noteReads collects the columns that a waiting subquery reads, itself or through others that wait.
func (k *block) noteReads(sub *plan.Join, needs map[int]bool) {
	for _, e := range append(slices.Collect(exprsOf(sub.Right)), &sub.Test) {
		for id := range reads(*e) {
			if inner, ok := k.waiting[id].(*plan.Join); ok && !needs[id] && inner != sub {
				needs[id] = true
				k.noteReads(inner, needs)
			}
			needs[id] = true
		}
	}
}

// using puts one column for each name first, as the standard has it.
func (k *block) using(j *syntax.Join, node *plan.Join, left, right relation) {
	sides := [2]*block{k.newBlock(k.surroundings, left), k.newBlock(k.surroundings, right)}
	var pairs [2][]*expr.Expr
	var merged []column
	passed := node.Columns()
	both := project(node, slices.Clone(passed), plan.Refs(passed))
	used := map[int]bool{}
	for _, name := range j.Using {
		var pair [2]plan.Column
		for i, side := range sides {
			c := side.find(name.At, "", "", name.Text)
			if c == nil {
				name.Failf("the %s side of the join has no column named %s%s", [...]string{"left", "right"}[i], name.Text, source.Suggest(name.Text, side.columnNames("", rules{})))
			} else if used[c.ID] {
				name.Failf("USING names %s twice", name.Text)
			}
			pair[i], pairs[i], used[c.ID] = c.Column, append(pairs[i], c.Ref()), true
		}
		one := pair[0]
		switch node.Kind {
		case plan.RightOuter:
			one = pair[1]
		case plan.FullOuter:
			either := k.call(name.At, expr.Coalesce, pair[0].Ref(), pair[1].Ref())
			one = k.IDs.New(name.Text, either.Type)
			both.Out, both.Exprs, k.node = append(both.Out, one), append(both.Exprs, either), both
		}
		merged = append(merged, column{Column: one})
	}
	node.On = k.compare(j.At, expr.Equal, pairs[0], pairs[1])
	for i, c := range k.columns {
		k.columns[i].merged = c.merged || used[c.ID]
	}
	k.columns = append(merged, k.columns...)
}
