package ddl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// Alter runs ALTER TABLE and ALTER VIEW, but for CONCATENATE.
func (tx *Txn) Alter(s *syntax.AlterTable) error {
	t, err := tx.Find(s.Table)
	switch {
	case err != nil:
		return err
	case s.View && t.Kind != catalog.View:
		return s.Table.Errorf("%s is a table; use ALTER TABLE", s.Table)
	case t.Kind == catalog.View && !slices.Contains([]syntax.Action{syntax.Rename, syntax.SetProperties, syntax.UnsetProperties, syntax.SetOwner, syntax.AddPartitions, syntax.DropPartitions}, s.Action):
		return s.Table.Errorf("%s is a view, which has only a name, an owner, properties, partitions and a query to alter", s.Table)
	case s.Partition != nil:
		return tx.alterPartition(t, s)
	}
	switch s.Action {
	case syntax.Rename:
		return tx.rename(t, s.Other)
	case syntax.AddPartitions:
		for i := 0; i < len(s.Partitions) && err == nil; i++ {
			err = tx.addPartition(t, s.Partitions[i], s.IfExists)
		}
		return err
	case syntax.DropPartitions:
		return tx.dropPartitions(t, s)
	case syntax.ExchangePartition:
		return tx.exchange(t, s)
	case syntax.SetProperties, syntax.SetStatistics:
		if s.Name.Text == "" { // a column's statistics are not kept, since the planner samples the files
			setProperties(t, s.Properties)
		}
	case syntax.UnsetProperties:
		err = unset(t, s)
	case syntax.SetOwner:
		t.Owner = s.Text
	case syntax.SetSkew, syntax.NotDirectories, syntax.Touch, syntax.UpdateColumns: // no serde here has columns of its own
		err = checkSkew(t, s.SkewedBy)
	case syntax.DropConstraint:
		i := slices.IndexFunc(t.Constraints, func(c catalog.Constraint) bool { return c.Name == s.Name.Text })
		if i < 0 {
			return s.Name.Errorf("%s has no constraint %s", t.Name, s.Name.Text)
		}
		t.Constraints = slices.Delete(t.Constraints, i, i+1)
	case syntax.AddColumns, syntax.ReplaceColumns, syntax.ChangeColumn, syntax.DropColumn, syntax.SetPartitionType, syntax.AddConstraint:
		err = tx.alterColumns(t, s)
		t.Constraints = append(t.Constraints, Map(s.Constraints, constraintOf)...)
	default:
		layout := t.Layout
		err = tx.alterLayout(&layout, s)
		t.SetLayout(layout)
	}
	if err != nil {
		return err
	}
	return tx.save(t)
}

func unset(t *catalog.Table, s *syntax.AlterTable) error {
	for key := range s.Properties {
		if _, ok := t.Properties[key]; key == "comment" {
			t.Comment = ""
		} else if key == "EXTERNAL" && t.Kind == catalog.External {
			t.Kind = catalog.Managed
		} else if !ok && !s.IfExists {
			return fmt.Errorf("%s has no property %s; add IF EXISTS", t.Name, key)
		}
		delete(t.Properties, key)
	}
	return nil
}

func (tx *Txn) alterLayout(l *catalog.Layout, s *syntax.AlterTable) (err error) {
	properties := merged(l.Storage.Properties)
	switch s.Action {
	case syntax.SetLocation:
		l.Location, err = tx.Resolve(s.Text, false)
	case syntax.SetSerde:
		l.Storage.Serde, properties = tx.class(s.Storage.Row.Serde), merged(properties, s.Storage.Row.Properties)
	case syntax.SetSerdeProperties:
		maps.Copy(properties, s.Properties)
	case syntax.UnsetSerdeProperties:
		maps.DeleteFunc(properties, func(key, _ string) bool { _, gone := s.Properties[key]; return gone })
	case syntax.SetFileFormat:
		l.Storage, err = StorageOf(tx.WithFunctions(s.Storage), "")
	case syntax.SetBuckets:
		if l.Buckets = (catalog.Buckets{}); s.Buckets != nil {
			l.Buckets = bucketsOf(s.Buckets)
		}
	case syntax.SetBucketCount:
		if l.Buckets.Count = s.Buckets.Count; len(l.Buckets.By) == 0 {
			err = errors.New("the table has no buckets; give CLUSTERED BY")
		}
	case syntax.NotSorted:
		l.Buckets.SortBy = nil
	default:
		err = errors.New("this alters a partition; name one with PARTITION (...) after the table")
	}
	if l.Storage.Properties = nil; len(properties) > 0 {
		l.Storage.Properties = properties
	}
	return err
}

