// Package library registers Pig's functions and serdes with the engine, and makes calls of them.
// Every process that runs tasks imports it.
package library

import (
	"fmt"
	"slices"
	"strings"

	_ "github.com/p2pmr/p2pmr/api/query/aggs"    // count, sum and the like
	_ "github.com/p2pmr/p2pmr/api/query/builtin" // the operators
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// The functions that the translation looks for.
const (
	// MakeTuple makes a tuple of its arguments.
	MakeTuple = "pig.tuple"
	// Split cuts a line at a separator, into a tuple with no schema.
	Split = "pig.split"
)

const (
	itemFunc = "pig.item"
	castFunc = "pig.cast"
)

// register adds a function whose calls this package makes with the right types.
func register(name string, strict bool, each func(*define.Row)) *expr.Func {
	f := define.Lenient(name, "any* > any", "", each)
	f.Strict, f.Bind = strict, nil
	return f
}

func init() {
	register(MakeTuple, false, func(r *define.Row) { r.Set(types.Tuple(r.Values())) })
	register(itemFunc, true, func(r *define.Row) { r.Set(datum.Field(r.Value(0), int(r.Int(1)))) })
	register(castFunc, true, castRow)
	register(Split, true, func(r *define.Row) {
		var tuple types.Tuple
		for piece := range strings.SplitSeq(strings.Clone(r.Str(0)), r.Str(1)) {
			if tuple = append(tuple, nil); piece != "" {
				tuple[len(tuple)-1] = types.Bytes(piece)
			}
		}
		r.Set(tuple)
	})
	register("pig.piece", true, func(r *define.Row) {
		piece, rest, _ := strings.Cut(r.Str(0), r.Str(1))
		for n := r.Int(2); n > 0 && (piece != "" || rest != ""); n-- {
			piece, rest, _ = strings.Cut(rest, r.Str(1))
		}
		if r.SetStr(piece); piece == "" {
			r.SetNull()
		}
	})
	register("pig.rest", true, func(r *define.Row) { r.Set(tupleAt(r, 0)[min(int(r.Int(1)), len(tupleAt(r, 0))):]) })
	register("pig.join_tuples", false, func(r *define.Row) {
		all := types.Tuple{}
		for i := range r.Args {
			if all = append(all, tupleAt(r, i)...); r.Null(i) {
				all = append(all, nil)
			}
		}
		r.Set(all)
	})
	register("pig.lookup", true, func(r *define.Row) {
		m := r.Value(0).(types.Entries)
		if at := slices.IndexFunc(m.Keys, func(key types.Value) bool { return key.(string) == r.Str(1) }); at >= 0 {
			r.Set(m.Values[at])
		} else {
			r.SetNull()
		}
	})
	register("pig.base_name", true, func(r *define.Row) { r.SetStr(r.Str(0)[strings.LastIndexByte(r.Str(0), '/')+1:]) })
	register("pig.equal", true, func(r *define.Row) { r.SetBool(datum.Equal(r.Value(0), r.Value(1))) })
	register("pig.assert", false, func(r *define.Row) {
		if r.SetBool(true); r.Null(0) || r.Int(0) == 0 {
			r.Check(fmt.Errorf("a row breaks the condition: %s", r.Str(1)))
		}
	}).Volatile = true
	register("pig.line", false, func(r *define.Row) {
		line := append(r.Buf, '(')
		for i, v := range r.Args {
			if i > 0 {
				line = append(line, ',')
			}
			line = datum.AppendAt(line, v, r.At)
		}
		r.SetBytes(append(line, ')'))
	})
}

func tupleAt(r *define.Row, i int) types.Tuple {
	tuple, _ := r.Value(i).(types.Tuple) // null is like an empty one
	return tuple
}

// discard makes the result null, and counts that.
func discard(r *define.Row, what string, value types.Value) {
	if r.SetNull(); r.Env.Warn != nil {
		r.Env.Warn(what+" and became null", 1, quoted(datum.Text(value)))
	}
}

func quoted(s string) string { return fmt.Sprintf("%.40q", s) }

func castRow(r *define.Row) {
	var ok bool
	to := r.Call.Type
	switch from := r.Args[0].Type.Kind; {
	case from != types.String && from != types.Binary, to.Kind != types.Double && !to.Kind.Integer():
		converted := datum.Convert(r.Value(0), to)
		r.Set(converted)
		ok = converted != nil
	case to.Kind == types.Double:
		r.Out.Floats[r.At], ok = types.ParseDouble(r.Str(0))
	default:
		r.Out.Ints[r.At], ok = datum.ParseInt(r.Str(0), to.Kind)
	}
	if !ok {
		discard(r, "values that could not be cast", r.Value(0))
	}
}

func integer(n int) *expr.Expr { return expr.Lit(int64(n), datum.Int) }
func text(s string) *expr.Expr { return expr.Lit(s, datum.Chararray) }

// Cast casts by Pig's rules. The result has the names of t.
func Cast(e *expr.Expr, t *types.Type) *expr.Expr {
	from, to := e.Type.Kind, t.Kind
	switch {
	case e.Type.Equal(t) && (!to.Nested() || datum.Name(e.Type) == datum.Name(t)):
		return e
	case e.Op == expr.Literal:
		return expr.Lit(datum.Convert(e.Value, t), t)
	case from == types.Void:
		return expr.Lit(nil, t)
	case e.Is(castFunc) && e.Type.Equal(datum.Unknown):
		return Cast(e.Args[0], t)
	case e.Is(MakeTuple) && to == types.Struct && len(e.Args) == len(t.Fields):
		return Shape(e, t.Fields)
	case from == types.Binary && to == types.String, from == types.String && to == types.Binary,
		from == types.Int && to == types.BigInt, from.Integer() && to == types.Double:
		return expr.NewCall(expr.Cast, t, e)
	}
	return expr.NewCall(castFunc, t, e)
}

// Coerce casts as Pig does unasked: what has no type to any, and a number to a wider one.
func Coerce(e *expr.Expr, t *types.Type) (*expr.Expr, error) {
	if e.Type.Kind == types.Void || datum.Untyped(e.Type) || e.Type.Equal(t) || t.Kind.Number() && t.Equal(datum.Merge(t, e.Type)) {
		return Cast(e, t), nil
	}
	return nil, fmt.Errorf("%s is needed here, and this is %s", datum.Name(t), datum.Name(e.Type))
}

// Tuple makes one with the names of fields.
func Tuple(fields []types.Field, args []*expr.Expr) *expr.Expr {
	if len(args) == 0 {
		return expr.Lit(types.Tuple{}, datum.Loose)
	}
	return expr.NewCall(MakeTuple, types.StructOf(fields...), args...)
}

// Shape gives the fields of a tuple a schema, if there is one.
func Shape(tuple *expr.Expr, fields []types.Field) *expr.Expr {
	if fields == nil {
		return tuple
	}
	args := make([]*expr.Expr, len(fields))
	for i, f := range fields {
		args[i] = Cast(Item(tuple, i), f.Type)
	}
	return Tuple(fields, args)
}

// Item returns a field of a tuple, or null if there is none.
func Item(tuple *expr.Expr, i int) *expr.Expr {
	switch fields := tuple.Type.Fields; {
	case tuple.Is(Split):
		return expr.NewCall("pig.piece", datum.Bytearray, tuple.Args[0], tuple.Args[1], integer(i))
	case tuple.Type.Kind != types.Struct:
		return expr.NewCall(itemFunc, datum.Unknown, tuple, integer(i))
	case i >= len(fields):
		return expr.Lit(nil, datum.Bytearray)
	case tuple.Is(MakeTuple):
		return tuple.Args[i]
	default:
		return expr.NewCall(itemFunc, fields[i].Type, tuple, integer(i))
	}
}

// Substitute puts a tuple in the place of a column, and takes fields of it without making it.
func Substitute(e *expr.Expr, id int, tuple *expr.Expr) *expr.Expr {
	return e.Rewrite(func(part *expr.Expr) *expr.Expr {
		switch {
		case part.Op == expr.Column && part.ID == id:
			return tuple
		case part.Is(itemFunc):
			return Cast(Item(part.Args[0], int(part.Args[1].Value.(int64))), part.Type)
		case part.Is(castFunc):
			return Cast(part.Args[0], part.Type)
		}
		return part
	})
}

// Rest returns the fields of a tuple with no schema, from one on.
func Rest(tuple *expr.Expr, from int) *expr.Expr {
	if from == 0 {
		return tuple
	}
	return expr.NewCall("pig.rest", datum.Loose, tuple, integer(from))
}

// Concat returns the fields of several tuples as one with no schema. A null tuple gives one null.
func Concat(tuples []*expr.Expr) *expr.Expr {
	if len(tuples) == 1 && tuples[0].Is(Split) {
		return tuples[0]
	}
	return expr.NewCall("pig.join_tuples", datum.Loose, tuples...)
}

// Lookup is m#key.
func Lookup(m, key *expr.Expr) *expr.Expr { return expr.NewCall("pig.lookup", m.Type.Elem, m, key) }

// Equal compares tuples, bags or maps.
func Equal(a, b *expr.Expr) *expr.Expr { return expr.NewCall("pig.equal", datum.Boolean, a, b) }

// Unless returns e, or null where cond is null.
func Unless(cond, e *expr.Expr) *expr.Expr {
	return expr.NewCall(expr.Case, e.Type, expr.NewCall(expr.IsNotNull, datum.Boolean, cond), e, expr.Lit(nil, e.Type))
}

// Assert is true, or fails the statement.
func Assert(cond *expr.Expr, message string) *expr.Expr {
	if message == "" {
		message = "it has no message"
	}
	return expr.NewCall("pig.assert", datum.Boolean, cond, text(message))
}

// Text returns a tuple as DUMP shows it.
func Text(tuple *expr.Expr) *expr.Expr {
	if tuple.Is(MakeTuple) {
		return expr.NewCall("pig.line", datum.Chararray, tuple.Args...)
	}
	return Cast(tuple, datum.Chararray)
}

// Unqualified returns x of a::x.
func Unqualified(name string) string { return name[strings.LastIndexByte(name, ':')+1:] }

// BaseName returns the last part of a path.
func BaseName(path *expr.Expr) *expr.Expr {
	return expr.NewCall("pig.base_name", datum.Chararray, path)
}
