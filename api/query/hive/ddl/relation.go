package ddl

import (
	"cmp"
	"reflect"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/hive/bind"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/storage"
)

// Relation returns what a query reads under a name.
func (tx *Txn) Relation(database, name string) (*bind.Relation, error) {
	t, err := tx.Find(syntax.TableName{Database: database, Name: name})
	if err != nil {
		return nil, err
	} else if t.Kind == catalog.View {
		columns, err := Fields(t.AllColumns())
		return &bind.Relation{View: t.Query, Database: t.QueryDatabase, Columns: columns, Given: t.QueryColumns}, err
	}
	parts, err := tx.Matching(t, nil)
	if err != nil {
		return nil, err
	}
	return tx.RelationOf(t, parts)
}

// RelationOf returns what reads some parts of a table.
func (tx *Txn) RelationOf(t *catalog.Table, parts []Part) (*bind.Relation, error) {
	stored, err := Stored(t)
	if err != nil {
		return nil, err
	}
	r, rules := &bind.Relation{Table: stored}, bucketRules(t)
	if name, ok := HBaseTable(t); ok {
		address, err := tx.hbaseAddress(name, stored)
		r.Parts = []storage.Part{{Path: address}}
		return r, cmp.Or(err, tx.noteRead(t, parts))
	}
	for _, p := range parts {
		layout := t.LayoutOf(p.Partition)
		part := storage.Part{Path: layout.Location, Values: p.Values}
		if err := tx.Reach(part.Path); err != nil {
			return nil, err
		}
		if p.Partition != nil && (p.Storage != nil || p.Era < len(t.Earlier)) {
			format, err := FormatOf(layout.Storage, t.Properties)
			if err != nil {
				return nil, err
			}
			part.Format = &format
		}
		if seal := sealOf(t, p.Partition); seal.Rules == rules && reflect.DeepEqual(layout.Storage, t.Storage) {
			part.Seal = seal.Files
		}
		r.Parts = append(r.Parts, part)
	}
	return r, tx.noteRead(t, parts)
}
