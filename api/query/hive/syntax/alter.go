package syntax

func (p *parser) alter(at At) Statement {
	p.refuseObjects(at, "alter")
	kind := p.oneOf("table", "view", "database", "schema")
	if kind == "database" || kind == "schema" {
		return p.alterDatabase(at)
	}
	s := &AlterTable{At: at, View: kind == "view", Table: p.tableName()}
	if s.View && (p.accept("as") || p.startsQuery(0)) {
		return p.viewQuery(&CreateView{At: at, Name: s.Table, Alter: true})
	}
	if p.accept("partition column") {
		s.Action, s.Columns = SetPartitionType, enclosed(p, func() Column { return p.constrainedColumn(&s.Constraints) })
		return s
	}
	s.Partition = p.partition()
	p.refuse("", "compact", "archive", "unarchive", "enable", "disable", "execute", "convert to",
		"set skewed location", "set partition spec", "create branch", "create tag", "drop branch", "drop tag")
	if p.sees("recover partitions") {
		p.expect("recover partitions")
		return &Repair{At: at, Table: s.Table, Repair: true, Add: true}
	}
	if !p.alterColumns(s) && !p.alterPartitions(s) && !p.alterSettings(s) && !p.alterLayout(s) {
		p.expected("RENAME, ADD, DROP, CHANGE, REPLACE, SET or another change")
	}
	return s
}

func (p *parser) alterDatabase(at At) *AlterDatabase {
	s := &AlterDatabase{At: at, Name: p.name()}
	p.expect("set")
	switch p.oneOf("dbproperties", "location", "managedlocation", "owner") {
	case "dbproperties":
		s.Properties = p.properties()
	case "location":
		s.Location = p.location()
	case "managedlocation":
		s.ManagedLocation = p.location()
	default:
		s.Owner = p.owner()
	}
	return s
}

// owner keeps the case of the name, as the users of files do.
func (p *parser) owner() string {
	p.oneOf("user", "role", "group")
	t, at := p.peek(0), p.word().At
	if t.kind == quotedToken {
		return t.text
	}
	return p.since(at)
}

func (p *parser) alterColumns(s *AlterTable) bool {
	switch {
	case p.choose("add columns", "add column") != "":
		s.Action = AddColumns
		s.Columns, s.Constraints = p.columns()
	case p.accept("replace columns"):
		s.Action = ReplaceColumns
		s.Columns, s.Constraints = p.columns()
	case p.accept("change"):
		p.accept("column")
		s.Action, s.Name = ChangeColumn, p.name()
		s.Columns = []Column{p.constrainedColumn(&s.Constraints)}
		if s.First = p.accept("first"); !s.First && p.accept("after") {
			s.After = p.name()
		}
	case p.accept("update columns"):
		s.Action = UpdateColumns
	case p.accept("drop column"):
		s.Action, s.IfExists, s.Name = DropColumn, p.accept("if exists"), p.name()
	case p.sees("add constraint"):
		p.take()
		s.Action, s.Constraints = AddConstraint, []Constraint{p.tableConstraint()}
	case p.accept("drop constraint"):
		s.Action, s.Name = DropConstraint, p.name()
	default:
		return false
	}
	p.choose("cascade", "restrict") // partitions have no columns of their own
	return true
}

func (p *parser) alterPartitions(s *AlterTable) bool {
	one := func(comparisons bool) {
		part := Partition{At: p.at(), Values: p.partitionWith(comparisons)}
		if part.Values == nil {
			p.expected("PARTITION")
		}
		for _, v := range part.Values {
			if v.Value == nil { // it would select every partition
				v.Failf("the partition key %s needs a value here", v.Name)
			}
		}
		if s.Action == AddPartitions && p.accept("location") {
			part.Location = p.location()
		}
		s.Partitions = append(s.Partitions, part)
	}
	switch {
	case s.Partition != nil && p.accept("rename to"):
		s.Action = RenamePartition
		one(false)
	case p.accept("add"):
		s.Action, s.IfExists = AddPartitions, p.accept("if not exists")
		for one(false); p.accept(",") || p.sees("partition"); {
			one(false)
		}
	case p.accept("drop"):
		s.Action, s.IfExists = DropPartitions, p.accept("if exists")
		for one(true); p.accept(",") || p.sees("partition"); {
			one(true)
		}
		p.accept("ignore protection") // no partition has any
		s.Purge = p.accept("purge")
	case p.accept("exchange"):
		s.Action = ExchangePartition
		one(false)
		p.expect("with table")
		s.Other = p.tableName()
	default:
		return false
	}
	return true
}

func (p *parser) alterSettings(s *AlterTable) bool {
	switch at := p.at(); {
	case p.accept("rename to"):
		s.Action, s.Other = Rename, p.tableName()
	case p.accept("set tblproperties"):
		s.Action, s.Properties = SetProperties, p.properties()
	case p.accept("unset tblproperties"):
		s.Action, s.IfExists, s.Properties = UnsetProperties, p.accept("if exists"), p.properties()
	case p.accept("set serde"):
		s.Action, s.Storage.Row = SetSerde, p.serde(at)
	case p.accept("set serdeproperties"):
		s.Action, s.Properties = SetSerdeProperties, p.properties()
	case p.accept("unset serdeproperties"):
		s.Action, s.Properties = UnsetSerdeProperties, p.properties()
	case p.accept("set fileformat"):
		s.Action, s.Storage.At = SetFileFormat, at
		p.fileFormat(&s.Storage)
	case p.accept("set location"):
		s.Action, s.Text = SetLocation, p.location()
	case p.accept("set owner"):
		s.Action, s.Text = SetOwner, p.owner()
	case p.accept("update statistics"):
		if p.accept("for") {
			p.accept("column")
			s.Name = p.name()
		}
		p.expect("set")
		s.Action, s.Properties = SetStatistics, p.properties()
	case p.accept("set"):
		p.oneOf("tblproperties", "serde", "serdeproperties", "fileformat", "location", "owner")
	default:
		return false
	}
	return true
}

func (p *parser) alterLayout(s *AlterTable) bool {
	switch at := p.at(); {
	case p.sees("clustered"):
		s.Action, s.Buckets = SetBuckets, p.buckets()
	case p.accept("not clustered"):
		s.Action = SetBuckets
	case p.sees("into"):
		s.Action, s.Buckets = SetBucketCount, &Buckets{At: at, Count: p.bucketCount()}
	case p.accept("not sorted"):
		s.Action = NotSorted
	case p.sees("skewed"):
		s.Action, s.SkewedBy = SetSkew, p.skew()
	case p.accept("not skewed"):
		s.Action = SetSkew
	case p.accept("not stored as directories"):
		s.Action = NotDirectories
	case p.accept("touch"):
		if s.Action = Touch; s.Partition == nil {
			s.Partition = p.partition()
		}
	case p.accept("concatenate"):
		s.Action = Concatenate
	default:
		return false
	}
	return true
}
