package bind

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

const (
	maxSetKeys  = 63
	maxCubeKeys = 12
	maxSets     = 1 << maxCubeKeys
)

// grouping is the GROUP BY of a block, and its aggregates.
type grouping struct {
	// written means that there is a GROUP BY, and done that the block's node is now the groups.
	written, done bool
	keys          []*expr.Expr
	out           []plan.Column
	byKey         substitutes
	// sets has the GROUPING__ID of each: a bit for each key that it lacks, with the last key lowest.
	sets []int64
	id   plan.Column

	aggs            []plan.Agg
	plain, distinct substitutes
	// from has the columns of FROM, once done.
	from map[int]string
}

// loses reports whether a column of FROM cannot be read after the grouping, as far as that is known.
func (g *grouping) loses(id int) bool {
	_, key := g.byKey.byID[id]
	return !key && (g.written || g.aggs != nil)
}

func (g *grouping) bit(key int) int64 { return 1 << (len(g.keys) - 1 - key) }

// keyOf returns the number of a key, or -1.
func (k *block) keyOf(e *expr.Expr) int {
	if c, ok := k.group.byKey.find(k.binder, e); ok {
		i, _ := slices.BinarySearchFunc(k.group.out, c.ID, func(c plan.Column, id int) int { return c.ID - id })
		return i
	} else if e.Op == expr.Literal {
		return slices.IndexFunc(k.group.keys, e.Equals)
	}
	return -1
}

func (k *block) groupBy(s *syntax.Select) {
	g := &k.group
	g.written = s.GroupBy != nil || s.Sets != nil
	positions := k.enabled("hive.groupby.position.alias") || k.enabled("hive.groupby.orderby.position.alias")
	key := func(e *syntax.Expr, mayBeNew bool) int {
		if positions && isPosition(e) {
			if e = s.Items[position(e, len(s.Items))].Expr; slices.ContainsFunc(s.Items, func(it syntax.Item) bool { return it.Expr.Kind == syntax.Star }) {
				e.Failf("GROUP BY cannot count positions in a select list with *")
			}
		}
		bound := k.expr(e, rules{clause: "GROUP BY"})
		if i := k.keyOf(bound); i >= 0 {
			return i
		} else if !mayBeNew {
			e.Failf("this is in a grouping set, but not in GROUP BY")
		}
		out := k.IDs.New(e.Text, bound.Type)
		if e.Kind != syntax.Ident && e.Kind != syntax.Field {
			out.Name = "key"
		}
		g.keys, g.out = append(g.keys, bound), append(g.out, out)
		g.byKey.add(k.binder, bound, out)
		return len(g.keys) - 1
	}
	var listed []int
	for _, e := range s.GroupBy {
		listed = append(listed, key(e, true))
	}
	var sets [][]int
	switch {
	case s.Cube && len(listed) > maxCubeKeys, len(s.Sets) > maxSets:
		s.Failf("GROUP BY makes more than %d grouping sets", maxSets)
	case s.Rollup:
		for n := len(listed); n >= 0; n-- {
			sets = append(sets, listed[:n])
		}
	case s.Cube:
		sets = [][]int{nil}
		for _, i := range listed {
			for _, set := range sets {
				sets = append(sets, append(slices.Clone(set), i))
			}
		}
	}
	for _, written := range s.Sets {
		var set []int
		for _, e := range written {
			set = append(set, key(e, s.GroupBy == nil))
		}
		sets = append(sets, set)
	}
	k.numberSets(s.At, sets)
}

func (k *block) numberSets(at syntax.At, sets [][]int) {
	g := &k.group
	if sets == nil {
		return
	} else if len(g.keys) > maxSetKeys {
		at.Failf("grouping sets can have at most %d keys", maxSetKeys)
	}
	for _, set := range sets {
		id := int64(1)<<len(g.keys) - 1
		for _, i := range set {
			id &^= g.bit(i)
		}
		g.sets = append(g.sets, id)
	}
	slices.Sort(g.sets)
	g.sets, g.id = slices.Compact(g.sets), k.IDs.New("grouping__id", types.Of(types.BigInt))
}

func (k *block) groupingID() *expr.Expr {
	if k.group.sets != nil {
		return k.group.id.Ref()
	} else if k.group.written {
		return bigint(0)
	}
	return nil
}

