package library

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/funcs/java"
	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// Arithmetic returns + - * / % or negative of numbers of one type, which is also that of the result.
func Arithmetic(operator string, args []*expr.Expr) (*expr.Expr, error) {
	t := args[0].Type
	if t.Kind == types.Decimal && operator != "negative" {
		return expr.NewCall("pig.decimal", t, args[0], args[1], text(operator)), nil
	} else if operator == "/" && t.Kind.Integer() {
		operator = "div"
	}
	call, err := expr.Bind(operator, args...)
	if err != nil {
		return nil, err
	}
	return Cast(call, t), nil
}

// decimal computes at the scale of a.
func decimal(operator string, a, b types.Dec) types.Value {
	if operator == "/" && a.Scale == 0 && b.Digits.Sign() != 0 {
		quotient, _ := a.Digits.QuoRem(b.Digits)
		return types.Dec{Digits: quotient}
	}
	compute := types.Dec.Add
	switch operator {
	case "-":
		compute = types.Dec.Sub
	case "*":
		compute = types.Dec.Mul
	case "/":
		compute = types.Dec.Div
	case "%":
		compute = types.Dec.Rem
	}
	digits, ok := compute(a, b, types.MaxPrecision, a.Scale)
	if !ok {
		return nil
	}
	return types.Dec{Digits: digits, Scale: a.Scale}
}

func init() {
	register("pig.decimal", true, func(r *define.Row) { r.Set(decimal(r.Str(2), r.Value(0).(types.Dec), r.Value(1).(types.Dec))) })
	unary := func(name string, f func(float64) float64) {
		builtin(name, "d", datum.Double, func(r *define.Row) { r.SetFloat(f(r.Float(0))) })
	}
	for name, f := range map[string]func(float64) float64{
		"CEIL": math.Ceil, "FLOOR": math.Floor, "SQRT": math.Sqrt, "CBRT": math.Cbrt, "EXP": math.Exp, "LOG": math.Log, "LOG10": java.Log10,
		"SIN": math.Sin, "COS": math.Cos, "TAN": math.Tan, "ASIN": math.Asin, "ACOS": math.Acos, "ATAN": math.Atan,
		"SINH": math.Sinh, "COSH": math.Cosh, "TANH": math.Tanh,
		piggybank + "RINT": math.RoundToEven, piggybank + "LOG1P": math.Log1p, piggybank + "EXPM1": math.Expm1,
	} {
		unary(name, f)
	}
	unary(piggybank+"toDegrees", func(x float64) float64 { return x * (180 / math.Pi) })
	unary(piggybank+"toRadians", func(x float64) float64 { return x * (math.Pi / 180) })
	unary(piggybank+"SIGNUM", func(x float64) float64 {
		if x == 0 || math.IsNaN(x) {
			return x
		}
		return math.Copysign(1, x)
	})
	for name, f := range map[string]func(x, y float64) float64{"POW": math.Pow, "HYPOT": math.Hypot, "ATAN2": math.Atan2} {
		builtin(piggybank+name, "dd", datum.Double, func(r *define.Row) { r.SetFloat(f(r.Float(0), r.Float(1))) })
	}
	for name, sign := range map[string]int{"MAX": 1, "MIN": -1} {
		builtin(piggybank+name, "aa", nil, func(r *define.Row) {
			if r.Set(r.Value(0)); sign*types.Compare(r.Value(0), r.Value(1)) < 0 {
				r.Set(r.Value(1))
			}
		}).finish = numeric
	}
	builtin("ABS", "a", nil, func(r *define.Row) {
		switch k := r.Call.Type.Kind; {
		case k.Integer():
			r.SetInt(k.Wrap(max(r.Int(0), -r.Int(0))))
		case k == types.Decimal:
			r.SetWide(r.Wide(0).Abs())
		default:
			r.SetFloat(math.Abs(r.Float(0)))
		}
	}).finish = numeric
	builtin("ROUND", "a", datum.Long, func(r *define.Row) {
		whole := math.Floor(r.Float(0))
		if r.Float(0)-whole >= 0.5 {
			whole++
		}
		r.SetInt(r.Call.Type.Kind.Clamp(whole))
	}).finish = floating(datum.Int)
	builtin("ROUND_TO", "ai?i", datum.Double, roundTo).finish = floating(datum.Float)
	builtin("RANDOM", "", datum.Double, func(r *define.Row) { r.SetFloat(random(r).Float64()) }).finish = distinguish
	builtin("UniqueID", "", datum.Chararray, func(r *define.Row) {
		n, _ := r.State.(uint64) // none so far
		r.State = n + 1
		r.SetBytes(fmt.Appendf(r.Buf, "%d-%d", r.Env.Seed, n))
	})
	expr.Find(internal("RANDOM")).Volatile, expr.Find(internal("UniqueID")).Volatile = true, true
}

