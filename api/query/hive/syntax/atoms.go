package syntax

import (
	"encoding/hex"
	"strings"

	"golang.org/x/text/encoding/ianaindex"

	"github.com/p2pmr/p2pmr/api/query/types"
)

func (p *parser) atom() *Expr {
	at, t, after := p.at(), p.peek(0), p.peek(1)
	switch {
	case t.kind == numberToken:
		return p.maybeInterval(p.node(at, Number, p.take().text))
	case t.kind == stringToken:
		return p.maybeInterval(p.node(at, String, p.text()))
	case t.is("("):
		return p.parenthesis()
	case t.is("null"):
		return p.node(at, Null, p.take().text)
	case t.is("true", "false"):
		return p.node(at, Bool, p.take().text)
	case t.is("case"):
		return p.caseExpr()
	case t.is("cast"):
		return p.cast()
	case after.is("(") && t.is("boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "string", "binary", "date", "timestamp"):
		return p.castCall(at, p.dataType())
	case after.is("(") && p.accept("interval_year_month"):
		return p.castCall(at, types.Of(types.YearMonth))
	case after.is("(") && p.accept("interval_day_time"):
		return p.castCall(at, types.Of(types.DayTime))
	case t.is("exists"):
		e := p.node(at, Exists, p.take().text)
		e.Query = p.subquery()
		return e
	case t.is("date", "timestamp", "timestamplocaltz") && after.kind == stringToken:
		e := &Expr{At: at, Kind: Typed, Type: p.dataType()}
		e.Text = p.text()
		return e
	case t.is("interval") && (after.kind == stringToken || after.kind == numberToken || after.is("(") || after.is("-") && p.peek(2).kind == numberToken):
		return p.interval()
	case t.is("current_date", "current_timestamp") && !after.is("("):
		return p.node(at, Call, p.take().text)
	case t.is("?"):
		p.unsupportedAt(at, "the parameter ?", "write its value in its place")
	case t.kind == wordToken && t.text[0] == '_':
		if e := p.charset(); e != nil {
			return e
		}
	}
	if after.is("(") && (t.isName() || t.is("left", "right", "like", "rlike", "regexp")) {
		return p.call(at, p.word().Text)
	}
	if !t.isName() {
		p.expected("an expression or a name")
	}
	if after.is(".") && p.peek(2).isName() && p.peek(3).is("(") {
		return p.call(at, p.tableName().String())
	}
	return p.named(Ident)
}

func (p *parser) parenthesis() *Expr {
	at := p.at()
	if p.startsQuery(1) {
		return &Expr{At: at, Kind: Scalar, Query: p.subquery()}
	}
	all := enclosed(p, p.expr)
	if len(all) > 1 {
		return p.node(at, Row, "", all...)
	} else if all[0].Kind == Number || all[0].Kind == String {
		return p.maybeInterval(all[0])
	}
	return all[0]
}

// charset reads a string such as _UTF-8 0xE2 or _UTF8'a', and returns nil if none comes.
func (p *parser) charset() *Expr {
	n := 1
	for n < 7 && p.peek(n).is("-") && p.peek(n).start == p.peek(n-1).end && p.peek(n+1).start == p.peek(n).end {
		n += 2
	}
	at, value := p.at(), p.peek(n)
	bytes, isHex := []byte(value.text), value.kind == wordToken && strings.HasPrefix(value.text, "0x")
	if !isHex && value.kind != stringToken {
		return nil
	}
	name := p.piece.Text.Content[at.Offset+1 : p.peek(n-1).end]
	for range n + 1 {
		p.take()
	}
	var err error
	if isHex {
		if bytes, err = hex.DecodeString(value.text[2:]); err != nil {
			at.Failf("0x must be followed by pairs of hexadecimal digits")
		}
	}
	if !strings.EqualFold(name, "utf8") {
		encoding, err := ianaindex.IANA.Encoding(name)
		if err != nil || encoding == nil {
			p.unsupportedAt(at, "the character set "+name, "")
		}
		if bytes, err = encoding.NewDecoder().Bytes(bytes); err != nil {
			at.Failf("the string is not in %s", name)
		}
	}
	return p.node(at, String, string(bytes))
}

// unit takes a unit of time, and returns it in the singular, or "".
func (p *parser) unit() string {
	if !p.peek(0).is("year", "years", "month", "months", "day", "days", "hour", "hours", "minute", "minutes", "second", "seconds") {
		return ""
	}
	return strings.TrimSuffix(p.take().text, "s")
}

// maybeInterval reads the unit that may follow a value.
func (p *parser) maybeInterval(value *Expr) *Expr {
	unit := p.choose("year to month", "day to second")
	if unit == "" {
		unit = p.unit()
	}
	if unit == "" {
		return value
	}
	return p.node(value.At, Interval, unit, value)
}

func (p *parser) interval() *Expr {
	p.take()
	e := p.unary()
	if e.Kind == Operator && e.Text == "negative" && e.Args[0].Kind == Interval {
		return e
	}
	if e.Kind != Interval {
		if e = p.maybeInterval(e); e.Kind != Interval {
			p.expected("YEAR, MONTH, DAY, HOUR, MINUTE or SECOND")
		}
	}
	return e
}

// caseExpr gives "case" conditions and results, and "case of" first a value to compare.
func (p *parser) caseExpr() *Expr {
	at, name := p.at(), p.take().text
	var args []*Expr
	if !p.sees("when") {
		name, args = "case of", append(args, p.expr())
	}
	p.expect("when")
	for more := true; more; more = p.accept("when") {
		args = append(args, p.expr())
		p.expect("then")
		args = append(args, p.expr())
	}
	otherwise := p.node(at, Null, "null")
	if p.accept("else") {
		otherwise = p.expr()
	}
	p.expect("end")
	return p.operator(at, name, append(args, otherwise)...)
}

// castCall reads what follows the name of a type that is called like a function.
func (p *parser) castCall(at At, to *types.Type) *Expr {
	p.expect("(")
	e := p.node(at, Cast, "", p.expr())
	p.expect(")")
	e.Type = to
	return e
}

func (p *parser) cast() *Expr {
	at := p.at()
	p.expect("cast (")
	e := p.node(at, Cast, "", p.expr())
	p.expect("as")
	switch p.choose("interval year to month", "interval day to second") {
	case "":
		e.Type = p.dataType()
	case "interval year to month":
		e.Type = types.Of(types.YearMonth)
	default:
		e.Type = types.Of(types.DayTime)
	}
	if p.accept("format") {
		e.Args = append(e.Args, p.node(p.at(), String, p.text()))
	}
	p.expect(")")
	return e
}
