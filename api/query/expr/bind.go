package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// Bind returns the call of a function or operator, with its arguments checked and cast.
func Bind(name string, args ...*Expr) (*Expr, error) {
	f := Find(strings.ToLower(name))
	if f == nil {
		var known []string
		for other := range Funcs() {
			if other.Usage != "" {
				known = append(known, other.Name)
			}
		}
		return nil, fmt.Errorf("there is no function named %s%s", name, source.Suggest(name, known))
	}
	return f.Bind(slices.Clone(args))
}

// CastTo is CAST(e AS t). That of a literal is a literal.
func CastTo(e *Expr, t *types.Type) (*Expr, error) {
	if e.Type == t || e.Type.Equal(t) && !t.Kind.Nested() {
		return e, nil
	} else if e.Op == Literal && e.Value == nil {
		return Lit(nil, t), nil
	}
	return Bind(Cast, e, Lit(nil, t))
}

// Coerce casts e to t if Hive would do so unasked for the argument of a function.
func Coerce(e *Expr, t *types.Type) (*Expr, error) {
	if !Implicit(e.Type, t) {
		return nil, fmt.Errorf("a value of type %s cannot stand for one of type %s without a CAST", e.Type, t)
	}
	return CastTo(e, t)
}

// Implicit reports whether Coerce takes one type to another.
func Implicit(from, to *types.Type) bool {
	a, b := from.Kind, to.Kind
	switch {
	case a == types.Void || a == types.Any || b == types.Any:
		return true
	case a.Nested() || b.Nested():
		return types.CommonParts(from, to, func(from, to *types.Type) *types.Type {
			if Implicit(from, to) {
				return to
			}
			return nil
		}) != nil
	case a.Number() && b.Number():
		return a <= b
	case a.Text():
		return b.Text() || b == types.Double || b == types.Decimal || b.Temporal()
	case b.Text():
		return a != types.Binary
	}
	return a == b || a.Temporal() && b.Temporal()
}

// Unify casts expressions to their common type.
func Unify(exprs []*Expr) ([]*Expr, error) {
	common := types.Of(types.Void)
	for _, e := range exprs {
		wider := types.Common(common, e.Type)
		if wider == nil {
			return nil, fmt.Errorf("the types %s and %s have none in common; CAST one of them", common, e.Type)
		}
		common = wider
	}
	return CastAll(exprs, common)
}

// CastAll is CastTo for each.
func CastAll(exprs []*Expr, t *types.Type) (cast []*Expr, err error) {
	cast = make([]*Expr, len(exprs))
	for i, e := range exprs {
		if cast[i], err = CastTo(e, t); err != nil {
			return nil, err
		}
	}
	return cast, nil
}

func (e *Expr) calls(such func(*Func) bool) bool {
	return e.Has(func(part *Expr) bool { return part.Op == Call && funcs[part.Func] != nil && such(funcs[part.Func]) })
}

// Volatile reports whether e, which may be nil, calls a volatile function.
func Volatile(e *Expr) bool { return e.calls(func(f *Func) bool { return f.Volatile }) }

// Foreign reports whether e, which may be nil, runs code of the user's.
func Foreign(e *Expr) bool { return e.calls(func(f *Func) bool { return f.Foreign }) }
