package java

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/p2pmr/p2pmr/api/query/types"
)

// Arg is an argument of Sprintf whose text for %s is given. Value is as any other argument.
type Arg struct {
	Value any
	Text  string
}

// ArgOf returns a value of the engine's as an argument.
func ArgOf(value types.Value, t *types.Type, text string) Arg {
	switch x := value.(type) {
	case int64:
		if t.Kind.Integer() && t.Kind != types.BigInt {
			value = int32(x)
		}
	case float32:
		value = float64(x)
	case types.Dec:
		value = Ratio(x)
	case types.Day:
		value = types.TimeOf(types.JoinDay(int64(x), 0))
	case types.Instant:
		value = types.TimeOf(types.Int128(x))
	}
	return Arg{value, text}
}

const maxWidth = 1 << 16

// verb is one % of a format. A missing precision is -1.
type verb struct {
	flags            string
	width, precision int
	letter, field    byte
}

func (v verb) has(flag string) bool { return strings.Contains(v.flags, flag) }

func cutNumber(s string) (n int, rest string) {
	for ; s != "" && isDigit(s[0]); s = s[1:] {
		n = min(n*10+int(s[0]-'0'), maxWidth+1)
	}
	return n, s
}

// Sprintf is String.format. An argument is nil, bool, int32, int64, float64, *big.Rat, string, time.Time or Arg.
func Sprintf(format string, args ...any) (string, error) {
	var out strings.Builder
	next, index := 0, 0
	for rest := format; ; {
		plain, after, found := strings.Cut(rest, "%")
		if out.WriteString(plain); !found {
			return out.String(), nil
		}
		position, tail := cutNumber(after)
		if tail, ok := strings.CutPrefix(tail, "$"); ok {
			after = tail
		} else {
			position = 0
		}
		rest = strings.TrimLeft(after, "-#+ 0,(<")
		v := verb{flags: after[:len(after)-len(rest)], precision: -1}
		if v.width, rest = cutNumber(rest); strings.HasPrefix(rest, ".") {
			v.precision, rest = cutNumber(rest[1:])
		}
		if rest == "" || max(v.width, v.precision) > maxWidth || out.Len() > 1<<26 {
			return "", fmt.Errorf("the format %.80q has a %% that is unfinished or too wide", format)
		}
		if v.letter, rest = rest[0], rest[1:]; v.letter|32 == 't' && rest != "" {
			v.field, rest = rest[0], rest[1:]
		}
		switch {
		case v.letter == '%':
			out.WriteString(v.pad("%"))
			continue
		case v.letter == 'n':
			out.WriteByte('\n')
			continue
		case position > 0:
			index = position - 1
		case !v.has("<"):
			index, next = next, next+1
		}
		if index >= len(args) {
			return "", fmt.Errorf("the format %.80q needs more than %d arguments", format, len(args))
		}
		text, ok := v.format(args[index])
		if !ok {
			return "", fmt.Errorf("%%%c in the format %.80q does not suit argument %d", v.letter, format, index+1)
		} else if v.letter < 'a' {
			text = strings.ToUpper(text)
		}
		out.WriteString(v.pad(text))
	}
}

func (v verb) pad(text string) string {
	spaces := strings.Repeat(" ", max(0, v.width-utf8.RuneCountInString(text)))
	if v.has("-") {
		return text + spaces
	}
	return spaces + text
}

