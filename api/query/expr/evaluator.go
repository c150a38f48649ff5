package expr

import (
	"context"
	"time"

	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// compiler turns expressions into steps on batches whose columns have the given places.
type compiler struct {
	places map[int]int
	env    *Env
}

func newCompiler(layout []int, env *Env) *compiler {
	c := &compiler{places: make(map[int]int, len(layout)), env: env}
	for place, id := range layout {
		if _, earlier := c.places[id]; !earlier {
			c.places[id] = place
		}
	}
	if env == nil {
		c.env = &Env{
			Context: context.Background(), Now: time.Now(), Zone: time.UTC, Memory: 64 << 20,
			Warn: func(string, int64, string) {}, Defer: func(func() error) {},
		}
	}
	return c
}

// Program computes several expressions, and what they have in common only once. It is for one goroutine.
type Program struct{ scope *scope }

// CompileAll prepares expressions for batches whose columns have the IDs in layout.
func CompileAll(exprs []*Expr, layout []int, env *Env) (*Program, error) {
	s, err := newCompiler(layout, env).scope(exprs...)
	return &Program{s}, err
}

// Eval returns a vector for each expression. They may be the batch's own, must not be changed, and
// are borrowed until the next call. Only the columns that the expressions read are touched.
func (p *Program) Eval(b *vec.Batch) ([]*vec.Vector, error) { return p.scope.eval(b, vec.All(b.Rows)) }

// Evaluator computes one expression. It is for one goroutine.
type Evaluator struct {
	compiler *compiler
	expr     *Expr
	// A condition has one of these from the start, and the other once it is asked for.
	values *scope
	filter filter
}

// Compile is CompileAll for one expression. A nil env serves calls that need no files and no cleanup.
func Compile(e *Expr, layout []int, env *Env) (ev *Evaluator, err error) {
	ev = &Evaluator{compiler: newCompiler(layout, env), expr: e}
	if e.Type.Kind == types.Boolean && !Foreign(e) {
		ev.filter, err = ev.compiler.filter(e, true)
	} else {
		ev.values, err = ev.compiler.scope(e)
	}
	return ev, err
}

// Eval is like that of a Program.
func (ev *Evaluator) Eval(b *vec.Batch) (_ *vec.Vector, err error) {
	if ev.values == nil {
		if ev.values, err = ev.compiler.scope(ev.expr); err != nil {
			return nil, err
		}
	}
	results, err := ev.values.eval(b, vec.All(b.Rows))
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// Select returns, in order, the rows of which a condition is true. They must not be changed, and
// are borrowed until the next call.
func (ev *Evaluator) Select(b *vec.Batch) ([]int32, error) {
	if ev.filter == nil {
		ev.filter = ev.values.filter(truth(true))
	}
	return ev.filter(b, vec.All(b.Rows))
}

// Constant returns the value of an expression that reads no column.
func Constant(e *Expr, env *Env) (types.Value, error) {
	if e.Op == Literal {
		return e.Value, nil
	}
	if env != nil {
		defer env.Scope()() // its functions are dropped
	}
	s, err := newCompiler(nil, env).scope(e)
	if err != nil {
		return nil, err
	}
	results, err := s.eval(&vec.Batch{Rows: 1}, vec.All(1))
	if err != nil {
		return nil, err
	}
	return results[0].Value(0), nil
}

// Relabels reports whether a cast leaves every value as a vector holds it, and so costs nothing.
func Relabels(from, to *types.Type) bool {
	a, b := from.Kind, to.Kind
	switch {
	case from.Equal(to):
		return true
	case a.Integer() && b.Integer(), a == types.Float && b == types.Double:
		return a < b
	case b == types.Decimal:
		from = from.AsDecimal()
		return from.Kind == b && from.Scale == to.Scale && from.Precision <= to.Precision
	case b == types.String, b == types.Binary:
		return vec.LayoutOf(a) == vec.Strings
	case b.Text():
		return (a == b || a == types.Char) && from.Length <= to.Length
	}
	return a.Nested() && b == types.Any
}
