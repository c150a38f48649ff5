package ddl

import (
	"cmp"
	"fmt"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/hive/bind"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
)

// CreateView runs CREATE VIEW and ALTER VIEW AS.
func (tx *Txn) CreateView(s *syntax.CreateView) error {
	old, err := tx.TableOf(cmp.Or(s.Name.Database, tx.Env.Database), s.Name.Name, false)
	v := old
	switch {
	case err != nil:
		return err
	case old == nil && s.Alter:
		return s.Name.Errorf("there is no view %s", s.Name)
	case old == nil || !s.Alter && !s.OrReplace:
		if v, err = tx.newTable(s.Name, false, s.IfNotExists); v == nil {
			return err
		}
	case old.Kind != catalog.View:
		return s.Name.Errorf("%s is a table, and a view cannot replace it", s.Name)
	}
	env := *tx.Env
	env.Relation = func(database, name string) (*bind.Relation, error) {
		if t, _ := tx.Lookup(syntax.TableName{Database: database, Name: name}); t != nil && t.Temporary { // Relation reports any error
			return nil, fmt.Errorf("a view cannot read the temporary table %s", name)
		} else if cmp.Or(database, env.Database) == v.Database && name == v.Name && old != nil {
			return nil, fmt.Errorf("the view %s would read itself", name)
		}
		return tx.Relation(database, name)
	}
	query, err := bind.Query(&env, s.Query)
	if err != nil {
		return err
	}
	v.Kind, v.Location, v.Columns, v.Query, v.QueryDatabase = catalog.View, "", columnsOf(query), s.Text, env.Database
	v.QueryColumns = Names(v.Columns)
	if len(s.Columns) > 0 && len(s.Columns) != len(v.Columns) {
		return s.Columns[0].Errorf("the view names %d columns, and its query gives %d", len(s.Columns), len(v.Columns))
	}
	for i, c := range s.Columns {
		v.Columns[i].Name, v.Columns[i].Comment = c.Name, c.Comment
	}
	if err := tx.partitionView(v, s); err != nil {
		return err
	}
	v.Comment = cmp.Or(s.Comment, v.Comment)
	setProperties(v, s.Properties)
	return tx.save(v)
}
