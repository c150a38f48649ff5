package syntax

import "math"

// call reads what follows the name of a function.
func (p *parser) call(at At, name string) *Expr {
	p.expect("(")
	if e := p.keywordCall(at, name); e != nil {
		p.expect(")")
		return e
	}
	var c Clauses
	var args []*Expr
	c.Distinct = p.choose("distinct", "all") == "distinct"
	if !p.sees(")") {
		args = list(p, p.starOrExpr)
	}
	if len(args) == 1 {
		switch {
		case (name == "substring" || name == "substr") && p.accept("from"):
			if args = append(args, p.expr()); p.accept("for") {
				args = append(args, p.expr())
			}
		case name == "trim" && p.accept("from"):
			args = []*Expr{p.expr(), args[0]}
		case name == "floor" && p.accept("to"):
			name = "floor_" + p.timeField()
		}
	}
	nulls := p.choose("ignore nulls", "respect nulls")
	p.expect(")")
	e := p.node(at, Call, name, args...)
	if p.accept("within group") {
		p.expect("( order by")
		c.Within = list(p, p.order)
		p.expect(")")
	}
	if p.accept("filter ( where") {
		c.Filter = p.expr()
		p.expect(")")
	}
	if nulls == "" {
		nulls = p.choose("ignore nulls", "respect nulls")
	}
	if c.IgnoreNulls = nulls == "ignore nulls"; p.accept("over") {
		c.Over = p.window()
	}
	if c.Distinct || c.IgnoreNulls || c.Within != nil || c.Filter != nil || c.Over != nil {
		e.Clauses = &c
	}
	return e
}

// keywordCall reads the arguments of EXTRACT, and of a TRIM that starts with a keyword. For others it returns nil.
func (p *parser) keywordCall(at At, name string) *Expr {
	if name == "extract" && p.peek(1).is("from") {
		field := p.timeField()
		p.expect("from")
		if field == "week" {
			field = "weekofyear"
		}
		return p.operator(at, field, p.expr())
	}
	if name != "trim" || !p.peek(0).is("leading", "trailing", "both", "from") || p.peek(1).is(")", ",", ".") {
		return nil
	}
	name = map[string]string{"leading": "l", "trailing": "r"}[p.choose("leading", "trailing", "both")] + name
	var characters []*Expr
	if !p.sees("from") {
		characters = append(characters, p.expr())
	}
	p.expect("from")
	return p.operator(at, name, append([]*Expr{p.expr()}, characters...)...)
}

func (p *parser) timeField() string {
	if unit := p.unit(); unit != "" {
		return unit
	} else if p.accept("weeks") {
		return "week"
	}
	return p.oneOf("year", "quarter", "month", "week", "day", "dayofweek", "hour", "minute", "second")
}

func (p *parser) starOrExpr() *Expr {
	if at := p.at(); p.accept("*") {
		return p.node(at, Star, "")
	}
	return p.expr()
}

func (p *parser) order() Order { return p.direction(p.expr()) }

func (p *parser) direction(e *Expr) Order {
	o := Order{Expr: e, Descending: p.choose("asc", "desc") == "desc"}
	if p.accept("nulls") {
		o.Nulls = p.oneOf("first", "last")
	}
	return o
}

// keys reads the expressions after BY, which may stand in parentheses together.
func (p *parser) keys() []*Expr {
	all := list(p, p.expr)
	if len(all) == 1 && all[0].Kind == Row {
		return all[0].Args
	}
	return all
}

// orders is like keys, with directions.
func (p *parser) orders() []Order {
	if end := int(p.peek(0).partner); end > 0 && !p.startsQuery(1) {
		for i := p.next + 1; i < end; i = max(i, int(p.tokens[i].partner)) + 1 {
			if p.tokens[i].is(",", "asc", "desc") && !p.tokens[end+1].is("asc", "desc", "in", "=") {
				return enclosed(p, p.order)
			}
		}
	}
	return list(p, p.order)
}

func ascending(keys []*Expr) []Order {
	orders := make([]Order, len(keys))
	for i, key := range keys {
		orders[i].Expr = key
	}
	return orders
}

func (p *parser) window() *Window {
	w := &Window{At: p.at()}
	if !p.accept("(") {
		w.Base = p.name().Text
		return w
	}
	if p.peek(0).isName() && !p.peek(1).is("by") && !p.peek(0).is("rows", "range") {
		w.Base = p.name().Text
	}
	if p.accept("cluster by") {
		w.Partition = p.keys()
		w.Order = ascending(w.Partition)
	}
	if w.Partition == nil && p.choose("partition by", "distribute by") != "" {
		w.Partition = p.keys()
	}
	if w.Order == nil && p.choose("order by", "sort by") != "" {
		w.Order = p.orders()
	}
	if unit := p.choose("rows", "range"); unit != "" {
		w.Frame = p.frame(unit == "range")
	}
	p.expect(")")
	return w
}

func (p *parser) frame(byValue bool) *Frame {
	at, f := p.at(), &Frame{Range: byValue}
	between := p.accept("between")
	if f.Start = p.edge("preceding"); between {
		p.expect("and")
		f.End = p.edge("following")
	}
	if !f.Start.Unbounded && !f.End.Unbounded && f.Start.Offset > f.End.Offset {
		at.Failf("the frame starts after its end")
	}
	return f
}

// edge reads an end of a frame, which may be unbounded only in one direction.
func (p *parser) edge(outward string) Edge {
	if p.accept("current row") {
		return Edge{}
	} else if p.accept("unbounded") {
		p.expect(outward)
		return Edge{Unbounded: true}
	}
	n := int64(p.countIn("the end of a frame", 0, math.MaxInt32))
	if p.oneOf("preceding", "following") == "preceding" {
		n = -n
	}
	return Edge{Offset: n}
}
