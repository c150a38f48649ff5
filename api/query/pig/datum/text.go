package datum

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// Append adds a value as DUMP shows it.
func Append(dst []byte, value types.Value) []byte {
	switch v := value.(type) {
	case bool:
		return strconv.AppendBool(dst, v)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case float32:
		return types.AppendFloat(dst, v)
	case float64:
		return types.AppendDouble(dst, v)
	case string:
		return append(dst, v...)
	case types.Bytes:
		return append(dst, v...)
	case types.Dec:
		v = v.Trim()
		return types.AppendDecimal(dst, v.Digits, v.Scale)
	case types.Instant:
		return Time(v).AppendFormat(dst, "2006-01-02T15:04:05.000Z")
	case types.Tuple:
		return append(AppendAll(append(dst, '('), v, ","), ')')
	case types.List:
		return append(AppendAll(append(dst, '{'), v, ","), '}')
	case types.Entries:
		dst = append(dst, '[')
		for i, key := range v.Keys {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = Append(append(Append(dst, key), '#'), v.Values[i])
		}
		return append(dst, ']')
	}
	return dst
}

// AppendAll adds values with a separator between them.
func AppendAll(dst []byte, values []types.Value, separator string) []byte {
	for i, v := range values {
		if i > 0 {
			dst = append(dst, separator...)
		}
		dst = Append(dst, v)
	}
	return dst
}

// AppendAt is Append for a value of a vector. It boxes none of the usual types.
func AppendAt(dst []byte, v *vec.Vector, row int) []byte {
	switch {
	case v.IsNull(row):
		return dst
	case v.Layout() == vec.Strings:
		return append(dst, v.Strings[row]...)
	case v.Type.Kind.Integer():
		return strconv.AppendInt(dst, v.Ints[row], 10)
	case v.Type.Kind == types.Double:
		return types.AppendDouble(dst, v.Floats[row])
	}
	return Append(dst, v.Value(row))
}

// Text returns a value as DUMP shows it.
func Text(value types.Value) string {
	if s, ok := value.(string); ok {
		return s
	}
	return string(Append(nil, value))
}

// Time returns a datetime, in UTC.
func Time(t types.Instant) time.Time { return types.TimeOf(types.Int128(t)).UTC() }

// Instant returns the datetime of a time, which counts whole milliseconds.
func Instant(t time.Time) types.Instant {
	return types.Instant(types.TimestampOf(t.UTC().Truncate(time.Millisecond)))
}

// ParseInt reads an int or long as Pig does: 7.9 is 7, and 7L too.
func ParseInt(text string, kind types.Kind) (int64, bool) {
	text = strings.TrimSpace(text)
	if n, ok := types.ParseInt(text, kind); ok {
		return n, true
	}
	if digits, ok := strings.CutSuffix(strings.ToLower(text), "l"); ok && kind == types.BigInt {
		return types.ParseInt(digits, kind)
	}
	f, ok := types.ParseDouble(text)
	if !ok || !(math.Abs(f) < math.MaxInt64) {
		return 0, false
	}
	return int64(f), kind.Wrap(int64(f)) == int64(f)
}

func valid[T any](value T, ok bool) types.Value {
	if !ok {
		return nil
	}
	return value
}

// Parse returns the value that a text spells, or nil. It keeps no part of the text.
func Parse(text string, t *types.Type) types.Value {
	switch trimmed := strings.TrimSpace(text); {
	case t.Kind == types.String:
		return strings.Clone(text)
	case Untyped(t):
		return types.Bytes(strings.Clone(text))
	case t.Kind.Integer():
		return valid(ParseInt(text, t.Kind))
	case t.Kind == types.Double:
		return valid(types.ParseDouble(text))
	case t.Kind == types.Float:
		f, ok := types.ParseFloat(text)
		return valid(float32(f), ok)
	case t.Kind == types.Decimal:
		digits, ok := types.ParseDecimal(trimmed, t.Precision, t.Scale)
		return valid(types.Dec{Digits: digits, Scale: t.Scale}, ok && (t.Scale > 0 || !strings.Contains(text, ".")))
	case t.Kind == types.Boolean:
		yes := strings.EqualFold(trimmed, "true")
		return valid(yes, yes || strings.EqualFold(trimmed, "false"))
	case t.Kind == types.Timestamp:
		return parseTime(trimmed)
	default:
		return parseNested(trimmed, t)
	}
}

func parseTime(text string) types.Value {
	text = strings.Replace(text, " ", "T", 1)
	for _, clock := range []string{"2006-01-02T15:04:05", "2006-01-02", "2006-01-02T15:04", "2006-01-02T15", "2006-01", "2006"} {
		for _, zone := range []string{"Z07:00", "", "Z0700", "Z07"} {
			if t, err := time.Parse(clock+zone, text); err == nil {
				return Instant(t)
			}
		}
	}
	return nil
}

// parts cuts what stands between two brackets at the commas that are within no others.
func parts(text, brackets string) (all []string, ok bool) {
	if len(text) < 2 || text[0] != brackets[0] || text[len(text)-1] != brackets[1] {
		return nil, false
	}
	depth, start := 0, 1
	for i := 1; i < len(text)-1; i++ {
		switch text[i] {
		case '(', '{', '[':
			depth++
		case ')', '}', ']':
			depth--
		case ',':
			if depth == 0 {
				all, start = append(all, text[start:i]), i+1
			}
		}
	}
	if len(text) > 2 {
		all = append(all, text[start:len(text)-1])
	}
	return all, true
}

func parsePart(text string, t *types.Type) types.Value {
	if text == "" {
		return nil
	}
	return Parse(text, t)
}

func parseNested(text string, t *types.Type) types.Value {
	switch t.Kind {
	case types.Array:
		all, ok := parts(text, "{}")
		bag := make(types.List, len(all))
		for i, part := range all {
			bag[i] = parsePart(part, t.Elem)
			ok = ok && bag[i] != nil
		}
		return valid(bag, ok)
	case types.Map:
		all, ok := parts(text, "[]")
		var m MapBuilder
		for _, part := range all {
			key, value, found := strings.Cut(part, "#")
			m.Put(strings.Clone(key), parsePart(value, t.Elem))
			ok = ok && found
		}
		return valid(m.Entries, ok)
	}
	all, ok := parts(text, "()")
	return valid(Fit(len(all), t, func(i int, t *types.Type) types.Value { return parsePart(all[i], t) }), ok)
}

// Fit makes a tuple of a type from n fields. Missing ones are null, and extra ones are dropped.
func Fit(n int, t *types.Type, field func(int, *types.Type) types.Value) types.Tuple {
	if IsLoose(t) {
		tuple := make(types.Tuple, n)
		for i := range tuple {
			tuple[i] = field(i, Unknown)
		}
		return tuple
	}
	tuple := make(types.Tuple, len(t.Fields))
	for i := range min(n, len(tuple)) {
		tuple[i] = field(i, t.Fields[i].Type)
	}
	return tuple
}

// MapBuilder makes a map, in which the last value of a key wins.
type MapBuilder struct {
	types.Entries
	places map[string]int
}

// Put sets the value of a key.
func (m *MapBuilder) Put(key string, value types.Value) {
	if at, ok := m.places[key]; ok {
		m.Values[at] = value
		return
	} else if m.places == nil {
		m.places = map[string]int{}
	}
	m.places[key], m.Keys, m.Values = len(m.Keys), append(m.Keys, key), append(m.Values, value)
}
