package show

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/bind"
	"github.com/p2pmr/p2pmr/api/query/hive/ddl"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// Describe answers DESCRIBE.
func (in Inspector) Describe(s *syntax.Describe) (*Result, error) {
	switch s.What {
	case "function":
		return in.function(s.Name)
	case "database":
		db, err := in.FindDatabase(s.Name.Name)
		if err != nil {
			return nil, s.Name.Wrap(err)
		}
		r := &Result{Columns: []string{"db_name", "comment", "location", "managedlocation", "owner_name", "owner_type"}}
		if s.Extended {
			r.Columns = append(r.Columns, "parameters")
		}
		r.Add(db.Name, db.Comment, db.Location, "", db.Owner, "USER", braces(db.Properties))
		return r, nil
	}
	t, err := in.Find(s.Name)
	if err != nil {
		return nil, err
	}
	layout, p, err := in.layout(t, s.Partition)
	if err != nil {
		return nil, err
	}
	// Hive pads at its command line, and not for the clients of HiveServer2.
	d := description{&Result{Columns: []string{"col_name", "data_type", "comment"}}, !in.Remote}
	switch {
	case len(s.Column) > 0:
		return d.Result, d.path(t, s.Column, s.Formatted)
	case s.Formatted:
		d.row("# col_name", "data_type", "comment")
		d.columns(t.Columns)
	default:
		d.columns(t.AllColumns())
	}
	if len(t.PartitionKeys) > 0 {
		d.heading("# Partition Information")
		d.row("# col_name", "data_type", "comment")
		d.columns(t.PartitionKeys)
	}
	if s.Formatted {
		d.details(t, p, layout)
	} else if s.Extended {
		d.Add()
		d.Add("Detailed Table Information", fmt.Sprintf("Table(tableName:%s, dbName:%s, owner:%s, createTime:%d, location:%s, serializationLib:%s, parameters:%s, tableType:%s)",
			t.Name, t.Database, t.Owner, t.Created, layout.Location, layout.Storage.Serde, cmp.Or(braces(properties(t)), "{}"), TableType(t)))
	}
	return d.Result, nil
}

func braces(properties map[string]string) string {
	if len(properties) == 0 {
		return ""
	}
	return "{" + strings.Join(ddl.Map(slices.Sorted(maps.Keys(properties)), func(key string) string { return key + "=" + properties[key] }), ", ") + "}"
}

func (in Inspector) function(name syntax.TableName) (*Result, error) {
	text := fmt.Sprintf("Function '%s' does not exist.", name)
	own, err := in.FindFunction(name.Database, name.Name)
	if f := expr.Find(name.Name); f != nil && f.Usage != "" && name.Database == "" {
		text = f.Usage
	} else if own != nil {
		text = own.Usage
	} else if slices.Contains(in.Macros, name.Name) || slices.Contains(bind.Special(), name.Name) {
		text = fmt.Sprintf("There is no documentation for function '%s'", name)
	}
	return Lines("tab_name", text), err
}

type description struct {
	*Result
	padded bool
}

func (d description) row(values ...string) {
	for i := 0; i < len(values) && d.padded; i++ {
		values[i] = fmt.Sprintf("%-20s", values[i])
	}
	d.Add(values...)
}

func (d description) heading(text string) {
	d.Add()
	d.Add(text)
}

func (d description) columns(columns []catalog.Column) {
	for _, c := range columns {
		d.row(c.Name, c.Type, c.Comment)
	}
}

