package ddl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/hive/bind"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// Limits of a table.
const (
	maxColumns = 10000
	maxBuckets = 100000
)

// temporaryFolder, in the warehouse, holds the files of temporary tables.
const temporaryFolder = ".temporary"

// newTable starts a definition. It returns nil if the name is taken and ifNotExists is set.
func (tx *Txn) newTable(name syntax.TableName, temporary, ifNotExists bool) (*catalog.Table, error) {
	db, err := tx.FindDatabase(name.Database)
	if err := cmp.Or(err, catalog.CheckName(name.Name)); err != nil {
		return nil, name.Wrap(err)
	}
	if old, err := tx.TableOf(db.Name, name.Name, temporary); err != nil || old != nil && ifNotExists {
		return nil, err
	} else if old != nil {
		return nil, name.Errorf("%s exists already; drop it, or use another name or IF NOT EXISTS", old.FullName())
	}
	t := &catalog.Table{ID: catalog.NewID(), Database: db.Name, Name: name.Name, Kind: catalog.Managed, Owner: tx.Env.User, Created: tx.Now, Temporary: temporary}
	if t.Location = fsys.Join(db.Location, t.Name); temporary {
		t.Location = tx.temporaryLocation(t.ID)
	}
	return t, nil
}

func columnOf(c syntax.Column) catalog.Column {
	return catalog.Column{Name: c.Name, Type: c.Type.String(), Comment: c.Comment}
}

// columnsOf returns those of a query's result.
func columnsOf(query plan.Node) []catalog.Column {
	return Map(query.Columns(), func(c plan.Column) catalog.Column { return catalog.Column{Name: c.Name, Type: c.Type.String()} })
}

// Define returns the table that a statement describes, or nil if it is not to be made. With AS SELECT it also returns that query.
func (tx *Txn) Define(s *syntax.CreateTable) (t *catalog.Table, query plan.Node, err error) {
	if t, err = tx.newTable(s.Name, s.Temporary, s.IfNotExists); t == nil {
		return nil, nil, err
	}
	if s.External {
		t.Kind = catalog.External
	}
	if s.Location != "" {
		if t.Location, err = tx.Resolve(s.Location, false); err != nil {
			return nil, nil, err
		}
	}
	if t.Storage, err = tx.tableStorage(s); err != nil {
		return nil, nil, err
	}
	t.Comment, t.Properties = s.Comment, map[string]string{"bucketing_version": "2"}
	switch {
	case s.Like != nil:
		err = tx.copyShape(t, s)
	case s.Query != nil:
		if query, err = bind.Query(tx.Env, s.Query); err == nil {
			query, err = takeShape(t, s, query)
		}
	default:
		for _, key := range s.Partitions {
			if key.Type == nil {
				return nil, nil, key.Errorf("the partition key %s needs a type", key.Name)
			}
		}
		t.Columns, t.PartitionKeys = Map(s.Columns, columnOf), Map(s.Partitions, columnOf)
	}
	if err != nil {
		return nil, nil, err
	}
	if s.Buckets != nil {
		t.Buckets = bucketsOf(s.Buckets)
	}
	t.Constraints = append(t.Constraints, Map(s.Constraints, constraintOf)...)
	setProperties(t, s.Properties)
	return t, query, cmp.Or(checkSkew(t, s.SkewedBy), tx.check(t))
}

func (tx *Txn) copyShape(t *catalog.Table, s *syntax.CreateTable) error {
	like, err := tx.Find(*s.Like)
	if err != nil {
		return err
	}
	t.Columns, t.PartitionKeys, t.Buckets = like.Columns, like.PartitionKeys, like.Buckets
	if like.Kind == catalog.View {
		return nil
	}
	if s.Storage.Row == nil && s.Storage.As == "" && s.Storage.InputFormat == "" && s.Storage.Handler == "" {
		t.Storage = like.Storage
	}
	t.Properties["bucketing_version"] = cmp.Or(like.Properties["bucketing_version"], "1")
	return nil
}

// takeShape gives a table the columns of a query, which it returns with the partition keys last.
func takeShape(t *catalog.Table, s *syntax.CreateTable, query plan.Node) (plan.Node, error) {
	if len(s.Columns) > 0 {
		return nil, s.Columns[0].Errorf("a table made by AS SELECT takes its columns from the query; drop this list, and name them there")
	}
	t.Columns = columnsOf(query)
	columns, keys := slices.Clone(query.Columns()), []plan.Column{}
	for _, key := range s.Partitions {
		i, err := ColumnOf(t.Columns, syntax.Name{At: key.At, Text: key.Name})
		if err != nil {
			return nil, err
		} else if key.Type != nil {
			return nil, key.Errorf("with AS SELECT, a partition key is a column of the query; drop its type")
		}
		t.PartitionKeys, keys = append(t.PartitionKeys, t.Columns[i]), append(keys, columns[i])
		t.Columns, columns = slices.Delete(t.Columns, i, i+1), slices.Delete(columns, i, i+1)
	}
	columns = append(columns, keys...)
	return &plan.Project{Unary: plan.Unary{In: query}, Out: columns, Exprs: plan.Refs(columns)}, nil
}

