package filter

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/query/source"
)

// Limits of a filter.
const (
	MaxBytes    = 64 << 10
	MaxDepth    = 100
	maxPatterns = 64
)

const spaces = " \t\r\n"

// token is a word, a sign or a string. At the end of the text it is empty, and not quoted.
type token struct {
	text   string
	quoted bool
	at     int
}

func (t token) is(word string) bool { return !t.quoted && strings.EqualFold(t.text, word) }

// parser keeps its first fault, and from then on sees only the end of the text.
type parser struct {
	text   string
	rest   int
	token  token
	err    error
	filter *Filter

	depth, patterns int
	// enders are the places of WHILE and PageFilter.
	enders []token
}

// Parse reads a filter. A blank text gives nil, which keeps everything. An error wraps model.ErrInvalid.
func Parse(text string) (*Filter, error) {
	if len(text) > MaxBytes {
		return nil, model.Invalidf("the filter has %d bytes, and may have at most %d", len(text), MaxBytes)
	} else if strings.Trim(text, spaces) == "" {
		return nil, nil
	}
	p := &parser{text: text, filter: &Filter{}}
	p.next()
	if p.filter.root = p.alternatives(); !p.token.is("") {
		p.fail(p.token, "AND, OR or the end is expected here")
	}
	if p.err != nil {
		return nil, fmt.Errorf("%w: in the filter, %w", model.ErrInvalid, p.err)
	}
	return p.filter, nil
}

func (p *parser) fail(t token, format string, args ...any) {
	if p.err == nil {
		p.err = source.Pos{Text: &source.Text{Content: p.text}, Offset: t.at}.Errorf(format, args...)
	}
	p.rest, p.token = len(p.text), token{at: len(p.text)}
}

// next returns the token at hand, and reads another.
func (p *parser) next() token {
	const signs, comparing = "(),'", "<=>!"
	last, rest := p.token, strings.TrimLeft(p.text[p.rest:], spaces)
	p.token = token{at: len(p.text) - len(rest)}
	length := strings.IndexAny(rest, signs+comparing+spaces)
	switch {
	case length < 0:
		length = len(rest)
	case rest[0] == '\'':
		p.readString(rest)
		return last
	case length == 0:
		length = max(1, len(rest)-len(strings.TrimLeft(rest, comparing)))
	}
	p.token.text, p.rest = rest[:length], p.token.at+length
	return last
}

func (p *parser) readString(rest string) {
	for i := 1; i < len(rest); i++ {
		if strings.HasPrefix(rest[i:], "''") {
			i++
		} else if rest[i] == '\'' {
			p.token.text, p.token.quoted, p.rest = strings.ReplaceAll(rest[1:i], "''", "'"), true, p.token.at+i+1
			return
		}
	}
	p.fail(p.token, "this string has no closing quote; a quote within one is doubled")
}

func (p *parser) accept(word string) bool {
	found := p.token.is(word)
	if found {
		p.next()
	}
	return found
}

func (p *parser) alternatives() rule {
	before := len(p.enders)
	rules := p.list("OR", func() rule { return allOf(p.list("AND", p.operand)) })
	if len(rules) == 1 {
		return rules[0]
	} else if len(p.enders) > before {
		t := p.enders[before]
		p.fail(t, "%s ends the whole scan, so it cannot be a side of OR; join it with AND", t.text)
	}
	return anyOf(rules)
}

func (p *parser) list(operator string, one func() rule) []rule {
	rules := []rule{one()}
	for p.accept(operator) {
		rules = append(rules, one())
	}
	return rules
}

func (p *parser) operand() rule {
	defer func() { p.depth-- }()
	if p.depth++; p.depth > MaxDepth {
		p.fail(p.token, "filters may nest at most %d deep", MaxDepth)
	}
	t := p.next()
	if t.is("WHILE") || t.is("PageFilter") {
		p.enders = append(p.enders, t)
	}
	switch {
	case t.is("SKIP"):
		return skip(p.operand())
	case t.is("WHILE"):
		return p.filter.while(p.operand())
	case t.is("("):
		r := p.alternatives()
		if !p.accept(")") {
			p.fail(p.token, "AND, OR or ) is expected here")
		}
		return r
	}
	return p.call(t)
}

func (p *parser) call(name token) rule {
	k, known := kinds()[name.text]
	if name.quoted || name.text == "" {
		p.fail(name, "a filter is expected here, such as PrefixFilter('a')")
		return rule{}
	} else if !known {
		p.fail(name, "there is no filter %.60q%s", name.text, source.Suggest(name.text, slices.Collect(maps.Keys(kinds()))))
		return rule{}
	}
	a := &arguments{parser: p, usage: name.text + "(" + k.usage + ")"}
	if !p.accept("(") {
		a.wanted(p.token, "(")
	}
	r := k.build(a)
	if !p.accept(")") {
		a.wanted(p.token, ")")
	}
	return r
}
