package translate

import (
	"cmp"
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

// frame is where expressions find their names: a row, or a tuple of a bag within one.
type frame struct {
	*builder
	relation *Relation
	// rows gains a join for each relation that gives a scalar.
	rows   *rows
	joined map[*Relation]record
	record
	locals map[string]value
	outer  *frame
}

// lookup finds a name in the frame, or in those around it.
func (f *frame) lookup(e *syntax.Expr) (value, bool) {
	if v, ok := f.locals[e.Text]; ok {
		return v, true
	} else if i := f.find(e); i >= 0 {
		return f.at(i), true
	} else if f.outer != nil {
		return f.outer.lookup(e)
	}
	return value{}, false
}

// scalar returns the one row of the relation that a name means, if it means one.
func (f *frame) scalar(e *syntax.Expr) (record, bool) {
	if e.Form != syntax.Field {
		return record{}, false
	} else if _, isField := f.lookup(&syntax.Expr{Pos: e.Pos, Form: e.Form, Text: e.Text}); isField { // a macro's alias hides its caller's field
		return record{}, false
	}
	if f.checking && f.aliases[e.Text] != nil {
		f.relation.scalars[e.Text] = f.aliases[e.Text]
	}
	r := f.relation.scalars[e.Text]
	if r == nil {
		return record{}, false
	}
	if _, done := f.joined[r]; !done {
		other := f.builder.rows(r)
		f.settle(other)
		// Two rows are enough to fail on.
		two := &plan.Limit{Unary: over(other.node), Count: 2}
		f.rows.node, f.joined[r] = &plan.Join{Kind: plan.Single, Left: f.rows.node, Right: two, Broadcast: true}, other.record
	}
	return f.joined[r], true
}

// values translates expressions, of which a range gives several.
func (f *frame) values(list ...*syntax.Expr) (values []value) {
	for _, e := range list {
		if e.Form == syntax.Range {
			values = append(values, f.pick(e)...)
		} else {
			values = append(values, f.value(e))
		}
	}
	return values
}

func (f *frame) value(e *syntax.Expr) value {
	switch e.Form {
	case syntax.Constant:
		return value{Expr: expr.Lit(e.Value, e.Type)}
	case syntax.Field, syntax.Position:
		v, ok := f.lookup(e)
		if !ok {
			f.place(e)
		}
		return v
	case syntax.Range:
		return value{Expr: gather(f.pick(e)).tuple()}
	case syntax.Cast:
		v := f.value(e.Args[0])
		return value{Expr: cast(e.Pos, v.Expr, e.Type), name: v.name}
	case syntax.Dot:
		return f.dot(e)
	case syntax.Call:
		v := f.call(e)
		if v.Expr != nil {
			e.Check(v.Type.CheckSize())
		}
		return v
	case syntax.Case:
		return value{Expr: cases(e.Pos, exprsOf(f.values(e.Args...)))}
	default:
		args := make([]*expr.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = f.value(arg).Expr
		}
		return value{Expr: operate(e.Pos, e.Text, args)}
	}
}

func (f *frame) condition(e *syntax.Expr) *expr.Expr {
	return want(e.Pos, f.value(e).Expr, datum.Boolean)
}

func cast(at source.Pos, e *expr.Expr, t *types.Type) *expr.Expr {
	if !datum.Castable(e.Type, t) {
		at.Failf("%s cannot be cast to %s", datum.Name(e.Type), datum.Name(t))
	}
	return library.Cast(e, t)
}

// want casts as Pig does unasked.
func want(at source.Pos, e *expr.Expr, t *types.Type) *expr.Expr {
	e, err := library.Coerce(e, t)
	at.Check(err)
	return e
}

func (f *frame) dot(e *syntax.Expr) value {
	picked := func(r record) (values []value) {
		for _, field := range e.Args[1:] {
			values = append(values, r.pick(field)...)
		}
		return values
	}
	from, isScalar := f.scalar(e.Args[0])
	if !isScalar {
		v := f.value(e.Args[0])
		if v.Type.Kind == types.Array {
			inner := f.within(v)
			return f.mapBag(v, inner, gather(picked(inner.record)).tuple())
		} else if !datum.IsTuple(v.Type) && !datum.Untyped(v.Type) {
			e.Failf("only a tuple or bag has fields, and this is %s", datum.Name(v.Type))
		}
		from = recordOf(v.Expr)
	}
	values := picked(from)
	if len(values) == 1 && !values[0].spread {
		return values[0]
	}
	return value{Expr: gather(values).tuple()}
}

func (f *frame) call(e *syntax.Expr) value {
	name, options, args := e.Text, []string(nil), f.values(e.Args...)
	if d := f.relation.defines[name]; d != nil && d.Func != nil {
		name, options = d.Func.Text, d.Func.Args
	}
	call, err := f.Resolver.Function(name, options, exprsOf(args))
	if e.Check(err); call != nil {
		return f.own(call, args)
	}
	name, err = library.Builtin(name)
	e.Check(err)
	switch {
	case name == "PluckTuple":
		return pluck(e.Pos, options, args)
	case name == "Bloom":
		options = f.bloomFilter(e.Pos, options)
	case name == "TOTUPLE":
		return value{Expr: gather(args).tuple()}
	case name == "TOBAG" && !slices.ContainsFunc(e.Args, func(arg *syntax.Expr) bool { return arg.Form == syntax.Call && arg.Text == "TOTUPLE" }):
	case name == "TOBAG": // in {(1), (2, 3)} the first is a tuple too
		for i, arg := range args {
			if !datum.IsTuple(arg.Type) {
				args[i].Expr = gather(args[i : i+1]).tuple()
			}
		}
	case strings.HasPrefix(name, "COUNT") && len(e.Args) == 1 && e.Args[0].Form == syntax.Range && (len(args) > 1 || args[0].Type.Kind != types.Array):
		e.Failf("%s counts a bag, and not *; GROUP the relation, by a key or ALL, and count its bag", name)
	}
	call, err = library.Call(name, options, exprsOf(args))
	e.Check(err)
	if len(args) == 1 && args[0].view != nil {
		if folded := f.fold(name, args[0].view, call.Type); folded != nil {
			return value{Expr: folded}
		}
	}
	if name == "TOKENIZE" {
		return value{Expr: call, name: "bag_of_tokenTuples_from_" + cmp.Or(args[0].name, "null")}
	}
	return value{Expr: call}
}

// unify casts values to the type that holds them all.
func unify(at source.Pos, what string, exprs ...*expr.Expr) []*expr.Expr {
	t := datum.Null
	for _, e := range exprs {
		merged := datum.Merge(t, e.Type)
		if merged == nil {
			at.Failf("%s cannot be %s and %s; cast one of them", what, datum.Name(t), datum.Name(e.Type))
		}
		t = merged
	}
	return castAll(exprs, t)
}

func castAll(exprs []*expr.Expr, t *types.Type) []*expr.Expr {
	exprs = slices.Clone(exprs)
	for i, e := range exprs {
		exprs[i] = library.Cast(e, t)
	}
	return exprs
}

// alike is unify for values that are to be compared. Those with no type compare as bytes.
func alike(at source.Pos, what string, exprs ...*expr.Expr) []*expr.Expr {
	if exprs = unify(at, what, exprs...); datum.Untyped(exprs[0].Type) || exprs[0].Type.Kind == types.Void {
		return castAll(exprs, datum.Bytearray)
	}
	return exprs
}

func cases(at source.Pos, args []*expr.Expr) *expr.Expr {
	if len(args)%2 == 0 {
		args = append(args, expr.Lit(nil, datum.Null))
	}
	var results []*expr.Expr
	for i := 0; i < len(args); i += 2 {
		if results = append(results, args[min(i+1, len(args)-1)]); i+1 < len(args) {
			args[i] = want(at, args[i], datum.Boolean)
		}
	}
	results = unify(at, "the branches", results...)
	for i, result := range results {
		args[min(2*i+1, len(args)-1)] = result
	}
	return expr.NewCall(expr.Case, results[0].Type, args...)
}

var comparisons = map[string]string{"==": expr.Equal, "!=": expr.NotEqual, "<": expr.Less, "<=": expr.LessEqual, ">": expr.Greater, ">=": expr.GreaterEqual}

func operate(at source.Pos, name string, args []*expr.Expr) *expr.Expr {
	switch name {
	case expr.And, expr.Or, expr.Not, "isnottrue":
		for i, arg := range args {
			args[i] = want(at, arg, datum.Boolean)
		}
		return bind(name, args...)
	case expr.IsNull, expr.IsNotNull:
		return expr.NewCall(name, datum.Boolean, args...)
	case expr.In:
		return bind(name, alike(at, "the values of IN", args...)...)
	case "?":
		return library.Unless(args[0], cases(at, args))
	case "matches":
		call, err := library.Call("matches", nil, args)
		at.Check(err)
		return call
	case "#":
		if args[0].Type.Kind != types.Map {
			args[0] = want(at, args[0], datum.Map(datum.Unknown))
		}
		return library.Lookup(args[0], cast(at, args[1], datum.Chararray))
	case "+", "-", "*", "/", "%", "negative":
		if args = unify(at, "the operands of "+name, args...); !args[0].Type.Kind.Number() {
			args[0] = want(at, args[0], datum.Double)
		}
		call, err := library.Arithmetic(name, castAll(args, args[0].Type))
		at.Check(err)
		return call
	}
	args = alike(at, "the operands of "+name, args...)
	if t := args[0].Type; t.Kind.Nested() || datum.IsLoose(t) {
		if name != "==" && name != "!=" {
			at.Failf("%s has no order; only == and != compare it", datum.Name(t))
		}
		return bind(comparisons[name], library.Equal(args[0], args[1]), expr.Bool(true))
	}
	return bind(comparisons[name], args...)
}
