package optimize

import (
	"cmp"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// idSet is some columns.
type idSet map[int]bool

func setOf(columns []plan.Column) idSet {
	s := make(idSet, len(columns))
	for _, c := range columns {
		s[c.ID] = true
	}
	return s
}

func gives(node plan.Node) idSet { return setOf(node.Columns()) }

// read adds the columns that expressions read, and returns s.
func (s idSet) read(exprs ...*expr.Expr) idSet {
	for _, e := range exprs {
		for part := range e.All() {
			if part.Op == expr.Column {
				s[part.ID] = true
			}
		}
	}
	return s
}

// readBy adds the columns that a node's own expressions read, and returns s.
func (s idSet) readBy(node plan.Node) idSet {
	for _, e := range plan.Exprs(node) {
		s.read(*e)
	}
	return s
}

func (s idSet) holds(c plan.Column) bool { return s[c.ID] }

// covers reports whether e reads no other columns.
func (s idSet) covers(e *expr.Expr) bool {
	return !e.Has(func(part *expr.Expr) bool { return part.Op == expr.Column && !s[part.ID] })
}

// touches reports whether e reads any of the columns.
func (s idSet) touches(e *expr.Expr) bool {
	return e.Has(func(part *expr.Expr) bool { return part.Op == expr.Column && s[part.ID] })
}

// owns reports whether e reads some of the columns, and no others.
func (s idSet) owns(e *expr.Expr) bool { return s.covers(e) && s.touches(e) }

// pinned reports whether e must be evaluated just where the query has it.
func pinned(e *expr.Expr) bool { return expr.Volatile(e) || expr.Foreign(e) }

// substitution has an expression for each of some columns.
type substitution map[int]*expr.Expr

func substituting(columns []plan.Column, exprs []*expr.Expr) substitution {
	s := make(substitution, len(columns))
	for i, c := range columns {
		s[c.ID] = exprs[i]
	}
	return s
}

func renaming(from, to []plan.Column) substitution { return substituting(from, plan.Refs(to)) }

func (s substitution) apply(e *expr.Expr) *expr.Expr {
	return e.Rewrite(func(part *expr.Expr) *expr.Expr {
		if to := s[part.ID]; to != nil && part.Op == expr.Column {
			return to
		}
		return part
	})
}

func (s substitution) applyAll(exprs []*expr.Expr) []*expr.Expr {
	changed := make([]*expr.Expr, len(exprs))
	for i, e := range exprs {
		changed[i] = s.apply(e)
	}
	return changed
}

// applyTo changes a node's own expressions.
func (s substitution) applyTo(node plan.Node) {
	for _, e := range plan.Exprs(node) {
		*e = s.apply(*e)
	}
}

// maxInlined is the most parts that a substitution may add to an expression. Without a limit, a
// chain of projections that each read a column twice would double its size at every step.
const maxInlined = 256

// fits reports whether the substitution can be applied to e without moving what is pinned, or making it too large.
func (s substitution) fits(e *expr.Expr) bool {
	added := 0
	return !e.Has(func(part *expr.Expr) bool {
		to := s[part.ID]
		if part.Op != expr.Column || to == nil || to.Op != expr.Call {
			return false
		}
		return to.Has(func(*expr.Expr) bool { added++; return added > maxInlined }) || pinned(to)
	})
}

func condition(name string, args ...*expr.Expr) *expr.Expr {
	return expr.NewCall(name, types.Of(types.Boolean), args...)
}

// allOf is expr.AllOf, but TRUE for no conditions.
func allOf(conds []*expr.Expr) *expr.Expr { return cmp.Or(expr.AllOf(conds), expr.Bool(true)) }

func anyOf(conds []*expr.Expr) *expr.Expr {
	if len(conds) == 1 {
		return conds[0]
	}
	return condition(expr.Or, conds...)
}

func bigint(n int64) *expr.Expr { return expr.Lit(n, types.Of(types.BigInt)) }

func isLiteral(e *expr.Expr) bool { return e.Op == expr.Literal }

func isColumn(e *expr.Expr) bool { return e.Op == expr.Column }

// exact reports whether values of a type that compare as equal cannot be told apart, as 0.0 and -0.0 can.
func exact(t *types.Type) bool {
	return t.Kind != types.Float && t.Kind != types.Double && t.Kind != types.Any && !t.Kind.Nested()
}

// sameIn returns the conditions that two lists of columns are equal, NULL to NULL too.
func sameIn(a, b []plan.Column) (conds []*expr.Expr) {
	for i := range a {
		conds = append(conds, condition(expr.Same, a[i].Ref(), b[i].Ref()))
	}
	return conds
}

// maxCompared is the longest list in which a repeat is looked for.
const maxCompared = 128

// including returns conds with those of more that it lacks.
func including(conds []*expr.Expr, more ...*expr.Expr) []*expr.Expr {
	conds = slices.Clip(conds)
	for _, e := range more {
		if len(conds) > maxCompared || !slices.ContainsFunc(conds, e.Equals) || pinned(e) {
			conds = append(conds, e)
		}
	}
	return conds
}

// nullWith reports whether e is NULL whenever all the columns are.
func (s idSet) nullWith(e *expr.Expr) bool {
	switch {
	case e.Op != expr.Call:
		return isColumn(e) && s[e.ID]
	case e.Is(expr.And), e.Is(expr.Or), e.Is(expr.Coalesce):
		return every(e.Args, s.nullWith)
	case e.Is(expr.In), e.Is(expr.Not), e.Is(expr.Cast):
		return s.nullWith(e.Args[0])
	}
	f := expr.Find(e.Func)
	return (opposites[e.Func] != "" && len(e.Args) == 2 || f != nil && f.Strict) && slices.ContainsFunc(e.Args, s.nullWith)
}

// rejectedBy reports whether a condition is never true when all the columns are NULL.
func (s idSet) rejectedBy(cond *expr.Expr) bool {
	switch {
	case cond.Is(expr.And):
		return slices.ContainsFunc(cond.Args, s.rejectedBy)
	case cond.Is(expr.Or):
		return every(cond.Args, s.rejectedBy)
	case cond.Is(expr.IsNotNull):
		return s.nullWith(cond.Args[0])
	}
	return s.nullWith(cond)
}

// small reports whether e is worth repeating elsewhere.
func small(e *expr.Expr) bool {
	parts := 0
	return !e.Has(func(*expr.Expr) bool { parts++; return parts > maxInlined })
}
