package translate

import (
	"context"
	"slices"
	"strconv"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/pig/stores"
	"github.com/p2pmr/p2pmr/api/query/pig/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/source"
)

// Output is a relation that a statement computes.
type Output struct {
	*Relation
	// Store is nil for rows that are shown: their root has one column, of their text.
	Store *syntax.Store
	// Path is where Store's folder will be.
	Path string

	defines map[string]*syntax.Define
}

// Output returns that of a STORE, which later DEFINEs do not change. The caller sets its Path.
func (s *Scope) Output(ctx context.Context, store *syntax.Store) (Output, error) {
	r, err := s.Relation(ctx, store.In)
	return Output{Relation: r, Store: store, defines: s.defines}, err
}

// Plan is the roots of some outputs. That of output i writes to the staged folder named i.
type Plan struct {
	Roots []plan.Node
	IDs   *plan.IDs
	// Writes and Targets have an entry for each output that is stored.
	Writes  []*plan.Write
	Targets []*stores.Target
	// Paths are what it loads.
	Paths []syntax.Name
	// Ship is the local files of its commands, and Cache those that lie where its inputs do.
	Ship, Cache []string
	// Parallel is the greatest that an operator has asked for. It holds for the shuffles that have no number of their own.
	Parallel int
}

type builder struct {
	Plan
	*Scope
	ctx context.Context
	// checking stands empty rows in for inputs, since only the schema is wanted.
	checking bool
	sample   int64
	uses     map[*Relation]int
	shared   map[*Relation]*sharedRows
}

type sharedRows struct {
	record
	of *plan.Shared
}

func (s *Scope) newBuilder(ctx context.Context) *builder {
	return &builder{Plan: Plan{IDs: &plan.IDs{}}, Scope: s, ctx: ctx, uses: map[*Relation]int{}, shared: map[*Relation]*sharedRows{}}
}

// Build returns the plan of some outputs, in which what several need is computed once.
func (s *Scope) Build(ctx context.Context, outputs []Output) (_ *Plan, err error) {
	defer source.Catch(&err)
	b := s.newBuilder(ctx)
	for _, out := range outputs {
		b.count(out.Relation)
	}
	for i, out := range outputs {
		if made := b.rows(out.Relation); out.Store == nil {
			b.Roots = append(b.Roots, b.shown(made))
		} else {
			b.Roots = append(b.Roots, b.store(made, out, strconv.Itoa(i)))
		}
	}
	return &b.Plan, nil
}

// Sample returns a plan that shows a few rows of a relation, made of the first rows of each LOAD.
func (s *Scope) Sample(ctx context.Context, r *Relation, loaded, shown int64) (_ *Plan, err error) {
	defer source.Catch(&err)
	b := s.newBuilder(ctx)
	b.sample = loaded
	b.count(r)
	b.Roots = []plan.Node{&plan.Limit{Unary: over(b.shown(b.rows(r))), Count: shown}}
	return &b.Plan, nil
}

// repeated reports whether each reader of a relation computes it anew. A LOAD is no dearer than
// reading shared rows, and each reader of a GROUP has aggregates of its own in place of bags.
func (r *Relation) repeated() bool {
	switch r.op.Verb {
	case "load":
		return true
	case "alias":
		return r.Inputs[0].repeated()
	case "group", "cogroup", "cube":
		return !slices.ContainsFunc(r.Inputs, func(in *Relation) bool { return in.op.Verb != "load" && in.repeated() })
	}
	return false
}

func (b *builder) count(r *Relation) {
	if b.uses[r]++; b.uses[r] == 1 || r.repeated() {
		for _, in := range r.reads() {
			b.count(in)
		}
	}
}

// rows returns a relation with columns of its own.
func (b *builder) rows(r *Relation) *rows {
	if b.checking {
		columns := b.columns(r.Schema)
		if r.Schema == nil {
			columns = []plan.Column{b.IDs.New("", datum.Loose)}
		}
		return &rows{&plan.Values{Leaf: plan.Leaf{Out: columns}}, record{valuesOf(columns), r.Schema == nil}}
	} else if b.uses[r] < 2 || r.repeated() {
		return b.operator(r)
	}
	s := b.shared[r]
	if s == nil {
		made := b.operator(r)
		b.settle(made)
		s = &sharedRows{made.record, &plan.Shared{In: made.node}}
		b.shared[r] = s
	}
	use, renamed := &plan.Use{Of: s.of}, map[int]*expr.Expr{}
	for _, c := range s.of.In.Columns() {
		use.Out = append(use.Out, b.IDs.New(c.Name, c.Type))
		renamed[c.ID] = use.Out[len(use.Out)-1].Ref()
	}
	made := &rows{use, record{loose: s.loose}}
	for _, f := range s.fields {
		made.fields = append(made.fields, value{name: f.name, Expr: f.Rewrite(func(e *expr.Expr) *expr.Expr {
			if e.Op == expr.Column {
				return renamed[e.ID]
			}
			return e
		})})
	}
	return made
}

func (b *builder) operator(r *Relation) *rows {
	b.Parallel = max(b.Parallel, r.op.Parallel)
	ins := make([]*frame, len(r.Inputs))
	for i, in := range r.Inputs {
		made := b.rows(in)
		ins[i] = &frame{builder: b, relation: r, rows: made, record: made.record, joined: map[*Relation]record{}}
	}
	switch r.op.Verb {
	case "alias":
		return ins[0].rows
	case "load":
		return b.load(r)
	case "foreach":
		return ins[0].foreach(r.op)
	case "group", "cogroup":
		return b.cogroup(r, ins)
	case "cube":
		return ins[0].cube(r.op)
	case "join", "cross":
		return b.join(r, ins)
	case "union":
		return b.union(r.op, ins)
	case "stream":
		return ins[0].stream(r.op)
	default:
		return ins[0].simple(r.op)
	}
}
