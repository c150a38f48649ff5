package translate

import (
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/pig/library"
	"github.com/p2pmr/p2pmr/api/query/pig/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// value is an expression with what Pig knows of it.
type value struct {
	*expr.Expr
	name string
	// view, if not nil, says which rows of a group a bag holds.
	view *view
	// spread marks a tuple with no schema that stands for its fields.
	spread bool
}

// record is the fields of a row or tuple. A loose one has no schema, and one field that holds them all.
type record struct {
	fields []value
	loose  bool
}

// rows is a record over the columns of a node.
type rows struct {
	node plan.Node
	record
}

func over(node plan.Node) plan.Unary { return plan.Unary{In: node} }

func valuesOf(columns []plan.Column) []value {
	values := make([]value, len(columns))
	for i, c := range columns {
		values[i] = value{Expr: c.Ref(), name: c.Name}
	}
	return values
}

func exprsOf(values []value) []*expr.Expr {
	exprs := make([]*expr.Expr, len(values))
	for i, v := range values {
		exprs[i] = v.Expr
	}
	return exprs
}

func recordOf(tuple *expr.Expr) record {
	if tuple.Type.Kind != types.Struct {
		return record{[]value{{Expr: library.Cast(tuple, datum.Loose)}}, true}
	}
	var r record
	for i, f := range tuple.Type.Fields {
		r.fields = append(r.fields, value{Expr: library.Item(tuple, i), name: f.Name})
	}
	return r
}

// gather makes a record of values. One that is spread leaves it with no schema.
func gather(values []value) record {
	if !slices.ContainsFunc(values, func(v value) bool { return v.spread }) {
		return record{fields: values}
	}
	tuples := exprsOf(values)
	for i, v := range values {
		if !v.spread {
			tuples[i] = record{fields: values[i : i+1]}.tuple()
		}
	}
	return recordOf(library.Concat(tuples))
}

func (r record) schema() []types.Field {
	fields := make([]types.Field, len(r.fields))
	for i, f := range r.fields {
		fields[i] = types.Field{Name: f.name, Type: f.Type}
	}
	return fields
}

func (r record) tuple() *expr.Expr {
	if r.loose {
		return r.fields[0].Expr
	}
	return library.Tuple(r.schema(), exprsOf(r.fields))
}

// all returns the fields, each with a prefix to its name unless that is empty.
func (r record) all(prefix string) []value {
	values := slices.Clone(r.fields)
	for i, v := range values {
		if values[i].spread = r.loose; prefix != "" && v.name != "" {
			values[i].name = prefix + "::" + v.name
		}
	}
	return values
}

func (r record) names() (names []string) {
	for _, f := range r.fields {
		if f.name != "" {
			names = append(names, f.name)
		}
	}
	return names
}

// find returns the place of the field that a name or position means, or -1 if no field has the name.
func (r record) find(e *syntax.Expr) int {
	if e.Form == syntax.Position {
		if !r.loose && e.Index >= len(r.fields) {
			e.Failf("there is no field %s in (%s)", e.Text, datum.Schema(r.schema()))
		}
		return e.Index
	}
	if i := r.named(e, e.Text); i >= 0 || e.Written == "" {
		return i
	}
	return r.named(e, e.Written)
}

// named prefers a field of just that name to one that has it after a prefix.
func (r record) named(e *syntax.Expr, wanted string) int {
	for _, matches := range []func(string) bool{
		func(name string) bool { return name == wanted },
		func(name string) bool { return strings.HasSuffix(name, "::"+wanted) },
	} {
		found := -1
		for i, f := range r.fields {
			if !matches(f.name) {
				continue
			} else if found < 0 {
				found = i
			} else if !f.Equals(r.fields[found].Expr) {
				e.Failf("%s may be %s or %s; give its whole name, or its position", e.Text, r.fields[found].name, f.name)
			}
		}
		if found >= 0 {
			return found
		}
	}
	return -1
}

func (r record) place(e *syntax.Expr) int {
	if e.Form != syntax.Field && e.Form != syntax.Position {
		e.Failf("only a field can stand here")
	}
	i := r.find(e)
	if i < 0 && r.loose {
		e.Failf("there is no field %s, since there is no schema; use $0, $1 and so on, or give a schema with AS", e.Text)
	} else if i < 0 {
		e.Failf("there is no field %s in (%.200s)%s", e.Text, strings.Join(r.names(), ", "), source.Suggest(e.Text, r.names()))
	}
	return i
}

func (r record) at(i int) value {
	if r.loose {
		return value{Expr: library.Item(r.tuple(), i)}
	}
	return r.fields[i]
}

// pick returns the fields of a name, position or range.
func (r record) pick(e *syntax.Expr) (values []value) {
	if e.Form != syntax.Range {
		return []value{r.at(r.place(e))}
	}
	from, to := 0, len(r.fields)-1
	if e.Args[0] != nil {
		from = r.place(e.Args[0])
	}
	if e.Args[1] != nil {
		to = r.place(e.Args[1])
	} else if r.loose {
		return []value{{Expr: library.Rest(r.tuple(), from), spread: true}}
	}
	const most = 10_000
	if from > to || to-from >= most {
		e.Failf("a range runs forwards, over at most %d fields", most)
	}
	for i := from; i <= to; i++ {
		values = append(values, r.at(i))
	}
	return values
}

func (b *builder) columns(fields []types.Field) []plan.Column {
	columns := make([]plan.Column, len(fields))
	for i, f := range fields {
		columns[i] = b.IDs.New(f.Name, f.Type)
	}
	return columns
}

// project gives each expression a new column.
func (b *builder) project(in plan.Node, exprs []*expr.Expr) *plan.Project {
	p := &plan.Project{Unary: over(in), Exprs: exprs}
	for _, e := range exprs {
		p.Out = append(p.Out, b.IDs.New("", e.Type))
	}
	return p
}

// settle makes columns of the fields, and drops all others. A line that is yet to be split stays so,
// since taking $0 of it costs far less than a tuple.
func (b *builder) settle(r *rows) {
	p := &plan.Project{Unary: over(r.node)}
	r.fields = slices.Clone(r.fields)
	for i, f := range r.fields {
		if f.Is(library.Split) {
			r.fields[i].Expr = expr.NewCall(f.Func, f.Type, b.add(p, "line", f.Args[0]).Ref(), f.Args[1])
		} else {
			r.fields[i].Expr = b.add(p, f.name, f.Expr).Ref()
		}
	}
	r.node = p
}

// add returns a column of a projection that has the value of an expression.
func (b *builder) add(p *plan.Project, name string, e *expr.Expr) plan.Column {
	c := plan.Column{ID: e.ID, Name: name, Type: e.Type}
	if e.Op != expr.Column {
		c = b.IDs.New(name, e.Type)
	} else if has(p, e.ID) {
		return c
	}
	p.Out, p.Exprs = append(p.Out, c), append(p.Exprs, e)
	return c
}

// extend computes values beside the columns that there are, and returns theirs.
func (b *builder) extend(r *rows, values []value) (columns []plan.Column) {
	p := &plan.Project{Unary: over(r.node), Out: slices.Clone(r.node.Columns()), Exprs: plan.Refs(r.node.Columns())}
	for _, v := range values {
		columns = append(columns, b.add(p, v.name, v.Expr))
	}
	r.node = p
	return columns
}

func has(node plan.Node, id int) bool {
	return slices.ContainsFunc(node.Columns(), func(c plan.Column) bool { return c.ID == id })
}

func (r *rows) filter(cond *expr.Expr) { r.node = &plan.Filter{Unary: over(r.node), Cond: cond} }