func (v verb) format(arg any) (string, bool) {
	text := fmt.Sprint(arg)
	if a, ok := arg.(Arg); ok {
		arg, text = a.Value, a.Text
	}
	letter := v.letter | 32
	switch {
	case letter == 'b':
		return strconv.FormatBool(arg != nil && arg != false), true
	case arg == nil:
		return "null", true
	case letter == 's' && v.precision >= 0:
		return fmt.Sprintf("%.*s", v.precision, text), true
	case letter == 's':
		return text, true
	}
	switch x := arg.(type) {
	case int32:
		return v.integer(int64(x), uint64(uint32(x)))
	case int64:
		return v.integer(x, uint64(x))
	case float64:
		switch {
		case math.IsNaN(x) || math.IsInf(x, 0):
			return strings.NewReplacer("+", "", "Inf", "Infinity").Replace(fmt.Sprint(x)), true
		case letter == 'a':
			return strings.NewReplacer("p+0", "p", "p-0", "p-", "p+", "p").Replace(strconv.FormatFloat(x, 'x', -1, 64)), true
		}
		return v.fraction(shortest(x))
	case *big.Rat:
		return v.fraction(x)
	case time.Time:
		return v.time(x)
	}
	return "", false
}

func (v verb) integer(n int64, bits uint64) (string, bool) {
	prefix := ""
	switch v.letter | 32 {
	case 'd':
		return v.signed(n < 0, strings.TrimPrefix(strconv.FormatInt(n, 10), "-")), true
	case 'c':
		return string(rune(n)), true
	case 'x', 'h':
		if v.has("#") {
			prefix = "0x"
		}
		return v.zeros(prefix, strconv.FormatUint(bits, 16), ""), true
	case 'o':
		if v.has("#") {
			prefix = "0"
		}
		return v.zeros(prefix, strconv.FormatUint(bits, 8), ""), true
	case 't':
		return v.time(time.UnixMilli(n).UTC())
	}
	return "", false
}

func (v verb) fraction(number *big.Rat) (string, bool) {
	r, places := new(big.Rat).Abs(number), v.precision
	if places < 0 {
		places = 6
	}
	letter, exp := v.letter|32, magnitude(r)
	if letter == 'g' {
		if letter, places = 'e', max(places, 1)-1; exp >= -4 && exp <= places {
			letter, places = 'f', places-exp
		}
	}
	if letter != 'e' {
		return v.signed(number.Sign() < 0, r.FloatString(places)), letter == 'f'
	}
	digits := new(big.Rat).Mul(r, power(-exp)).FloatString(places)
	if strings.HasPrefix(digits, "10") {
		digits, exp = "1"+digits[2:], exp+1
	}
	return v.signed(number.Sign() < 0, fmt.Sprintf("%se%+03d", digits, exp)), true
}

func (v verb) signed(negative bool, digits string) string {
	if v.has(",") {
		point := strings.IndexByte(digits+".", '.')
		digits = grouped(digits[:point], 3) + digits[point:]
	}
	switch {
	case negative && v.has("("):
		return v.zeros("(", digits, ")")
	case negative:
		return v.zeros("-", digits, "")
	case v.has("+"):
		return v.zeros("+", digits, "")
	case v.has(" "):
		return v.zeros(" ", digits, "")
	}
	return v.zeros("", digits, "")
}

func (v verb) zeros(prefix, digits, suffix string) string {
	if v.has("0") {
		prefix += strings.Repeat("0", max(0, v.width-len(prefix+digits+suffix)))
	}
	return prefix + digits + suffix
}

var timeFields = map[byte]string{
	'H': "HH", 'I': "hh", 'k': "H", 'l': "h", 'M': "mm", 'S': "ss", 'L': "SSS", 'N': "SSSSSSSSS", 'z': "Z", 'Z': "z", 'B': "MMMM",
	'b': "MMM", 'h': "MMM", 'A': "EEEE", 'a': "EEE", 'Y': "yyyy", 'y': "yy", 'j': "DDD", 'm': "MM", 'd': "dd", 'e': "d",
	'R': "HH:mm", 'T': "HH:mm:ss", 'r': "hh:mm:ss a", 'D': "MM/dd/yy", 'F': "yyyy-MM-dd", 'c': "EEE MMM dd HH:mm:ss z yyyy",
}

func (v verb) time(t time.Time) (string, bool) {
	p, err := DateFormat(timeFields[v.field])
	if err != nil || len(p.parts) == 0 {
		return "", false
	}
	return string(p.Append(nil, t)), true
}
