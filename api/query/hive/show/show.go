// Package show answers SHOW and DESCRIBE, in Hive's layout.
package show

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/bind"
	"github.com/p2pmr/p2pmr/api/query/hive/ddl"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// Result is rows of strings.
type Result struct {
	Columns []string
	Rows    [][]string
}

// Add adds a row. The values that it lacks are empty.
func (r *Result) Add(values ...string) {
	row := make([]string, len(r.Columns))
	copy(row, values)
	r.Rows = append(r.Rows, row)
}

// Lines returns a result with a row for each line of a text.
func Lines(column, text string) *Result {
	r := &Result{Columns: []string{column}}
	for line := range strings.Lines(text) {
		r.Add(strings.TrimRight(line, "\r\n"))
	}
	return r
}

// Matcher returns a test of names, in any case. In the pattern, * and % stand for any text, and _ and . for one character,
// unless a backslash is before them. | parts alternatives. Without a pattern all names pass.
func Matcher(pattern *string) func(name string) bool {
	if pattern == nil {
		return func(string) bool { return true }
	}
	var text strings.Builder
	escaped := false
	for _, r := range strings.ReplaceAll(*pattern, ".*", "*") {
		switch {
		case escaped || !strings.ContainsRune(`\*%_.|`, r):
			text.WriteString(regexp.QuoteMeta(string(r)))
		case r == '*' || r == '%':
			text.WriteString(".*")
		case r == '|':
			text.WriteByte('|')
		case r != '\\':
			text.WriteByte('.')
		}
		escaped = !escaped && r == '\\'
	}
	compiled, err := regexp.Compile("(?is)^(?:" + text.String() + ")$") // fails only for a length that no name has
	return func(name string) bool { return err == nil && compiled.MatchString(name) }
}

func listing(column string, names []string, pattern *string) *Result {
	r, matches := &Result{Columns: []string{column}}, Matcher(pattern)
	for _, name := range names {
		if matches(name) {
			r.Add(name)
		}
	}
	return r
}

// Inspector reads the catalog of a session that has some macros.
type Inspector struct {
	*ddl.Txn
	Macros []string
}

// Show answers any SHOW but SHOW CONF.
func (in Inspector) Show(s *syntax.Show) (*Result, error) {
	switch s.What {
	case "databases":
		all, err := in.Databases()
		return listing("database_name", ddl.Map(all, func(db *catalog.Database) string { return db.Name }), s.Pattern), err
	case "functions":
		names, err := in.FunctionNames()
		return listing("tab_name", names, s.Pattern), err
	case "tables", "views", "table extended", "create database":
		db, err := in.FindDatabase(s.Database.Text)
		if err != nil {
			return nil, s.Database.Wrap(err)
		} else if s.What == "create database" {
			return Lines("createdb_stmt", createDatabase(db)), nil
		}
		return in.tables(db, s)
	}
	t, err := in.Find(s.Table)
	if err != nil {
		return nil, err
	}
	switch s.What {
	case "columns":
		names := ddl.Names(t.AllColumns())
		if s.Sorted {
			slices.Sort(names)
		}
		return listing("field", names, s.Pattern), nil
	case "partitions":
		return in.partitions(t, s)
	case "create table":
		return Lines("createtab_stmt", createTable(t)), nil
	}
	all := properties(t)
	if s.Pattern != nil {
		value, ok := all[*s.Pattern]
		if !ok {
			value = fmt.Sprintf("Table %s does not have property: %s", t.FullName(), *s.Pattern)
		}
		return &Result{[]string{"prpt_value"}, [][]string{{value}}}, nil
	}
	r := &Result{Columns: []string{"prpt_name", "prpt_value"}}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		r.Add(key, all[key])
	}
	return r, nil
}

// properties returns a table's, with the two that the catalog keeps as fields.
func properties(t *catalog.Table) map[string]string {
	all := map[string]string{}
	if maps.Copy(all, t.Properties); t.Kind == catalog.External {
		all["EXTERNAL"] = "TRUE"
	}
	if t.Comment != "" {
		all["comment"] = t.Comment
	}
	return all
}

// TableType returns Hive's name for the kind of a table.
func TableType(t *catalog.Table) string {
	if t.Kind == catalog.View {
		return "VIRTUAL_VIEW"
	}
	return strings.ToUpper(string(t.Kind)) + "_TABLE"
}

