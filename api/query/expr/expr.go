// Package expr holds typed expressions, the functions that they call, and their evaluation on batches.
package expr

import (
	"iter"
	"reflect"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/types"
)

// Op is what an expression is.
type Op uint8

// The ops.
const (
	Column Op = iota
	Literal
	Call
)

// Expr is a typed expression. It is never changed once it is made, so it may be shared.
type Expr struct {
	Op   Op
	Type *types.Type
	// ID is that of a Column.
	ID int
	// Value is that of a Literal.
	Value types.Value
	// Func names the function of a Call. Operators and casts are functions too.
	Func string
	Args []*Expr
}

// The functions that the optimizer and the operators know. The arguments of a comparison have one
// type, and those of the branches of Case have that of its result.
const (
	And          = "and" // of two or more
	Or           = "or"  // of two or more
	Not          = "not"
	Equal        = "="
	NotEqual     = "<>"
	Less         = "<"
	LessEqual    = "<="
	Greater      = ">"
	GreaterEqual = ">="
	Same         = "<=>"
	IsNull       = "isnull"
	IsNotNull    = "isnotnull"
	In           = "in"      // a value, and then the list
	Between      = "between" // a value, the least and the most; that of a column is bound as two comparisons
	Like         = "like"    // text and pattern
	Case         = "case"    // condition and result in turn, and last what holds otherwise
	Coalesce     = "coalesce"
	Cast         = "cast"   // by Hive's rules, to the type of the call
	Index        = "index"  // an array and a place, or a map and a key
	Field        = "field"  // a struct, or an array of them, and the literal place of the field
	Bucket       = "bucket" // the literals version and count, and then the columns: the number of their bucket
)

// Ref returns a reference to a column.
func Ref(id int, t *types.Type) *Expr { return &Expr{Op: Column, Type: t, ID: id} }

// Lit returns a literal.
func Lit(value types.Value, t *types.Type) *Expr { return &Expr{Op: Literal, Type: t, Value: value} }

// Bool returns TRUE or FALSE.
func Bool(b bool) *Expr { return Lit(b, types.Of(types.Boolean)) }

// NewCall returns a call whose arguments already have the types that the function takes. Bind sees to that.
func NewCall(name string, result *types.Type, args ...*Expr) *Expr {
	return &Expr{Op: Call, Type: result, Func: name, Args: args}
}

// Is reports whether e calls a function.
func (e *Expr) Is(name string) bool { return e.Op == Call && e.Func == name }

// Equals reports whether two expressions are written alike.
func (e *Expr) Equals(other *Expr) bool {
	return e == other || e.Op == other.Op && e.ID == other.ID && e.Func == other.Func && e.Type.Equal(other.Type) &&
		reflect.DeepEqual(e.Value, other.Value) && slices.EqualFunc(e.Args, other.Args, (*Expr).Equals)
}

// All ranges over e, which may be nil, and all that is within it.
func (e *Expr) All() iter.Seq[*Expr] {
	return func(yield func(*Expr) bool) { e.Has(func(part *Expr) bool { return !yield(part) }) }
}

// Has reports whether a test holds for e, which may be nil, or for any expression within it.
func (e *Expr) Has(test func(*Expr) bool) bool {
	return e != nil && (test(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Has(test) }))
}

// Rewrite returns e, which may be nil, with each part replaced by what change makes of it, from the leaves up.
func (e *Expr) Rewrite(change func(*Expr) *Expr) *Expr {
	if e == nil {
		return nil
	}
	changed := e
	for i, arg := range e.Args {
		if now := arg.Rewrite(change); now != arg {
			if changed == e {
				changed = NewCall(e.Func, e.Type, slices.Clone(e.Args)...)
			}
			changed.Args[i] = now
		}
	}
	return change(changed)
}

// Conjuncts returns the conditions that e joins by AND. Of nil there are none.
func Conjuncts(e *Expr) (all []*Expr) {
	if e == nil {
		return nil
	} else if !e.Is(And) {
		return []*Expr{e}
	}
	for _, arg := range e.Args {
		all = append(all, Conjuncts(arg)...)
	}
	return all
}

// AllOf undoes Conjuncts.
func AllOf(conditions []*Expr) *Expr {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	return NewCall(And, types.Of(types.Boolean), conditions...)
}
