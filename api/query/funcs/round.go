package funcs

import (
	"errors"
	"math"
	"strconv"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// rounding is a way to drop digits.
type rounding uint8

const (
	halfUp rounding = iota
	halfEven
	towardZero
	floor
	ceiling
)

func init() {
	define.Then(define.Scalar("round", "number int? > $0", "(x[, places]) - rounded half away from zero", halfUp.each), bindRound)
	define.Then(define.Scalar("bround", "number int? > $0", "(x[, places]) - rounded half to even", halfEven.each), bindRound)
	define.Then(define.Scalar("trunc_number", "number int? > $0", "", towardZero.each), bindRound)
	define.Func("trunc", "", "(x[, places]) or trunc(date, 'MM' | 'Q' | 'YY') - a number cut short, or the first day of a month, quarter or year").Bind =
		func(args []*expr.Expr) (*expr.Expr, error) {
			if len(args) == 2 && !args[0].Type.Kind.Number() {
				return expr.Bind("trunc_date", args...)
			} else if len(args) == 0 || len(args) > 2 || !args[0].Type.Kind.Number() {
				return nil, errors.New("trunc takes a number and perhaps its places, or a date and a unit")
			}
			return expr.Bind("trunc_number", args...)
		}
	define.Then(define.Scalar("floor", "number > bigint", "(x) - the greatest whole number that is not above x", floor.each), bindWhole)
	define.Then(define.Scalar("ceil ceiling", "number > bigint", "(x) - the least whole number that is not below x", ceiling.each), bindWhole)
}

func bindWhole(call *expr.Expr) (*expr.Expr, error) {
	if t := call.Args[0].Type; t.Kind == types.Decimal {
		call.Type = types.DecimalOf(min(t.Precision-t.Scale+1, types.MaxPrecision), 0)
	}
	return call, nil
}

// bindRound gives a decimal the scale that is asked for, if that is a constant.
func bindRound(call *expr.Expr) (*expr.Expr, error) {
	t, places := call.Type, types.Value(int64(0))
	if t.Kind != types.Decimal {
		return call, nil
	} else if len(call.Args) > 1 {
		places, _ = define.Constant(call.Args[1], "") // one that varies keeps the type
	}
	if n, ok := places.(int64); ok {
		whole, scale := t.Precision-t.Scale, int(max(0, min(n, types.MaxPrecision)))
		if int(n) < t.Scale {
			whole++
		}
		call.Type = types.DecimalOf(max(1, min(whole+scale, types.MaxPrecision)), scale)
	}
	return call, nil
}

func (mode rounding) each(r *row) {
	from, to, places := r.Args[0].Type, r.Out.Type, int(max(-400, min(r.IntOr(1, 0), 400)))
	switch {
	case from.Kind == types.Decimal:
		n, ok := mode.decimal(types.Dec{Digits: r.Wide(0), Scale: from.Scale}, places).Rescale(to.Precision, to.Scale)
		if r.SetWide(n); !ok {
			r.SetNull()
		}
	case from.Kind.Integer():
		n, _ := mode.decimal(types.Dec{Digits: types.Wide(r.Int(0))}, places).Rescale(types.MaxPrecision, 0) // it has at most 20 digits
		r.SetInt(to.Kind.Wrap(int64(n.Low)))
	case to.Kind == types.BigInt:
		r.SetInt(types.BigInt.Clamp(mode.float(r.Float(0), 0)))
	case to.Kind == types.Float:
		r.SetFloat(float64(float32(mode.float(r.Float(0), places))))
	default:
		r.SetFloat(mode.float(r.Float(0), places))
	}
}

// decimal returns d with at most so many places. Its scale may be negative.
func (mode rounding) decimal(d types.Dec, places int) types.Dec {
	drop := d.Scale - places
	if drop <= 0 {
		return d
	} else if drop > types.MaxPrecision {
		return types.Dec{}
	}
	unit := types.Pow10(drop)
	n, rest := d.Digits.QuoRem(unit)
	half, sign := rest.Abs().Cmp(unit.Sub(rest.Abs())), rest.Sign()
	if mode == halfUp && half >= 0 || mode == halfEven && (half > 0 || half == 0 && n.Low&1 == 1) || mode == floor && sign < 0 || mode == ceiling && sign > 0 {
		n = n.Add(types.Wide(int64(sign)))
	}
	return types.Dec{Digits: n, Scale: places}
}

var toWhole = [...]func(float64) float64{math.Round, math.RoundToEven, math.Trunc, math.Floor, math.Ceil}

// float rounds the decimal that f prints as, so that 1.005 goes up although the double is a little less.
func (mode rounding) float(f float64, places int) float64 {
	if places == 0 || math.IsNaN(f) || math.IsInf(f, 0) {
		return toWhole[mode](f) + 0
	}
	var room [40]byte
	printed := strconv.AppendFloat(room[:0], math.Abs(f), 'e', -1, 64)
	digits, scale, i := int64(0), -1, 0
	for ; printed[i] != 'e'; i++ {
		if printed[i] != '.' {
			digits, scale = digits*10+int64(printed[i]-'0'), scale+1
		}
	}
	exponent, _ := strconv.Atoi(string(printed[i+1:])) // it was just printed
	d := mode.decimal(types.Dec{Digits: types.Wide(digits), Scale: scale - exponent}, places)
	printed = strconv.AppendInt(append(strconv.AppendUint(room[:0], d.Digits.Low, 10), 'e'), int64(-d.Scale), 10)
	rounded, _ := strconv.ParseFloat(string(printed), 64) // too large is infinite
	return math.Copysign(rounded, f) + 0
}