func (k *block) groupingBits(e *syntax.Expr, r rules) *expr.Expr {
	if !r.aggregates || !k.group.written || len(e.Args) == 0 {
		e.Failf("grouping takes keys of GROUP BY, and can stand only where an aggregate can")
	}
	bits := bigint(0)
	for _, arg := range e.Args {
		i := k.keyOf(k.expr(arg, rules{clause: "grouping"}))
		if i < 0 {
			arg.Failf("this is not a key of GROUP BY")
		} else if k.group.sets != nil {
			bit := k.call(e.At, "&", k.call(e.At, "div", k.group.id.Ref(), bigint(k.group.bit(i))), bigint(1))
			bits = k.call(e.At, "+", k.call(e.At, "*", bits, bigint(2)), bit)
		}
	}
	return bits
}

// makeGroups adds the aggregation, if there is one. All its aggregates must have been met.
func (k *block) makeGroups(at syntax.At) {
	g := &k.group
	if !g.written && g.aggs == nil {
		return
	}
	keys := k.readyAll(slices.Clone(g.keys))
	for i := range g.aggs {
		g.aggs[i].Call = k.ready(g.aggs[i].Call)
	}
	node := &plan.Aggregate{Unary: plan.Unary{In: k.node}, Keys: slices.Clone(g.out), Aggs: g.aggs}
	if g.sets != nil {
		node.In, node.Keys = k.expand(at, keys), append(node.Keys, g.id)
	} else if len(keys) > 0 {
		passed := k.node.Columns()
		node.In = project(k.node, slices.Concat(passed, g.out), append(plan.Refs(passed), keys...))
	}
	k.node, g.done, g.from = node, true, map[int]string{}
	for _, c := range k.columns {
		g.from[c.ID] = c.Name
	}
}

// expand gives each row once for each set. The set of no keys has a group even if there are no rows,
// so it gets one more row, in which the first argument of each aggregate is NULL.
func (k *block) expand(at syntax.At, keys []*expr.Expr) plan.Node {
	g := &k.group
	out, exprs := k.IDs.Like(g.out), keys
	var args []plan.Column
	var known substitutes
	for i, agg := range g.aggs {
		call := agg.Call
		if len(call.Args) == 0 {
			call = k.call(at, call.Func, expr.Bool(true))
		}
		call = expr.NewCall(call.Func, call.Type, slices.Clone(call.Args)...)
		for j, arg := range call.Args {
			if j > 0 && arg.Op == expr.Literal {
				continue
			}
			c, ok := known.find(k.binder, arg)
			if !ok {
				c = k.IDs.New("argument", arg.Type)
				known.add(k.binder, arg, c)
				args, exprs = append(args, c), append(exprs, arg)
			}
			call.Args[j] = c.Ref()
		}
		g.aggs[i].Call = call
	}
	in := project(k.node, append(out, k.IDs.Like(args)...), exprs)
	node := &plan.Expand{Unary: plan.Unary{In: in}, Out: slices.Concat(g.out, args, []plan.Column{g.id})}
	k.spend(at, len(g.sets)*len(node.Out))
	for _, id := range g.sets {
		row := append(plan.Refs(in.Out), bigint(id))
		for i, key := range g.out {
			if id&g.bit(i) != 0 {
				row[i] = expr.Lit(nil, key.Type)
			}
		}
		node.Rows = append(node.Rows, row)
	}
	total := int64(1)<<len(g.keys) - 1
	if g.sets[len(g.sets)-1] != total {
		return node
	}
	extra := &plan.Values{Leaf: plan.Leaf{Out: k.IDs.Like(node.Out)}, Rows: [][]types.Value{append(make([]types.Value, len(in.Out)), total)}}
	union := &plan.Union{Ins: []plan.Node{node, extra}, Out: node.Out}
	node.Out = k.IDs.Like(node.Out)
	return union
}

// lift makes an expression read the keys, once there are groups.
func (k *block) lift(e *expr.Expr) *expr.Expr {
	if !k.group.done {
		return e
	}
	return k.group.byKey.apply(k.binder, e, func(left *expr.Expr) {
		if name, lost := k.group.from[left.ID]; lost {
			k.places[left.ID].Failf("the column %s must be in GROUP BY, or in the argument of an aggregate", name)
		}
	})
}
