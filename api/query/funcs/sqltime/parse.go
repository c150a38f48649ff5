package sqltime

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api/query/funcs/java"
)

// field returns the part of a time that an element gives, or "".
func field(name string) string {
	switch name {
	case "separator", "text", "t", "z":
		return ""
	case "yyyy", "yyy", "yy", "y", "rrrr", "rr":
		return "yyyy"
	case "iyyy", "iyy", "iy", "i":
		return "iyyy"
	case "month", "mon":
		return "mm"
	case "day", "dy":
		return "id"
	case "hh12":
		return "hh"
	case "pm", "a.m.", "p.m.":
		return "am"
	}
	if strings.HasPrefix(name, "ff") {
		return "ff"
	}
	return name
}

// CheckReading fails unless the pattern gives one day, and each part of a time at most once.
func (p *Pattern) CheckReading() error {
	var date, clock []string
	for _, e := range p.elements {
		switch f := field(e.name); {
		case f == "":
		case slices.Contains(date, f) || slices.Contains(clock, f):
			return fmt.Errorf("%s repeats an earlier part of the pattern", e.written)
		case slices.Contains([]string{"hh", "hh24", "am", "mi", "ss", "sssss", "ff"}, f):
			clock = append(clock, f)
		default:
			date = append(date, f)
		}
	}
	has := func(names ...string) bool {
		return slices.ContainsFunc(clock, func(f string) bool { return slices.Contains(names, f) })
	}
	slices.Sort(date)
	if !slices.Contains([]string{"dd mm yyyy", "ddd yyyy", "id iw iyyy"}, strings.Join(date, " ")) {
		return errors.New("to read a date, give a year with a month and DD, a year with DDD, or IYYY, IW and ID, and no more")
	} else if has("hh24") && has("hh", "am") || has("sssss") && has("hh", "hh24", "am", "mi", "ss") {
		return errors.New("the pattern gives the time of day in two ways")
	}
	return nil
}

// Parse reads a time by a pattern that passes CheckReading. Short years are completed from the present one.
func (p *Pattern) Parse(text string, thisYear int) (time.Time, bool) {
	got := map[string]int{}
	for _, e := range p.elements {
		var ok bool
		if _, width := number(e.name, time.Time{}); width > 0 {
			got[field(e.name)], text, ok = p.readNumber(e, width, text, thisYear)
		} else {
			got[field(e.name)], text, ok = p.readWord(e, text)
		}
		if !ok {
			return time.Time{}, false
		}
	}
	year, month, day := got["yyyy"], cmp.Or(got["mm"], 1), got["dd"]+got["ddd"]
	if week, ok := got["iw"]; ok { // the first week is that of 4 January
		fourth, _ := number("id", time.Date(got["iyyy"], 1, 4, 0, 0, 0, 0, time.UTC))
		year, day = got["iyyy"], 4-fourth+7*(week-1)+got["id"]
	}
	t := time.Date(year, time.Month(month), day, got["hh24"]+got["hh"]%12+12*got["am"], got["mi"], got["ss"]+got["sssss"], got["ff"], time.UTC)
	for f, n := range got { // a part that was out of range has carried over
		if shown, width := number(f, t); width > 0 && shown != n {
			return t, false
		}
	}
	return t, text == ""
}

func (p *Pattern) readNumber(e element, width int, text string, thisYear int) (n int, rest string, ok bool) {
	digits := min(width, len(text)-len(strings.TrimLeft(text, "0123456789")))
	n, err := strconv.Atoi(text[:digits])
	switch f := field(e.name); {
	case f == "ff":
		n *= power(9 - digits)
	case e.name[0] == 'r' && digits == 2:
		n += (thisYear/100 + thisYear%100/50 - n/50) * 100
	case f == "yyyy" || f == "iyyy":
		n += thisYear - thisYear%power(digits)
	}
	return n, text[digits:], err == nil && (digits == width || !p.exact || e.unpadded || e.name == "ff")
}

func (p *Pattern) readWord(e element, text string) (n int, rest string, ok bool) {
	var words []string
	switch f := field(e.name); {
	case e.name == "separator" && !p.exact:
		rest = strings.TrimLeft(text, separators)
		return 0, rest, rest != text
	case f == "":
		rest, ok = java.CutFold(text, e.written)
		return 0, rest, ok
	case f == "am":
		for i, word := range []string{"am", "pm", "a.m.", "p.m."} {
			if rest, ok = java.CutFold(text, word); ok {
				return i % 2, rest, !p.exact || len(word) == len(e.name)
			}
		}
	case f == "mm":
		for month := time.January; month <= time.December; month++ {
			words = append(words, month.String())
		}
	default:
		for day := range time.Weekday(7) {
			words = append(words, ((day + 1) % 7).String())
		}
	}
	for i, word := range words {
		if e.name == "mon" || e.name == "dy" {
			word = word[:3]
		}
		if rest, ok = java.CutFold(text, word); ok {
			return i + 1, rest, true
		}
	}
	return 0, text, false
}
