package syntax

import (
	"slices"
	"strings"
)

func (p *parser) statement() Statement {
	p.refuse("rewrite the table with INSERT OVERWRITE", "update", "delete", "merge")
	p.refuse("each statement is atomic by itself", "start transaction", "begin", "commit", "rollback", "abort", "lock", "unlock")
	p.refuse("access is by the permissions of files", "grant", "revoke")
	p.refuse("copy the files, and declare an external table", "export", "import", "repl")
	p.refuse("", "kill query", "prepare", "execute", "compile", "replace", "enable", "disable", "optimize", "cache")
	at := p.at()
	if p.startsQuery(0) || p.peek(0).is("(", "insert", "map", "reduce") {
		return p.queryOrInsert()
	}
	p.tried = append(p.tried, "select", "insert", "with", "from", "set")
	switch p.choose("create", "drop", "alter", "show", "describe", "desc", "use", "load", "truncate", "analyze", "msck", "explain", "reload", "quit", "exit") {
	case "create":
		return p.create(at)
	case "drop":
		return p.drop(at)
	case "alter":
		return p.alter(at)
	case "show":
		return p.show(at)
	case "describe", "desc":
		return p.describe(at)
	case "use":
		return &Use{at, p.name()}
	case "load":
		return p.load(at)
	case "truncate":
		p.accept("table")
		s := &Truncate{At: at, Table: p.tableName(), Partition: p.partition(), Force: p.accept("force")}
		if p.sees("columns") {
			p.unsupportedAt(p.at(), "TRUNCATE of COLUMNS", "")
		}
		return s
	case "analyze":
		return p.analyze(at)
	case "msck":
		return p.repair(at)
	case "explain":
		return p.explain(at)
	case "reload":
		p.choose("functions", "function")
		return &Reload{at}
	case "quit", "exit":
		return &Quit{at}
	}
	p.expected("a statement")
	return nil
}

// refuseObjects fails if a kind of thing comes next that a verb cannot have here.
func (p *parser) refuseObjects(at At, verb string) {
	objects := []string{
		"materialized view", "materialized views", "index", "indexes", "formatted index", "formatted indexes", "role", "roles", "current roles",
		"grant", "principals", "locks", "transactions", "compactions", "resource plan", "resource plans", "trigger", "pool", "scheduled query",
		"connector", "connectors", "remote database", "user mapping", "group mapping", "application mapping", "transactional table", "catalog", "catalogs",
	}
	if i := slices.IndexFunc(objects, p.sees); i >= 0 {
		p.unsupportedAt(at, strings.ToUpper(verb+" "+objects[i]), "")
	}
}

func (p *parser) queryOrInsert() Statement {
	s := &Insert{At: p.at(), With: p.with()}
	if p.accept("from") {
		s.From = p.from()
	}
	if !p.sees("insert") {
		return p.queryAfter(s.At, s.With, s.From)
	}
	for p.sees("insert") && (s.From != nil || s.Branches == nil) {
		b := p.destination()
		if s.From == nil {
			b.Query = p.query()
		} else {
			b.Query = &Query{At: p.at(), Select: p.selectBody(false)}
			p.ordering(b.Query)
		}
		s.Branches = append(s.Branches, b)
	}
	return s
}

func (p *parser) destination() *Branch {
	b := &Branch{At: p.at()}
	p.expect("insert")
	b.Overwrite = p.oneOf("into", "overwrite") == "overwrite"
	if b.Overwrite && (p.sees("local directory") || p.sees("directory") && p.peek(1).kind == stringToken) {
		b.Local = p.accept("local")
		at := p.at()
		if b.Directory = p.textAfter("directory"); b.Directory == "" {
			at.Failf("the path of the directory is empty")
		}
		b.Storage = p.storage()
		return b
	}
	p.accept("table")
	name := p.tableName()
	b.Table, b.Partition, b.IfNotExists = &name, p.partition(), p.accept("if not exists")
	b.Columns = p.optionalNames()
	return b
}

// partition reads a PARTITION clause, if one comes.
func (p *parser) partition() []PartitionValue { return p.partitionWith(false) }

func (p *parser) partitionWith(comparisons bool) []PartitionValue {
	if !p.accept("partition") {
		return nil
	}
	return enclosed(p, func() PartitionValue {
		name := p.word()
		v := PartitionValue{At: name.At, Name: name.Text, Op: "="}
		if p.peek(0).is(",", ")") {
			return v
		}
		if !comparisons {
			p.oneOf("=", "==")
		} else if v.Op = p.comparator(); v.Op == "" {
			v.Op = p.oneOf("=", "like")
		}
		if v.Value = p.bitOr(); v.Value.Kind == Ident && v.Value.Text == "__hive_default_partition__" {
			v.Value = p.node(v.Value.At, String, "__HIVE_DEFAULT_PARTITION__")
		}
		return v
	})
}

func (p *parser) load(at At) *Load {
	p.expect("data")
	s := &Load{At: at, Local: p.accept("local")}
	p.expect("inpath")
	s.Path, s.Overwrite = p.text(), p.accept("overwrite")
	p.expect("into table")
	s.Table, s.Partition = p.tableName(), p.partition()
	if p.sees("inputformat") {
		p.unsupportedAt(p.at(), "LOAD with INPUTFORMAT", "declare an external table, and INSERT from it")
	}
	return s
}

func (p *parser) analyze(at At) *Analyze {
	p.expect("table")
	s := &Analyze{At: at, Table: p.tableName(), Partition: p.partition()}
	p.refuse("", "cache metadata")
	p.expect("compute statistics")
	if p.accept("for columns") && p.peek(0).isName() && !p.sees("noscan") {
		s.Columns = list(p, p.name)
	}
	s.NoScan = p.accept("noscan")
	return s
}

func (p *parser) repair(at At) *Repair {
	s := &Repair{At: at, Repair: p.accept("repair")}
	p.expect("table")
	s.Table, s.Partition = p.tableName(), p.partitionWith(true)
	how := p.choose("add partitions", "drop partitions", "sync partitions")
	s.Add, s.Drop = how != "drop partitions", how == "drop partitions" || how == "sync partitions"
	if s.Partition == nil {
		s.Partition = p.partitionWith(true)
	}
	return s
}

func (p *parser) explain(at At) *Explain {
	s := &Explain{At: at}
	p.refuse("", "rewrite")
	for p.peek(0).is("extended", "formatted", "dependency", "cbo", "cost", "joincost", "logical", "authorization", "analyze", "reoptimization",
		"locks", "ast", "vectorization", "only", "summary", "operator", "expression", "detail", "debug", "ddl") && !p.sees("analyze table") {
		s.Options = append(s.Options, p.take().text)
	}
	if p.sees("explain") {
		p.expected("a statement to explain")
	}
	s.Statement = p.statement()
	return s
}
