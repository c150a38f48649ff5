package optimize

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// opposites has what NOT makes of a call.
var opposites = map[string]string{
	expr.Equal: expr.NotEqual, expr.NotEqual: expr.Equal, expr.Less: expr.GreaterEqual, expr.GreaterEqual: expr.Less,
	expr.Greater: expr.LessEqual, expr.LessEqual: expr.Greater, expr.IsNull: expr.IsNotNull, expr.IsNotNull: expr.IsNull,
}

// maxFoldedBytes keeps large values, such as repeat makes, out of a plan.
const maxFoldedBytes = 64 << 10

func (o *optimizer) foldAll(tree plan.Node) plan.Node {
	visit(tree, func(node plan.Node) {
		for _, e := range plan.Exprs(node) {
			*e = o.fold(*e)
		}
	})
	return tree
}

// fold returns e, which may be nil, with its constant parts evaluated and its logic simplified.
func (o *optimizer) fold(e *expr.Expr) *expr.Expr { return e.Rewrite(o.foldCall) }

func (o *optimizer) foldCall(e *expr.Expr) *expr.Expr {
	if e.Op != expr.Call {
		return e
	}
	switch e.Func {
	case expr.And, expr.Or:
		return foldLogic(e)
	case expr.Not:
		return o.negate(e.Args[0])
	case expr.Case:
		return foldCase(e)
	}
	if f := expr.Find(e.Func); f == nil || f.Aggregate != nil || f.Table != nil || f.Cutter != nil || f.Volatile || f.Foreign || !every(e.Args, isLiteral) {
		return e
	}
	// What fails or warns is left for the rows that reach it.
	env, warned := *o.Env, false
	env.Warn, env.Memory = func(string, int64, string) { warned = true }, maxFoldedBytes
	value, err := expr.Constant(e, &env)
	if err != nil || warned {
		return e
	}
	return expr.Lit(value, e.Type)
}

func (o *optimizer) negate(e *expr.Expr) *expr.Expr {
	switch {
	case isLiteral(e):
		if b, ok := e.Value.(bool); ok {
			return expr.Bool(!b)
		}
		return expr.Lit(nil, types.Of(types.Boolean))
	case e.Is(expr.Not):
		return e.Args[0]
	case e.Is(expr.And), e.Is(expr.Or):
		args := make([]*expr.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = o.negate(arg)
		}
		if e.Is(expr.And) {
			return condition(expr.Or, args...)
		}
		return condition(expr.And, args...)
	case e.Is(expr.IsNull), e.Is(expr.IsNotNull), opposites[e.Func] != "" && exact(e.Args[0].Type):
		return condition(opposites[e.Func], e.Args...)
	}
	return condition(expr.Not, e)
}

func foldLogic(e *expr.Expr) *expr.Expr {
	decisive := e.Is(expr.Or)
	var args []*expr.Expr
	for _, arg := range e.Args {
		switch {
		case arg.Is(e.Func):
			args = including(args, arg.Args...)
		case isLiteral(arg) && arg.Value == decisive && !pinned(e):
			return arg
		case !isLiteral(arg) || arg.Value != !decisive:
			args = including(args, arg)
		}
	}
	switch len(args) {
	case 0:
		return expr.Bool(!decisive)
	case 1:
		return args[0]
	}
	return condition(e.Func, args...)
}

func foldCase(e *expr.Expr) *expr.Expr {
	var args []*expr.Expr
	otherwise := e.Args[len(e.Args)-1]
	for i := 0; i+1 < len(e.Args); i += 2 {
		if when := e.Args[i]; !isLiteral(when) {
			args = append(args, when, e.Args[i+1])
		} else if when.Value == true {
			otherwise = e.Args[i+1]
			break
		}
	}
	if len(args) == 0 {
		return otherwise
	}
	return expr.NewCall(expr.Case, e.Type, append(args, otherwise)...)
}

// conditions returns the conjuncts of a filter, where NULL is as good as FALSE. What all branches
// of an OR have in common becomes a conjunct of its own.
func (o *optimizer) conditions(conds ...*expr.Expr) (all []*expr.Expr) {
	for _, cond := range conds {
		for _, e := range expr.Conjuncts(o.fold(nullAsFalse(o.fold(cond)))) {
			if e.Is(expr.Or) && !pinned(e) {
				all = including(all, factor(e)...)
			} else if !isLiteral(e) || e.Value != true {
				all = including(all, e)
			}
		}
	}
	return all
}

func nullAsFalse(e *expr.Expr) *expr.Expr {
	switch {
	case e == nil:
		return nil
	case isLiteral(e) && e.Value == nil:
		return expr.Bool(false)
	case e.Is(expr.And), e.Is(expr.Or):
		args := make([]*expr.Expr, len(e.Args))
		for i, arg := range e.Args {
			args[i] = nullAsFalse(arg)
		}
		return condition(e.Func, args...)
	}
	return e
}

func factor(or *expr.Expr) []*expr.Expr {
	common := expr.Conjuncts(or.Args[0])
	for _, branch := range or.Args[1:] {
		own := expr.Conjuncts(branch)
		if common = where(common, func(e *expr.Expr) bool { return slices.ContainsFunc(own, e.Equals) }); common == nil {
			return []*expr.Expr{or}
		}
	}
	rests := make([]*expr.Expr, len(or.Args))
	for i, branch := range or.Args {
		rests[i] = expr.AllOf(where(expr.Conjuncts(branch), func(e *expr.Expr) bool { return !slices.ContainsFunc(common, e.Equals) }))
		if rests[i] == nil {
			return common
		}
	}
	return append(common, anyOf(rests))
}
