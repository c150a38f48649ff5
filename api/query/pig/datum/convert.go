package datum

import (
	"math"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/api/query/types"
)

// Convert casts a value by its own kind. What cannot be cast gives nil.
func Convert(value types.Value, t *types.Type) types.Value {
	switch {
	case value == nil, t.Kind == types.Any && !IsLoose(t):
		return value
	case t.Kind == types.String:
		return Text(value)
	case t.Kind == types.Binary:
		return types.Bytes(Text(value))
	}
	switch v := value.(type) {
	case string:
		return Parse(v, t)
	case types.Bytes:
		return Parse(string(v), t)
	case bool:
		if v {
			return fromInteger(1, t)
		}
		return fromInteger(0, t)
	case int64:
		return fromInteger(v, t)
	case float32:
		return fromFloat(float64(v), 32, t)
	case float64:
		return fromFloat(v, 64, t)
	case types.Dec:
		return fromDecimal(v, t)
	case types.Instant:
		return fromInteger(Time(v).UnixMilli(), t)
	case types.Tuple:
		if IsTuple(t) {
			return Fit(len(v), t, func(i int, t *types.Type) types.Value { return Convert(v[i], t) })
		}
	case types.List:
		if t.Kind == types.Array {
			return types.List(convertAll(v, t.Elem))
		}
	case types.Entries:
		if t.Kind == types.Map {
			return types.Entries{Keys: v.Keys, Values: convertAll(v.Values, t.Elem)}
		}
	}
	return nil
}

func convertAll(values []types.Value, t *types.Type) []types.Value {
	converted := make([]types.Value, len(values))
	for i, v := range values {
		converted[i] = Convert(v, t)
	}
	return converted
}

func fromInteger(n int64, t *types.Type) types.Value {
	switch t.Kind {
	case types.Int, types.BigInt:
		return t.Kind.Wrap(n)
	case types.Boolean:
		return n != 0
	case types.Timestamp:
		return Instant(time.UnixMilli(n))
	case types.Float:
		return float32(n)
	case types.Double:
		return float64(n)
	case types.Decimal:
		return fromDecimal(types.Dec{Digits: types.Wide(n)}, t)
	}
	return nil
}

func fromFloat(f float64, bits int, t *types.Type) types.Value {
	switch t.Kind {
	case types.Int, types.BigInt:
		return t.Kind.Clamp(f)
	case types.Boolean:
		return f != 0
	case types.Float:
		return float32(f)
	case types.Double:
		return f
	case types.Decimal:
		if t.Scale == 0 {
			f = math.Trunc(f)
		}
		digits, ok := types.DecimalOfFloat(f, bits, t.Precision, t.Scale)
		return valid(types.Dec{Digits: digits, Scale: t.Scale}, ok)
	}
	return fromInteger(types.BigInt.Clamp(f), t)
}

func fromDecimal(d types.Dec, t *types.Type) types.Value {
	switch t.Kind {
	case types.Decimal:
		if t.Scale == 0 {
			return types.Dec{Digits: d.Whole()}
		}
		digits, ok := d.Rescale(t.Precision, t.Scale)
		return valid(types.Dec{Digits: digits, Scale: t.Scale}, ok)
	case types.Float, types.Double, types.Boolean:
		return fromFloat(d.Float(), 64, t)
	}
	return fromInteger(int64(d.Whole().Low), t)
}

// Equal compares values whose types may be unknown: bytes equal the value that they spell.
func Equal(a, b types.Value) bool { return Key(a) == Key(b) }

// Key returns a text that only equal values share.
func Key(value types.Value) string { return string(appendKey(nil, value)) }

func appendKey(dst []byte, value types.Value) []byte {
	var parts []types.Value
	switch v := value.(type) {
	case nil:
		return append(dst, 'n')
	case types.Tuple:
		dst, parts = append(dst, '('), v
	case types.List:
		dst, parts = append(dst, '{'), v
	case types.Entries:
		dst, parts = append(dst, '['), sortedPairs(v)
	default:
		text := Text(v)
		return append(append(Append(dst, int64(len(text))), ':'), text...)
	}
	for _, part := range parts {
		dst = appendKey(dst, part)
	}
	return append(dst, ')')
}

// Pairs returns the entries of a map as a bag.
func Pairs(m types.Entries) types.List {
	pairs := make(types.List, len(m.Keys))
	for i, key := range m.Keys {
		pairs[i] = types.Tuple{key, m.Values[i]}
	}
	return pairs
}

func sortedPairs(m types.Entries) types.List {
	pairs := Pairs(m)
	slices.SortFunc(pairs, types.Compare)
	return pairs
}

// Field returns a field of a tuple, which is null if there is none.
func Field(tuple types.Value, i int) types.Value {
	if t, _ := tuple.(types.Tuple); 0 <= i && i < len(t) {
		return t[i]
	}
	return nil
}
