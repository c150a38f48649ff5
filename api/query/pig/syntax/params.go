package syntax

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/source"
)

// Parameters replaces $name in scripts.
type Parameters struct {
	Values map[string]string
	// Shell returns what a command in backticks prints.
	Shell func(command string) (string, error)
	// lenient makes each unknown parameter a word, and runs no command.
	lenient bool
}

// With returns a copy, whose values can change apart.
func (ps *Parameters) With() *Parameters {
	return &Parameters{Values: maps.Clone(ps.Values), Shell: ps.Shell}
}

func (ps *Parameters) put(name, value string) {
	if ps.Values == nil {
		ps.Values = map[string]string{}
	}
	ps.Values[name] = value
}

// Set takes NAME=VALUE, as -param gives it.
func (ps *Parameters) Set(setting string) (err error) {
	defer source.Catch(&err)
	name, value, found := strings.Cut(setting, "=")
	if name = strings.TrimSpace(name); !found || name == "" || span(name, 0, isName) < len(name) {
		return fmt.Errorf("the parameter %q is not of the form NAME=VALUE", setting)
	}
	ps.put(name, ps.value(lexer{&source.Text{Name: "the parameter " + name, Content: value}}, 0, len(value)))
	return nil
}

// ReadFile takes the lines of a parameter file.
func (ps *Parameters) ReadFile(text source.Text) error {
	for i, line := range strings.Split(strings.TrimPrefix(text.Content, "\ufeff"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if err := ps.Set(line); err != nil {
			return fmt.Errorf("%s, line %d: %w", text.Name, i+1, err)
		}
	}
	return nil
}

// value returns the meaning of a stretch of text: without its quotes, with its parameters replaced, and run if it is a command.
func (ps *Parameters) value(l lexer, from, to int) string {
	s := l.text.Content[:to]
	from, to = span(s, from, func(c byte) bool { return c <= ' ' }), len(strings.TrimRight(s, " \t\r"))
	if from >= to {
		return ""
	}
	quote := s[from]
	if to-from < 2 || s[to-1] != quote || !strings.Contains("'\"`", s[from:from+1]) {
		quote = 0
	} else {
		from, to = from+1, to-1
	}
	var text strings.Builder
	ps.copy(&text, l, from, to)
	if quote != '`' || ps.lenient {
		return text.String()
	} else if ps.Shell == nil {
		l.fail(from, "a command cannot run here")
	}
	printed, err := ps.Shell(text.String())
	if err != nil {
		l.fail(from, "this command failed: %w", err)
	}
	return strings.TrimSpace(printed)
}

// copy writes a stretch of text with its parameters replaced.
func (ps *Parameters) copy(out *strings.Builder, l lexer, from, to int) {
	s := l.text.Content[:to]
	for i := from; i < to; i++ {
		start := i + 1
		if strings.HasPrefix(s[i:], "${") {
			start++
		}
		stop := start
		if s[i] == '$' {
			stop = span(s, start, isName)
		}
		switch {
		case strings.HasPrefix(s[i:], `\\$`) && i+3 < to && isLetter(s[i+3]):
			out.WriteByte('$')
			i += 2
		case strings.HasPrefix(s[i:], `\\`):
			out.WriteString(`\\`)
			i++
		case strings.HasPrefix(s[i:], `\$`):
			out.WriteByte('$')
			i++
		case stop == start || !isLetter(s[start]) || start > i+1 && !strings.HasPrefix(s[stop:], "}"):
			out.WriteByte(s[i])
		default:
			value, known := ps.Values[s[start:stop]]
			if !known && ps.lenient {
				value = "x"
			} else if !known {
				l.fail(i, "the parameter %s has no value (give it with -p or %%default, or write \\$ for a dollar)%s",
					s[start:stop], source.Suggest(s[start:stop], slices.Collect(maps.Keys(ps.Values))))
			}
			if out.WriteString(value); out.Len() > source.MaxBytes {
				l.fail(i, "with its parameters replaced, the script is longer than %d bytes", source.MaxBytes)
			}
			i = stop - 1 + start - (i + 1)
		}
	}
}

// Replace obeys %declare and %default, and replaces parameters outside comments and the bodies of macros.
func (ps *Parameters) Replace(text *source.Text) (_ *source.Text, err error) {
	defer source.Catch(&err)
	l := lexer{&source.Text{Name: text.Name, Content: strings.TrimPrefix(text.Content, "\ufeff")}}
	s := l.text.Content
	var out strings.Builder
	// verb is that of the command at hand, if any, and starting means that a statement may come next.
	verb, starting, lastClosing := "", true, strings.LastIndex(s, "*/")
	for i, inHeader := 0, false; i < len(s); {
		var stop int
		afterBlank := i == 0 || s[i-1] <= ' '
		switch rest := s[i:]; {
		case endsCommand(verb, rest) && (verb == "" || afterBlank),
			strings.HasPrefix(rest, "/*") && i < lastClosing && (afterBlank || strings.Contains(";,()/", s[i-1:i])):
			stop = l.skip(i)
			out.WriteString(s[i:stop])
			if strings.Contains(s[i:stop], "\n") {
				verb, starting = "", true
			}
		case rest[0] == '%' && (hasWord(rest[1:], "declare") || hasWord(rest[1:], "default")):
			stop = ps.declare(l, i)
			out.WriteString(strings.Repeat("\n", strings.Count(s[i:stop], "\n")))
		case rest[0] == '{' && inHeader:
			stop, inHeader = l.blockEnd(i+1), false
			out.WriteString(s[i:stop])
		default:
			if stop = pieceEnd(s, i); hasWord(rest, "returns") && strings.HasSuffix(strings.TrimSpace(s[:i]), ")") {
				inHeader = true
			}
			inHeader = inHeader && rest[0] != ';'
			if rest[0] == ';' || rest[0] == '\n' {
				verb, starting = "", true
			} else if starting && rest[0] > ' ' {
				verb, starting = commandOf(rest), false
			}
			ps.copy(&out, l, i, stop)
		}
		i = stop
	}
	return &source.Text{Name: text.Name, Content: out.String()}, nil
}

func hasWord(s, word string) bool { return strings.EqualFold(s[:span(s, 0, isName)], word) }

// pieceEnd returns the end of the string, word, parameter or other character at i.
func pieceEnd(s string, i int) int {
	switch c := s[i]; {
	case c == '\'' || c == '`':
		for i++; i < len(s) && s[i] != c; i++ {
			if s[i] == '\\' {
				i++
			}
		}
		return min(i+1, len(s))
	case strings.HasPrefix(s[i:], "${"):
		return min(span(s, i+2, isName)+1, len(s))
	case c == '\\':
		return min(i+2, len(s))
	case c == '$' || isName(c):
		return span(s, i+1, isName)
	}
	return i + 1
}

// declare obeys the directive at i, and returns its end.
func (ps *Parameters) declare(l lexer, i int) int {
	s := l.text.Content
	verb := l.scan(i + 1)
	name := l.scan(verb.end)
	from := span(s, name.end, func(c byte) bool { return c == ' ' || c == '\t' })
	if name.kind != word || from == len(s) || s[from] < ' ' {
		l.fail(i, "%%%s takes a name and a value", verb.text)
	}
	to := span(s, from, func(c byte) bool { return c > ' ' && c != ';' })
	if s[from] == '\'' || s[from] == '`' {
		to = pieceEnd(s, from)
	} else if n := strings.IndexByte(s[from+1:], '"'); s[from] == '"' && n >= 0 {
		to = from + n + 2
	}
	if _, given := ps.Values[name.text]; !given || verb.is("declare") {
		ps.put(name.text, ps.value(l, from, to))
	}
	return to
}
