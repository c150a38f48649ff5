// Package datum holds Pig's view of the engine's types and values: their names, text forms and casts.
package datum

import (
	"strings"

	"github.com/p2pmr/p2pmr/api/query/types"
)

// bigScale is the number of digits that a bigdecimal has after its point.
const bigScale = 18

// The types of Pig that have no parts.
var (
	Null       = types.Of(types.Void)
	Boolean    = types.Of(types.Boolean)
	Int        = types.Of(types.Int)
	Long       = types.Of(types.BigInt)
	Float      = types.Of(types.Float)
	Double     = types.Of(types.Double)
	Chararray  = types.Of(types.String)
	Bytearray  = types.Of(types.Binary)
	Datetime   = types.Of(types.Timestamp)
	BigInteger = types.DecimalOf(types.MaxPrecision, 0)
	BigDecimal = types.DecimalOf(types.MaxPrecision, bigScale)
	// Unknown is what Pig also calls bytearray: a value whose type shows only as the script runs.
	Unknown = types.Of(types.Any)
	// Loose is a tuple with no schema. Its values are of types.Tuple, and differ in length.
	Loose = &types.Type{Kind: types.Any, Length: 1}
)

// Simple returns the type of a name in lower case, or nil.
func Simple(name string) *types.Type {
	for _, t := range []*types.Type{Int, Long, Float, Double, Chararray, Bytearray, Boolean, Datetime, BigInteger, BigDecimal} {
		if Name(t) == name {
			return t
		}
	}
	return nil
}

// Bag returns the type of a bag of tuples.
func Bag(tuple *types.Type) *types.Type { return NamedBag("", tuple) }

// NamedBag is Bag with a name for the tuple, which only DESCRIBE shows.
func NamedBag(name string, tuple *types.Type) *types.Type {
	return &types.Type{Kind: types.Array, Elem: tuple, Fields: []types.Field{{Name: name, Type: Null}}}
}

// Map returns the type of a map.
func Map(value *types.Type) *types.Type { return types.MapOf(Chararray, value) }

// IsLoose reports whether t is a tuple with no schema.
func IsLoose(t *types.Type) bool { return t.Kind == types.Any && t.Length == Loose.Length }

// IsTuple reports whether t is a tuple, with a schema or without.
func IsTuple(t *types.Type) bool { return t.Kind == types.Struct || IsLoose(t) }

// Untyped reports whether Pig would call t bytearray.
func Untyped(t *types.Type) bool { return t.Kind == types.Binary || t.Kind == types.Any && !IsLoose(t) }

// Name spells a type as DESCRIBE does.
func Name(t *types.Type) string {
	switch {
	case IsTuple(t):
		return "(" + Schema(t.Fields) + ")"
	case Untyped(t), t.Kind == types.Void:
		return "bytearray"
	}
	switch t.Kind {
	case types.BigInt:
		return "long"
	case types.String:
		return "chararray"
	case types.Timestamp:
		return "datetime"
	case types.Decimal:
		if t.Scale == 0 {
			return "biginteger"
		}
		return "bigdecimal"
	case types.Array:
		tuple := types.Field{Type: t.Elem}
		if len(t.Fields) > 0 {
			tuple.Name = t.Fields[0].Name
		}
		return "{" + Schema([]types.Field{tuple}) + "}"
	case types.Map:
		if Untyped(t.Elem) {
			return "map[]"
		}
		return "map[" + Name(t.Elem) + "]"
	}
	return t.Kind.String()
}

// Schema spells fields as DESCRIBE does, with no brackets around them.
func Schema(fields []types.Field) string {
	parts := make([]string, len(fields))
	for i, f := range fields {
		if parts[i] = Name(f.Type); f.Name != "" {
			parts[i] = f.Name + ": " + parts[i]
		}
	}
	return strings.Join(parts, ",")
}

func rank(t *types.Type) int {
	if t.Kind == types.Decimal {
		return int(types.Double) + 1 + t.Scale
	}
	return int(t.Kind)
}

// Merge returns the type that holds the values of two others, with the names of the first, or nil if there is none.
func Merge(a, b *types.Type) *types.Type {
	switch {
	case a.Equal(b), b.Kind == types.Void:
		return a
	case Untyped(a) && Untyped(b):
		return Unknown
	case a.Kind == types.Void, Untyped(a):
		return b
	case Untyped(b):
		return a
	case a.Kind.Number() && b.Kind.Number():
		if rank(a) < rank(b) {
			a, b = b, a
		}
		if a.Kind == types.Decimal && (b.Kind == types.Float || b.Kind == types.Double) {
			return BigDecimal
		}
		return a
	case IsTuple(a) && IsTuple(b):
		return mergeTuples(a, b)
	case a.Kind == types.Array && b.Kind == types.Array:
		if IsLoose(a.Elem) { // which is also the type of the constant {}
			return a
		}
		return Bag(mergeTuples(a.Elem, b.Elem))
	case a.Kind == types.Map && b.Kind == types.Map:
		return Map(Unknown)
	}
	return nil
}

func mergeTuples(a, b *types.Type) *types.Type {
	if IsLoose(a) || IsLoose(b) || len(a.Fields) != len(b.Fields) {
		return Loose
	}
	fields := make([]types.Field, len(a.Fields))
	for i, f := range a.Fields {
		if f.Type = Merge(f.Type, b.Fields[i].Type); f.Type == nil {
			f.Type = Unknown
		}
		fields[i] = f
	}
	return types.StructOf(fields...)
}

// Castable reports whether a script may cast from one type to another.
func Castable(from, to *types.Type) bool {
	switch {
	case from.Equal(to), from.Kind == types.Void, Untyped(from):
		return true
	case IsTuple(from) && IsTuple(to):
		if IsLoose(from) || IsLoose(to) {
			return true
		}
		for i, f := range from.Fields {
			if len(from.Fields) != len(to.Fields) || !Untyped(to.Fields[i].Type) && !Castable(f.Type, to.Fields[i].Type) {
				return false
			}
		}
		return true
	case from.Kind.Nested() || IsLoose(from):
		return from.Kind == to.Kind && !IsLoose(from) && (Untyped(to.Elem) || Castable(from.Elem, to.Elem))
	case Untyped(to), to.Kind.Nested(), IsLoose(to):
		return false
	}
	return true
}
