// Package syntax reads Pig Latin: its parameters, macros, statements and expressions.
package syntax

import (
	"errors"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/source"
)

type kind uint8

const (
	end kind = iota
	word
	number
	quoted   // 'text'
	command  // `text`
	position // $0
	variable // $name, in the body of a macro
	mark
)

type token struct {
	kind       kind
	text       string
	start, end int
}

// errUnfinished is wrapped by the error of a text that ends within a statement.
var errUnfinished = errors.New("the text ends here")

type lexer struct{ text *source.Text }

func (l lexer) fail(offset int, format string, args ...any) {
	source.Pos{Text: l.text, Offset: offset}.Failf(format, args...)
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' || c == '_' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isName(c byte) bool   { return isLetter(c) || isDigit(c) }

// span returns the first place from i on whose byte is not of a class.
func span(s string, i int, class func(byte) bool) int {
	for i < len(s) && class(s[i]) {
		i++
	}
	return i
}

func lineEnd(s string, i int) int { return span(s, i, func(c byte) bool { return c != '\n' }) }

// skip passes over blanks and comments.
func (l lexer) skip(i int) int {
	for s := l.text.Content; i < len(s); {
		switch {
		case s[i] <= ' ':
			i++
		case strings.HasPrefix(s[i:], "--"), i == 0 && strings.HasPrefix(s, "#!"):
			i = lineEnd(s, i)
		case strings.HasPrefix(s[i:], "/*"):
			n := strings.Index(s[i+2:], "*/")
			if n < 0 {
				l.fail(i, "this comment is not closed: %w", errUnfinished)
			}
			i += n + 4
		default:
			return i
		}
	}
	return i
}

// scan returns the first token from i on.
func (l lexer) scan(i int) token {
	s := l.text.Content
	i = l.skip(i)
	upTo := func(k kind, stop int) token { return token{k, s[i:stop], i, stop} }
	if i == len(s) {
		return upTo(end, i)
	}
	next := byte(0)
	if i+1 < len(s) {
		next = s[i+1]
	}
	switch c := s[i]; {
	case isLetter(c):
		return upTo(word, span(s, i, isName))
	case isDigit(c), c == '.' && isDigit(next):
		return upTo(number, numberEnd(s, i))
	case c == '$' && isDigit(next):
		return upTo(position, span(s, i+1, isDigit))
	case c == '$' && isLetter(next):
		return upTo(variable, span(s, i+1, isName))
	case c == '\'':
		return l.quoted(i)
	case c == '`':
		n := strings.IndexByte(s[i+1:], '`')
		if n < 0 {
			l.fail(i, "this command is not closed: %w", errUnfinished)
		}
		return token{command, s[i+1 : i+1+n], i, i + n + 2}
	}
	switch string([]byte{s[i], next}) {
	case "==", "!=", "<=", ">=", "::", "..", "=>":
		return upTo(mark, i+2)
	}
	return upTo(mark, i+1)
}

func numberEnd(s string, i int) int {
	i = span(s, i, isDigit)
	if strings.HasPrefix(s[i:], ".") && !strings.HasPrefix(s[i:], "..") {
		i = span(s, i+1, isDigit)
	}
	if i+2 < len(s) && s[i]|0x20 == 'e' && (s[i+1] == '-' || s[i+1] == '+') {
		i += 2
	}
	return span(s, i, isName)
}

func (l lexer) quoted(start int) token {
	s := l.text.Content
	var text strings.Builder
	for i := start + 1; i < len(s); i++ {
		switch {
		case s[i] == '\'':
			return token{quoted, text.String(), start, i + 1}
		case s[i] != '\\' || i+1 == len(s):
			text.WriteByte(s[i])
		case s[i+1] == 'u':
			code, err := strconv.ParseUint(s[i+2:min(i+6, len(s))], 16, 16)
			if err != nil {
				l.fail(i, `\u needs four hexadecimal digits`)
			}
			text.WriteRune(rune(code))
			i += 5
		default:
			at := strings.IndexByte(`ntrbf\'"`, s[i+1])
			if at < 0 {
				l.fail(i, `this escape is not known; write \\ for a backslash`)
			}
			text.WriteByte("\n\t\r\b\f\\'\""[at])
			i++
		}
	}
	l.fail(start, "this string is not closed: %w", errUnfinished)
	return token{}
}

// blockEnd returns the place of the brace that closes one which ends at i.
func (l lexer) blockEnd(i int) int {
	for depth, t := 1, l.scan(i); t.kind != end; t = l.scan(t.end) {
		if t.is("{") {
			depth++
		} else if t.is("}") {
			if depth--; depth == 0 {
				return t.start
			}
		}
	}
	l.fail(i-1, "this brace is not closed: %w", errUnfinished)
	return 0
}

// is reports whether the token is a mark, or a keyword in any case.
func (t token) is(text string) bool {
	return (t.kind == mark || t.kind == word) && strings.EqualFold(t.text, text)
}
