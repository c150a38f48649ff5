package syntax

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// bracketed is the Index of a call of TOTUPLE that was written as (a, b).
const bracketed = 1

// maxSize bounds an expression, which can double at each level.
const maxSize = 1_000_000

// node makes an expression. A long chain of operators is as deep as one in brackets.
func (p *parser) node(at source.Pos, form Form, text string, args ...*Expr) *Expr {
	e := &Expr{Pos: at, Form: form, Text: text, Args: args}
	for _, arg := range args {
		if arg != nil {
			e.depth, e.size = max(e.depth, arg.depth+1), e.size+arg.size+1
		}
	}
	if form == Dot { // each field reads the tuple
		e.size += (len(args) - 2) * args[0].size
	} else if text == "?" { // whose condition is also tested for null
		e.size += args[0].size
	}
	if e.depth > source.MaxDepth {
		p.tooDeep()
	} else if e.size > maxSize {
		at.Failf("written out, the expression has more than %d parts; divide it among several statements", maxSize)
	}
	return e
}

// column reads an expression, or what stands for several fields: * or a range.
func (p *parser) column() *Expr {
	at := p.pos()
	if p.accept("*") {
		return p.node(at, Range, "", nil, nil)
	}
	var from, to *Expr
	if !p.token.is("..") {
		if from = p.expr(); !p.token.is("..") || from.Form != Field && from.Form != Position {
			return from
		}
	}
	p.next()
	follows := []string{"as", "asc", "desc", "parallel", "using", "inner", "outer", "left", "right", "full", "dense"}
	if from == nil || p.token.kind == position || p.token.kind == word && !slices.ContainsFunc(follows, p.token.is) {
		to = p.reference()
	}
	return p.node(at, Range, "", from, to)
}

func (p *parser) reference() *Expr {
	e := &Expr{Pos: p.pos(), Form: Field}
	if p.token.kind != position {
		e.Text = p.qualified()
		e.Written = p.unmasked(e.Text)
		return e
	}
	index, err := strconv.ParseInt(p.token.text[1:], 10, 24)
	if err != nil {
		p.fail(p.token.start, "no row has so many fields")
	}
	e.Form, e.Index, e.Text = Position, int(index), p.next().text
	return e
}

func (p *parser) expr() *Expr {
	defer p.nest()()
	return p.joined("or", func() *Expr { return p.joined("and", p.negation) })
}

func (p *parser) joined(word string, one func() *Expr) *Expr {
	args := []*Expr{one()}
	for p.accept(word) {
		args = append(args, one())
	}
	if len(args) == 1 {
		return args[0]
	}
	return p.node(args[0].Pos, Operator, word, args...)
}

func (p *parser) negation() *Expr {
	if at := p.pos(); p.accept("not") {
		defer p.nest()()
		return p.node(at, Operator, "not", p.negation())
	}
	left := p.sum()
	at := p.pos()
	switch {
	case p.accept("is"):
		test := "isnull"
		if p.accept("not") {
			test = "isnotnull"
		}
		p.expect("null")
		return p.node(at, Operator, test, left)
	case p.accept("in"):
		p.expect("(")
		args := append([]*Expr{left}, list(p, p.expr)...)
		p.expect(")")
		return p.node(at, Operator, "in", args...)
	case p.token.is("="):
		p.fail(at.Offset, "equality is written ==")
	}
	comparisons := []string{"==", "!=", "<", "<=", ">", ">=", "matches", "eq", "neq", "lt", "lte", "gt", "gte"}
	if i := slices.IndexFunc(comparisons, p.token.is); i >= 0 {
		p.next()
		return p.node(at, Operator, comparisons[i%7], left, p.sum())
	}
	return left
}

func (p *parser) sum() *Expr {
	return p.chain("+-", func() *Expr { return p.chain("*/%", p.signed) })
}

func (p *parser) chain(marks string, one func() *Expr) *Expr {
	left := one()
	for p.token.kind == mark && len(p.token.text) == 1 && strings.Contains(marks, p.token.text) {
		left = p.node(p.pos(), Operator, p.next().text, left, one())
	}
	return left
}

func (p *parser) signed() *Expr {
	at := p.pos()
	switch {
	case p.accept("-"):
		if p.token.kind == number {
			return p.number("-")
		}
		defer p.nest()()
		return p.node(at, Operator, "negative", p.signed())
	case p.token.is("(") && p.startsCast():
		defer p.nest()()
		p.next()
		t := p.dataType()
		p.expect(")")
		e := p.node(at, Cast, "", p.signed())
		e.Type = t
		return e
	}
	return p.suffixes(p.primary())
}

