package java

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/types"
)

// NumberPattern is a pattern of DecimalFormat. It rounds half to even.
type NumberPattern struct {
	prefix, suffix, minusPrefix, minusSuffix       string
	minWhole, minFraction, maxFraction, group, exp int
	factor                                         int64
}

const maxDigits = 340

// Grouped returns the pattern #,##0.00 with so many places.
func Grouped(places int) *NumberPattern {
	places = min(places, maxDigits)
	return &NumberPattern{minusPrefix: "-", minWhole: 1, minFraction: places, maxFraction: places, group: 3, factor: 1}
}

func affixes(pattern string) (prefix, body, suffix string) {
	start := strings.IndexAny(pattern+"#", "#0,.")
	suffix = strings.TrimLeft(pattern[start:], "#0,.")
	if strings.HasPrefix(suffix, "E0") {
		suffix = strings.TrimLeft(suffix[1:], "0")
	}
	return strings.ReplaceAll(pattern[:start], "'", ""), pattern[start : len(pattern)-len(suffix)], strings.ReplaceAll(suffix, "'", "")
}

// DecimalFormat reads a pattern such as #,##0.00.
func DecimalFormat(pattern string) (*NumberPattern, error) {
	positive, negative, two := strings.Cut(pattern, ";")
	p := &NumberPattern{factor: 1}
	var body string
	p.prefix, body, p.suffix = affixes(positive)
	if p.minusPrefix, p.minusSuffix = "-"+p.prefix, p.suffix; two {
		p.minusPrefix, _, p.minusSuffix = affixes(negative)
	}
	if strings.Contains(p.prefix+p.suffix, "%") {
		p.factor = 100
	}
	body, exp, _ := strings.Cut(body, "E")
	whole, fraction, _ := strings.Cut(body, ".")
	if strings.ContainsAny(fraction, ".,") || len(body) > maxDigits {
		return nil, fmt.Errorf("%.80q is not a number pattern such as #,##0.00", pattern)
	}
	p.minWhole, p.minFraction, p.maxFraction, p.exp = strings.Count(whole, "0"), strings.Count(fraction, "0"), len(fraction), len(exp)
	if comma := strings.LastIndexByte(whole, ','); comma >= 0 {
		p.group = len(whole) - comma - 1
	}
	if p.minWhole == 0 && p.minFraction == 0 && whole != "" {
		p.minWhole = 1
	}
	return p, nil
}

// AppendFloat is Append for a double.
func (p *NumberPattern) AppendFloat(dst []byte, f float64) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "∞"...)
	case math.IsInf(f, -1):
		return append(dst, "-∞"...)
	}
	// Only a tie is settled by the digits past those that tell the double apart.
	text := strconv.FormatFloat(f, 'f', -1, 64)
	if _, fraction, _ := strings.Cut(text, "."); len(fraction) > p.maxFraction {
		return p.Append(dst, new(big.Rat).SetFloat64(f))
	}
	return p.Append(dst, shortest(f))
}

// shortest returns the decimal that Java prints for a finite double.
func shortest(f float64) *big.Rat {
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(f, 'e', -1, 64)) // a finite number always parses
	return r
}

// Ratio returns a decimal as a fraction.
func Ratio(d types.Dec) *big.Rat {
	return new(big.Rat).SetFrac(d.Digits.Big(), types.Pow10(d.Scale).Big())
}

func power(n int) *big.Rat {
	r := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(n, -n))), nil))
	if n < 0 {
		r.Inv(r)
	}
	return r
}

// magnitude returns the exponent of the first digit of a positive number.
func magnitude(r *big.Rat) int {
	n := len(r.Num().String()) - len(r.Denom().String())
	if r.Sign() != 0 && r.Cmp(power(n)) < 0 {
		n--
	}
	return n
}

// Append appends a number.
func (p *NumberPattern) Append(dst []byte, number *big.Rat) []byte {
	prefix, suffix := p.prefix, p.suffix
	if number.Sign() < 0 {
		prefix, suffix = p.minusPrefix, p.minusSuffix
	}
	r, exp := new(big.Rat).Mul(new(big.Rat).Abs(number), big.NewRat(p.factor, 1)), 0
	if p.exp > 0 && r.Sign() != 0 {
		exp = magnitude(r) - max(p.minWhole, 1) + 1
	}
	r.Mul(r, power(p.maxFraction-exp))
	n, rest := new(big.Int).QuoRem(r.Num(), r.Denom(), new(big.Int))
	if c := rest.Lsh(rest, 1).Cmp(r.Denom()); c > 0 || c == 0 && n.Bit(0) == 1 {
		n.Add(n, big.NewInt(1))
	}
	digits := strings.TrimLeft(n.String(), "0")
	digits = strings.Repeat("0", max(0, p.minWhole+p.maxFraction-len(digits))) + digits
	point := len(digits) - p.maxFraction
	dst = append(append(dst, prefix...), grouped(digits[:point], p.group)...)
	if end := max(len(strings.TrimRight(digits, "0")), point+p.minFraction); end > point {
		dst = append(append(dst, '.'), digits[point:end]...)
	}
	if p.exp > 0 {
		dst = padded(append(dst, 'E'), exp, p.exp)
	}
	return append(dst, suffix...)
}

func grouped(digits string, size int) string {
	var out []byte
	for i := range len(digits) {
		if i > 0 && size > 0 && (len(digits)-i)%size == 0 {
			out = append(out, ',')
		}
		out = append(out, digits[i])
	}
	return string(out)
}

// Log10 is exact for powers of ten, as Java's is.
func Log10(x float64) float64 {
	f := math.Log10(x)
	if n := math.Round(f); math.Abs(n) < 300 && math.Pow10(int(n)) == x {
		return n
	}
	return f
}
