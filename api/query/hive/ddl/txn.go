// Package ddl makes the changes of HiveQL's statements to the catalog and to tables' files, each within one transaction.
package ddl

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/hive/bind"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/query/source"
)

// Txn is one attempt at a transaction.
type Txn struct {
	*catalog.Catalog
	Paths
	Context context.Context
	Files   site.Txn
	// Env has the session's database, user and settings.
	Env *bind.Env
	// Now is in seconds since 1970.
	Now int64

	// Warnings are for the user, once the transaction has committed.
	Warnings []string
	// Afterwards are changes to HBase tables, which are made once it has.
	Afterwards []func() error
	// Littered means that there is work for the catalog's Sweep.
	Littered bool

	// Read has the tables that queries were planned on.
	Read Editions

	claims []claim
	// holders has, for each table and folder, up to two partitions that lie at or below it.
	holders map[string]map[string][]string
}

func (tx *Txn) warnf(format string, args ...any) {
	tx.Warnings = append(tx.Warnings, fmt.Sprintf(format, args...))
}

// FindDatabase returns a database, or with "" the one in use. It fails if there is none.
func (tx *Txn) FindDatabase(name string) (*catalog.Database, error) {
	name = cmp.Or(name, tx.Env.Database)
	if db, err := tx.Database(name); db != nil || err != nil {
		return db, err
	}
	all, err := tx.Databases()
	names := Map(all, func(db *catalog.Database) string { return db.Name })
	return nil, cmp.Or(err, fmt.Errorf("there is no database %s%s", name, source.Suggest(name, names)))
}

// Lookup returns a table or view, or nil.
func (tx *Txn) Lookup(name syntax.TableName) (*catalog.Table, error) {
	return tx.Table(cmp.Or(name.Database, tx.Env.Database), name.Name)
}

// Find returns a table or view. It fails if there is none.
func (tx *Txn) Find(name syntax.TableName) (*catalog.Table, error) {
	if t, err := tx.Lookup(name); t != nil || err != nil {
		return t, err
	}
	db, err := tx.FindDatabase(name.Database)
	if err != nil {
		return nil, name.Wrap(err)
	}
	all, err := tx.Tables(db.Name)
	names := Map(all, func(t *catalog.Table) string { return t.Name })
	return nil, name.Wrap(cmp.Or(err, fmt.Errorf("there is no table %s in the database %s%s", name.Name, db.Name, source.Suggest(name.Name, names))))
}

// FindTable is Find for a statement that views do not take.
func (tx *Txn) FindTable(name syntax.TableName) (*catalog.Table, error) {
	t, err := tx.Find(name)
	if err == nil && t.Kind == catalog.View {
		return nil, name.Errorf("%s is a view, and this statement needs a table", name)
	}
	return t, err
}

// Map returns what f makes of each item.
func Map[T, U any](items []T, f func(T) U) (all []U) {
	for _, item := range items {
		all = append(all, f(item))
	}
	return all
}

// Names returns those of columns.
func Names(columns []catalog.Column) []string {
	return Map(columns, func(c catalog.Column) string { return c.Name })
}

// ColumnOf returns the place of a column, or says that there is none.
func ColumnOf(columns []catalog.Column, name syntax.Name) (int, error) {
	names := Names(columns)
	if i := slices.Index(names, name.Text); i >= 0 {
		return i, nil
	}
	return 0, name.Errorf("there is no column %s here%s", name.Text, source.Suggest(name.Text, names))
}

// merged returns a new map with the entries of all, of which the later count.
func merged(all ...map[string]string) map[string]string {
	sum := map[string]string{}
	for _, m := range all {
		maps.Copy(sum, m)
	}
	return sum
}

func isTrue(value string) bool { return strings.EqualFold(value, "true") }
