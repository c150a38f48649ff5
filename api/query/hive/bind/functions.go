package bind

import (
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// builtIn returns the engine's function of a name, if HiveQL may call it.
func builtIn(name string) *expr.Func {
	if f := expr.Find(name); f != nil && f.Usage != "" {
		return f
	}
	return nil
}

func isAggregate(e *expr.Expr) bool {
	return e.Op == expr.Call && expr.Find(e.Func) != nil && expr.Find(e.Func).Aggregate != nil
}

func isGenerator(e *expr.Expr) bool {
	return e.Op == expr.Call && expr.Find(e.Func) != nil && expr.Find(e.Func).Table != nil
}

// callee returns what binds the function that e names: the user's, or else the engine's.
func (b *binder) callee(e *syntax.Expr) func(args ...*expr.Expr) *expr.Expr {
	if b.Function != nil {
		database, name, qualified := strings.Cut(e.Text, ".")
		if !qualified {
			database, name = "", database
		}
		f, err := b.Function(database, name)
		if e.Check(err); f != nil {
			return func(args ...*expr.Expr) *expr.Expr {
				call, err := f(args)
				e.Check(err)
				return call
			}
		}
	}
	if builtIn(e.Text) == nil {
		known := Special()
		for f := range expr.Funcs() {
			if f.Usage != "" {
				known = append(known, f.Name)
			}
		}
		e.Failf("there is no function named %s%s", e.Text, source.Suggest(e.Text, known))
	}
	return func(args ...*expr.Expr) *expr.Expr { return b.call(e.At, e.Text, args...) }
}

func (k *block) function(e *syntax.Expr, r rules) *expr.Expr {
	made := k.functionOrGenerator(e, r)
	if isGenerator(made) {
		e.Failf("the table function %s must be all of a select list, or follow LATERAL VIEW", e.Text)
	}
	return made
}

func (k *block) functionOrGenerator(e *syntax.Expr, r rules) *expr.Expr {
	var c syntax.Clauses
	if e.Clauses != nil {
		c = *e.Clauses
	}
	if k.Macro != nil && e.Clauses == nil {
		if m := k.Macro(e.Text); m != nil {
			return k.macro(e, m, r)
		}
	}
	switch {
	case c.Over != nil:
		return k.window(e, c, r)
	case r.over != nil && (e.Text == "lag" || e.Text == "lead"):
		c.Over = r.over
		return k.window(e, c, r)
	case c.Within != nil:
		return k.withinGroup(e, c, r)
	case slices.Contains(Special(), e.Text):
		return k.special(e, r)
	}
	if f := builtIn(e.Text); f != nil && f.Aggregate != nil {
		if !r.aggregates && k.outer != nil && k.outerRules.aggregates { // of the query that this is a subquery of
			return k.outer.function(e, k.outerRules)
		}
		r := k.insideAggregate(e, r)
		return k.aggregate(e, c, k.aggregateCall(e, c, k.arguments(e, r), r))
	}
	bind := k.callee(e)
	args := k.arguments(e, r)
	made := bind(args...)
	if isAggregate(made) { // the user's, which is known to be one only now
		r := k.insideAggregate(e, r)
		return k.aggregate(e, c, k.aggregateCall(e, c, k.arguments(e, r), r))
	} else if e.Clauses != nil {
		e.Failf("%s is no aggregate, so it takes no DISTINCT, FILTER or IGNORE NULLS", e.Text)
	}
	return made
}

func (k *block) arguments(e *syntax.Expr, r rules) []*expr.Expr {
	if e.Text == "count" && len(e.Args) == 1 && e.Args[0].Kind == syntax.Star && (e.Clauses == nil || !e.Distinct) {
		return nil
	}
	return k.exprs(e.Args, r)
}

func (k *block) special(e *syntax.Expr, r rules) *expr.Expr {
	switch {
	case e.Text == "grouping":
		return k.groupingBits(e, r)
	case !strings.HasPrefix(e.Text, "current_") && e.Text != "logged_in_user":
		e.Failf("%s needs a window: add OVER (...)", e.Text)
	case len(e.Args) > 0:
		e.Failf("%s takes no arguments", e.Text)
	case strings.HasSuffix(e.Text, "_user"):
		return text(k.User)
	}
	return text(k.Database)
}

// generate adds a table function to the block's node, and returns the columns that it makes.
func (k *block) generate(at syntax.At, call *expr.Expr, outer bool, names []syntax.Name) []plan.Column {
	fields := call.Type.Fields
	if names != nil && len(names) != len(fields) {
		at.Failf("the table function makes %d columns, but has %d aliases", len(fields), len(names))
	}
	made := make([]plan.Column, len(fields))
	for i, f := range fields {
		if names != nil {
			f = types.Field{Name: names[i].Text, Type: f.Type}
		}
		made[i] = k.IDs.New(f.Name, f.Type)
	}
	call = k.ready(call)
	k.node = &plan.Generate{Unary: plan.Unary{In: k.node}, Call: call, Made: made, Outer: outer}
	return made
}
