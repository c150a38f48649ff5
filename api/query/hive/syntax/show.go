package syntax

import "strings"

func (p *parser) show(at At) *Show {
	p.refuseObjects(at, "show")
	s := &Show{At: at, Extended: p.accept("extended"), Sorted: p.accept("sorted")}
	s.What = p.oneOf("databases", "schemas", "tables", "views", "columns", "functions", "partitions",
		"create table", "create database", "create schema", "tblproperties", "table extended", "conf")
	s.What = strings.Replace(s.What, "schema", "database", 1)
	switch s.What {
	case "create table":
		s.Table = p.tableName()
	case "create database":
		s.Database = p.name()
	case "conf":
		s.Pattern = new(p.text())
	case "tblproperties":
		if s.Table = p.tableName(); p.accept("(") {
			s.Pattern = new(p.text())
			p.expect(")")
		}
	case "partitions":
		if s.Table, s.Partition = p.tableName(), p.partition(); p.accept("where") {
			s.Where = p.expr()
		}
		if p.accept("order by") {
			s.OrderBy = p.orders()
		}
		s.Limit = p.limit()
	case "columns":
		p.oneOf("from", "in")
		if s.Table = p.tableName(); p.choose("from", "in") != "" {
			if s.Table.Database != "" {
				p.at().Failf("the database is named twice")
			}
			s.Table.Database = p.name().Text
		}
		s.Pattern = p.pattern()
	default:
		if p.choose("from", "in") != "" {
			s.Database = p.name()
		}
		if s.What == "tables" && p.accept("where") {
			if name := p.name(); name.Text != "table_type" {
				name.Failf("SHOW TABLES can only compare table_type")
			}
			p.expect("=")
			s.TableType = p.text()
		}
		if s.Pattern = p.pattern(); s.What == "table extended" {
			s.Partition = p.partition()
		}
	}
	return s
}

func (p *parser) pattern() *string {
	like := p.accept("like")
	if p.peek(0).isName() && !p.sees("partition") {
		return new(p.name().Text)
	} else if like || p.peek(0).kind == stringToken {
		return new(p.text())
	}
	return nil
}

func (p *parser) describe(at At) *Describe {
	s := &Describe{At: at, What: "table"}
	// A word is a keyword only if something follows it.
	keyword := func(words ...string) bool {
		if !p.peek(0).is(words...) || p.peek(1).kind == endToken || p.peek(1).is(".") {
			return false
		}
		p.take()
		return true
	}
	switch {
	case keyword("connector"):
		p.unsupportedAt(at, "DESCRIBE CONNECTOR", "")
	case keyword("database", "schema"):
		s.What, s.Extended, s.Name = "database", keyword("extended"), p.tableName()
	case keyword("function"):
		s.What, s.Extended, s.Name = "function", keyword("extended"), p.functionName()
	default:
		s.Extended, s.Formatted = keyword("extended"), keyword("formatted")
		p.accept("table")
		s.Name = p.tableName()
		for s.Partition = p.partition(); p.accept(".") || s.Column == nil && p.peek(0).isName() && !p.sees("partition"); {
			s.Column = append(s.Column, p.word())
		}
		if s.Partition == nil {
			s.Partition = p.partition()
		}
	}
	return s
}

// functionName also reads keywords, signs and strings.
func (p *parser) functionName() TableName {
	if p.peek(0).isName() && p.peek(1).is(".") {
		return p.tableName()
	} else if p.peek(0).kind == endToken {
		p.expected("the name of a function")
	}
	return TableName{At: p.at(), Name: strings.ToLower(p.take().text)}
}
