package syntax

import "strings"

func (p *parser) selectBody(mayHaveFrom bool) *Select {
	s := &Select{At: p.at()}
	if p.oneOf("select", "map", "reduce") != "select" {
		p.transform(s, list(p, p.starOrExpr))
	} else {
		if p.peek(0).kind == hintToken {
			s.Broadcast = broadcastHint(p.take().text)
		}
		if s.Distinct = p.choose("all", "distinct") == "distinct"; p.accept("transform (") {
			var args []*Expr
			if !p.sees(")") {
				args = list(p, p.starOrExpr)
			}
			p.expect(")")
			p.transform(s, args)
		} else {
			s.Items = list(p, p.item)
		}
	}
	if mayHaveFrom && p.accept("from") {
		s.From = p.from()
	}
	for p.sees("lateral view") {
		s.Laterals = append(s.Laterals, p.lateral(nil))
	}
	if p.accept("where") {
		s.Where = p.expr()
	}
	if p.accept("group by") {
		p.groupBy(s)
	}
	if p.accept("having") {
		s.Having = p.expr()
	}
	p.windows(s)
	if p.accept("qualify") {
		s.Qualify = p.expr()
		p.windows(s)
	}
	return s
}

// broadcastHint returns the tables of MAPJOIN(...). Other hints change no result, and are passed over.
func broadcastHint(hint string) (tables []string) {
	for part := range strings.SplitSeq(strings.ToLower(hint), ")") {
		if name, args, _ := strings.Cut(part, "("); strings.Trim(name, "+,"+blanks) == "mapjoin" {
			tables = append(tables, strings.Fields(strings.NewReplacer(",", " ", "`", "").Replace(args))...)
		}
	}
	return tables
}

func (p *parser) item() Item {
	item := Item{Expr: p.starOrExpr()}
	if item.Expr.Kind == Star {
		return item
	}
	if p.sees("as (") {
		p.take()
		item.Aliases = p.names()
	} else if alias := p.alias(); alias.Text != "" {
		item.Aliases = []Name{alias}
	}
	return item
}

func (p *parser) transform(s *Select, args []*Expr) {
	for _, arg := range args {
		s.Items = append(s.Items, Item{Expr: arg})
	}
	t := &Transform{At: s.At, In: p.rowFormat()}
	p.recordClass("recordwriter", "TextRecordWriter")
	p.expect("using")
	if t.Command = p.text(); p.accept("as") {
		column := func() Column {
			name := p.name()
			c := Column{At: name.At, Name: name.Text}
			if p.peek(0).kind == wordToken && p.seesAlias() && !p.sees("recordreader") || p.sees("map <") {
				c.Type = p.dataType()
			}
			return c
		}
		if p.sees("(") {
			t.Columns = enclosed(p, column)
		} else {
			t.Columns = list(p, column)
		}
	}
	t.Out = p.rowFormat()
	p.recordClass("recordreader", "TextRecordReader")
	s.Transform = t
}

func (p *parser) groupBy(s *Select) {
	if p.peek(0).is("rollup", "cube") && p.peek(1).is("(") {
		s.Rollup = p.take().text == "rollup"
		s.Cube, s.GroupBy = !s.Rollup, enclosed(p, p.expr)
		return
	}
	if p.accept("( )") {
		s.GroupBy = []*Expr{}
		return
	}
	if !p.sees("grouping sets") {
		s.GroupBy = p.keys()
	}
	switch p.choose("with rollup", "with cube", "grouping sets") {
	case "with rollup":
		s.Rollup = true
	case "with cube":
		s.Cube = true
	case "grouping sets":
		s.Sets = enclosed(p, func() []*Expr {
			if p.accept("( )") {
				return nil
			}
			e := p.expr()
			if e.Kind == Row {
				return e.Args
			}
			return []*Expr{e}
		})
	}
}

func (p *parser) windows(s *Select) {
	if s.Windows != nil || !p.accept("window") {
		return
	}
	s.Windows = map[string]*Window{}
	for more := true; more; more = p.accept(",") {
		name := p.name()
		if s.Windows[name.Text] != nil {
			name.Failf("WINDOW defines %s twice", name.Text)
		}
		p.expect("as")
		s.Windows[name.Text] = p.window()
	}
}
