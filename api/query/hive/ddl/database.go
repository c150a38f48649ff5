package ddl

import (
	"cmp"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// CreateDatabase runs that statement.
func (tx *Txn) CreateDatabase(s *syntax.CreateDatabase) error {
	if old, err := tx.Database(s.Name.Text); err != nil || old != nil && s.IfNotExists {
		return err
	} else if old != nil {
		return s.Name.Errorf("the database %s exists already; use another name or IF NOT EXISTS", old.Name)
	}
	db := &catalog.Database{Name: s.Name.Text, Location: fsys.Join(tx.Site.Warehouse(), s.Name.Text+".db"), Comment: s.Comment, Owner: tx.Env.User, Properties: s.Properties}
	return tx.saveDatabase(db, cmp.Or(s.Location, s.ManagedLocation))
}

// AlterDatabase runs that statement. No table moves.
func (tx *Txn) AlterDatabase(s *syntax.AlterDatabase) error {
	db, err := tx.FindDatabase(s.Name.Text)
	if err != nil {
		return s.Name.Wrap(err)
	}
	db.Owner, db.Properties = cmp.Or(s.Owner, db.Owner), merged(db.Properties, s.Properties)
	return tx.saveDatabase(db, cmp.Or(s.Location, s.ManagedLocation))
}

func (tx *Txn) saveDatabase(db *catalog.Database, location string) (err error) {
	if location != "" {
		if db.Location, err = tx.Resolve(location, false); err != nil {
			return err
		}
	}
	if err := tx.PutDatabase(db); err != nil {
		return err
	}
	return tx.Files.Mkdir(db.Location)
}

// DestroyDatabase runs DROP DATABASE. Its folder goes only if its tables have left it empty.
func (tx *Txn) DestroyDatabase(s *syntax.DropDatabase) error {
	if db, err := tx.Database(s.Name.Text); err != nil || db == nil && s.IfExists {
		return err
	}
	db, err := tx.FindDatabase(s.Name.Text)
	if err != nil {
		return s.Name.Wrap(err)
	}
	tables, errTables := tx.Tables(db.Name)
	functions, errFunctions := tx.Functions(db.Name)
	switch err := cmp.Or(errTables, errFunctions); {
	case err != nil:
		return err
	case db.Name == catalog.Default:
		return s.Name.Errorf("the default database cannot be dropped")
	case len(tables)+len(functions) > 0 && !s.Cascade:
		return s.Name.Errorf("the database %s is not empty; drop its tables and functions, or add CASCADE", db.Name)
	}
	for _, t := range tables {
		if err := tx.Destroy(t, false); err != nil {
			return err
		}
	}
	for _, f := range functions {
		if err := tx.DestroyFunction(f); err != nil {
			return err
		}
	}
	tx.DropDatabase(db.Name)
	if left, err := tx.Files.List(db.Location); err != nil {
		return err
	} else if len(left) > 0 {
		tx.warnf("%s was left in place, since it holds files of no managed table", db.Location)
		return nil
	}
	return tx.discard(db.Location, "."+db.Name, true)
}
