package translate

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/pig/library"
	"github.com/p2pmr/p2pmr/api/query/pig/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// simple translates the operators that give some of the rows of one input.
func (f *frame) simple(op *syntax.Op) *rows {
	r := f.rows
	switch op.Verb {
	case "filter":
		r.filter(f.condition(op.Expr))
	case "assert":
		r.filter(library.Assert(f.condition(op.Expr), op.Text))
	case "sample":
		random, err := library.Call("RANDOM", nil, nil)
		op.Check(err)
		r.filter(bind(expr.Less, random, want(op.Expr.Pos, f.value(op.Expr).Expr, datum.Double)))
	case "distinct":
		columns := f.extend(r, r.fields)
		r.node, r.fields = &plan.Aggregate{Unary: over(r.node), Keys: distinctColumns(columns), Tasks: op.Parallel}, valuesOf(columns)
	case "order":
		keys := f.sortKeys(op.Order)
		r.node = &plan.Sort{Unary: over(r.node), Keys: keys, Tasks: op.Parallel}
	case "limit":
		f.limit(op)
	case "rank":
		f.rank(op)
	}
	return r
}

func (f *frame) sortKeys(keys []syntax.Key) (order []plan.SortKey) {
	for _, key := range keys {
		for _, v := range f.values(key.Expr) {
			if v.Type.Kind == types.Map {
				key.Failf("a map has no order")
			}
			order = append(order, plan.SortKey{Expr: v.Expr, Descending: key.Descending, NullsFirst: !key.Descending})
		}
	}
	return order
}

// orderOf returns the order of rows that come straight of ORDER.
func orderOf(node plan.Node) []plan.SortKey {
	if sort, ok := node.(*plan.Sort); ok {
		return slices.Clone(sort.Keys)
	}
	return nil
}

func (f *frame) limit(op *syntax.Op) {
	r, order := f.rows, orderOf(f.rows.node)
	f.record = record{} // the count is not of any one row
	count := f.value(op.Expr).Expr
	if !count.Type.Kind.Number() && !datum.Untyped(count.Type) {
		op.Expr.Failf("LIMIT takes a number, and not %s", datum.Name(count.Type))
	}
	if count = library.Cast(count, datum.Long); count.Op == expr.Literal {
		n, _ := count.Value.(int64) // null is none
		r.node = &plan.Limit{Unary: over(r.node), Count: max(n, 0)}
		return
	}
	number := f.window(r, "row_number", nil, order)
	r.filter(bind(expr.LessEqual, number, count))
	r.node = &plan.Sort{Unary: over(r.node), Keys: []plan.SortKey{{Expr: number}}}
}

func (f *frame) rank(op *syntax.Op) {
	r, name, order := f.rows, "rank", f.sortKeys(op.Order)
	if op.Dense {
		name = "dense_rank"
	} else if order == nil {
		name, order = "row_number", orderOf(r.node)
	}
	rank := value{Expr: f.window(r, name, nil, order), name: "rank_" + f.relation.Inputs[0].Alias}
	if order != nil {
		r.node = &plan.Sort{Unary: over(r.node), Keys: []plan.SortKey{{Expr: rank.Expr}}}
	}
	r.record = gather(append([]value{rank}, r.all("")...))
}

func (b *builder) join(r *Relation, ins []*frame) *rows {
	kind := map[string]plan.JoinKind{"": plan.Inner, "left": plan.LeftOuter, "right": plan.RightOuter, "full": plan.FullOuter}[r.op.Side]
	if len(ins) < 2 || kind != plan.Inner && len(ins) > 2 {
		r.op.Failf("a join has two inputs or more, and an outer join just two")
	} else if kind != plan.Inner && (ins[1].loose && kind != plan.RightOuter || ins[0].loose && kind != plan.LeftOuter) {
		r.op.Failf("the side of an outer join that is padded with nulls needs a schema; give it one with AS")
	}
	for _, in := range ins {
		b.settle(in.rows) // so that padding makes each field null
		in.record = in.rows.record
	}
	by := keys(r, ins)
	node, fields := ins[0].rows.node, ins[0].all(r.Inputs[0].Alias)
	for i := 1; i < len(ins); i++ {
		var equal []*expr.Expr
		for k, key := range by[i] {
			equal = append(equal, expr.NewCall(expr.Equal, datum.Boolean, by[0][k].Expr, key.Expr))
		}
		replicated := (r.op.Text == "replicated" || r.op.Text == "repl") && (kind == plan.Inner || kind == plan.LeftOuter)
		node = &plan.Join{Kind: kind, Left: node, Right: ins[i].rows.node, On: expr.AllOf(equal), Broadcast: replicated}
		fields = append(fields, ins[i].all(r.Inputs[i].Alias)...)
	}
	return &rows{node, gather(fields)}
}

func (b *builder) union(op *syntax.Op, ins []*frame) *rows {
	table := make([][]value, len(ins))
	loose := slices.ContainsFunc(ins, func(in *frame) bool { return in.loose || len(in.fields) != len(ins[0].fields) })
	for i, in := range ins {
		if table[i] = in.fields; loose {
			table[i] = []value{{Expr: library.Cast(in.tuple(), datum.Loose)}}
		}
	}
	if op.OnSchema {
		table, loose = byName(op, ins), false
	}
	schema := record{fields: table[0]}.schema()
	for k := range schema {
		for _, row := range table[1:] {
			merged := datum.Merge(schema[k].Type, row[k].Type)
			if merged == nil && op.OnSchema {
				op.Failf("%s cannot be %s and %s; cast one of them", schema[k].Name, datum.Name(schema[k].Type), datum.Name(row[k].Type))
			} else if merged == nil {
				schema[k].Type = datum.Unknown
				break
			}
			schema[k].Type = merged
		}
	}
	union := &plan.Union{Out: b.columns(schema)}
	for i, row := range table {
		exprs := exprsOf(row)
		for k, e := range exprs {
			exprs[k] = library.Cast(e, schema[k].Type)
		}
		union.Ins = append(union.Ins, b.project(ins[i].rows.node, exprs))
	}
	return &rows{union, record{valuesOf(union.Out), loose}}
}

// byName lines up the fields of inputs for UNION ONSCHEMA. a::x and x are one field, which is called x.
func byName(op *syntax.Op, ins []*frame) [][]value {
	var names []string
	places := make([]map[int]*expr.Expr, len(ins))
	for i, in := range ins {
		if places[i] = map[int]*expr.Expr{}; in.loose || len(in.names()) < len(in.fields) {
			op.Inputs[i].Failf("UNION ONSCHEMA needs a name for every field; give them with AS")
		}
		for _, field := range in.fields {
			at := slices.Index(names, field.name)
			for k := 0; k < len(names) && at < 0; k++ {
				if short := library.Unqualified(field.name); places[i][k] == nil && library.Unqualified(names[k]) == short && (short == field.name || short == names[k]) {
					at, names[k] = k, short
				}
			}
			if at < 0 {
				at, names = len(names), append(names, field.name)
			}
			places[i][at] = field.Expr
		}
	}
	table := make([][]value, len(ins))
	for i := range ins {
		for k, name := range names {
			v := value{Expr: places[i][k], name: name}
			if v.Expr == nil {
				v.Expr = expr.Lit(nil, datum.Null)
			}
			table[i] = append(table[i], v)
		}
	}
	return table
}