// path describes a column, or a part of one.
func (d description) path(t *catalog.Table, path []syntax.Name, formatted bool) error {
	fields, err := ddl.Fields(t.AllColumns())
	if err != nil {
		return err
	}
	at := types.StructOf(fields...)
	for _, name := range path {
		i := slices.IndexFunc(at.Fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name.Text) })
		switch {
		case i >= 0:
			at = at.Fields[i].Type
		case name.Text == "$elem$" && at.Kind == types.Array, name.Text == "$value$" && at.Kind == types.Map:
			at = at.Elem
		case name.Text == "$key$" && at.Kind == types.Map:
			at = at.Key
		default:
			return name.Errorf("there is no column or field %s here", name.Text)
		}
	}
	if formatted { // as Hive shows a column that has no statistics
		d.Columns = []string{"column_property", "value"}
		d.row("col_name", path[len(path)-1].Text)
		d.row("data_type", at.String())
		for figure := range strings.FieldsSeq("min max num_nulls distinct_count avg_col_len max_col_len num_trues num_falses bit_vector") {
			d.row(figure, "")
		}
		d.row("comment", "from deserializer")
		return nil
	}
	if fields = at.Fields; at.Kind != types.Struct {
		fields = []types.Field{{Name: path[len(path)-1].Text, Type: at}}
	}
	for _, f := range fields {
		d.row(f.Name, f.Type.String(), "from deserializer")
	}
	return nil
}

func (d description) properties(heading string, all map[string]string) {
	if len(all) > 0 {
		d.Add(heading)
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		text := literal(all[key])
		d.row("", key, strings.ReplaceAll(text[1:len(text)-1], `\'`, "'"))
	}
}

func (d description) details(t *catalog.Table, p *catalog.Partition, layout catalog.Layout) {
	date := func(seconds int64) string { return time.Unix(seconds, 0).UTC().Format("Mon Jan 02 15:04:05 MST 2006") }
	if p != nil {
		d.heading("# Detailed Partition Information")
		keys := ddl.Map(t.PartitionKeys, func(c catalog.Column) types.Field { return types.Field{Name: c.Name, Type: types.Of(types.String)} })
		values, _ := storage.ParsePartitionFolder(keys, p.Name) // as strings, any values parse
		d.row("Partition Value:", "["+strings.Join(ddl.Map(values, func(v types.Value) string { return string(types.AppendText(nil, v, keys[0].Type)) }), ", ")+"]")
		d.row("Database:", t.Database)
		d.row("Table:", t.Name)
		d.row("CreateTime:", date(p.Created))
		if t.Kind != catalog.View {
			d.row("Location:", layout.Location)
		}
		d.properties("Partition Parameters:", p.Properties)
	} else {
		d.heading("# Detailed Table Information")
		d.row("Database:", t.Database)
		d.row("OwnerType:", "USER")
		d.row("Owner:", t.Owner)
		d.row("CreateTime:", date(t.Created))
		d.row("LastAccessTime:", "UNKNOWN")
		if d.row("Retention:", "0"); t.Kind != catalog.View {
			d.row("Location:", layout.Location)
		}
		d.row("Table Type:", TableType(t))
		d.properties("Table Parameters:", properties(t))
	}
	if t.Kind == catalog.View {
		d.heading("# View Information")
		d.row("Original Query:", strings.NewReplacer("\n", " ", "\t", " ", "\r", "").Replace(t.Query))
		return
	}
	sortKey := func(k catalog.SortKey) string {
		if k.Descending {
			return "Order(col:" + k.Column + ", order:0)"
		}
		return "Order(col:" + k.Column + ", order:1)"
	}
	d.heading("# Storage Information")
	d.row("SerDe Library:", layout.Storage.Serde)
	d.row("InputFormat:", layout.Storage.Input)
	d.row("OutputFormat:", layout.Storage.Output)
	d.row("Compressed:", "No")
	d.row("Num Buckets:", strconv.Itoa(cmp.Or(layout.Buckets.Count, -1)))
	d.row("Bucket Columns:", "["+strings.Join(layout.Buckets.By, ", ")+"]")
	d.row("Sort Columns:", "["+strings.Join(ddl.Map(layout.Buckets.SortBy, sortKey), ", ")+"]")
	if d.properties("Storage Desc Params:", layout.Storage.Properties); len(t.Constraints) > 0 {
		d.heading("# Constraints")
	}
	for _, c := range t.Constraints {
		d.row(strings.Join(c.Columns, ", "), constraint(c))
	}
}