func (in Inspector) tables(db *catalog.Database, s *syntax.Show) (*Result, error) {
	all, err := in.Tables(db.Name)
	r, matches := &Result{Columns: []string{"tab_name"}}, Matcher(s.Pattern)
	if s.Extended && s.What == "tables" {
		r.Columns = append(r.Columns, "table_type")
	}
	for i, t := range all {
		switch {
		case !matches(t.Name) || i > 0 && all[i-1].Name == t.Name:
		case s.What == "views" && t.Kind != catalog.View, s.TableType != "" && !strings.EqualFold(s.TableType, TableType(t)):
		case s.What == "table extended":
			if err := in.extended(r, t, s.Partition); err != nil {
				return nil, err
			}
		default:
			r.Add(t.Name, TableType(t))
		}
	}
	return r, err
}

// layout returns that of a table, or of the partition that a clause names.
func (in Inspector) layout(t *catalog.Table, spec []syntax.PartitionValue) (_ catalog.Layout, p *catalog.Partition, err error) {
	if len(spec) > 0 {
		p, err = in.FindPartition(t, spec)
	}
	return t.LayoutOf(p), p, err
}

func (in Inspector) extended(r *Result, t *catalog.Table, spec []syntax.PartitionValue) error {
	layout, _, err := in.layout(t, spec)
	fields := func(name string, columns []catalog.Column) string {
		if len(columns) == 0 {
			return ""
		}
		return "struct " + name + " { " + strings.Join(ddl.Map(columns, func(c catalog.Column) string { return c.Type + " " + c.Name }), ", ") + "}"
	}
	for _, line := range []string{
		"tableName:" + t.Name, "owner:" + t.Owner, "location:" + layout.Location, "inputformat:" + layout.Storage.Input,
		"outputformat:" + layout.Storage.Output, "columns:" + fields("columns", t.Columns),
		fmt.Sprint("partitioned:", len(t.PartitionKeys) > 0), "partitionColumns:" + fields("partition_columns", t.PartitionKeys), "",
	} {
		r.Add(line)
	}
	return err
}

func (in Inspector) partitions(t *catalog.Table, s *syntax.Show) (*Result, error) {
	if len(t.PartitionKeys) == 0 {
		return nil, s.Table.Errorf("%s has no partition keys", s.Table)
	}
	parts, err := in.Matching(t, s.Partition)
	keys, errKeys := ddl.Fields(t.PartitionKeys)
	if err := cmp.Or(err, errKeys); err != nil {
		return nil, err
	}
	columns := in.PlanColumns(keys)
	// evaluate gives the value of an expression for each partition, by name.
	evaluate := func(written *syntax.Expr) (map[string]types.Value, error) {
		values := map[string]types.Value{}
		e, err := bind.Expr(in.Env, written, columns)
		for i := 0; i < len(parts) && err == nil; i++ {
			values[parts[i].Name], err = expr.Constant(e.Rewrite(func(e *expr.Expr) *expr.Expr {
				if e.Op == expr.Column {
					return expr.Lit(parts[i].Values[slices.Index(plan.Layout(columns), e.ID)], e.Type)
				}
				return e
			}), in.Env.Constants)
		}
		return values, err
	}
	if s.Where != nil {
		values, err := evaluate(s.Where)
		if err != nil {
			return nil, err
		}
		parts = slices.DeleteFunc(parts, func(p ddl.Part) bool { keep, _ := values[p.Name].(bool); return !keep })
	}
	for _, order := range slices.Backward(s.OrderBy) {
		values, err := evaluate(order.Expr)
		if err != nil {
			return nil, err
		}
		slices.SortStableFunc(parts, func(a, b ddl.Part) int {
			if order.Descending {
				a, b = b, a
			}
			return types.Compare(values[a.Name], values[b.Name])
		})
	}
	if s.Limit != nil {
		parts = parts[min(s.Limit.Offset, int64(len(parts))):]
		parts = parts[:min(s.Limit.Count, int64(len(parts)))]
	}
	return listing("partition", ddl.Map(parts, ddl.Part.Label), nil), nil
}

// FunctionNames returns those of all functions and macros, in order.
func (in Inspector) FunctionNames() ([]string, error) {
	names := slices.Concat(bind.Special(), in.Macros)
	for f := range expr.Funcs() {
		if f.Usage != "" {
			names = append(names, f.Name)
		}
	}
	databases, err := in.Databases()
	for _, db := range append(databases, &catalog.Database{}) {
		functions, err := in.Functions(db.Name)
		if err != nil {
			return nil, err
		}
		for _, f := range functions {
			names = append(names, syntax.TableName{Database: f.Database, Name: f.Name}.String())
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}
