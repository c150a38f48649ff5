package bind

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/types"
)

func text(s string) *expr.Expr { return expr.Lit(s, types.Of(types.String)) }

func integer(n int) *expr.Expr { return expr.Lit(int64(n), types.Of(types.Int)) }

func bigint(n int64) *expr.Expr { return expr.Lit(n, types.Of(types.BigInt)) }

func null() *expr.Expr { return expr.Lit(nil, types.Of(types.Void)) }

func literal(e *syntax.Expr) *expr.Expr {
	switch e.Kind {
	case syntax.Bool:
		return expr.Bool(e.Text == "true")
	case syntax.String:
		return text(e.Text)
	case syntax.Number:
		return number(e)
	case syntax.Typed:
		value := cast(e.At, text(e.Text), e.Type)
		if value.Op == expr.Literal && value.Value == nil {
			e.Failf("%q is not a %s; write it as %s", e.Text, e.Type, map[types.Kind]string{types.Date: "2001-12-31", types.Timestamp: "2001-12-31 23:59:59"}[e.Type.Kind])
		}
		return value
	}
	return null()
}

func number(e *syntax.Expr) *expr.Expr {
	digits := strings.TrimRight(e.Text, "bdflsy")
	suffix := e.Text[len(digits):]
	if i := strings.Index("ysl", suffix); suffix != "" && i >= 0 {
		kind := [...]types.Kind{types.TinyInt, types.SmallInt, types.BigInt}[i]
		n, ok := types.ParseInt(digits, kind)
		if !ok {
			e.Failf("%s does not fit a %s", digits, kind)
		}
		return expr.Lit(n, types.Of(kind))
	}
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil && suffix == "" {
		if -math.MaxInt32 <= n && n <= math.MaxInt32 { // the sign is an operator to Hive, so the least int is a bigint
			return integer(int(n))
		}
		return bigint(n)
	}
	if suffix == "bd" || suffix == "" && !strings.Contains(digits, "e") {
		if whole, fraction, ok := strings.Cut(digits, "."); ok && !strings.Contains(fraction, "e") {
			if strings.Trim(whole, "-") == "" {
				whole += "0"
			}
			digits = strings.TrimSuffix(whole+"."+strings.TrimRight(fraction, "0"), ".") // Hive drops the zeros at the end
		}
		if d, ok := types.ParseDec(digits); ok {
			return expr.Lit(d, d.Type())
		} else if suffix == "bd" {
			e.Failf("a decimal has at most %d digits", types.MaxPrecision)
		}
	}
	f, err := strconv.ParseFloat(digits, 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		e.Failf("%s is not a number", e.Text)
	} else if suffix == "f" {
		return expr.Lit(float32(f), types.Of(types.Float))
	}
	return expr.Lit(f, types.Of(types.Double))
}

func (b *binder) interval(e *syntax.Expr, amount *expr.Expr) *expr.Expr {
	var made *expr.Expr
	switch e.Text {
	case "year to month":
		made = cast(e.At, amount, types.Of(types.YearMonth))
	case "day to second":
		made = cast(e.At, amount, types.Of(types.DayTime))
	default:
		made = b.call(e.At, "interval", amount, text(e.Text))
	}
	if made = b.fold(made); made.Op == expr.Literal && made.Value == nil && amount.Value != nil {
		e.Failf("%s is not an interval of the unit %s", types.AppendText(nil, amount.Value, amount.Type), strings.ToUpper(e.Text))
	}
	return made
}
