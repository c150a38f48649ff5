package shell

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/p2pmr/p2pmr/api/query/source"
)

const (
	maxDepth = 20
	// maxValues bounds the memory of one command.
	maxValues = 100_000
	noRuby    = "JRuby is not available: a command takes strings, numbers, [lists] and {KEY => value}"
)

var errUnfinished = errors.New("the command is not finished")

// value is an argument. Its data is nil, a bool, a string, a number, a variable, a []value or a hash.
type value struct {
	at   source.Pos
	data any
}

type (
	// number is in the form in which it is stored.
	number   string
	variable string
	hash     []pair
	pair     struct{ key, value value }
)

// statement is [TARGET =] [RECEIVER.]NAME ARGS. With no name, its one argument is assigned.
type statement struct {
	at                     source.Pos
	target, receiver, name string
	args                   []value
}

// parser keeps its first fault, and from then on sees only the end of the text.
type parser struct {
	text          *source.Text
	rest          string
	err           error
	depth, values int
}

// Complete reports whether text does not break off within a command.
func Complete(text string) bool {
	p := &parser{text: &source.Text{Content: text}, rest: text}
	for p.more() {
		p.statement()
	}
	return !errors.Is(p.err, errUnfinished)
}

func (p *parser) here() source.Pos {
	return source.Pos{Text: p.text, Offset: len(p.text.Content) - len(p.rest)}
}

func (p *parser) fail(at source.Pos, format string, args ...any) {
	if p.rest = ""; p.err == nil {
		p.err = at.Errorf(format, args...)
	}
}

func (p *parser) expected(what string) {
	if p.rest == "" {
		p.fail(source.Pos{Text: p.text, Offset: len(strings.TrimRight(p.text.Content, "\n"))}, "%w: %s is expected", errUnfinished, what)
	} else if strings.ContainsRune(".+*|(<", rune(p.rest[0])) {
		p.fail(p.here(), noRuby)
	} else if first, _ := utf8.DecodeRuneInString(p.rest); strings.ContainsRune("‘’“”", first) {
		p.fail(p.here(), `%c is a typographic quote; write ' or " in its place`, first)
	}
	p.fail(p.here(), "%s is expected here", what)
}

// skip passes over spaces, comments and any of extra.
func (p *parser) skip(extra string) {
	for {
		switch p.rest = strings.TrimLeft(p.rest, " \t\r"+extra); {
		case p.rest == "\\\n":
			p.rest = ""
			p.expected("another line")
		case strings.HasPrefix(p.rest, "\\\n"):
			p.rest = p.rest[2:]
		case strings.HasPrefix(p.rest, "#"):
			line, _, _ := strings.Cut(p.rest, "\n")
			p.rest = p.rest[len(line):]
		default:
			return
		}
	}
}

func (p *parser) accept(sign string) (found bool) {
	p.skip("")
	p.rest, found = strings.CutPrefix(p.rest, sign)
	return found
}

func (p *parser) more() bool {
	p.skip("\n;")
	return p.rest != ""
}

