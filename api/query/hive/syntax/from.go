package syntax

import (
	"math"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/source"
)

func (p *parser) from() From {
	p.enter()
	defer p.leave()
	if p.sees("uniquejoin") && p.peek(1).isName() {
		return p.uniqueJoin()
	}
	left := p.laterals(p.primary())
	for joins := 0; ; joins++ {
		j := &Join{At: p.at(), Left: left}
		if j.Kind = p.joinKind(); j.Kind == "" {
			return left
		} else if joins == source.MaxDepth {
			j.Failf("FROM has more than %d joins; split it up", source.MaxDepth)
		}
		if p.sees("lateral") {
			left = p.lateral(left)
			continue
		}
		if j.Right = p.laterals(p.primary()); p.accept("on") {
			j.On = p.expr()
		} else if p.accept("using") {
			j.Using = p.names()
		}
		left = p.laterals(j)
	}
}

func (p *parser) uniqueJoin() *UniqueJoin {
	u := &UniqueJoin{At: p.at()}
	p.take()
	u.Sides = list(p, func() UniqueSide {
		preserve := p.accept("preserve")
		t := &Table{Name: p.tableName(), Sample: p.sample(), Alias: p.alias().Text}
		return UniqueSide{t, enclosed(p, p.expr), preserve}
	})
	if len(u.Sides) < 2 || len(u.Sides) > source.MaxDepth {
		u.Failf("UNIQUEJOIN takes from 2 to %d tables", source.MaxDepth)
	}
	return u
}

func (p *parser) joinKind() string {
	if p.sees("natural") {
		p.unsupportedAt(p.at(), "NATURAL JOIN", "name the columns with USING")
	}
	kind := p.choose(",", "join", "inner", "cross", "left semi", "left anti", "anti", "left", "right", "full")
	switch kind {
	case "":
		return ""
	case ",", "join":
		return "inner"
	case "inner", "cross":
		kind = "inner"
	case "left", "right", "full":
		p.accept("outer")
	}
	p.expect("join")
	return strings.TrimPrefix(kind, "left ")
}

func (p *parser) laterals(left From) From {
	for n := 0; p.sees("lateral"); n++ {
		if n == source.MaxDepth {
			p.tooDeep(p.at())
		}
		left = p.lateral(left)
	}
	return left
}

func (p *parser) lateral(left From) *Lateral {
	l := &Lateral{At: p.at(), Left: left}
	p.expect("lateral")
	if p.accept("table") {
		// The rows may read the columns to their left, as the argument of a table function does.
		p.expect("(")
		var rows []*Expr
		for _, row := range p.values().Rows {
			rows = append(rows, p.operator(l.At, "struct", row...))
		}
		p.expect(")")
		l.Call = p.node(l.At, Call, "inline", p.operator(l.At, "array", rows...))
		l.Alias, l.Columns = p.alias().Text, p.optionalNames()
		return l
	}
	p.expect("view")
	l.Outer = p.accept("outer")
	if l.Call = p.atom(); l.Call.Kind != Call {
		l.Call.Failf("LATERAL VIEW takes a table function, such as explode(...)")
	}
	if !p.sees("as") {
		l.Alias = p.name().Text
	}
	if p.accept("as") {
		if l.Columns = p.optionalNames(); l.Columns == nil {
			l.Columns = []Name{p.name()}
			for p.sees(",") && p.peek(1).isName() && !p.peek(2).is(".") {
				p.take()
				l.Columns = append(l.Columns, p.name())
			}
		}
	}
	return l
}

func (p *parser) primary() From {
	at := p.at()
	switch {
	case p.sees("(") && p.startsQuery(1), p.accept("table"):
		return &Derived{At: at, Query: p.subquery(), Alias: p.alias().Text, Columns: p.optionalNames()}
	case p.sees("values ("):
		return &Derived{At: at, Query: &Query{At: at, Values: p.values()}, Alias: p.alias().Text, Columns: p.optionalNames()}
	case p.accept("("):
		inner := p.from()
		p.expect(")")
		return inner
	}
	t := &Table{Name: p.tableName()}
	if p.sees("(") && p.peek(1).kind == stringToken {
		t.Properties = p.properties()
	} else if p.sees("( on") {
		p.unsupportedAt(at, "the partitioned table function "+t.Name.String(), "use functions with OVER")
	} else if p.sees("(") {
		at.Failf("a function cannot stand in FROM; use LATERAL VIEW")
	}
	p.refuse("tables keep no history", "for system_time", "for system_version")
	t.Sample, t.Alias = p.sample(), p.alias().Text
	if t.Sample == nil {
		t.Sample = p.sample()
	}
	return t
}

func (p *parser) sample() *Sample {
	s := &Sample{At: p.at()}
	if !p.accept("tablesample") {
		return nil
	}
	p.expect("(")
	switch t := p.peek(0); {
	case p.accept("bucket"):
		s.Unit, s.Bucket = "bucket", p.countIn("the bucket", 1, math.MaxInt32)
		p.expect("out of")
		if s.Of = p.countIn("the number of buckets", s.Bucket, math.MaxInt32); p.accept("on") {
			s.On = list(p, p.expr)
		}
	case p.peek(1).is("rows"):
		s.Amount, s.Unit = float64(p.countIn("the number of rows", 0, math.MaxInt32)), p.take().text
	case t.kind == numberToken:
		percent, err := strconv.ParseFloat(p.take().text, 64)
		if p.expect("percent"); err != nil || percent > 100 {
			s.Failf("a sample takes from 0 to 100 percent")
		}
		s.Amount, s.Unit = percent, "percent"
	default:
		digits := strings.TrimRight(t.text, "bkmg")
		n, err := strconv.ParseUint(digits, 10, 63)
		if t.kind != wordToken || err != nil || len(digits) != len(t.text)-1 {
			p.expected("BUCKET, a number of PERCENT or ROWS, or a size such as 100M")
		}
		s.Amount, s.Unit = math.Ldexp(float64(n), 10*strings.Index("bkmg", p.take().text[len(digits):])), "bytes"
	}
	p.expect(")")
	return s
}
