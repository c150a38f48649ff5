package syntax

import "math"

func (p *parser) properties() map[string]string {
	all := map[string]string{}
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		key := p.text()
		all[key] = p.textAfter("=")
	}
	p.expect(")")
	return all
}

func (p *parser) propertiesAfter(phrase string) map[string]string {
	if p.accept(phrase) {
		return p.properties()
	}
	return nil
}

// rowFormat reads one, if it comes.
func (p *parser) rowFormat() *RowFormat {
	at := p.at()
	if !p.accept("row format") {
		return nil
	} else if p.oneOf("delimited", "serde") == "serde" {
		return p.serde(at)
	}
	properties := map[string]string{}
	keys := map[string]string{
		"fields terminated by": "field.delim", "escaped by": "escape.delim", "collection items terminated by": "collection.delim",
		"map keys terminated by": "mapkey.delim", "lines terminated by": "line.delim", "null defined as": "serialization.null.format",
	}
	for {
		phrase := p.choose("fields terminated by", "escaped by", "collection items terminated by", "map keys terminated by", "lines terminated by", "null defined as")
		if phrase == "" {
			return &RowFormat{At: at, Properties: properties}
		}
		if properties[keys[phrase]] = p.text(); keys[phrase] == "field.delim" {
			properties["serialization.format"] = properties["field.delim"]
		}
	}
}

func (p *parser) serde(at At) *RowFormat {
	f := &RowFormat{At: at, Serde: p.text(), Properties: p.propertiesAfter("with serdeproperties")}
	if f.Serde == "" {
		at.Failf("the name of the serde is empty")
	}
	return f
}

func (p *parser) storage() Storage {
	s := Storage{Row: p.rowFormat()}
	if p.sees("stored") {
		p.stored(&s)
	}
	return s
}

func (p *parser) stored(s *Storage) {
	s.At = p.at()
	p.expect("stored")
	if p.oneOf("as", "by") == "by" {
		if p.peek(0).kind == stringToken {
			s.Handler = p.text()
		} else {
			s.Handler = p.word().Text
		}
		if s.HandlerProperties = p.propertiesAfter("with serdeproperties"); !p.accept("stored as") {
			return
		}
	}
	p.fileFormat(s)
}

func (p *parser) fileFormat(s *Storage) {
	if !p.accept("inputformat") {
		s.As = p.word().Text
		return
	}
	s.InputFormat = p.text()
	p.expect("outputformat")
	s.OutputFormat, s.Serde = p.text(), p.textAfter("serde")
	p.refuse("", "inputdriver")
}

func (p *parser) buckets() *Buckets {
	b := &Buckets{At: p.at()}
	p.expect("clustered by")
	if b.By = p.names(); p.accept("sorted by") {
		b.SortBy = enclosed(p, func() Order { return p.direction(p.named(Ident)) })
	}
	b.Count = p.bucketCount()
	return b
}

func (p *parser) bucketCount() int {
	p.expect("into")
	n := p.countIn("the number of buckets", 1, math.MaxInt32)
	p.expect("buckets")
	return n
}

// skew reads SKEWED BY, and returns its columns.
func (p *parser) skew() []Name {
	p.expect("skewed by")
	by := p.names()
	p.expect("on")
	for _, e := range enclosed(p, p.expr) {
		values := 1
		if e.Kind == Row {
			values = len(e.Args)
		}
		if values != len(by) {
			e.Failf("this has %d values, but SKEWED BY names %d columns", values, len(by))
		}
	}
	p.accept("stored as directories")
	return by
}

// recordClass reads the RECORDREADER or RECORDWRITER of a script, if it comes. It must name Hive's default.
func (p *parser) recordClass(keyword, usual string) {
	if at := p.at(); p.accept(keyword) {
		if class := p.text(); class != "org.apache.hadoop.hive.ql.exec."+usual {
			p.unsupportedAt(at, "the class "+class, "scripts read and write lines")
		}
	}
}
