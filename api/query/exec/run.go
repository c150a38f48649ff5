package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/p2pmr/p2pmr/api/query/exec/spill"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// source gives some rows to a sink.
type source = func(vec.Sink) error

// given is a node that an operator puts in a plan of its own.
type given struct {
	plan.Leaf
	rows source
}

// runner is one Run. Each operator runs its inputs with a sink of its own, all on one goroutine.
type runner struct {
	*Env
	space *spill.Space
	// lastID is that of the last column that an operator made for itself. They are negative.
	lastID int
}

// Run gives the rows of a plan to a sink.
func Run(env *Env, root plan.Node, to vec.Sink) error {
	space := &spill.Space{Context: cmp.Or(env.Context, context.Background()), Budget: env.Budget, Scratch: env.Scratch, Progress: env.Progress}
	if space.Progress == nil {
		space.Progress = func() {}
	}
	return (&runner{Env: env, space: space}).run(root, nil, to)
}

// run runs a node. It may, but need not, leave out the rows that hints reject.
func (r *runner) run(node plan.Node, hints []hint, to vec.Sink) error {
	defer r.Scope()() // its functions are dropped
	switch n := node.(type) {
	case *given:
		return n.rows(to)
	case *plan.Scan:
		return r.scan(n, hints, to)
	case *plan.Receive:
		return r.Receive(n, r.ticking(to))
	case *plan.Values:
		return values(n, to)
	case *plan.Filter:
		return r.filter(n, hints, to)
	case *plan.Project:
		return r.project(n.In, [][]*expr.Expr{n.Exprs}, renamed(hints, n.Out, n.Exprs), to)
	case *plan.Expand:
		return r.project(n.In, n.Rows, nil, to)
	case *plan.Generate:
		return r.generate(n, to)
	case *plan.Union:
		for _, in := range n.Ins {
			if err := r.run(in, renamed(hints, n.Out, plan.Refs(in.Columns())), to); err != nil {
				return err
			}
		}
		return nil
	case *plan.Distribute:
		return r.run(n.In, hints, to)
	case *plan.Limit:
		return r.limit(n, to)
	case *plan.Sort:
		return r.sort(n, to)
	case *plan.Aggregate:
		return r.aggregate(n, hints, to)
	case *plan.Join:
		return r.join(n, firstPlaces(len(n.Columns())), hints, to)
	case *plan.Window:
		return r.window(n, to)
	case *plan.Script:
		return r.script(n, to)
	case *plan.Write:
		return r.write(n)
	}
	return fmt.Errorf("no operator runs a %T", node)
}

// ticking returns a sink that also tells of progress, and stops when the task does.
func (r *runner) ticking(to vec.Sink) vec.Sink {
	return func(b *vec.Batch) error {
		if err := r.space.Tick(); err != nil {
			return err
		}
		return to(b)
	}
}

// stop is how a sink ends its input early. Each has its own, so that none is taken for another's.
type stop struct{ _ byte }

func (*stop) Error() string { return "no more rows are wanted" }

// unless returns err, or nil if that is this stop.
func (s *stop) unless(err error) error {
	if errors.Is(err, s) {
		return nil
	}
	return err
}
