package funcs

import (
	"errors"
	"math"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/funcs/java"
	"github.com/p2pmr/p2pmr/api/query/types"
)

func init() {
	plain := func(name, usage string, f func(float64) float64) {
		define.Scalar(name, "double > double", "(x) - "+usage, func(r *row) { r.SetFloat(f(r.Float(0))) })
	}
	plain("sin", "the sine of radians", math.Sin)
	plain("cos", "the cosine of radians", math.Cos)
	plain("tan", "the tangent of radians", math.Tan)
	plain("asin", "the arc sine", math.Asin)
	plain("acos", "the arc cosine", math.Acos)
	plain("atan", "the arc tangent", math.Atan)
	plain("sinh", "the hyperbolic sine", math.Sinh)
	plain("cosh", "the hyperbolic cosine", math.Cosh)
	plain("tanh", "the hyperbolic tangent", math.Tanh)
	plain("exp", "e to the power x", math.Exp)
	plain("cbrt", "the cube root", math.Cbrt)
	plain("degrees", "radians in degrees", func(x float64) float64 { return x * 180 / math.Pi })
	plain("radians", "degrees in radians", func(x float64) float64 { return x / 180 * math.Pi })
	logarithm := func(name, usage string, f func(float64) float64) {
		define.Scalar(name, "double > double", "(x) - the logarithm to the base "+usage, func(r *row) { setIf(r, f(r.Float(0)), !(r.Float(0) <= 0)) })
	}
	logarithm("ln", "e", math.Log)
	logarithm("log2", "2", func(x float64) float64 { return math.Log(x) / math.Ln2 })
	logarithm("log10", "10", java.Log10)
	define.Scalar("log", "double double? > double", "([base, ]x) - the logarithm, to the base e unless told", func(r *row) {
		if x := r.Float(len(r.Args) - 1); r.Has(1) {
			setIf(r, math.Log(x)/math.Log(r.Float(0)), x > 0 && r.Float(0) > 1)
		} else {
			setIf(r, math.Log(x), x > 0)
		}
	})
	define.Scalar("sqrt", "double > double", "(x) - the square root", func(r *row) { setIf(r, math.Sqrt(r.Float(0)), !(r.Float(0) < 0)) })
	define.Scalar("power pow", "double double > double", "(x, y) - x to the power y", func(r *row) { r.SetFloat(math.Pow(r.Float(0), r.Float(1))) })
	define.Scalar("e", "> double", "() - Euler's number", func(r *row) { r.SetFloat(math.E) })
	define.Scalar("pi", "> double", "() - the circumference of a circle over its diameter", func(r *row) { r.SetFloat(math.Pi) })
	define.Scalar("factorial", "int > bigint", "(n) - the product of 1 to n, for n from 0 to 20", func(r *row) {
		product := int64(1)
		for i := range min(r.Int(0), 20) {
			product *= i + 1
		}
		if r.SetInt(product); r.Int(0) < 0 || r.Int(0) > 20 {
			r.SetNull()
		}
	})
	define.Then(define.Scalar("abs", "number > $0", "(x) - x without its sign", abs), promote)
	define.Then(define.Scalar("sign", "number > double", "(x) - -1, 0 or 1", sign), func(call *expr.Expr) (_ *expr.Expr, err error) {
		if call.Args[0].Type.Kind == types.Decimal {
			call.Type = integer
		} else {
			call.Args[0], err = expr.CastTo(call.Args[0], double)
		}
		return call, err
	})
	define.Then(define.Scalar("pmod", "number number > $0", "(a, b) - the remainder that has the sign of b", func(r *row) {
		if a, b := r.Int(0), r.Int(1); b == 0 {
			r.SetNull()
		} else if r.SetInt(a % b); a%b != 0 && (a < 0) != (b < 0) {
			r.SetInt(a%b + b)
		}
	}), bindPositiveModulo)
	defineShift("shiftleft", "left", func(n int64, by, _ uint) int64 { return n << by })
	defineShift("shiftright", "right, keeping the sign", func(n int64, by, _ uint) int64 { return n >> by })
	defineShift("shiftrightunsigned", "right, with zeros coming in", func(n int64, by, bits uint) int64 {
		return int64(uint64(n) << (64 - bits) >> (64 - bits) >> by)
	})
	define.Scalar("width_bucket", "double double double int > int", "(x, from, to, n) - which of n equal ranges holds x; 0 and n+1 are outside", widthBucket)
	define.Lenient("rand", "bigint? > double", "([seed]) - a random number from 0 up to 1; a seed gives Java's sequence", random).Volatile = true
}

func setIf(r *row, f float64, defined bool) {
	if r.SetFloat(f); !defined {
		r.SetNull()
	}
}

// promote gives the call the type that Java would compute in.
func promote(call *expr.Expr) (*expr.Expr, error) {
	if k := call.Type.Kind; k < types.Int {
		call.Type = integer
	} else if k == types.Float {
		call.Type = double
	}
	return call, nil
}

func abs(r *row) {
	switch k := r.Out.Type.Kind; k {
	case types.Double:
		r.SetFloat(math.Abs(r.Float(0)))
	case types.Decimal:
		r.SetWide(r.Wide(0).Abs())
	default:
		r.SetInt(k.Wrap(max(r.Int(0), -r.Int(0))))
	}
}

func sign(r *row) {
	if r.Out.Type.Kind == types.Int {
		r.SetInt(int64(r.Wide(0).Sign()))
	} else {
		r.SetFloat(float64(types.CompareFloats(r.Float(0), 0)))
	}
}

// bindPositiveModulo leaves all but integers to the operators.
func bindPositiveModulo(call *expr.Expr) (*expr.Expr, error) {
	a, b := call.Args[0], call.Args[1]
	if a.Type.Kind.Integer() && b.Type.Kind.Integer() {
		call.Type = types.Common(a.Type, b.Type)
		return call, nil
	}
	for _, op := range [...]string{"%", "+", "%"} {
		var err error
		if a, err = expr.Bind(op, a, b); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func defineShift(name, usage string, shift func(n int64, by, bits uint) int64) {
	define.Then(define.Scalar(name, "integer int > $0", "(n, bits) - n shifted "+usage, func(r *row) {
		k := r.Out.Type.Kind
		r.SetInt(k.Wrap(shift(r.Int(0), uint(r.Int(1))%k.Bits(), k.Bits())))
	}), promote)
}

func widthBucket(r *row) {
	x, from, to, n := r.Float(0), r.Float(1), r.Float(2), float64(r.Int(3))
	if n <= 0 || from == to {
		r.Check(errors.New("there must be at least one range, between bounds that differ"))
	} else if place := n * (x - from) / (to - from); math.IsNaN(place) {
		r.SetNull()
	} else {
		r.SetInt(int64(math.Floor(max(-1, min(place, n)))) + 1)
	}
}

// generator is java.util.Random.
type generator uint64

const multiplier = 0x5DEECE66D

func (g *generator) next(bits int) uint64 {
	*g = (*g*multiplier + 0xB) & (1<<48 - 1)
	return uint64(*g) >> (48 - bits)
}

func random(r *row) {
	g, started := r.State.(*generator)
	if !started {
		seed := uint64(0)
		if !r.Has(0) {
			seed = source(r.Env).Uint64()
		} else if !r.Null(0) {
			seed = uint64(r.Int(0))
		}
		g = new(generator(seed ^ multiplier))
		r.State = g
	}
	r.SetFloat(float64(g.next(26)<<27+g.next(27)) / (1 << 53))
}
