package types

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Bits returns the width of an integer kind.
func (k Kind) Bits() uint { return 8 << (k - TinyInt) }

// Wrap returns the low bits of n that an integer kind has.
func (k Kind) Wrap(n int64) int64 { return n << (64 - k.Bits()) >> (64 - k.Bits()) }

// Clamp cuts the fraction off f as Java's cast to an int or long does: what is too large becomes the largest, and NaN 0.
func (k Kind) Clamp(f float64) int64 {
	least := int64(-1) << (k.Bits() - 1)
	switch {
	case math.IsNaN(f):
		return 0
	case f <= float64(least):
		return least
	case f >= -float64(least):
		return ^least
	}
	return int64(f)
}

// Trim cuts spaces and controls from both ends, as Java does.
func Trim(text string) string {
	for text != "" && text[0] <= ' ' {
		text = text[1:]
	}
	for text != "" && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

func cutSign(text string) (rest string, negative bool) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// digitsAt adds to n the digits from place i on, and returns the place after them. n may wrap.
func digitsAt(text string, i int, n uint64) (uint64, int) {
	for ; uint(i) < uint(len(text)) && text[i]-'0' <= 9; i++ {
		n = n*10 + uint64(text[i]-'0')
	}
	return n, i
}

// ParseInt reads an integer of a kind. It drops a fraction, and takes no spaces.
func ParseInt(text string, kind Kind) (int64, bool) {
	text, negative := cutSign(text)
	size, end := digitsAt(text, 0, 0)
	if end < len(text) {
		if _, last := digitsAt(text, end+1, 0); text[end] != '.' || last < len(text) {
			return 0, false
		}
	}
	if end == 0 && len(text) < 2 || end > NarrowDigits+1 && len(strings.TrimLeft(text[:end], "0")) > NarrowDigits+1 {
		return 0, false
	}
	if negative {
		return -int64(size), size <= 1<<(kind.Bits()-1)
	}
	return int64(size), size < 1<<(kind.Bits()-1)
}

// plainNumber reads a short number with at most a sign and a point.
func plainNumber(text string) (digits int64, scale int, negative, ok bool) {
	text, negative = cutSign(text)
	n, end := digitsAt(text, 0, 0)
	count := end
	if end < len(text) && text[end] == '.' {
		n, end = digitsAt(text, end+1, n)
		scale = end - count - 1
	}
	count += scale
	return int64(n), scale, negative, end == len(text) && count > 0 && count <= NarrowDigits
}

// ParseDouble reads a double as Java does.
func ParseDouble(text string) (float64, bool) {
	n, scale, negative, ok := plainNumber(text)
	if !ok || n > exactInteger {
		return parseFloat(text, 64)
	}
	f := float64(n) / math.Pow10(scale)
	if negative {
		return -f, true
	}
	return f, true
}

// ParseFloat is like ParseDouble, and rounds to 32 bits.
func ParseFloat(text string) (float64, bool) { return parseFloat(text, 32) }

func parseFloat(text string, bits int) (float64, bool) {
	text = Trim(text)
	switch size, negative := cutSign(text); {
	case size == "NaN":
		return math.NaN(), true
	case size == "Infinity" && negative:
		return math.Inf(-1), true
	case size == "Infinity":
		return math.Inf(1), true
	case size == "" || size[0] != '.' && size[0]-'0' > 9 || strings.Contains(size, "_"):
		return 0, false
	}
	if last := text[len(text)-1] | 0x20; last == 'd' || last == 'f' {
		text = text[:len(text)-1]
	}
	f, err := strconv.ParseFloat(text, bits)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}

// ParseDecimal returns the digits of a number at a scale, rounded half up, if they fit the precision.
func ParseDecimal(text string, precision, scale int) (Int128, bool) {
	n, has, negative, ok := plainNumber(text)
	if !ok {
		return parseLongDecimal(Trim(text), precision, scale)
	}
	fits := precision > NarrowDigits || uint64(n) < powers[precision].Low
	if negative {
		n = -n
	}
	if has == scale {
		return Wide(n), fits
	}
	return Dec{Wide(n), has}.Rescale(precision, scale)
}

// splitNumber returns the digits of a number before and after its point, and its exponent.
func splitNumber(text string) (whole, fraction string, exponent int, ok bool) {
	_, end := digitsAt(text, 0, 0)
	whole, text = text[:end], text[end:]
	if strings.HasPrefix(text, ".") {
		_, end = digitsAt(text, 1, 0)
		fraction, text = text[1:end], text[end:]
	}
	if text != "" {
		n, ok := ParseInt(text[1:], SmallInt)
		if !ok || text[0]|0x20 != 'e' || strings.Contains(text, ".") {
			return "", "", 0, false
		}
		exponent = int(n)
	}
	return whole, fraction, exponent, len(whole)+len(fraction) > 0
}

func parseLongDecimal(text string, precision, scale int) (n Int128, ok bool) {
	text, negative := cutSign(text)
	whole, fraction, exponent, ok := splitNumber(text)
	if !ok {
		return n, false
	}
	digit := func(i int) int64 {
		switch {
		case i < 0 || i >= len(whole)+len(fraction):
			return 0
		case i < len(whole):
			return int64(whole[i] - '0')
		}
		return int64(fraction[i-len(whole)] - '0')
	}
	kept := len(whole) + exponent + scale
	for i := range kept {
		if !n.Less(powers[MaxPrecision-1]) {
			return Int128{}, false
		}
		n, _ = n.Mul(Wide(10))
		n = n.Add(Wide(digit(i)))
	}
	if digit(kept) >= 5 {
		n = n.Add(Wide(1))
	}
	return n.negIf(negative), n.Fits(precision)
}

// ParseDec reads a number at the scale in which it is written, or the largest that leaves it 38 digits.
func ParseDec(text string) (Dec, bool) {
	size, _ := cutSign(Trim(text))
	_, fraction, exponent, ok := splitNumber(size)
	for scale := min(max(len(fraction)-exponent, 0), MaxPrecision); ok && scale >= 0; scale-- {
		if n, fits := ParseDecimal(text, MaxPrecision, scale); fits {
			return Dec{n, scale}, true
		}
	}
	return Dec{}, false
}
