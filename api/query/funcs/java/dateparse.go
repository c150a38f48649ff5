package java

import (
	"strconv"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api/query/types"
)

// dateFields is what has been read of a date. Until they are, day, yearDay and week are unread.
type dateFields struct {
	year, month, day, yearDay, week, weekday int
	hour, minute, second, nanos              int
	// iso says how week and weekday count.
	iso, afternoon bool
	zone           *time.Location
}

const (
	unread = -1
	// mostDigits is the length of the longest number in a date.
	mostDigits = 9
)

// Parse reads all of text. It is in zone unless it names its own. Missing fields are those of 1970-01-01 00:00.
func (p *DatePattern) Parse(text string, zone *time.Location) (time.Time, bool) {
	f := dateFields{year: 1970, month: 1, day: unread, yearDay: unread, week: unread, weekday: 1, zone: zone}
	for i, part := range p.parts {
		var ok bool
		if part.numeric() {
			width := p.width(i, text)
			ok, text = f.readNumber(part, text[:width], p.firstYear), text[width:]
		} else {
			text, ok = f.readWord(part, text)
		}
		if !ok {
			return time.Time{}, false
		}
	}
	if f.afternoon && f.hour < 12 {
		f.hour += 12
	}
	date, ok := f.date(p.strict)
	if !ok || text != "" || f.hour > 23 || f.minute > 59 || f.second > 59 {
		return time.Time{}, false
	}
	year, month, day := date.Date()
	return time.Date(year, month, day, f.hour, f.minute, f.second, f.nanos, f.zone), true
}

// date returns the day that the fields name, if there is one.
func (f *dateFields) date(strict bool) (time.Time, bool) {
	at := func(month, day int) time.Time { return time.Date(f.year, time.Month(month), day, 0, 0, 0, 0, time.UTC) }
	switch {
	case f.month < 1 || f.month > 12 || f.day == 0 || f.day > 31:
		return time.Time{}, false
	case f.yearDay != unread:
		t := at(1, f.yearDay)
		return t, t.Year() == f.year
	case f.day == unread && f.week != unread:
		number, anchor := func(letter byte, t time.Time) int { return datePart{letter: letter, iso: f.iso}.number(t) }, 1
		if f.iso { // the day of January that is always in the first week
			anchor = 4
		}
		t := at(1, anchor-number('e', at(1, anchor))+7*(f.week-1)+f.weekday)
		return t, number('w', t) == f.week && number('e', t) == f.weekday
	}
	// Java's default resolver takes the 30th of February as its last day.
	last := types.DaysIn(f.year, f.month)
	return at(f.month, min(max(f.day, 1), last)), !strict || f.day <= last
}

// width returns how many digits of text are part i. A number that others follow at once has only
// its own width or, if it is one letter, what those leave.
func (p *DatePattern) width(i int, text string) int {
	digits, others := 0, 0
	for digits < min(len(text), 4*mostDigits) && isDigit(text[digits]) {
		digits++
	}
	for k := i + 1; k < len(p.parts) && others < digits && p.parts[k].numeric(); k++ {
		others += p.parts[k].count
	}
	if count := p.parts[i].count; others > 0 && count > 1 {
		return min(count, digits, mostDigits)
	}
	return min(max(digits-others, 1), digits, mostDigits)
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

func (f *dateFields) readWord(p datePart, text string) (rest string, ok bool) {
	switch p.letter {
	case 0:
		return CutFold(text, p.text)
	case 'G':
		return CutFold(text, "AD")
	case 'M', 'L':
		rest, f.month, ok = cutName(text, 12, func(i int) string { return time.Month(i + 1).String() })
		f.month++
	case 'E':
		first := time.Sunday
		if p.iso {
			first = time.Monday
		}
		rest, f.weekday, ok = cutName(text, 7, func(i int) string { return ((first + time.Weekday(i)) % 7).String() })
		f.weekday++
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

func (f *dateFields) readNumber(p datePart, digits string, firstYear int) bool {
	n, err := strconv.Atoi(digits)
	switch p.letter {
	case 'y', 'u', 'Y':
		if f.year = n; p.count == 2 && len(digits) == 2 {
			f.year = firstYear + (n+100-firstYear%100)%100
		}
	case 'M', 'L':
		f.month = n
	case 'd':
		f.day = n
	case 'D':
		f.yearDay = n
	case 'w':
		f.week, f.iso = n, p.iso
	case 'e':
		f.weekday = n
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
		for range mostDigits - len(digits) {
			f.nanos *= 10
		}
	}
	return err == nil
}
