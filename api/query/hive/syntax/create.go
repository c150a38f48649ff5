package syntax

import "strings"

func (p *parser) create(at At) Statement {
	replace, temporary := p.accept("or replace"), p.accept("temporary")
	p.refuseObjects(at, "create")
	kind := p.oneOf("table", "external table", "managed table", "view", "database", "schema", "function", "macro")
	switch {
	case replace && kind != "view":
		p.unsupportedAt(at, "CREATE OR REPLACE "+strings.ToUpper(kind), "drop it first")
	case temporary && (kind == "view" || kind == "database" || kind == "schema"):
		p.unsupportedAt(at, "CREATE TEMPORARY "+strings.ToUpper(kind), "")
	case !temporary && kind == "macro":
		at.Failf("a macro lasts only for a session; write CREATE TEMPORARY MACRO")
	}
	switch kind {
	case "view":
		return p.createView(&CreateView{At: at, OrReplace: replace})
	case "database", "schema":
		return p.createDatabase(at)
	case "function":
		return p.createFunction(&CreateFunction{At: at, Temporary: temporary})
	case "macro":
		s := &CreateMacro{At: at, Name: p.name()}
		if !p.accept("( )") {
			s.Parameters = enclosed(p, p.column)
		}
		s.Body = p.expr()
		return s
	}
	return p.createTable(&CreateTable{At: at, Temporary: temporary, External: kind == "external table"})
}

func (p *parser) createDatabase(at At) *CreateDatabase {
	s := &CreateDatabase{At: at, IfNotExists: p.accept("if not exists"), Name: p.name()}
	s.Comment, s.Location, s.ManagedLocation = p.textAfter("comment"), p.textAfter("location"), p.textAfter("managedlocation")
	s.Properties = p.propertiesAfter("with dbproperties")
	return s
}

func (p *parser) createFunction(s *CreateFunction) *CreateFunction {
	s.Name = p.tableName()
	p.expect("as")
	if s.As = p.text(); p.accept("using") {
		s.Using = list(p, func() Resource { return Resource{p.oneOf("file", "archive", "jar"), p.text()} })
	}
	return s
}

func (p *parser) createView(s *CreateView) *CreateView {
	if s.IfNotExists, s.Name = p.accept("if not exists"), p.tableName(); p.sees("(") {
		s.Columns = enclosed(p, func() Column {
			name := p.name()
			return Column{At: name.At, Name: name.Text, Comment: p.textAfter("comment")}
		})
	}
	if s.Comment = p.textAfter("comment"); p.accept("partitioned on") {
		s.PartitionedOn = p.names()
	}
	s.Properties = p.propertiesAfter("tblproperties")
	p.expect("as")
	return p.viewQuery(s)
}

func (p *parser) viewQuery(s *CreateView) *CreateView {
	at := p.at()
	s.Query = p.query()
	s.Text = p.since(at)
	return s
}

func (p *parser) createTable(s *CreateTable) *CreateTable {
	s.IfNotExists, s.Name = p.accept("if not exists"), p.tableName()
	if p.sees("like file") && p.peek(3).kind == stringToken {
		p.unsupportedAt(p.at(), "CREATE TABLE LIKE FILE", "write its columns out")
	}
	if p.accept("like") {
		like := p.tableName()
		s.Like = &like
	} else if p.sees("(") {
		s.Columns, s.Constraints = p.columns()
	}
	seen := map[string]bool{}
	for {
		at, clause := p.at(), p.peek(0).text
		if !p.tableClause(s) {
			break
		} else if seen[clause] {
			at.Failf("the table has two %s clauses", strings.ToUpper(clause))
		}
		seen[clause] = true
	}
	if s.Like == nil && p.accept("as") {
		s.Query = p.query()
	}
	return s
}

// tableClause reads one, and reports whether one came. Hive wants them in the order of this switch, but nothing depends on that.
func (p *parser) tableClause(s *CreateTable) bool {
	p.refuse("", "partitioned by spec")
	switch {
	case p.accept("comment"):
		s.Comment = p.text()
	case p.accept("partitioned by"):
		s.Partitions = enclosed(p, func() Column {
			if p.peek(1).is(",", ")") {
				name := p.name()
				return Column{At: name.At, Name: name.Text}
			}
			return p.constrainedColumn(&s.Constraints)
		})
	case p.sees("clustered"):
		s.Buckets = p.buckets()
	case p.sees("skewed"):
		s.SkewedBy = p.skew()
	case p.sees("row"):
		if s.Storage.Row = p.rowFormat(); s.Storage.Row == nil {
			p.expect("row format")
		}
	case p.sees("stored"):
		p.stored(&s.Storage)
	case p.accept("location"):
		s.Location = p.location()
	case p.accept("tblproperties"):
		s.Properties = p.properties()
	default:
		p.tried = append(p.tried, "clustered", "skewed", "row", "stored")
		return false
	}
	return true
}

func (p *parser) location() string {
	at, path := p.at(), p.text()
	if path == "" {
		at.Failf("the location is empty")
	}
	return path
}

func (p *parser) drop(at At) Statement {
	p.refuseObjects(at, "drop")
	switch kind := p.oneOf("table", "view", "database", "schema", "function", "temporary function", "temporary macro"); kind {
	case "table", "view":
		return &DropTable{At: at, View: kind == "view", IfExists: p.accept("if exists"), Name: p.tableName(), Purge: p.accept("purge")}
	case "database", "schema":
		return &DropDatabase{At: at, IfExists: p.accept("if exists"), Name: p.name(), Cascade: p.choose("cascade", "restrict") == "cascade"}
	default:
		return &DropFunction{At: at, Temporary: kind != "function", Macro: kind == "temporary macro", IfExists: p.accept("if exists"), Name: p.tableName()}
	}
}
