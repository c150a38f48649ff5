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

// keys translates the keys of each input, and casts them to the same types.
func keys(r *Relation, ins []*frame) [][]value {
	all := make([][]value, len(ins))
	for i, in := range r.op.Inputs {
		if all[i] = ins[i].values(in.By...); len(all[i]) != len(all[0]) {
			in.Failf("this input has %d keys, and the first has %d", len(all[i]), len(all[0]))
		}
		if r.Inputs[i].Alias != "" && slices.Contains(r.Inputs[:i], r.Inputs[i]) {
			in.Failf("%s is given twice, so its fields would have the same names; give it another alias first, as in other = %[1]s;", in.Text)
		}
	}
	for k := 0; k < len(all[0]) && len(ins) > 1; k++ {
		column := make([]*expr.Expr, len(ins))
		for i := range ins {
			column[i] = all[i][k].Expr
		}
		for i, key := range alike(r.op.Pos, "the keys", column...) {
			all[i][k].Expr = key
		}
	}
	return all
}

func (b *builder) cogroup(r *Relation, ins []*frame) *rows {
	by := keys(r, ins)
	below, key, views := ins[0].rows, by[0], []*view{{tuple: ins[0].tuple()}}
	var apart []value
	if len(ins) > 1 {
		below, key, apart, views = b.tagged(ins, by)
	}
	made := b.group(below, key, apart, views, r.op.Parallel)
	for i, in := range r.op.Inputs {
		if made.fields[i+1].name = r.Inputs[i].Alias; in.Inner {
			made.filter(bind(expr.Greater, b.countAll(made.node, views[i]), long(0)))
		}
	}
	return made
}

// group returns rows with the key, and a bag for each view. apart divides groups further, unseen.
func (b *builder) group(below *rows, key, apart []value, views []*view, tasks int) *rows {
	columns := b.extend(below, slices.Concat(key, apart))
	aggregate := &plan.Aggregate{Unary: over(below.node), Keys: distinctColumns(columns), Tasks: tasks}
	made, shown := &rows{node: aggregate}, valuesOf(columns[:len(key)])
	switch len(key) {
	case 0:
		made.fields = []value{{Expr: expr.Lit("all", datum.Chararray)}}
		made.filter(bind(expr.Greater, b.countAll(aggregate, &view{of: aggregate}), long(0)))
	case 1:
		made.fields = shown
	default:
		made.fields = []value{{Expr: record{fields: shown}.tuple()}}
	}
	made.fields[0].name = "group"
	for _, v := range views {
		v.of = aggregate
		made.fields = append(made.fields, b.collect(made.node, v))
	}
	return made
}

func distinctColumns(columns []plan.Column) (distinct []plan.Column) {
	for _, c := range columns {
		if !slices.Contains(plan.Layout(distinct), c.ID) {
			distinct = append(distinct, c)
		}
	}
	return distinct
}

// tagged unites the inputs of a COGROUP. Each row has the number of its input, its key, and the fields of all inputs.
func (b *builder) tagged(ins []*frame, by [][]value) (below *rows, key, apart []value, views []*view) {
	union := &plan.Union{Out: append(b.columns(record{fields: by[0]}.schema()), b.IDs.New("input", datum.Long))}
	key, tag := valuesOf(union.Out[:len(by[0])]), union.Out[len(by[0])].Ref()
	for i, in := range ins {
		columns := b.columns(in.schema())
		union.Out = append(union.Out, columns...)
		views = append(views, &view{tuple: record{valuesOf(columns), in.loose}.tuple(), cond: bind(expr.Equal, tag, long(int64(i)))})
	}
	for i, in := range ins {
		exprs := append(exprsOf(by[i]), long(int64(i)))
		for k, other := range ins {
			for _, field := range other.fields {
				if k != i {
					field.Expr = expr.Lit(nil, field.Type)
				}
				exprs = append(exprs, field.Expr)
			}
		}
		union.Ins = append(union.Ins, b.project(in.rows.node, exprs))
	}
	if len(key) > 0 { // null keys form a group for each input
		var args []*expr.Expr
		for _, k := range key {
			args = append(args, expr.NewCall(expr.IsNull, datum.Boolean, k.Expr), tag)
		}
		apart = []value{{Expr: expr.NewCall(expr.Case, datum.Long, append(args, long(-1))...), name: "nulls_of"}}
	}
	return &rows{node: union}, key, apart, views
}

func (f *frame) cube(op *syntax.Op) *rows {
	const most = 4096
	var dimensions []value
	sets := [][]bool{nil} // which dimensions each combination keeps
	for _, clause := range op.Cubes {
		values := f.values(clause.By...)
		dimensions = append(dimensions, values...)
		for i := range values {
			var more [][]bool
			for _, set := range sets {
				if !clause.Rollup || i == 0 || set[len(set)-1] {
					more = append(more, append(slices.Clip(set), true))
				}
				more = append(more, append(slices.Clip(set), false))
			}
			if sets = more; len(sets) > most {
				op.Failf("this makes more than %d combinations; use fewer dimensions", most)
			}
		}
	}
	if len(dimensions) == 0 || f.loose {
		op.Failf("CUBE needs a dimension, and an input with a schema")
	}
	fields := slices.Concat(dimensions, slices.DeleteFunc(f.all(""), func(field value) bool {
		return slices.ContainsFunc(dimensions, func(d value) bool { return d.Equals(field.Expr) })
	}))
	expand := &plan.Expand{Unary: over(f.rows.node), Out: f.columns(record{fields: fields}.schema())}
	for _, set := range sets {
		row := exprsOf(fields)
		for i, kept := range set {
			if t := row[i].Type; !kept {
				row[i] = expr.Lit(nil, t)
			} else if t.Kind == types.String || t.Kind == types.Binary { // since null means all
				row[i] = expr.NewCall(expr.Coalesce, t, row[i], library.Cast(expr.Lit("unknown", datum.Chararray), t))
			}
		}
		expand.Rows = append(expand.Rows, row)
	}
	fields = valuesOf(expand.Out)
	made := f.group(&rows{node: expand}, fields[:len(dimensions)], nil, []*view{{tuple: record{fields: fields}.tuple()}}, op.Parallel)
	made.fields[1].name = "cube"
	return made
}
