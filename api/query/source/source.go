// Package source places errors in the text of a query or script.
package source

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Limits of both languages.
const (
	// MaxBytes is the length of the longest statement, once its variables and macros are replaced.
	MaxBytes = 4 << 20
	// MaxDepth is how deep expressions, queries and types may nest.
	MaxDepth = 200
)

// Text is a script. Name is that of its file, if it has one.
type Text struct{ Name, Content string }

// Pos is a place in a text. The zero Pos is nowhere.
type Pos struct {
	Text   *Text
	Offset int
}

// Error is a fault at a place.
type Error struct {
	Pos
	Err error
}

// Errorf returns an error at p.
func (p Pos) Errorf(format string, args ...any) error { return &Error{p, fmt.Errorf(format, args...)} }

// Wrap places an error, which may be nil, at p. One that has a place keeps it.
func (p Pos) Wrap(err error) error {
	if _, placed := errors.AsType[*Error](err); placed || err == nil || p.Text == nil {
		return err
	}
	return &Error{p, err}
}

func (e *Error) Unwrap() error { return e.Err }

// shown is how many characters of a long line stand on either side of the caret.
const shown = 60

// Error gives line and column, the problem, and then the line with a caret under it.
func (e *Error) Error() string {
	if e.Text == nil {
		return e.Err.Error()
	}
	before, after := e.Text.Content[:e.Offset], e.Text.Content[e.Offset:]
	line := strings.Count(before, "\n") + 1
	before = before[strings.LastIndexByte(before, '\n')+1:]
	if end := strings.IndexAny(after, "\r\n"); end >= 0 {
		after = after[:end]
	}
	place := fmt.Sprintf("line %d, column %d", line, utf8.RuneCountInString(before)+1)
	if e.Text.Name != "" {
		place = e.Text.Name + ", " + place
	}
	left, right := printable(before), printable(after)
	if len(left) > shown {
		left = append([]rune("..."), left[len(left)-shown:]...)
	}
	if len(right) > shown {
		right = append(right[:shown], []rune("...")...)
	}
	return fmt.Sprintf("%s: %v\n  %s%s\n  %s^", place, e.Err, string(left), string(right), strings.Repeat(" ", len(left)))
}

// printable keeps tabs from moving the caret, and other controls from reaching a terminal.
func printable(text string) []rune {
	return []rune(strings.Map(func(r rune) rune {
		if r < ' ' || 0x7f <= r && r < 0xa0 {
			return ' '
		}
		return r
	}, text))
}

// Suggest returns "; did you mean X?" for the one of known that is nearest to name, or "" if none is near.
func Suggest(name string, known []string) string {
	const longest = 200
	best, least := "", len(name)/3+2
	for _, other := range known {
		if len(name) > longest || len(other) > longest {
			continue
		}
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(other)); d < least || d == least && best != "" && other < best {
			best, least = other, d
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}
