package syntax

// columns reads the columns and constraints of a table.
func (p *parser) columns() (columns []Column, constraints []Constraint) {
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		if p.sees("constraint") && p.peek(2).is("primary", "foreign", "unique", "check") ||
			p.sees("primary key") || p.sees("foreign key") || p.sees("unique (") || p.sees("check (") {
			constraints = append(constraints, p.tableConstraint())
		} else {
			columns = append(columns, p.constrainedColumn(&constraints))
		}
	}
	p.expect(")")
	return columns, constraints
}

func (p *parser) column() Column {
	name := p.name()
	return Column{At: name.At, Name: name.Text, Type: p.dataType()}
}

func (p *parser) constrainedColumn(constraints *[]Constraint) Column {
	column := p.column()
	for {
		if p.accept("comment") {
			column.Comment = p.text()
			continue
		}
		c := p.constraintStart()
		c.Columns = []Name{{column.At, column.Name}}
		switch c.Kind = p.choose("not null", "primary key", "unique", "default", "check", "references"); c.Kind {
		case "":
			if c.Name != "" {
				p.expected("a constraint")
			}
			return column
		case "references":
			c.Kind, c.Parent, c.ParentColumns = "foreign key", p.tableName(), p.names()
		case "default":
			p.constraintExpr(&c, p.bitOr)
		case "check":
			p.constraintExpr(&c, p.expr)
		}
		*constraints = append(*constraints, p.constraintEnd(c))
	}
}

func (p *parser) tableConstraint() Constraint {
	c := p.constraintStart()
	if c.Kind = p.oneOf("primary key", "foreign key", "unique", "check"); c.Kind == "check" {
		p.constraintExpr(&c, p.expr)
	} else if c.Columns = p.names(); c.Kind == "foreign key" {
		p.expect("references")
		c.Parent, c.ParentColumns = p.tableName(), p.names()
	}
	return p.constraintEnd(c)
}

func (p *parser) constraintStart() Constraint {
	c := Constraint{At: p.at()}
	if p.accept("constraint") {
		c.Name = p.name().Text
	}
	return c
}

func (p *parser) constraintExpr(c *Constraint, rule func() *Expr) {
	at := p.at()
	rule()
	c.Text = p.since(at)
}

func (p *parser) constraintEnd(c Constraint) Constraint {
	state := p.choose("enable", "enforced", "disable", "not enforced")
	c.Disabled = state == "disable" || state == "not enforced"
	p.choose("validate", "novalidate")
	p.choose("rely", "norely")
	return c
}