// distinguish gives a call a seed of its own, so that two in one task draw different numbers.
func distinguish(call *expr.Expr) (*expr.Expr, error) {
	call.Args = []*expr.Expr{expr.Lit(rand.Int64(), datum.Long)}
	return call, nil
}

func random(r *define.Row) *rand.Rand {
	if r.State == nil {
		r.State = rand.New(rand.NewPCG(r.Env.Seed, uint64(r.Int(0))))
	}
	return r.State.(*rand.Rand)
}

// numeric gives a call the type of its arguments, which are doubles if they have none.
func numeric(call *expr.Expr) (_ *expr.Expr, err error) {
	if call.Type = datum.Merge(call.Args[0].Type, call.Args[len(call.Args)-1].Type); call.Type == nil || !call.Type.Kind.Number() {
		call.Type = datum.Double
	}
	for i := 0; i < len(call.Args) && err == nil; i++ {
		call.Args[i], err = Coerce(call.Args[i], call.Type)
	}
	return call, err
}

// floating makes the first argument a double, unless it is a float, which gives a result of another type.
func floating(ofFloat *types.Type) func(*expr.Expr) (*expr.Expr, error) {
	return func(call *expr.Expr) (_ *expr.Expr, err error) {
		switch call.Args[0].Type.Kind {
		case types.Float:
			call.Type = ofFloat
		case types.Decimal:
			call.Args[0] = Cast(call.Args[0], datum.Double)
		default:
			call.Args[0], err = Coerce(call.Args[0], datum.Double)
		}
		return call, err
	}
}

// roundTo rounds the shortest decimal text of a number, in one of the modes of Java's BigDecimal.
func roundTo(r *define.Row) {
	const halfEven, mostDigits = 6, 400
	bits, mode := 64, r.IntOr(2, halfEven)
	if r.Call.Type.Kind == types.Float {
		bits = 32
	}
	exact, ok := new(big.Rat).SetString(strconv.FormatFloat(math.Abs(r.Float(0)), 'e', -1, bits))
	if !ok || mode < 0 || mode > halfEven {
		discard(r, "numbers that could not be rounded", r.Value(0))
		return
	}
	scale, _ := new(big.Rat).SetString(fmt.Sprint("1e", min(max(r.Int(1), -mostDigits), mostDigits))) // it is a number
	exact.Mul(exact, scale)
	whole, rest := new(big.Int).QuoRem(exact.Num(), exact.Denom(), new(big.Int))
	inexact, negative := rest.Sign() != 0, r.Float(0) < 0
	half := rest.Lsh(rest, 1).Cmp(exact.Denom())
	if up := [...]bool{true, false, !negative, negative, half >= 0, half > 0, half > 0 || half == 0 && whole.Bit(0) == 1}; inexact && up[mode] {
		whole.Add(whole, big.NewInt(1))
	}
	if negative {
		whole.Neg(whole)
	}
	f, _ := exact.Quo(exact.SetInt(whole), scale).Float64() // the nearest will do
	r.Set(datum.Convert(f, r.Call.Type))
}
