package ddl

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"regexp"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// Delivery is files for one folder: staged ones, or with no Staged those that are moved there.
type Delivery struct {
	// Partition names one, which is added if it is new. It is "" for a table without keys.
	Partition string
	Overwrite bool
	Staged    site.Staged
	Files     []fsys.Info
	// Whole, if not empty, is the staged folder that holds just Files. It then takes the place of the old
	// one where it can, which costs a transaction less than moving each file.
	Whole string
	// Inserted means that a query wrote the files for this table, and so by its buckets.
	Inserted bool
}

// delivered has the names that files have got, and whether they joined older ones.
type delivered struct {
	names  []string
	joined bool
}

// manyFiles is the most that are removed one by one, which keeps their folder's own settings.
const manyFiles = 200

// Current returns a table as it is now. It fails if rows that were made for it would no longer fit.
func (tx *Txn) Current(planned *catalog.Table) (*catalog.Table, error) {
	t, err := tx.TableOf(planned.Database, planned.Name, planned.Temporary)
	if err != nil {
		return nil, err
	}
	shape := func(t *catalog.Table) []any {
		stored, _ := Stored(t) // nil differs from any table
		return []any{t.ID, t.Layout, t.Constraints, stored}
	}
	if t != nil {
		now := *t
		now.Properties, planned = withoutStatistics(t.Properties), new(*planned)
		if planned.Properties = withoutStatistics(planned.Properties); reflect.DeepEqual(shape(&now), shape(planned)) {
			return t, nil
		}
	}
	return nil, fmt.Errorf("%s was dropped or altered while the statement ran, so nothing was written; run it again", planned.FullName())
}

func withoutStatistics(properties map[string]string) map[string]string {
	rest := merged(properties)
	for _, key := range []string{"numFiles", "numRows", "totalSize"} {
		delete(rest, key)
	}
	return rest
}

// Fill delivers files to a table.
func (tx *Txn) Fill(t *catalog.Table, d Delivery) (err error) {
	if err := RefuseHBase(t); err != nil {
		return err
	}
	var p *catalog.Partition
	if d.Partition != "" {
		if p, err = tx.Partition(t, d.Partition); err != nil {
			return err
		} else if p == nil {
			p = t.NewPartition(d.Partition, tx.Now)
		}
	}
	layout := t.LayoutOf(p)
	if err = tx.Reach(layout.Location); err == nil && d.Overwrite {
		err = cmp.Or(tx.Removable(layout.Location, t.ID), tx.checkAlone(t, p))
	}
	if err != nil {
		return err
	}
	if p != nil {
		if d.Overwrite {
			p.Era, p.Storage = len(t.Earlier), nil
			t.Place(p, layout.Location)
		} else if !reflect.DeepEqual(layout.Storage, t.Storage) || !reflect.DeepEqual(layout.Buckets, t.Buckets) {
			return fmt.Errorf("the partition %s has another format or other buckets than %s has now; overwrite it", p.Name, t.Name)
		}
	}
	result, err := tx.deliver(layout.Location, d, skipsTrash(t))
	if err != nil {
		return err
	}
	seal, rest := t.Seal, withoutStatistics(t.Properties)
	if reseal(sealOf(t, p), bucketRules(t), d, result); p != nil {
		p.Properties, p.Edition = withoutStatistics(p.Properties), catalog.NewID()
		return tx.PutPartition(t, p)
	} else if len(rest) < len(t.Properties) || seal != t.Seal {
		t.Properties = rest
		return tx.PutTable(t)
	}
	tx.Touch(t)
	return nil
}

