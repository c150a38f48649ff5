package java

import (
	"fmt"
	"strings"
	"time"
)

// JodaFormat is DateFormat for a pattern of Joda-Time. There Y is the plain year, weeks are those of ISO 8601,
// ZZ has a colon, a year of two digits lies at most 80 years back, and a day that its month lacks is no date.
func JodaFormat(pattern string) (*DatePattern, error) {
	p, err := DateFormat(pattern)
	if err != nil {
		return nil, err
	}
	p.strict, p.firstYear = true, time.Now().Year()-80
	for i, part := range p.parts {
		switch {
		case strings.IndexByte("uLFQqWnVX", part.letter) >= 0:
			return nil, fmt.Errorf("the date pattern %.80q has the unknown letter %c: put plain text in single quotes", pattern, part.letter)
		case part.letter == 'Y':
			part.letter = 'y'
		case part.letter == 'x':
			part.letter, part.iso = 'Y', true
		case part.letter == 'w' || part.letter == 'e':
			part.iso = true
		case part.letter == 'Z' && part.count == 2:
			part.letter, part.count = 'x', 3
		case part.letter == 'Z' && part.count > 2:
			part.letter = 'V'
		case part.letter == 'M' || part.letter == 'E':
			part.count, part.iso = min(part.count, 4), part.letter == 'E'
		}
		p.parts[i] = part
	}
	return p, nil
}

// isoNumber returns the year of t's week, that week, or t's day in it.
func isoNumber(letter byte, t time.Time) int {
	year, week := t.ISOWeek()
	switch letter {
	case 'Y':
		return year
	case 'w':
		return week
	}
	return (int(t.Weekday())+6)%7 + 1
}
