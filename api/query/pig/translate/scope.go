// Package translate turns the relations of a Pig script into plans.
package translate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/pig/stores"
	"github.com/p2pmr/p2pmr/api/query/pig/syntax"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// maxLineage is the most operators between a LOAD and a result.
const maxLineage = 1000

// Resolver supplies users' own functions. It is asked before the built-in ones are.
type Resolver interface {
	// Function returns a call, or nil if it does not know the name. options are those of DEFINE.
	Function(name string, options []string, args []*expr.Expr) (*expr.Expr, error)
	// Storage returns a load or store function, or nil.
	Storage(name string) *stores.Storage
}

// Scope holds the aliases and definitions of a script.
type Scope struct {
	Files fsys.FS
	// Paths returns what the string of a LOAD names, once earlier STOREs have written there.
	Paths    func(ctx context.Context, list string) ([]string, error)
	Resolver Resolver

	aliases map[string]*Relation
	defines map[string]*syntax.Define
}

// Relation is an operator whose names have been looked up, so that later assignments do not change it.
type Relation struct {
	Alias string
	// Schema is nil if it is unknown.
	Schema []types.Field
	// Inner has the types of the aliases in its nested block.
	Inner  map[string]*types.Type
	Inputs []*Relation

	op      *syntax.Op
	depth   int
	scalars map[string]*Relation
	defines map[string]*syntax.Define
	paths   []string
	source  *stores.Source
}

// Aliases returns the names of the relations, in order.
func (s *Scope) Aliases() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(s.aliases)), func(alias string) bool { return alias == "@" })
}

// Has reports whether an alias names a relation.
func (s *Scope) Has(alias string) bool { return s.aliases[alias] != nil }

// Define takes a DEFINE.
func (s *Scope) Define(d *syntax.Define) {
	s.defines = maps.Clone(s.defines) // relations keep the old ones
	if s.defines == nil {
		s.defines = map[string]*syntax.Define{}
	}
	s.defines[d.Alias] = d
}

// Assign checks an operator, and names it. An ASSERT with no alias takes the place of its input.
func (s *Scope) Assign(ctx context.Context, alias string, op *syntax.Op) error {
	r, err := s.Relation(ctx, op)
	if err != nil {
		return err
	}
	if alias == "" && op.Verb == "assert" {
		alias = r.Inputs[0].Alias
	}
	if op.Verb == "alias" {
		r = &Relation{Schema: r.Schema, Inputs: []*Relation{r}, op: op, depth: r.depth + 1}
	}
	if s.aliases == nil {
		s.aliases = map[string]*Relation{}
	}
	if r.Alias, s.aliases["@"] = alias, r; alias != "" {
		s.aliases[alias] = r
	}
	return nil
}

// Split takes a SPLIT, which is a FILTER for each branch.
func (s *Scope) Split(ctx context.Context, split *syntax.Split) error {
	const input = "the input of SPLIT" // no alias can be called so
	if err := s.Assign(ctx, input, split.In); err != nil {
		return err
	}
	defer delete(s.aliases, input)
	operator := func(name string, args ...*syntax.Expr) *syntax.Expr {
		return &syntax.Expr{Pos: split.Pos, Form: syntax.Operator, Text: name, Args: args}
	}
	some := operator("or", &syntax.Expr{Value: false, Type: types.Of(types.Boolean)})
	for _, branch := range split.Branches {
		if branch.Cond != nil {
			some.Args = append(some.Args, branch.Cond)
		}
	}
	for _, branch := range split.Branches {
		op := &syntax.Op{Pos: split.Pos, Verb: "filter", Expr: branch.Cond, Inputs: []syntax.Input{{Op: &syntax.Op{Verb: "alias", Text: input}}}}
		if op.Expr == nil && split.All {
			op.Expr = operator("isnottrue", some)
		} else if op.Expr == nil {
			op.Expr = operator("not", some)
		}
		if err := s.Assign(ctx, branch.Alias, op); err != nil {
			return err
		}
	}
	return nil
}

// Relation checks an operator.
func (s *Scope) Relation(ctx context.Context, op *syntax.Op) (_ *Relation, err error) {
	defer source.Catch(&err)
	return s.relation(ctx, op), nil
}

func (s *Scope) relation(ctx context.Context, op *syntax.Op) *Relation {
	if op.Verb == "alias" {
		if s.aliases[op.Text] == nil {
			op.Failf("there is no alias %s%s", op.Text, source.Suggest(op.Text, s.Aliases()))
		}
		return s.aliases[op.Text]
	}
	r := &Relation{op: op, defines: s.defines, scalars: map[string]*Relation{}, Inner: map[string]*types.Type{}}
	for _, in := range op.Inputs {
		r.Inputs = append(r.Inputs, s.relation(ctx, in.Op))
	}
	b := s.newBuilder(ctx)
	b.checking = true
	if made := b.operator(r); !made.loose {
		r.Schema = made.schema()
	}
	op.Check(types.StructOf(r.Schema...).CheckSize())
	for _, in := range r.reads() {
		if r.depth = max(r.depth, in.depth+1); r.depth > maxLineage {
			op.Failf("more than %d operators lead here; STORE a result on the way, and LOAD it", maxLineage)
		}
	}
	return r
}

// reads returns its inputs, and the relations that it takes scalars from.
func (r *Relation) reads() []*Relation {
	return slices.AppendSeq(slices.Clone(r.Inputs), maps.Values(r.scalars))
}

// bind calls an operator of the engine on arguments whose types have been seen to.
func bind(name string, args ...*expr.Expr) *expr.Expr {
	e, err := expr.Bind(name, args...)
	if err != nil {
		source.Raise(fmt.Errorf("translate %s: %w", name, err))
	}
	return e
}