// CheckFolder refuses one that INSERT OVERWRITE DIRECTORY must not empty.
func (tx *Txn) CheckFolder(folder string) error {
	if err := tx.Removable(folder, ""); err != nil {
		return err
	} else if _, local := tx.OnDisk(folder); !local {
		return nil
	}
	entries, err := tx.Files.List(folder)
	result := regexp.MustCompile(`^(_SUCCESS|\.?(\d{6,}_\d+(_copy_\d+)?|part-([mr]-)?\d{5,})(\.(gz|bz2|zst|deflate|snappy|lz4|parquet|crc))*)$`)
	for _, entry := range entries {
		if name := path.Base(entry.Path); entry.Dir || !result.MatchString(name) {
			return fmt.Errorf("%s holds %s, which is no query's result, and this machine has no trash; empty the folder or name another", folder, name)
		}
	}
	return err
}

// FillFolder delivers the files of INSERT OVERWRITE DIRECTORY.
func (tx *Txn) FillFolder(folder string, d Delivery) error {
	if err := tx.CheckFolder(folder); err != nil {
		return err
	}
	_, err := tx.deliver(folder, d, false)
	return err
}

func (tx *Txn) deliver(folder string, d Delivery, purge bool) (result delivered, _ error) {
	old, err := tx.Files.List(folder)
	if err != nil {
		return result, err
	}
	result.joined = !d.Overwrite && len(old) > 0
	// A disk's folders may be links or mounts, and its transactions have no limit. One file for another takes fewer writes than a folder.
	if _, local := tx.OnDisk(folder); local || len(old) == 1 && len(d.Files) == 1 {
		d.Whole = ""
	} else if d.Whole != "" && (d.Overwrite || len(old) == 0) || d.Overwrite && len(old) > manyFiles && (d.Staged != nil || len(d.Files) == 0) {
		if err := tx.Files.Remove(folder, purge || len(old) == 0); err != nil {
			return result, err
		} else if old = nil; d.Whole != "" {
			result.names = Map(d.Files, func(file fsys.Info) string { return path.Base(file.Path) })
			return result, tx.Files.Publish(d.Staged, d.Whole, folder)
		}
	}
	taken, staying := map[string]bool{}, map[string]bool{}
	for _, file := range d.Files {
		staying[file.Path] = d.Staged == nil && fsys.Join(folder, path.Base(file.Path)) == file.Path
		if d.Staged == nil && d.Overwrite && !staying[file.Path] && fsys.Holds(folder, file.Path) {
			return result, fmt.Errorf("%s lies within the folder that it is to overwrite; move it out first", file.Path)
		}
	}
	for _, entry := range old {
		if !d.Overwrite || staying[entry.Path] {
			taken[path.Base(entry.Path)] = true
		} else if err := tx.Files.Remove(entry.Path, purge); err != nil {
			return result, err
		}
	}
	err = tx.Files.Mkdir(folder)
	for _, file := range d.Files {
		if err != nil || staying[file.Path] {
			continue
		}
		name := freeName(path.Base(file.Path), taken)
		result.names = append(result.names, name)
		if to := fsys.Join(folder, name); d.Staged != nil {
			err = tx.Files.Publish(d.Staged, file.Path, to)
		} else {
			err = tx.Files.Move(file.Path, to)
		}
	}
	return result, err
}

// freeName takes a name or, as Hive does, the first free one with _copy_N before its extension.
func freeName(name string, taken map[string]bool) string {
	extension := path.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	for n := 1; taken[name]; n++ {
		name = fmt.Sprintf("%s_copy_%d%s", stem, n, extension)
	}
	taken[name] = true
	return name
}

// Record adds statistics, which are by the parts' labels, to the properties of those that still exist.
func (tx *Txn) Record(planned *catalog.Table, parts []Part, statistics map[string]map[string]string) error {
	t, err := tx.Current(planned)
	for i := 0; i < len(parts) && err == nil; i++ {
		var p *catalog.Partition
		if name := parts[i].Label(); name == "" {
			t.Properties = merged(t.Properties, statistics[name])
			err = tx.PutTable(t)
		} else if p, err = tx.Partition(t, name); p != nil {
			p.Properties = merged(p.Properties, statistics[name])
			err = tx.PutPartition(t, p)
		}
	}
	return err
}