func (tx *Txn) alterPartition(t *catalog.Table, s *syntax.AlterTable) error {
	p, err := tx.FindPartition(t, s.Partition)
	if err != nil {
		return err
	}
	switch s.Action {
	case syntax.RenamePartition:
		name, err := tx.NameOf(t, s.Partitions[0].Values)
		if err != nil {
			return err
		}
		return tx.movePartition(t, t, p, name, t.Kind == catalog.Managed)
	case syntax.SetLocation:
		err = tx.place(t, p, s.Text)
	case syntax.SetProperties, syntax.SetStatistics, syntax.Touch, syntax.UpdateColumns:
		if s.Name.Text == "" {
			p.Properties = merged(p.Properties, s.Properties)
		}
	case syntax.SetSerde, syntax.SetSerdeProperties, syntax.UnsetSerdeProperties, syntax.SetFileFormat:
		alone := *t
		alone.Layout = t.LayoutOf(p)
		if err = tx.alterLayout(&alone.Layout, s); err == nil {
			p.Storage, err = &alone.Storage, tx.check(&alone)
		}
	default:
		err = errors.New("a partition has no columns or buckets of its own; alter the table, without PARTITION (...)")
	}
	if err != nil {
		return err
	}
	return tx.PutPartition(t, p)
}

func (tx *Txn) alterColumns(t *catalog.Table, s *syntax.AlterTable) error {
	switch s.Action {
	case syntax.AddColumns:
		t.Columns = append(t.Columns, Map(s.Columns, columnOf)...)
	case syntax.ReplaceColumns:
		t.Columns, t.Constraints = Map(s.Columns, columnOf), nil
	case syntax.DropColumn:
		i, err := ColumnOf(t.Columns, s.Name)
		if err == nil {
			t.Columns = slices.Delete(t.Columns, i, i+1)
			t.Constraints = slices.DeleteFunc(t.Constraints, func(c catalog.Constraint) bool { return slices.Contains(c.Columns, s.Name.Text) })
		} else if !s.IfExists {
			return err
		}
	case syntax.SetPartitionType:
		i, err := ColumnOf(t.PartitionKeys, syntax.Name{At: s.Columns[0].At, Text: s.Columns[0].Name})
		if err != nil {
			return err
		}
		t.PartitionKeys[i] = columnOf(s.Columns[0])
		return tx.respell(t)
	case syntax.ChangeColumn:
		return changeColumn(t, s)
	default: // only a constraint is added
	}
	return nil
}

// respell renames the partitions whose values are written otherwise under a key's new type. Their folders stay.
func (tx *Txn) respell(t *catalog.Table) error {
	parts, err := tx.Matching(t, nil)
	keys, errKeys := Fields(t.PartitionKeys)
	err = cmp.Or(err, errKeys)
	for i := 0; i < len(parts) && err == nil; i++ {
		if name := storage.PartitionFolder(keys, parts[i].Values); name != parts[i].Name {
			err = tx.movePartition(t, t, parts[i].Partition, name, false)
		}
	}
	return err
}

func changeColumn(t *catalog.Table, s *syntax.AlterTable) error {
	i, err := ColumnOf(t.Columns, s.Name)
	if err != nil {
		return err
	}
	column := columnOf(s.Columns[0])
	column.Comment = cmp.Or(column.Comment, t.Columns[i].Comment)
	if t.Columns = slices.Delete(t.Columns, i, i+1); s.First {
		i = 0
	} else if s.After.Text != "" {
		if i, err = ColumnOf(t.Columns, s.After); err != nil {
			return err
		}
		i++
	}
	t.Columns = slices.Insert(t.Columns, i, column)
	rename := func(names []string) {
		if i := slices.Index(names, s.Name.Text); i >= 0 {
			names[i] = column.Name
		}
	}
	for _, c := range t.Constraints {
		rename(c.Columns)
	}
	for _, layout := range append(slices.Clip(t.Earlier), t.Layout) {
		rename(layout.Buckets.By)
		for i, key := range layout.Buckets.SortBy {
			if key.Column == s.Name.Text {
				layout.Buckets.SortBy[i].Column = column.Name
			}
		}
	}
	return nil
}

// rename moves the folder too, if the table is managed and lies where its name put it.
func (tx *Txn) rename(t *catalog.Table, to syntax.TableName) error {
	fresh, err := tx.newTable(to, t.Temporary, false)
	if err != nil {
		return err
	}
	db, err := tx.FindDatabase(t.Database)
	if err != nil {
		return err
	}
	if t.Kind == catalog.Managed && t.Location == fsys.Join(db.Location, t.Name) {
		if err := tx.moveFolder(t.Location, fresh.Location, t.ID); err != nil {
			return err
		}
		t.Moved(fresh.Location)
	}
	return tx.RenameTable(t, fresh.Database, fresh.Name)
}