func texts(names []syntax.Name) []string {
	return Map(names, func(n syntax.Name) string { return n.Text })
}

func bucketsOf(b *syntax.Buckets) catalog.Buckets {
	sortKey := func(o syntax.Order) catalog.SortKey {
		return catalog.SortKey{Column: o.Expr.Text, Descending: o.Descending}
	}
	return catalog.Buckets{Count: b.Count, By: texts(b.By), SortBy: Map(b.SortBy, sortKey)}
}

func constraintOf(c syntax.Constraint) catalog.Constraint {
	if c.Kind == "foreign key" {
		c.Text = fmt.Sprintf("%s (%s)", c.Parent, strings.Join(texts(c.ParentColumns), ", "))
	}
	return catalog.Constraint{Name: c.Name, Kind: c.Kind, Columns: texts(c.Columns), Text: c.Text, Disabled: c.Disabled}
}

// checkSkew is all that is done with SKEWED BY, which is only advice to Hive's planner.
func checkSkew(t *catalog.Table, by []syntax.Name) error {
	for _, name := range by {
		if _, err := ColumnOf(t.Columns, name); err != nil {
			return err
		}
	}
	return nil
}

// setProperties adds properties, two of which stand for fields.
func setProperties(t *catalog.Table, properties map[string]string) {
	t.Properties = merged(t.Properties, properties)
	if value, ok := t.Properties["EXTERNAL"]; ok && t.Kind != catalog.View {
		if t.Kind = catalog.Managed; isTrue(value) {
			t.Kind = catalog.External
		}
	}
	if value, ok := t.Properties["comment"]; ok {
		t.Comment = value
	}
	delete(t.Properties, "EXTERNAL")
	delete(t.Properties, "comment")
}

// check refuses a definition that could not be used.
func (tx *Txn) check(t *catalog.Table) error {
	seen := map[string]bool{}
	for _, c := range t.AllColumns() {
		if seen[c.Name] {
			return fmt.Errorf("%s would have two columns named %s; give one another name", t.Name, c.Name)
		} else if seen[c.Name] = true; c.Type == "void" && t.Kind != catalog.View {
			return fmt.Errorf("the column %s is a bare NULL, which has no type; CAST it to one", c.Name)
		}
	}
	switch version := t.Properties["bucketing_version"]; {
	case len(t.Columns) == 0 || len(seen) > maxColumns:
		return fmt.Errorf("%s needs from 1 to %d columns besides its partition keys", t.Name, maxColumns)
	case t.Kind == catalog.View:
		return nil
	case isTrue(t.Properties["transactional"]):
		return errors.New("transactional tables are not supported; drop that property, since each statement is atomic without it")
	case len(t.Buckets.By) > 0 && t.Buckets.Count < 1 || t.Buckets.Count > maxBuckets:
		return fmt.Errorf("a table has from 1 to %d buckets", maxBuckets)
	case version != "" && version != "1" && version != "2":
		return fmt.Errorf("bucketing_version cannot be %q; give 1 or 2", version)
	}
	stored, err := Stored(t)
	if err != nil {
		return err
	}
	for _, key := range stored.Partitions {
		if key.Type.Kind.Nested() {
			return fmt.Errorf("the partition key %s cannot be of the type %s; use a plain type", key.Name, key.Type)
		}
	}
	return cmp.Or(checkHBase(t), storage.Check(stored), tx.checkConstraints(t, slices.Concat(stored.Columns, stored.Partitions)))
}

// Create adds a table that Define has returned, and makes its folder.
func (tx *Txn) Create(t *catalog.Table) error {
	if t.Temporary {
		if err := tx.lease(t); err != nil {
			return err
		}
	}
	if _, err := tx.newTable(syntax.TableName{Database: t.Database, Name: t.Name}, t.Temporary, false); err != nil {
		return err
	}
	if err := tx.createHBase(t); err != nil {
		return err
	}
	if err := tx.Files.Mkdir(t.Location); err != nil {
		return fmt.Errorf("make the table's folder: %w", err)
	}
	return tx.PutTable(t)
}

func (tx *Txn) save(t *catalog.Table) error {
	if err := tx.check(t); err != nil {
		return err
	}
	return tx.PutTable(t)
}
