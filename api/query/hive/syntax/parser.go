package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/source"
)

// Parse reads one statement. variable, which may be nil, gives the value of what stands between ${ and }.
func Parse(piece Piece, variable func(name string) (value string, ok bool)) (_ Statement, err error) {
	defer source.Catch(&err)
	if piece, err = substitute(piece, variable); err != nil {
		return nil, err
	}
	if text := piece.String(); strings.HasPrefix(text, "!") || isCommand(text) {
		return (&parser{piece: piece}).command(), nil
	}
	return parseAll(piece, (*parser).statement)
}

// ParseQuery reads a text that is one query, such as a view's.
func ParseQuery(text *source.Text) (*Query, error) {
	return parseAll(Piece{text, 0, len(text.Content)}, (*parser).query)
}

// ParseExpr reads a text that is one expression.
func ParseExpr(text *source.Text) (*Expr, error) {
	return parseAll(Piece{text, 0, len(text.Content)}, (*parser).expr)
}

func parseAll[T any](piece Piece, rule func(*parser) T) (_ T, err error) {
	defer source.Catch(&err)
	p := &parser{piece: piece}
	p.lex()
	result := rule(p)
	if p.accept(";"); p.peek(0).kind != endToken {
		p.expected("the end of the statement")
	}
	return result, nil
}

// parser never goes back, and so takes linear time.
type parser struct {
	piece       Piece
	tokens      []token
	next, depth int
	// tried has the phrases that were looked for at the next token, and triedBefore those at the one before. They serve to name a misspelt keyword.
	tried, triedBefore []string
}

func (p *parser) peek(ahead int) token { return p.tokens[min(p.next+ahead, len(p.tokens)-1)] }

func (p *parser) at() At { return At{p.piece.at(p.peek(0).start)} }

func (p *parser) take() token {
	t := p.peek(0)
	p.next = min(p.next+1, len(p.tokens)-1)
	p.tried, p.triedBefore = p.triedBefore[:0], p.tried
	return t
}

// since returns the text from a place to the last token that was taken.
func (p *parser) since(at At) string { return p.piece.Text.Content[at.Offset:p.tokens[p.next-1].end] }

func (t token) is(texts ...string) bool {
	return (t.kind == wordToken || t.kind == signToken) && slices.Contains(texts, t.text)
}

// sees reports whether the keywords and signs of a phrase come next.
func (p *parser) sees(phrase string) bool {
	for ahead := 0; phrase != ""; ahead++ {
		var word string
		if word, phrase, _ = strings.Cut(phrase, " "); !p.peek(ahead).is(word) {
			return false
		}
	}
	return true
}

func (p *parser) accept(phrase string) bool {
	if !p.sees(phrase) {
		p.tried = append(p.tried, phrase)
		return false
	}
	for range strings.Count(phrase, " ") + 1 {
		p.take()
	}
	return true
}

// choose takes the first of some phrases that comes next, and returns it or "".
func (p *parser) choose(phrases ...string) string {
	if i := slices.IndexFunc(phrases, p.accept); i >= 0 {
		return phrases[i]
	}
	return ""
}

// oneOf is like choose, but one must come.
func (p *parser) oneOf(phrases ...string) string {
	phrase := p.choose(phrases...)
	if phrase == "" {
		last := len(phrases) - 1
		p.expected(strings.ToUpper(strings.Join(phrases[:last], ", ")) + " or " + strings.ToUpper(phrases[last]))
	}
	return phrase
}

func (p *parser) expect(phrase string) {
	for word := range strings.SplitSeq(phrase, " ") {
		if !p.accept(word) {
			p.expected(strings.ToUpper(word))
		}
	}
}

func (p *parser) expected(what string) {
	t := p.peek(0)
	if t.kind == endToken {
		p.at().Failf("expected %s, but the statement ends here", what)
	}
	found := p.piece.Text.Content[t.start:min(t.end, t.start+40)]
	advice := suggestKeyword(t, p.tried)
	if advice == "" && p.next > 0 { // a misspelt keyword may have passed for an alias
		if advice = suggestKeyword(p.tokens[p.next-1], slices.Concat(p.triedBefore, p.tried)); advice != "" {
			advice = strings.TrimSuffix(advice, "?") + " for " + p.tokens[p.next-1].text + "?"
		}
	}
	if advice == "" && t.kind == wordToken && reserved(t.text) && strings.Contains(what, "name") {
		advice = "; a reserved word is a name only in backquotes"
	}
	p.at().Failf("expected %s, but found %q%s", what, found, advice)
}

func suggestKeyword(t token, tried []string) string {
	if t.kind != wordToken || len(t.text) < 3 || reserved(t.text) {
		return ""
	}
	var words []string
	for _, phrase := range tried {
		word, _, _ := strings.Cut(phrase, " ")
		if word == t.text {
			if word != phrase {
				return "; did you mean " + strings.ToUpper(phrase) + "?"
			}
			return ""
		} else if len(word) > 2 {
			words = append(words, strings.ToUpper(word))
		}
	}
	return source.Suggest(t.text, words)
}

func (p *parser) unsupportedAt(at At, what, instead string) {
	if instead != "" {
		instead = "; " + instead
	}
	at.Failf("%s is not supported%s", what, instead)
}

// refuse fails if one of some phrases comes next.
func (p *parser) refuse(instead string, phrases ...string) {
	if i := slices.IndexFunc(phrases, p.sees); i >= 0 {
		p.unsupportedAt(p.at(), strings.ToUpper(phrases[i]), instead)
	}
}

func (p *parser) tooDeep(at At) {
	at.Failf("the statement nests more than %d deep; split it up", source.MaxDepth)
}

// enter counts a level of nesting, until leave.
func (p *parser) enter() {
	if p.depth++; p.depth > source.MaxDepth {
		p.tooDeep(p.at())
	}
}

func (p *parser) leave() { p.depth-- }

// list reads one or more of something, with commas between.
func list[T any](p *parser, one func() T) []T {
	all := []T{one()}
	for p.accept(",") {
		all = append(all, one())
	}
	return all
}

// enclosed reads a list in parentheses.
func enclosed[T any](p *parser, one func() T) []T {
	p.expect("(")
	all := list(p, one)
	p.expect(")")
	return all
}

// text reads strings that stand side by side.
func (p *parser) text() string {
	if p.peek(0).kind != stringToken {
		p.expected("a string in quotes")
	}
	var parts []string
	for p.peek(0).kind == stringToken {
		parts = append(parts, p.take().text)
	}
	return strings.Join(parts, "")
}

// textAfter reads a string if a phrase comes next.
func (p *parser) textAfter(phrase string) string {
	if p.accept(phrase) {
		return p.text()
	}
	return ""
}

func (p *parser) count() int64 {
	n, err := strconv.ParseInt(p.peek(0).text, 10, 64)
	if p.peek(0).kind != numberToken || err != nil {
		p.expected("a whole number")
	}
	p.take()
	return n
}

// countIn reads a number that has limits.
func (p *parser) countIn(what string, least, most int) int {
	at, n := p.at(), p.count()
	if n < int64(least) || n > int64(most) {
		at.Failf("%s must be from %d to %d", what, least, most)
	}
	return int(n)
}
