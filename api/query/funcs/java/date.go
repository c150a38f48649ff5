package java

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// DatePattern is a pattern of DateTimeFormatter, in English. SimpleDateFormat shares most of its letters.
type DatePattern struct {
	parts []datePart
	// strict refuses a day that its month lacks.
	strict bool
	// firstYear starts the hundred in which a year of two digits lies.
	firstYear int
}

// datePart is a run of one letter, or else literal text.
type datePart struct {
	letter byte
	count  int
	text   string
	// iso counts weeks as ISO 8601 does.
	iso bool
}

// DateFormat reads a pattern such as yyyy-MM-dd.
func DateFormat(pattern string) (*DatePattern, error) {
	p := &DatePattern{firstYear: 2000}
	quoted := false
	for rest := pattern; rest != ""; {
		c, n := rest[0], 1
		switch {
		case strings.HasPrefix(rest, "''"):
			p.parts, n = append(p.parts, datePart{text: "'"}), 2
		case c == '\'':
			quoted = !quoted
		case quoted || c|32 < 'a' || c|32 > 'z':
			p.parts = append(p.parts, datePart{text: rest[:1]})
		case strings.IndexByte("GyuYMLdDEeFQqwWaHkKhmsSnzVZXx", c) < 0:
			return nil, fmt.Errorf("the date pattern %.80q has the unknown letter %c: put plain text in single quotes", pattern, c)
		default:
			n = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			p.parts = append(p.parts, datePart{letter: c, count: n})
		}
		rest = rest[n:]
	}
	if quoted {
		return nil, fmt.Errorf("the date pattern %.80q has a quote that is not closed", pattern)
	}
	return p, nil
}

// Append appends t, as it is in its own zone.
func (p *DatePattern) Append(dst []byte, t time.Time) []byte {
	for _, part := range p.parts {
		dst = part.append(dst, t)
	}
	return dst
}

func (p datePart) name(full string) string {
	switch p.count {
	case 4:
		return full
	case 5:
		return full[:1]
	}
	return full[:3]
}

func (p datePart) append(dst []byte, t time.Time) []byte {
	switch p.letter {
	case 0:
		return append(dst, p.text...)
	case 'G':
		if t.Year() < 1 {
			return append(dst, "BC"...)
		}
		return append(dst, "AD"...)
	case 'M', 'L':
		if p.count > 2 {
			return append(dst, p.name(t.Month().String())...)
		}
	case 'E':
		return append(dst, p.name(t.Weekday().String())...)
	case 'a':
		return t.AppendFormat(dst, "PM")
	case 'S':
		return padded(dst, t.Nanosecond(), 9)[:len(dst)+min(p.count, 9)]
	case 'z':
		return t.AppendFormat(dst, "MST")
	case 'V':
		return append(dst, t.Location().String()...)
	case 'Z':
		return t.AppendFormat(dst, "-0700")
	case 'X':
		return t.AppendFormat(dst, [...]string{"Z07", "Z0700", "Z07:00"}[min(p.count, 3)-1])
	case 'x':
		return t.AppendFormat(dst, [...]string{"-07", "-0700", "-07:00"}[min(p.count, 3)-1])
	}
	return padded(dst, p.number(t), p.count)
}

// number returns a numeric field. Weeks are those of the United States: they start on Sunday.
func (p datePart) number(t time.Time) int {
	if p.iso && p.letter == 'Y' && p.count == 2 {
		return isoNumber(p.letter, t) % 100
	} else if p.iso {
		return isoNumber(p.letter, t)
	}
	saturday := func() time.Time { return t.AddDate(0, 0, int(time.Saturday-t.Weekday())) }
	switch p.letter {
	case 'y', 'u', 'Y':
		year := t.Year()
		if p.letter == 'Y' {
			year = saturday().Year()
		} else if p.letter == 'y' && year < 1 {
			year = 1 - year
		}
		if p.count == 2 {
			return year % 100
		}
		return year
	case 'M', 'L':
		return int(t.Month())
	case 'Q', 'q':
		return (int(t.Month()) + 2) / 3
	case 'd':
		return t.Day()
	case 'D':
		return t.YearDay()
	case 'e':
		return int(t.Weekday()) + 1
	case 'F':
		return (t.Day() + 6) / 7
	case 'w':
		return (saturday().YearDay() + 6) / 7
	case 'W':
		return (t.Day() + 12 - int(t.Weekday())) / 7
	case 'H':
		return t.Hour()
	case 'k':
		return (t.Hour()+23)%24 + 1
	case 'K':
		return t.Hour() % 12
	case 'h':
		return (t.Hour()+11)%12 + 1
	case 'm':
		return t.Minute()
	case 's':
		return t.Second()
	}
	return t.Nanosecond()
}

func padded(dst []byte, n, width int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	for rest := n / 10; rest > 0; rest /= 10 {
		width--
	}
	for ; width > 1; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(n), 10)
}
