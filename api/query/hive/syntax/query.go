package syntax

import (
	"math"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/source"
)

// startsQuery reports whether a query starts so many tokens ahead, and not an expression or a join that starts with a subquery.
func (p *parser) startsQuery(ahead int) bool {
	for ; p.peek(ahead).is("("); ahead++ {
		if end := p.peek(ahead).partner; end > 0 {
			after := p.tokens[end+1]
			if after.kind != endToken && !after.is(")", ";", "union", "intersect", "except", "minus", "order", "sort", "cluster", "distribute", "limit") {
				return false
			}
		}
	}
	t, after := p.peek(ahead), p.peek(ahead+1)
	return t.is("select", "with", "from") || t.is("values") && after.is("(")
}

func (p *parser) subquery() *Query {
	p.expect("(")
	q := p.query()
	p.expect(")")
	return q
}

func (p *parser) query() *Query {
	p.enter()
	defer p.leave()
	at, with := p.at(), p.with()
	return p.queryAfter(at, with, nil)
}

// queryAfter reads the rest of a query whose WITH, and maybe first FROM, have been read.
func (p *parser) queryAfter(at At, with []*CommonTable, from From) *Query {
	q := p.term(from)
	for nested := 0; ; {
		op := p.choose("union", "intersect", "except", "minus")
		if op == "" {
			break
		} else if op == "minus" {
			op = "except"
		}
		all := p.choose("all", "distinct") == "all"
		// As in Hive, INTERSECT binds no tighter than the others.
		if q.Set == nil || q.Set.Op != op || q.Set.All != all {
			if nested++; nested+p.depth > source.MaxDepth {
				p.tooDeep(p.at())
			}
			q = &Query{At: at, Set: &SetOp{op, all, []*Query{q}}}
		}
		q.Set.Queries = append(q.Set.Queries, p.term(nil))
	}
	q.With = with
	p.ordering(q)
	if p.peek(0).is("union", "intersect", "except", "minus") {
		p.at().Failf("an order or limit applies to the whole %s; put this part in parentheses", strings.ToUpper(p.peek(0).text))
	}
	return q
}

func (p *parser) with() []*CommonTable {
	if !p.accept("with") {
		return nil
	}
	if p.sees("recursive") && !p.peek(1).is("as", "(") {
		p.unsupportedAt(p.at(), "WITH RECURSIVE", "")
	}
	seen := map[string]bool{}
	return list(p, func() *CommonTable {
		c := &CommonTable{Name: p.name(), Columns: p.optionalNames()}
		if seen[c.Name.Text] {
			c.Name.Failf("WITH defines %s twice", c.Name.Text)
		}
		seen[c.Name.Text] = true
		p.expect("as")
		c.Query = p.subquery()
		return c
	})
}

func (p *parser) term(from From) *Query {
	q := &Query{At: p.at()}
	if from == nil && p.accept("from") {
		from = p.from()
	}
	switch {
	case from != nil:
		if p.sees("insert") {
			q.Failf("an INSERT cannot be part of another query")
		}
		q.Select = p.selectBody(false)
		q.Select.From = from
	case p.sees("("):
		q.Inner = p.subquery()
	case p.sees("values"):
		q.Values = p.values()
	default:
		q.Select = p.selectBody(true)
	}
	return q
}

func (p *parser) ordering(q *Query) {
	at := p.at()
	if p.accept("order by") {
		q.OrderBy = p.orders()
	}
	if p.accept("cluster by") {
		q.DistributeBy = p.keys()
		q.SortBy = ascending(q.DistributeBy)
	} else {
		if p.accept("distribute by") {
			q.DistributeBy = p.keys()
		}
		if p.accept("sort by") {
			q.SortBy = p.orders()
		}
	}
	if q.OrderBy != nil && q.SortBy != nil {
		at.Failf("a query cannot have both ORDER BY and SORT BY or CLUSTER BY")
	}
	q.Limit = p.limit()
	p.refuse("use LIMIT", "fetch first", "fetch next")
}

func (p *parser) limit() *Limit {
	if p.accept("offset") {
		return &Limit{p.count(), math.MaxInt64 / 2}
	} else if !p.accept("limit") {
		return nil
	}
	l := &Limit{Count: p.count()}
	if p.accept(",") {
		l.Offset, l.Count = l.Count, p.count()
	} else if p.accept("offset") {
		l.Offset = p.count()
	}
	// No table has more rows, and so their sum cannot overflow.
	l.Offset, l.Count = min(l.Offset, math.MaxInt64/2), min(l.Count, math.MaxInt64/2)
	return l
}

func (p *parser) values() *Values {
	v := &Values{At: p.at()}
	p.expect("values")
	first := true
	value := func() *Expr {
		var e *Expr
		if p.sees("default") && p.peek(1).is(",", ")") {
			e = p.node(p.at(), Default, "")
			p.take()
		} else {
			e = p.expr()
		}
		if first {
			v.Names = append(v.Names, p.alias().Text)
		}
		return e
	}
	v.Rows = list(p, func() []*Expr {
		at, row := p.at(), enclosed(p, value)
		if first = false; len(row) != len(v.Names) {
			at.Failf("this row has %d values, but the first has %d", len(row), len(v.Names))
		}
		return row
	})
	return v
}
