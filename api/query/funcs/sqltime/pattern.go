// Package sqltime writes and reads times by the patterns of SQL:2016, as CAST ... FORMAT does in Hive.
package sqltime

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api/query/funcs/java"
)

const (
	maxPattern = 100
	separators = "-./,';: "
	// elements has each word before those that it starts with.
	elements = "sssss month yyyy rrrr iyyy hh24 hh12 a.m. p.m. ff1 ff2 ff3 ff4 ff5 ff6 ff7 ff8 ff9 yyy iyy ddd mon day " +
		"yy rr iy iw id mm dd dy hh mi ss ff am pm ww y i d q w t z"
)

// element is one part of a pattern.
type element struct {
	// name is a word of elements, or else "separator" or "text".
	name, written string
	// unpadded means that FM came before it.
	unpadded bool
}

// Pattern is a checked pattern.
type Pattern struct {
	elements []element
	// exact means that it has FX.
	exact bool
}

// Compile reads a pattern.
func Compile(pattern string) (*Pattern, error) {
	if pattern == "" || len(pattern) > maxPattern {
		return nil, fmt.Errorf("a pattern has from 1 to %d characters", maxPattern)
	}
	p, unpadded := &Pattern{}, false
	for rest := pattern; rest != ""; {
		e := element{unpadded: unpadded}
		if after, ok := java.CutFold(rest, "fx"); ok {
			rest, p.exact = after, true
			continue
		} else if rest, unpadded = java.CutFold(rest, "fm"); unpadded {
			continue
		}
		if after := strings.TrimLeft(rest, separators); after != rest {
			e.name, e.written, rest = "separator", rest[:len(rest)-len(after)], after
		} else if rest[0] == '"' {
			var closed bool
			if e.written, rest, closed = strings.Cut(rest[1:], `"`); !closed {
				return nil, errors.New(`a " in the pattern has no partner`)
			}
			e.name = "text"
		}
		for name := range strings.FieldsSeq(elements) {
			if after, ok := java.CutFold(rest, name); ok && e.name == "" {
				e.name, e.written, rest = name, rest[:len(name)], after
			}
		}
		if e.name == "" {
			return nil, fmt.Errorf("the pattern cannot be read at %q; put plain text in double quotes", rest)
		}
		p.elements = append(p.elements, e)
	}
	return p, nil
}

// number returns what a numeric element shows of a time, and its width. For other elements the width is 0.
func number(name string, t time.Time) (n, width int) {
	isoYear, isoWeek := t.ISOWeek()
	switch name {
	case "yyyy", "yyy", "yy", "y", "rrrr", "rr":
		return t.Year() % power(len(name)), len(name)
	case "iyyy", "iyy", "iy", "i":
		return isoYear % power(len(name)), len(name)
	case "iw":
		return isoWeek, 2
	case "id":
		return (int(t.Weekday())+6)%7 + 1, 1
	case "q":
		return (int(t.Month()) + 2) / 3, 1
	case "mm":
		return int(t.Month()), 2
	case "ww":
		return (t.YearDay() + 6) / 7, 2
	case "w":
		return (t.Day() + 6) / 7, 1
	case "ddd":
		return t.YearDay(), 3
	case "dd":
		return t.Day(), 2
	case "d":
		return int(t.Weekday()) + 1, 1
	case "hh", "hh12":
		return (t.Hour()+11)%12 + 1, 2
	case "hh24":
		return t.Hour(), 2
	case "mi":
		return t.Minute(), 2
	case "ss":
		return t.Second(), 2
	case "sssss":
		return t.Hour()*3600 + t.Minute()*60 + t.Second(), 5
	case "ff":
		return t.Nanosecond(), 9
	}
	if strings.HasPrefix(name, "ff") {
		width = int(name[2] - '0')
	}
	return t.Nanosecond() / power(9-width), width
}

func power(digits int) int {
	n := 1
	for range digits {
		n *= 10
	}
	return n
}

// Append appends a time.
func (p *Pattern) Append(dst []byte, t time.Time) []byte {
	for _, e := range p.elements {
		switch n, width := number(e.name, t); {
		case e.name == "ff":
			digits := fmt.Sprintf("%09d", n)
			dst = append(dst, digits[:max(1, len(strings.TrimRight(digits, "0")))]...)
		case width > 0 && e.unpadded:
			dst = fmt.Append(dst, n)
		case width > 0:
			dst = fmt.Appendf(dst, "%0*d", width, n)
		default:
			dst = append(dst, e.word(t)...)
		}
	}
	return dst
}

// word returns what an element that is no number shows of a time.
func (e element) word(t time.Time) string {
	var word string
	switch e.name {
	case "month", "mon":
		word = t.Month().String()
	case "day", "dy":
		word = t.Weekday().String()
	case "am", "pm", "a.m.", "p.m.":
		if word = t.Format("pm")[:1] + e.name[1:]; e.written[0] < 'a' {
			return strings.ToUpper(word)
		}
		return word
	case "t", "z":
		return strings.ToUpper(e.name)
	default:
		return e.written
	}
	if e.name == "mon" || e.name == "dy" {
		word = word[:3]
	} else if !e.unpadded {
		word = fmt.Sprintf("%-9s", word)
	}
	if e.written[0] >= 'a' {
		return strings.ToLower(word)
	} else if e.written[1] < 'a' {
		return strings.ToUpper(word)
	}
	return word
}