func (p *parser) atEnd() bool {
	p.skip("")
	return p.rest == "" || p.rest[0] == '\n' || p.rest[0] == ';'
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (p *parser) word() (word string) {
	p.skip("")
	n := 0
	for n < len(p.rest) && (p.rest[n] == '_' || 'a' <= p.rest[n]|0x20 && p.rest[n]|0x20 <= 'z' || n > 0 && isDigit(p.rest[n])) {
		n++
	}
	word, p.rest = p.rest[:n], p.rest[n:]
	return word
}

func (p *parser) statement() statement {
	p.values = 0
	s := statement{at: p.here(), name: p.word()}
	switch s.name {
	case "import", "include", "java_import", "require", "load", "puts", "print", "def", "for", "if", "while":
		p.fail(s.at, noRuby)
	}
	if s.name != "" && p.accept("=") {
		s.target, s.name = s.name, p.word()
	}
	if s.name != "" && p.accept(".") {
		s.receiver, s.name = s.name, p.word()
	}
	switch {
	case s.name == "" && (s.target == "" || s.receiver != ""):
		p.expected("a command")
	case s.name == "":
		s.args = []value{p.value()}
	case p.accept("("):
		s.args = p.list(")")
	case !p.atEnd():
		s.args = p.list("")
	}
	if !p.atEnd() {
		p.expected("a comma or the end of the line")
	}
	return s
}

// list reads values up to a closing sign or, with none, for as long as commas follow. Pairs in a row make one hash.
func (p *parser) list(closing string) (items []value) {
	for inHash := false; p.err == nil; {
		if p.skip("\n"); closing != "" && p.accept(closing) {
			break
		}
		item, isKey := p.keyOrValue()
		if !isKey {
			items = append(items, item)
		} else if entry := (pair{item, p.value()}); inHash {
			last := &items[len(items)-1]
			pairs, _ := last.data.(hash) // as inHash says
			last.data = append(pairs, entry)
		} else {
			items = append(items, value{item.at, hash{entry}})
		}
		if inHash = isKey; closing != "" {
			p.skip("\n")
		}
		if !p.accept(",") {
			if closing != "" && !p.accept(closing) {
				p.expected("a comma or " + closing)
			}
			break
		}
	}
	return items
}

// keyOrValue reads a value, or the key of KEY => value or of KEY: value.
func (p *parser) keyOrValue() (v value, isKey bool) {
	before, at := p.rest, p.here()
	if word := p.word(); word != "" && strings.HasPrefix(p.rest, ":") && !strings.HasPrefix(p.rest, "::") {
		p.rest = p.rest[1:]
		return value{at, word}, true
	}
	p.rest = before
	v = p.value()
	if isKey = p.accept("=>"); isKey {
		if name, bare := v.data.(variable); bare {
			v.data = string(name)
		}
	}
	return v, isKey
}

func (p *parser) value() value {
	p.skip("\n")
	v := value{at: p.here()}
	defer func() { p.depth-- }()
	if p.depth, p.values = p.depth+1, p.values+1; p.depth > maxDepth || p.values > maxValues {
		p.fail(v.at, "a command may have at most %d values, nested at most %d deep", maxValues, maxDepth)
	}
	switch {
	case p.rest == "":
		p.expected("a value")
	case p.rest[0] == '\'' || p.rest[0] == '"':
		v.data = p.quoted()
	case isDigit(p.rest[0]) || p.rest[0] == '-':
		v.data = p.number()
	case p.accept("["):
		v.data = p.list("]")
	case p.accept("{"):
		v.data = p.hash()
	case p.accept(":"):
		v.data = p.word()
	default:
		v.data = p.named()
	}
	return v
}

func (p *parser) hash() (pairs hash) {
	for _, item := range p.list("}") {
		more, ok := item.data.(hash)
		if !ok {
			p.fail(item.at, "KEY => value is expected here")
		}
		pairs = append(pairs, more...)
	}
	return pairs
}

func (p *parser) named() any {
	word := p.word()
	switch word {
	case "":
		p.expected("a value")
	case "true", "false":
		return word == "true"
	case "nil":
		return nil
	}
	return variable(word)
}

func (p *parser) number() number {
	at, n := p.here(), len(p.rest)-len(strings.TrimLeft(p.rest[1:], "0123456789abcdefABCDEFxX_."))
	text := p.rest[:n]
	p.rest = p.rest[n:]
	if whole, err := strconv.ParseInt(text, 0, 64); err == nil {
		return number(strconv.FormatInt(whole, 10))
	} else if f, err := strconv.ParseFloat(text, 64); err == nil && strings.Contains(text, ".") && isDigit(text[n-1]) {
		if text = strconv.FormatFloat(f, 'f', -1, 64); !strings.Contains(text, ".") {
			text += ".0"
		}
		return number(text)
	} else if strings.Contains(text, "..") || strings.Count(text, ".") == 1 && !isDigit(text[n-1]) {
		p.fail(at, noRuby)
	}
	p.fail(at, "%.40s is no number of 64 bits; put it in quotes", text)
	return ""
}
