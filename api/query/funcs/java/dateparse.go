package java

import (
	"strconv"
	"strings"
	"time"
)

// dateFields is what has been read of a date.
type dateFields struct {
	year, month, day, yearDay, hour, minute, second, nanos int
	afternoon                                              bool
	zone                                                   *time.Location
}

// Parse reads all of text. It is in zone unless it names its own. Missing fields are those of 1970-01-01 00:00.
func (p *DatePattern) Parse(text string, zone *time.Location) (time.Time, bool) {
	f := dateFields{year: 1970, month: 1, day: 1, zone: zone}
	for i, part := range p.parts {
		// A number that another follows at once has only its own width.
		tight := i+1 < len(p.parts) && p.parts[i+1].numeric()
		var ok bool
		if text, ok = f.read(part, text, tight); !ok {
			return time.Time{}, false
		}
	}
	if f.afternoon && f.hour < 12 {
		f.hour += 12
	}
	if text != "" || f.month < 1 || f.month > 12 || f.day < 1 || f.day > 31 || f.yearDay > 366 || f.hour > 23 || f.minute > 59 || f.second > 59 {
		return time.Time{}, false
	}
	// Java's default resolver takes the 30th of February as its last day.
	day := min(f.day, time.Date(f.year, time.Month(f.month+1), 0, 0, 0, 0, 0, time.UTC).Day())
	if p.strict && day != f.day {
		return time.Time{}, false
	} else if f.yearDay > 0 {
		f.month, day = 1, f.yearDay
	}
	return time.Date(f.year, time.Month(f.month), day, f.hour, f.minute, f.second, f.nanos, f.zone), true
}

func (p datePart) numeric() bool {
	return strings.IndexByte("yuYdDeFQqwWHkKhmsSn", p.letter) >= 0 || (p.letter == 'M' || p.letter == 'L') && p.count < 3
}

// CutFold is strings.CutPrefix in any letter case.
func CutFold(text, prefix string) (string, bool) {
	if len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix) {
		return text[len(prefix):], true
	}
	return text, false
}

// cutName reads one of count names, whole or by three letters.
func cutName(text string, count int, name func(int) string) (rest string, index int, ok bool) {
	for i := range count {
		if rest, ok = CutFold(text, name(i)); !ok {
			rest, ok = CutFold(text, name(i)[:3])
		}
		if ok {
			return rest, i, true
		}
	}
	return text, 0, false
}

func (f *dateFields) read(p datePart, text string, tight bool) (rest string, ok bool) {
	if p.numeric() {
		return f.readNumber(p, text, tight)
	}
	switch p.letter {
	case 0:
		return CutFold(text, p.text)
	case 'G':
		return CutFold(text, "AD")
	case 'M', 'L':
		rest, f.month, ok = cutName(text, 12, func(i int) string { return time.Month(i + 1).String() })
		f.month++
	case 'E':
		rest, _, ok = cutName(text, 7, func(i int) string { return time.Weekday(i).String() })
	case 'a':
		if rest, f.afternoon = CutFold(text, "PM"); f.afternoon {
			return rest, true
		}
		return CutFold(text, "AM")
	default:
		end := strings.IndexAny(text+" ", " ]),")
		f.zone, ok = Zone(text[:end])
		rest = text[end:]
	}
	return rest, ok
}

func (f *dateFields) readNumber(p datePart, text string, tight bool) (string, bool) {
	width := 0
	for width < min(len(text), 9) && isDigit(text[width]) && (!tight || width < p.count) {
		width++
	}
	n, err := strconv.Atoi(text[:width])
	switch p.letter {
	case 'y', 'u', 'Y':
		if f.year = n; p.count == 2 && width == 2 {
			f.year += 2000
		}
	case 'M', 'L':
		f.month = n
	case 'd':
		f.day = n
	case 'D':
		f.yearDay = n
	case 'H', 'K':
		f.hour = n
	case 'k':
		if f.hour = n; n == 24 {
			f.hour = 0
		}
	case 'h':
		if f.hour = n; n == 12 {
			f.hour = 0
		}
	case 'm':
		f.minute = n
	case 's':
		f.second = n
	case 'n':
		f.nanos = n
	case 'S':
		f.nanos = n
		for range 9 - width {
			f.nanos *= 10
		}
	}
	return text[width:], err == nil
}
