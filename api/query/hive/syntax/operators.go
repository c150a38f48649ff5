package syntax

import "github.com/p2pmr/p2pmr/api/query/source"

// MaxHeight is the most operators that may apply to each other's results, as in a long sum. AND, OR and || may join any number.
const MaxHeight = 5 * source.MaxDepth

func (p *parser) node(at At, kind ExprKind, text string, args ...*Expr) *Expr {
	e := &Expr{At: at, Kind: kind, Text: text, Args: args}
	for _, arg := range args {
		e.height = max(e.height, arg.height+1)
	}
	if e.height > MaxHeight {
		at.Failf("the expression chains more than %d operators; split it up", MaxHeight)
	}
	return e
}

func (p *parser) operator(at At, name string, args ...*Expr) *Expr {
	return p.node(at, Operator, name, args...)
}

func (p *parser) negatedIf(not bool, e *Expr) *Expr {
	if not {
		return p.operator(e.At, "not", e)
	}
	return e
}

func (p *parser) expr() *Expr {
	p.enter()
	defer p.leave()
	return p.flat("or", p.conjunction, "or")
}

func (p *parser) conjunction() *Expr { return p.flat("and", p.negation, "and", "&&") }

// flat reads a chain of one operator as one node.
func (p *parser) flat(name string, operand func() *Expr, spellings ...string) *Expr {
	first := operand()
	if !p.peek(0).is(spellings...) {
		return first
	}
	at, args := p.at(), []*Expr{first}
	for p.choose(spellings...) != "" {
		args = append(args, operand())
	}
	return p.operator(at, name, args...)
}

func (p *parser) negation() *Expr {
	if at := p.at(); p.choose("not", "!") != "" {
		p.enter()
		defer p.leave()
		return p.operator(at, "not", p.negation())
	}
	return p.comparison()
}

// comparator takes the sign of a comparison, and returns the engine's name for it or "".
func (p *parser) comparator() string {
	if !p.peek(0).is("=", "==", "<>", "!=", "<", "<=", ">", ">=", "<=>") {
		return ""
	}
	switch sign := p.take().text; sign {
	case "==":
		return "="
	case "!=":
		return "<>"
	default:
		return sign
	}
}

func (p *parser) comparison() *Expr {
	e := p.predicate()
	for {
		at := p.at()
		if p.accept("is") {
			e = p.is(at, e)
		} else if op := p.comparator(); op == "" {
			return e
		} else if p.peek(0).is("any", "some", "all") && p.peek(1).is("(") && p.startsQuery(2) {
			e = p.quantified(at, op, e)
		} else {
			e = p.operator(at, op, e, p.predicate())
		}
	}
}

func (p *parser) is(at At, e *Expr) *Expr {
	not := p.accept("not")
	what := p.oneOf("null", "true", "false", "unknown", "distinct from")
	switch what {
	case "distinct from":
		return p.negatedIf(!not, p.operator(at, "<=>", e, p.predicate()))
	case "unknown":
		what = "null"
	}
	if not {
		what = "not" + what
	}
	return p.operator(at, "is"+what, e)
}

// quantified reads ALL as NOT ANY of the opposite.
func (p *parser) quantified(at At, op string, left *Expr) *Expr {
	if op == "<=>" {
		p.unsupportedAt(at, "<=> with ANY or ALL", "use EXISTS")
	}
	all := p.take().text == "all"
	if all {
		op = map[string]string{"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}[op]
	}
	e := p.node(at, Any, op, left)
	e.Query = p.subquery()
	return p.negatedIf(all, e)
}

func (p *parser) predicate() *Expr {
	e := p.bitOr()
	for {
		at := p.at()
		not := p.peek(0).is("not", "!") && p.peek(1).is("in", "between", "like", "rlike", "regexp")
		if not {
			p.take()
		}
		switch p.choose("in", "between", "like", "rlike", "regexp") {
		case "":
			return e
		case "in":
			if p.sees("(") && p.startsQuery(1) {
				e = p.node(at, Any, "=", e)
				e.Query = p.subquery()
			} else {
				e = p.operator(at, "in", append([]*Expr{e}, enclosed(p, p.expr)...)...)
			}
		case "between":
			low := p.bitOr()
			p.expect("and")
			e = p.operator(at, "between", e, low, p.bitOr())
		case "like":
			e = p.like(at, e)
		default:
			e = p.operator(at, "rlike", e, p.bitOr())
		}
		e = p.negatedIf(not, e)
	}
}

func (p *parser) like(at At, text *Expr) *Expr {
	if p.peek(0).is("any", "some", "all") && p.peek(1).is("(") {
		name := "like any"
		if p.take().text == "all" {
			name = "like all"
		}
		return p.operator(at, name, append([]*Expr{text}, enclosed(p, p.expr)...)...)
	}
	e := p.operator(at, "like", text, p.bitOr())
	if p.sees("escape") && p.peek(1).kind == stringToken {
		p.unsupportedAt(p.at(), "LIKE with ESCAPE", "put a backslash before % and _")
	}
	return e
}

func (p *parser) bitOr() *Expr   { return p.chain(p.bitAnd, "|") }
func (p *parser) bitAnd() *Expr  { return p.chain(p.concat, "&") }
func (p *parser) concat() *Expr  { return p.flat("concat", p.sum, "||") }
func (p *parser) sum() *Expr     { return p.chain(p.product, "+", "-") }
func (p *parser) product() *Expr { return p.chain(p.bitXor, "*", "/", "%", "div") }
func (p *parser) bitXor() *Expr  { return p.chain(p.unary, "^") }

func (p *parser) chain(operand func() *Expr, signs ...string) *Expr {
	e := operand()
	for p.peek(0).is(signs...) {
		at, sign := p.at(), p.take().text
		e = p.operator(at, sign, e, operand())
	}
	return e
}

func (p *parser) unary() *Expr {
	if !p.peek(0).is("+", "-", "~", "!") {
		return p.postfix()
	}
	p.enter()
	defer p.leave()
	at, sign := p.at(), p.take().text
	e := p.unary()
	switch {
	case sign == "-" && e.Kind == Number && e.Text[0] != '-':
		return p.node(at, Number, "-"+e.Text)
	case sign == "+" && e.Kind == Number:
		return e
	}
	return p.operator(at, map[string]string{"+": "positive", "-": "negative", "~": "~", "!": "not"}[sign], e)
}

func (p *parser) postfix() *Expr {
	e := p.atom()
	for {
		switch at := p.at(); {
		case p.accept("["):
			e = p.operator(at, "index", e, p.expr())
			p.expect("]")
		case p.sees(". *") && (e.Kind == Ident || e.Kind == Field && e.Args[0].Kind == Ident):
			p.expect(". *")
			return p.node(e.At, Star, e.Text)
		case p.accept("."):
			e = p.named(Field, e)
		default:
			return e
		}
	}
}

// named reads the name of an Ident or a Field.
func (p *parser) named(kind ExprKind, args ...*Expr) *Expr {
	t, name := p.peek(0), p.word()
	e := p.node(name.At, kind, name.Text, args...)
	if t.kind == quotedToken {
		e.Quoted = t.text
	}
	return e
}
