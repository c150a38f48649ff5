package hive

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/engine"
	"github.com/p2pmr/p2pmr/api/query/hive/bind"
	"github.com/p2pmr/p2pmr/api/query/hive/ddl"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// target is where one Write's files go.
type target struct {
	// table is nil if they go to directory.
	table     *catalog.Table
	directory string
	// create means that the table is new.
	create, overwrite, ifNotExists bool
	// partition is the one that gets all rows, unless they are dynamic.
	partition string
	dynamic   bool
	write     *plan.Write
	// read has the tables that the statement reads.
	read ddl.Editions
}

// planWrite plans an INSERT or a CREATE TABLE AS. Any other statement has no roots.
func (r *run) planWrite(statement syntax.Statement) (planned engine.Statement, targets []*target, err error) {
	err = r.change(func(tx *ddl.Txn) (err error) {
		if s, ok := statement.(*syntax.Insert); ok {
			targets, err = r.planInsert(tx, s)
		} else if s, ok := statement.(*syntax.CreateTable); ok && s.Query != nil {
			targets, err = r.planCreate(tx, s)
		}
		var roots []plan.Node
		for i := 0; i < len(targets) && err == nil; i++ {
			w := targets[i].write
			w.Folder, w.Name, w.MaxPartitions = fmt.Sprint("out", i), "%06d_0", r.maxPartitions()
			if t := targets[i].table; t != nil {
				if name, ok := ddl.HBaseTable(t); ok {
					w.Folder = fsys.TableFolder + name + "/" + w.Folder
				}
			}
			w.Table.Format.Compress, err = r.codec(w.Table.Format)
			roots, targets[i].read = append(roots, w), tx.Read
		}
		if err == nil {
			planned, err = r.statement(tx, roots...)
		}
		return err
	})
	return planned, targets, err
}

func (r *run) planCreate(tx *ddl.Txn, s *syntax.CreateTable) ([]*target, error) {
	t, query, err := tx.Define(s)
	if t == nil || err != nil {
		return nil, err
	}
	to := &target{table: t, create: true}
	return []*target{to}, cmp.Or(checkEmpty(tx, t), to.fit(tx, &syntax.Branch{}, query))
}

func checkEmpty(tx *ddl.Txn, t *catalog.Table) error {
	entries, err := tx.Files.List(t.Location)
	if slices.ContainsFunc(entries, func(e fsys.Info) bool { return !ddl.Hidden(e) }) {
		return fmt.Errorf("%s, the new table's folder, has files already; remove them, or give another LOCATION", t.Location)
	}
	return err
}

func (r *run) planInsert(tx *ddl.Txn, s *syntax.Insert) (targets []*target, err error) {
	shapes := map[*syntax.Branch]*shape{}
	for _, b := range s.Branches {
		to := &target{overwrite: b.Overwrite, ifNotExists: b.IfNotExists}
		if b.Table == nil {
			if to.directory, err = tx.Resolve(b.Directory, b.Local); err == nil {
				err = tx.CheckFolder(to.directory)
			}
		} else if to.table, err = tx.FindTable(*b.Table); err == nil {
			shapes[b], err = shapeOf(tx, to.table, b)
		}
		if err != nil {
			return nil, b.Wrap(err)
		}
		targets = append(targets, to)
	}
	tx.Env.Target = func(b *syntax.Branch, column int) *types.Type { return shapes[b].field(column).Type }
	tx.Env.Default = func(b *syntax.Branch, column int) *syntax.Expr {
		if shapes[b] == nil {
			return nil
		}
		e, _ := ddl.DefaultOf(shapes[b].table, shapes[b].field(column).Name) // it was parsed when the table was made
		return e
	}
	queries, err := bind.Insert(tx.Env, s)
	if err != nil {
		return nil, err
	}
	for i, to := range targets {
		if b := s.Branches[i]; to.table == nil {
			err = to.fitDirectory(tx, b, queries[i])
		} else {
			err = to.fit(tx, b, queries[i])
		}
		if err == nil && slices.ContainsFunc(targets[:i], to.clashes) {
			err = errors.New("this overwrites what another INSERT of the statement writes; join the two by UNION ALL")
		}
		if err != nil {
			return nil, s.Branches[i].Wrap(err)
		}
	}
	return targets, nil
}

func (t *target) clashes(other *target) bool {
	if t.table == nil || other.table == nil {
		return t.directory != "" && other.directory != "" && (fsys.Holds(other.directory, t.directory) || fsys.Holds(t.directory, other.directory))
	}
	return t.table.ID == other.table.ID && (t.overwrite || other.overwrite) && !t.dynamic && !other.dynamic && t.partition == other.partition
}

func (r *run) write(statement syntax.Statement) (err error) {
	planned, targets, err := r.planWrite(statement)
	if err != nil || len(targets) == 0 {
		return err
	}
	staged, report, err := engine.Write(r.ctx, r.site, planned)
	if r.note(report); err != nil {
		return err
	}
	defer r.drop(staged)
	files := staged.Files()
	return r.change(func(tx *ddl.Txn) error {
		filled := map[string]bool{}
		for _, to := range targets {
			if err := to.publish(tx, staged, files, filled); err != nil {
				return err
			}
		}
		return nil
	})
}

// drop closes what was staged. By then the statement has taken effect or failed, whatever becomes of this.
func (r *run) drop(staged site.Staged) {
	if err := staged.Close(); err != nil {
		r.report.Warnings = append(r.report.Warnings, fmt.Sprintf("the statement's scratch files were left: %v", err))
	}
}

// publish delivers a target's share of the files. filled has the partitions that the statement has written so far.
func (t *target) publish(tx *ddl.Txn, staged site.Staged, files []fsys.Info, filled map[string]bool) (err error) {
	if _, applied := fsys.TableOfFile(t.write.Folder); applied {
		return nil
	}
	folders := map[string][]fsys.Info{}
	for _, file := range files {
		if strings.HasPrefix(file.Path, t.write.Folder+"/") {
			folders[path.Dir(file.Path)] = append(folders[path.Dir(file.Path)], file)
		}
	}
	if !t.dynamic && len(folders) == 0 {
		folders[""] = nil
	} else if len(folders) > t.write.MaxPartitions {
		return fmt.Errorf("the statement would write %d partitions, past the limit of %d; raise hive.exec.max.dynamic.partitions", len(folders), t.write.MaxPartitions)
	}
	var table *catalog.Table
	if t.create {
		table = new(*t.table)
		err = cmp.Or(checkEmpty(tx, table), tx.Create(table))
	} else if t.table != nil {
		table, err = tx.Current(t.table)
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		if err != nil {
			break
		}
		d := ddl.Delivery{Partition: t.partition, Overwrite: t.overwrite, Staged: staged, Files: folders[folder], Whole: folder, Inserted: true}
		if table == nil {
			d.Overwrite = true
			return tx.FillFolder(t.directory, d)
		} else if t.dynamic {
			d.Partition = strings.TrimPrefix(folder, t.write.Folder+"/")
		}
		key := table.ID + d.Partition
		if d.Overwrite && filled[key] {
			return fmt.Errorf("one INSERT overwrites the partition %s, which another writes; join the two by UNION ALL", d.Partition)
		}
		var old *catalog.Partition
		if filled[key] = true; t.ifNotExists {
			old, err = tx.Partition(table, d.Partition)
		}
		if old == nil && err == nil && d.Overwrite {
			err = tx.CheckOverwrite(t.read, table, d.Partition)
		}
		if old == nil && err == nil {
			err = tx.Fill(table, d)
		}
	}
	return err
}
