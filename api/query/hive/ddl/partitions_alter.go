package ddl

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// place gives a partition a location as a user wrote it. A relative one lies in the table's folder.
func (tx *Txn) place(t *catalog.Table, p *catalog.Partition, location string) error {
	if scheme, _, _ := site.SplitURI(location); scheme == site.Bare && !strings.HasPrefix(location, "/") && !strings.Contains(location, ":/") { // Resolve reports any error
		location = fsys.Join(t.Location, location)
	}
	location, err := tx.Resolve(location, false)
	t.Place(p, location)
	return err
}

func (tx *Txn) addPartition(t *catalog.Table, added syntax.Partition, ifNotExists bool) error {
	name, err := tx.NameOf(t, added.Values)
	if err != nil {
		return added.Wrap(err)
	}
	if old, err := tx.Partition(t, name); err != nil || old != nil && ifNotExists {
		return err
	} else if old != nil {
		return added.Errorf("%s has the partition %s already; add IF NOT EXISTS", t.Name, name)
	}
	p := t.NewPartition(name, tx.Now)
	if t.Kind == catalog.View && added.Location != "" {
		return added.Errorf("the partition of a view has no LOCATION")
	} else if t.Kind == catalog.View {
		return tx.PutPartition(t, p)
	} else if added.Location != "" {
		err = tx.place(t, p, added.Location)
	}
	if err := cmp.Or(err, tx.Reach(t.LayoutOf(p).Location)); err != nil {
		return err
	}
	return cmp.Or(tx.Files.Mkdir(t.LayoutOf(p).Location), tx.PutPartition(t, p))
}

func (tx *Txn) dropPartitions(t *catalog.Table, s *syntax.AlterTable) error {
	find := tx.Matching
	if !s.IfExists && strings.EqualFold(tx.Env.Setting("hive.exec.drop.ignorenonexistent"), "false") {
		find = tx.Existing
	}
	var folders []string
	for _, dropped := range s.Partitions {
		parts, err := find(t, dropped.Values)
		if err != nil {
			return err
		}
		for _, p := range parts {
			tx.DropPartition(t, p.Name)
			folders = append(folders, t.LayoutOf(p.Partition).Location)
		}
	}
	if !ownsFiles(t) {
		return nil
	}
	left, err := tx.Partitions(t)
	needed := map[string]bool{} // the folders of the partitions that stay, and those above them
	for _, p := range left {
		for folder := t.LayoutOf(p).Location; !needed[folder] && strings.Contains(folder, "/"); folder = folder[:strings.LastIndexByte(folder, '/')] {
			needed[folder] = true
		}
	}
	for i := 0; i < len(folders) && err == nil; i++ {
		if needed[folders[i]] {
			tx.warnf("%s was left in place, since it holds another partition", folders[i])
		} else if err = tx.discard(folders[i], t.ID, s.Purge || skipsTrash(t)); err == nil {
			err = tx.prune(t, folders[i])
		}
	}
	return err
}

// prune removes the folders of outer keys that a partition has left empty.
func (tx *Txn) prune(t *catalog.Table, folder string) error {
	for {
		if folder = folder[:max(strings.LastIndexByte(folder, '/'), 0)]; folder == t.Location || !fsys.Holds(t.Location, folder) {
			return nil
		} else if left, err := tx.Files.List(folder); err != nil || len(left) > 0 {
			return err
		} else if err := tx.discard(folder, t.ID, true); err != nil {
			return err
		}
	}
}

// movePartition gives a partition another name or table. With files, its folder moves to suit.
func (tx *Txn) movePartition(from, to *catalog.Table, p *catalog.Partition, name string, files bool) error {
	if taken, err := tx.Partition(to, name); err != nil {
		return err
	} else if taken != nil {
		return fmt.Errorf("%s has the partition %s already", to.Name, name)
	}
	old, moved := from.LayoutOf(p), to.NewPartition(name, p.Created)
	if moved.Properties, moved.Seal, moved.Edition = p.Properties, p.Seal, catalog.NewID(); from.ID == to.ID {
		moved.Era, moved.Storage = p.Era, p.Storage
	} else if !reflect.DeepEqual(old.Buckets, to.Buckets) {
		return fmt.Errorf("the partition %s does not have the buckets of %s", name, to.Name)
	} else if !reflect.DeepEqual(old.Storage, to.Storage) {
		moved.Storage = &old.Storage
	}
	if !files {
		to.Place(moved, old.Location)
	} else if err := tx.checkAlone(from, p); err != nil {
		return err
	} else if err := tx.moveFolder(old.Location, to.LayoutOf(moved).Location, from.ID); err != nil {
		return err
	} else if err := tx.prune(from, old.Location); err != nil {
		return err
	}
	tx.DropPartition(from, p.Name)
	return tx.PutPartition(to, moved)
}

func (tx *Txn) moveFolder(from, to, owner string) error {
	if err := cmp.Or(tx.Removable(from, owner), tx.Reach(to)); err != nil || from == to {
		return err
	}
	if err := tx.Files.Mkdir(from); err != nil {
		return err
	}
	return tx.Files.Move(from, to)
}

func (tx *Txn) exchange(to *catalog.Table, s *syntax.AlterTable) error {
	from, err := tx.FindTable(s.Other)
	if err != nil {
		return err
	}
	alike := func(a, b catalog.Column) bool { return a.Name == b.Name && a.Type == b.Type }
	if !slices.EqualFunc(from.Columns, to.Columns, alike) || !slices.EqualFunc(from.PartitionKeys, to.PartitionKeys, alike) {
		return s.Other.Errorf("%s and %s must have the same columns and partition keys", from.Name, to.Name)
	}
	parts, err := tx.Existing(from, s.Partitions[0].Values)
	for i := 0; i < len(parts) && err == nil; i++ {
		err = tx.movePartition(from, to, parts[i].Partition, parts[i].Name, true)
	}
	return err
}
