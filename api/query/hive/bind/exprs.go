package bind

import (
	"hash/maphash"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// maxHeight leaves room for the casts that an operator puts around its arguments.
const maxHeight = 4 * syntax.MaxHeight

// shape is the measure of an expression as a tree.
type shape struct {
	size, height int
	digest       digest
}

var seed = maphash.MakeSeed()

func (b *binder) shape(e *expr.Expr) shape {
	switch e.Op {
	case expr.Column:
		return shape{1, 1, digest(e.ID)}
	case expr.Literal:
		return shape{1, 1, digest(maphash.Bytes(seed, types.AppendText(nil, e.Value, e.Type)))}
	}
	s, known := b.shapes[e]
	if !known {
		s = shape{1, 1, digest(maphash.String(seed, e.Func))}
		for _, arg := range e.Args {
			of := b.shape(arg)
			s = shape{s.size + of.size, max(s.height, of.height+1), s.digest*1000003 + of.digest}
		}
		b.shapes[e] = s
	}
	return s
}

// call binds a function of the engine.
func (b *binder) call(at syntax.At, name string, args ...*expr.Expr) *expr.Expr {
	e, err := expr.Bind(name, args...)
	if err != nil { // it may want a literal where there is only a constant
		folded := slices.Clone(args)
		for i, arg := range args {
			folded[i] = b.fold(arg)
		}
		if !slices.Equal(folded, args) {
			e, err = expr.Bind(name, folded...)
		}
	}
	at.Check(err)
	at.Check(e.Type.CheckSize())
	if s := b.shape(e); s.size > maxWork || s.height > maxHeight {
		at.Failf("written out, the expression has more than %d parts or %d levels; split it up", maxWork, maxHeight)
	}
	return e
}

// fold returns a literal if e is a constant that can be had now, and otherwise e.
func (b *binder) fold(e *expr.Expr) *expr.Expr {
	if e.Op != expr.Call || expr.Volatile(e) || expr.Foreign(e) {
		return e
	}
	for range reads(e) {
		return e
	}
	value, err := expr.Constant(e, b.Constants)
	if err != nil { // it fails again when a row reaches it
		return e
	}
	return expr.Lit(value, e.Type)
}

func cast(at syntax.At, e *expr.Expr, t *types.Type) *expr.Expr {
	e, err := expr.CastTo(e, t)
	at.Check(err)
	return e
}

func (k *block) expr(e *syntax.Expr, r rules) *expr.Expr {
	k.spend(e.At, 1)
	switch e.Kind {
	case syntax.Ident, syntax.Field:
		return k.name(e, r)
	case syntax.Operator:
		return k.operator(e, r)
	case syntax.Call:
		return k.function(e, r)
	case syntax.Cast:
		if len(e.Args) > 1 {
			return k.castFormat(e, k.expr(e.Args[0], r))
		}
		value := k.expr(e.Args[0], r)
		if e.Type.Kind == types.Timestamp && value.Type.Kind.Integer() && k.enabled("hive.int.timestamp.conversion.in.seconds") {
			value = cast(e.At, value, types.DecimalOf(19, 0)) // which always counts seconds
		}
		return cast(e.At, value, e.Type)
	case syntax.Interval:
		return k.interval(e, k.expr(e.Args[0], r))
	case syntax.Row:
		return k.call(e.At, "struct", k.exprs(e.Args, r)...)
	case syntax.Scalar, syntax.Exists, syntax.Any:
		return k.subquery(e, r)
	case syntax.Star:
		e.Failf("* can stand only in a select list or as the argument of a function")
	case syntax.Default:
		e.Failf("DEFAULT can stand only in the VALUES of an INSERT")
	}
	return literal(e)
}

// exprs puts the columns of each * in its place.
func (k *block) exprs(all []*syntax.Expr, r rules) (exprs []*expr.Expr) {
	for _, e := range all {
		if e.Kind == syntax.Star {
			exprs = append(exprs, plan.Refs(k.star(e.At, e.Text))...)
		} else {
			exprs = append(exprs, k.expr(e, r))
		}
	}
	return exprs
}

// condition returns nil for nil. As in Hive 4, a number or string counts as its cast.
func (k *block) condition(e *syntax.Expr, r rules) *expr.Expr {
	if e == nil {
		return nil
	}
	cond := k.expr(e, r)
	if kind := cond.Type.Kind; kind > types.Char {
		e.Failf("%s takes a condition, not a value of the type %s", r.clause, cond.Type)
	}
	return cast(e.At, cond, types.Of(types.Boolean))
}

// joined applies AND or OR to one or more conditions.
func (b *binder) joined(at syntax.At, name string, conditions []*expr.Expr) *expr.Expr {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return b.call(at, name, conditions...)
}

// compare takes rows apart for = and <>.
func (b *binder) compare(at syntax.At, op string, left, right []*expr.Expr) *expr.Expr {
	if len(left) != len(right) {
		at.Failf("this compares %d values with %d", len(left), len(right))
	} else if len(left) > 1 && op != expr.Equal && op != expr.NotEqual && op != expr.Same {
		return b.call(at, op, b.call(at, "struct", left...), b.call(at, "struct", right...))
	}
	tests := make([]*expr.Expr, len(left))
	for i := range left {
		tests[i] = b.call(at, op, left[i], right[i])
	}
	if op == expr.NotEqual {
		return b.joined(at, expr.Or, tests)
	}
	return b.joined(at, expr.And, tests)
}

// row returns the parts of a row, or else the one value.
func (k *block) row(e *syntax.Expr, r rules) []*expr.Expr {
	if e.Kind == syntax.Row {
		return k.exprs(e.Args, r)
	}
	return []*expr.Expr{k.expr(e, r)}
}

func (k *block) operator(e *syntax.Expr, r rules) *expr.Expr {
	notRow := func(arg *syntax.Expr) bool { return arg.Kind != syntax.Row }
	if op := e.Text; slices.Contains([]string{expr.In, expr.Equal, expr.NotEqual, expr.Same}, op) && !slices.ContainsFunc(e.Args, notRow) {
		if op == expr.In {
			op = expr.Equal
		}
		left := k.row(e.Args[0], r)
		var tests []*expr.Expr
		for _, other := range e.Args[1:] {
			tests = append(tests, k.compare(other.At, op, left, k.row(other, r)))
		}
		return k.joined(e.At, expr.Or, tests)
	}
	args := make([]*expr.Expr, len(e.Args))
	for i, arg := range e.Args {
		args[i] = k.expr(arg, r)
	}
	switch e.Text {
	case "like any", "like all":
		for i := 1; i < len(args); i++ {
			args[i] = k.call(e.Args[i].At, expr.Like, args[0], args[i])
		}
		if e.Text == "like any" {
			return k.joined(e.At, expr.Or, args[1:])
		}
		return k.joined(e.At, expr.And, args[1:])
	case "case of":
		if expr.Volatile(args[0]) {
			return k.drawnCase(e, args)
		}
		for i := 1; i+1 < len(args); i += 2 {
			args[i] = k.call(e.Args[i].At, expr.Equal, args[0], args[i])
		}
		return k.call(e.At, expr.Case, args[1:]...)
	}
	return k.call(e.At, e.Text, args...)
}

// drawnCase is a CASE whose subject, such as rand(), must be computed only once. Its place among the values picks the result.
func (k *block) drawnCase(e *syntax.Expr, args []*expr.Expr) *expr.Expr {
	values, results := args[:1:1], []*expr.Expr{null()}
	for i := 1; i+1 < len(args); i += 2 {
		values, results = append(values, args[i]), append(results, args[i+1])
	}
	if len(args)%2 == 0 {
		results[0] = args[len(args)-1]
	}
	values, err := expr.Unify(append(values, values[1])) // with only two arguments, field is the dot
	e.Check(err)
	return k.call(e.At, "index", k.call(e.At, "array", results...), k.call(e.At, "field", values...))
}

// subquery returns the column that a join with it is to give.
func (k *block) subquery(e *syntax.Expr, r rules) *expr.Expr {
	if r.noSubqueries {
		e.Failf("%s cannot have a subquery", r.clause)
	} else if len(k.waiting) >= syntax.MaxHeight {
		e.Failf("the query has more than %d subqueries and windows; split it up", syntax.MaxHeight)
	}
	around := k.surroundings
	around.outer, around.outerRules = k, r.below()
	join := &plan.Join{Kind: plan.Mark, Right: k.query(e.Query, around, nil)}
	columns := join.Right.Columns()
	if e.Kind == syntax.Scalar {
		if len(columns) != 1 {
			e.Failf("a subquery that stands for a value must have one column, not %d", len(columns))
		}
		join.Kind, k.waiting[columns[0].ID] = plan.Single, join
		return columns[0].Ref()
	}
	if e.Kind == syntax.Any {
		join.Test = k.compare(e.At, e.Text, k.row(e.Args[0], r.below()), plan.Refs(columns))
	}
	join.Marked = k.IDs.New("match", types.Of(types.Boolean))
	k.waiting[join.Marked.ID] = join
	return join.Marked.Ref()
}

func (k *block) macro(e *syntax.Expr, m *syntax.CreateMacro, r rules) *expr.Expr {
	args := k.exprs(e.Args, r)
	if len(args) != len(m.Parameters) {
		e.Failf("the macro %s takes %d arguments, not %d", e.Text, len(m.Parameters), len(args))
	}
	inner := rules{clause: "a macro", noSubqueries: true, parameters: map[string]*expr.Expr{}}
	for i, p := range m.Parameters {
		inner.parameters[p.Name] = cast(e.At, args[i], p.Type)
	}
	if k.macros++; k.macros > source.MaxDepth {
		e.Failf("macros nest more than %d deep; does %s use itself?", source.MaxDepth, e.Text)
	}
	defer func() { k.macros-- }()
	return k.expr(m.Body, inner)
}
