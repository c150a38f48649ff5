package builtin

import (
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// nanoScale is the scale at which a timestamp is a decimal of seconds.
const nanoScale = 9

// cast makes x a value of a type that is not nested, and reports whether it is one. Only text is cast to text.
func (x *atom) cast(to *types.Type) (ok bool) {
	switch from := x.kind; {
	case vec.LayoutOf(from) == vec.Strings:
		ok = x.parse(to)
	case from == to.Kind && from != types.Decimal:
		ok = true
	case from == types.Date && to.Kind == types.Timestamp:
		x.exact.Digits, ok = types.JoinDay(x.int(), 0), true
	case from == types.Timestamp && to.Kind == types.Date:
		days, _ := types.SplitDay(x.exact.Digits)
		x.exact.Digits, ok = types.Wide(days), true
	case from == types.Float || from == types.Double:
		ok = x.castFloat(to)
	case from == types.Timestamp:
		if x.exact.Scale = nanoScale; to.Kind.Integer() {
			seconds, _ := types.SplitSecond(x.exact.Digits)
			x.exact = types.Dec{Digits: types.Wide(to.Kind.Wrap(seconds))}
		}
		ok = x.castExact(to)
	case from == types.Boolean || from.Number():
		ok = x.castExact(to)
	}
	x.kind, x.exact.Scale = to.Kind, to.Scale
	return ok
}

func (x *atom) parse(to *types.Type) (ok bool) {
	var n int64
	switch kind := to.Kind; {
	case kind.Integer():
		n, ok = types.ParseInt(types.Trim(x.text), kind)
	case kind == types.Boolean:
		n, ok = int64(expr.Bit(truthy(x.text))), true
	case kind == types.Date:
		n, ok = types.ParseDate(x.text)
	case kind == types.YearMonth:
		n, ok = types.ParseYearMonth(x.text)
	case kind == types.Float:
		x.float, ok = types.ParseFloat(x.text)
	case kind == types.Double:
		x.float, ok = types.ParseDouble(x.text)
	case kind == types.Decimal:
		x.exact.Digits, ok = types.ParseDecimal(x.text, to.Precision, to.Scale)
		return ok
	case kind == types.Timestamp:
		x.exact.Digits, ok = types.ParseTimestamp(x.text)
		return ok
	case kind == types.DayTime:
		x.exact.Digits, ok = types.ParseDayTime(x.text)
		return ok
	default:
		x.text, ok = to.Clip(x.text), kind != types.Void
	}
	x.exact.Digits = types.Wide(n)
	return ok
}

func truthy(s string) bool {
	return s != "" && s != "0" && !strings.EqualFold(s, "false") && !strings.EqualFold(s, "off") && !strings.EqualFold(s, "no")
}

// instantDigits bounds a timestamp that is made of a number, to some 300 million years.
const instantDigits = 25

// castExact casts a boolean, integer, decimal or timestamp. As a time, an integer is milliseconds and a decimal seconds.
func (x *atom) castExact(to *types.Type) (ok bool) {
	whole := x.kind <= types.BigInt
	switch kind := to.Kind; {
	case kind == types.Boolean:
		x.exact.Digits = types.Wide(int64(expr.Bit(x.exact.Digits.Sign() != 0)))
	case kind.Integer() && whole:
		x.exact.Digits = types.Wide(kind.Wrap(x.int()))
	case kind.Integer():
		x.exact.Digits = x.exact.Whole()
		n, fits := x.exact.Digits.Narrow()
		return fits && kind.Wrap(n) == n
	case kind == types.Decimal:
		x.exact.Digits, ok = x.exact.Rescale(to.Precision, to.Scale)
		return ok
	case kind == types.Double:
		x.float = x.exact.Float()
	case kind == types.Float && whole:
		x.float = float64(float32(x.int()))
	case kind == types.Float:
		x.float = float64(float32(x.exact.Float()))
	case kind == types.Timestamp && whole:
		x.exact.Digits = types.Product(x.int(), types.NanosPerSecond/1000)
	case kind == types.Timestamp:
		x.exact.Digits, ok = x.exact.Rescale(instantDigits, nanoScale)
		return ok
	default:
		return false
	}
	return true
}

func (x *atom) castFloat(to *types.Type) (ok bool) {
	bits := 64
	if x.kind == types.Float {
		bits = 32
	}
	switch kind := to.Kind; {
	case kind == types.Boolean:
		x.exact.Digits = types.Wide(int64(expr.Bit(x.float != 0)))
	case kind.Integer():
		x.exact.Digits = types.Wide(kind.Wrap(max(kind, types.Int).Clamp(x.float)))
	case kind == types.Float:
		x.float = float64(float32(x.float))
	case kind == types.Decimal:
		x.exact.Digits, ok = types.DecimalOfFloat(x.float, bits, to.Precision, to.Scale)
		return ok
	case kind == types.Timestamp:
		x.exact.Digits, ok = types.DecimalOfFloat(x.float, 64, instantDigits, nanoScale)
		return ok
	default:
		return kind == types.Double
	}
	return true
}
