package syntax

import (
	"errors"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/source"
)

type parser struct {
	lexer
	token token
	depth int
}

func newParser(text *source.Text) *parser {
	p := &parser{lexer: lexer{text}}
	if len(text.Content) > source.MaxBytes {
		p.fail(0, "the script has %d bytes, and the most is %d; divide it", len(text.Content), source.MaxBytes)
	}
	p.next()
	return p
}

// Parse reads the statements of a text whose parameters have been replaced.
func Parse(text *source.Text) (statements []Statement, err error) {
	defer source.Catch(&err)
	for p := newParser(text); p.token.kind != end; {
		if !p.accept(";") {
			statements = append(statements, p.statement())
		}
	}
	return statements, nil
}

// Complete reports whether more text is not needed to finish the last statement. A faulty text is complete.
func Complete(text string) bool {
	blank := &Parameters{lenient: true}
	replaced, err := blank.Replace(&source.Text{Content: text})
	if err == nil {
		_, err = Parse(replaced)
	}
	return !errors.Is(err, errUnfinished)
}

func (p *parser) pos() source.Pos { return source.Pos{Text: p.text, Offset: p.token.start} }

func (p *parser) next() token {
	t := p.token
	p.token = p.scan(t.end)
	return t
}

func (p *parser) peek() token { return p.scan(p.token.end) }

func (p *parser) accept(text string) bool {
	if !p.token.is(text) {
		return false
	}
	p.next()
	return true
}

func (p *parser) expected(what string) {
	switch t := p.token; {
	case t.kind == end:
		p.fail(len(strings.TrimRight(p.text.Content, " \t\r\n")), "expected %s, but %w", what, errUnfinished)
	case t.is(`"`):
		p.fail(t.start, "expected %s; strings take single quotes", what)
	default:
		p.fail(t.start, "expected %s, but found %.40q", what, t.text)
	}
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.expected(strings.ToUpper(text))
	}
}

func (p *parser) take(k kind, what string) string {
	if p.token.kind != k {
		p.expected(what)
	}
	return p.next().text
}

func (p *parser) str() string { return p.take(quoted, "a string in single quotes") }

func (p *parser) integer() int {
	n, err := strconv.Atoi(p.token.text)
	if p.token.kind != number || err != nil {
		p.expected("a whole number")
	}
	p.next()
	return n
}

// nest counts a level until what it returns is called.
func (p *parser) nest() func() {
	if p.depth++; p.depth > source.MaxDepth {
		p.tooDeep()
	}
	return func() { p.depth-- }
}

func (p *parser) tooDeep() {
	p.fail(p.token.start, "this is nested more than %d deep; divide it among several statements", source.MaxDepth)
}

// list reads one or more things with commas between them.
func list[T any](p *parser, one func() T) []T {
	all := []T{one()}
	for p.accept(",") {
		all = append(all, one())
	}
	return all
}

// enclosed reads a list that may be empty, and its brackets.
func enclosed[T any](p *parser, opening, closing string, one func() T) (all []T) {
	if p.expect(opening); !p.token.is(closing) {
		all = list(p, one)
	}
	p.expect(closing)
	return all
}

func (p *parser) alias() string { return p.take(word, "an alias") }

// qualified reads a name such as a::x.
func (p *parser) qualified() string {
	parts := []string{p.take(word, "a name")}
	for p.accept("::") {
		parts = append(parts, p.take(word, "a name"))
	}
	return strings.Join(parts, "::")
}

// className reads a name such as org.apache.pig.builtin.SUM.
func (p *parser) className() string {
	parts := []string{p.take(word, "the name of a function")}
	for p.accept(".") {
		parts = append(parts, p.take(word, "a name"))
	}
	return strings.Join(parts, ".")
}

func (p *parser) function() *Func {
	f := &Func{Name: Name{Pos: p.pos()}}
	if f.Text = p.className(); p.token.is("(") {
		f.Args = enclosed(p, "(", ")", p.str)
	}
	return f
}
