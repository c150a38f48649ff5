package java

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// translation is a pattern in the syntax that Go's engine and the backtracking one share.
type translation struct {
	text               string
	groups             int
	names              map[string]int
	backtracks, dollar bool
}

const maxNesting = 200

type translator struct {
	translation
	rest           string
	dotAll, spaced bool
	depth          int
	err            error
}

func translate(pattern string) (translation, error) {
	t := translator{rest: pattern}
	if t.text = t.sequence(); t.rest != "" {
		t.fail("a ) closes nothing")
	}
	return t.translation, t.err
}

func (t *translator) fail(problem string) {
	if t.rest = ""; t.err == nil {
		t.err = errors.New(problem)
	}
}

func (t *translator) take(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

func (t *translator) next() rune {
	r, n := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[n:]
	return r
}

func (t *translator) until(end string) (text string) {
	text, t.rest, _ = strings.Cut(t.rest, end)
	return text
}

func (t *translator) enter() {
	if t.depth++; t.depth > maxNesting {
		t.fail("it is nested too deeply")
	}
}

// sequence reads up to a closing parenthesis.
func (t *translator) sequence() string {
	var out []byte
	atom := 0
	for t.rest != "" && t.rest[0] != ')' {
		start := len(out)
		switch r := t.next(); {
		case t.spaced && unicode.IsSpace(r):
			continue
		case t.spaced && r == '#':
			t.until("\n")
			continue
		case strings.ContainsRune("*+?{", r):
			if out = append(out, byte(r)); r == '{' {
				if t.rest == "" || !isDigit(t.rest[0]) {
					t.fail(`a { starts no repeat: write \{ for a brace`)
				}
				out = append(append(out, t.until("}")...), '}')
			}
			if t.take("?") {
				out = append(out, '?')
			} else if t.take("+") {
				out, t.backtracks = append(out[:atom], "(?>"+string(out[atom:])+")"...), true
			}
			continue
		case r == '(':
			out = append(out, t.group()...)
		case r == '[':
			out = append(out, t.class()...)
		case r == '\\':
			out = append(out, t.escape()...)
		case r == '.' && !t.dotAll:
			out = append(out, "[^\\n\\r\u0085\u2028\u2029]"...)
		default:
			out, t.dollar = utf8.AppendRune(out, r), t.dollar || r == '$'
		}
		atom = start
	}
	return string(out)
}

func (t *translator) group() string {
	open, dotAll, spaced := "(", t.dotAll, t.spaced
	look := ""
	for _, kind := range [...]string{"?=", "?!", "?<=", "?<!", "?>"} {
		if look == "" && t.take(kind) {
			look = kind
		}
	}
	switch {
	case look != "":
		open, t.backtracks = open+look, true
	case t.take("?<"):
		if t.groups++; t.names == nil {
			t.names = map[string]int{}
		}
		t.names[t.until(">")] = t.groups
	case t.take("?"):
		flags := t.flags()
		if t.take(")") {
			if flags == "" {
				return ""
			}
			return "(?" + flags + ")"
		} else if !t.take(":") {
			t.fail("a group has an unknown flag")
		}
		open = "(?" + flags + ":"
	default:
		t.groups++
	}
	t.enter()
	inside := t.sequence()
	if !t.take(")") {
		t.fail("a ( is not closed")
	}
	t.depth, t.dotAll, t.spaced = t.depth-1, dotAll, spaced
	return open + inside + ")"
}

func (t *translator) flags() (kept string) {
	for on := true; t.rest != "" && strings.ContainsRune("idmsuxU-", rune(t.rest[0])); {
		r := t.next()
		switch r {
		case '-':
			on = false
		case 's':
			t.dotAll = on
		case 'x':
			t.spaced = on
		}
		if strings.ContainsRune("ims-", r) {
			kept += string(r)
		}
	}
	return strings.TrimSuffix(kept, "-")
}

func quote(s string) string {
	var out []byte
	for _, r := range s {
		if r < utf8.RuneSelf && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			out = fmt.Appendf(out, `\x%02x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out)
}