// startsCast reports whether the bracket at hand holds a type.
func (p *parser) startsCast() bool {
	t := p.peek()
	if t.kind == word {
		after := p.scan(t.end)
		return startsType(t) && after.kind == mark && strings.Contains(")({[", after.text)
	} else if !t.is("{") && !t.is("[") {
		return false
	}
	for range 2 {
		if t = p.scan(t.end); t.kind == word {
			return startsType(t)
		}
	}
	return false
}

func (p *parser) suffixes(e *Expr) *Expr {
	for {
		switch at := p.pos(); {
		case p.accept("#"):
			e = p.node(at, Operator, "#", e, p.primary())
		case !p.accept("."):
			return e
		case p.accept("("):
			e = p.node(at, Dot, "", append([]*Expr{e}, list(p, p.column)...)...)
			p.expect(")")
		default:
			e = p.node(at, Dot, "", e, p.reference())
		}
	}
}

func (p *parser) primary() *Expr {
	at := p.pos()
	constant := func(v types.Value, t *types.Type) *Expr { return &Expr{Pos: at, Value: v, Type: t} }
	switch t := p.token; {
	case t.kind == number:
		return p.number("")
	case t.kind == quoted:
		return constant(p.next().text, datum.Chararray)
	case t.kind == position:
		return p.reference()
	case p.accept("null"):
		return constant(nil, datum.Null)
	case p.accept("true"), p.accept("false"):
		return constant(t.is("true"), datum.Boolean)
	case p.accept("case"):
		return p.cases(at)
	case t.is("("):
		return p.brackets(at)
	case t.is("{"):
		return p.node(at, Call, "TOBAG", enclosed(p, "{", "}", p.column)...)
	case t.is("["):
		return p.node(at, Call, "TOMAP", slices.Concat(enclosed(p, "[", "]", p.entry)...)...)
	case t.kind != word:
		p.expected("an expression")
	case t.is("flatten") && p.peek().is("("):
		p.fail(t.start, "FLATTEN can only be a whole item of GENERATE")
	}
	after := p.peek()
	for n := 0; after.is(".") && p.scan(after.end).kind == word && n < source.MaxDepth; n++ {
		after = p.scan(p.scan(after.end).end)
	}
	if after.is("(") {
		return p.node(at, Call, p.className(), enclosed(p, "(", ")", p.column)...)
	}
	return p.reference()
}

// entry reads 'key'#value of a constant map, or one part of [key, value].
func (p *parser) entry() []*Expr {
	if p.token.kind == quoted && p.peek().is("#") {
		key := p.primary()
		p.next()
		return []*Expr{key, p.expr()}
	}
	return []*Expr{p.column()}
}

func (p *parser) brackets(at source.Pos) *Expr {
	args := enclosed(p, "(", ")", func() *Expr {
		e := p.column()
		if at := p.pos(); p.accept("?") {
			yes := p.expr()
			p.expect(":")
			return p.node(at, Operator, "?", e, yes, p.expr())
		}
		return e
	})
	if len(args) == 1 && args[0].Form != Range {
		return args[0]
	}
	e := p.node(at, Call, "TOTUPLE", args...)
	e.Index = bracketed
	return e
}

func (p *parser) cases(at source.Pos) *Expr {
	var subject *Expr
	if !p.token.is("when") {
		subject = p.expr()
	}
	var args []*Expr
	for p.expect("when"); len(args) == 0 || p.accept("when"); {
		cond := p.expr()
		if subject != nil {
			cond = p.node(cond.Pos, Operator, "==", subject, cond)
		}
		p.expect("then")
		args = append(args, cond, p.expr())
	}
	if p.accept("else") {
		args = append(args, p.expr())
	}
	p.expect("end")
	return p.node(at, Case, "", args...)
}

func (p *parser) number(sign string) *Expr {
	e := &Expr{Pos: p.pos(), Type: datum.Int}
	text := sign + strings.ToLower(p.next().text)
	if strings.ContainsAny(text, ".e") {
		e.Type = datum.Double
	}
	for suffix, t := range map[string]*types.Type{"l": datum.Long, "f": datum.Float, "bi": datum.BigInteger, "bd": datum.BigDecimal} {
		if digits, ok := strings.CutSuffix(text, suffix); ok && digits != "" && !isLetter(digits[len(digits)-1]) {
			text, e.Type = digits, t
			break
		}
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && e.Type == datum.Int && (n > math.MaxInt32 || n < math.MinInt32) {
		e.Type = datum.Long
	}
	if e.Value = datum.Parse(text, e.Type); e.Value == nil {
		p.fail(e.Offset, "this is not a number of the type %s", datum.Name(e.Type))
	}
	return e
}
