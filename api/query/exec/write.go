package exec

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/exec/table"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// filer writes the files of a Write, one at a time.
type filer struct {
	*runner
	*plan.Write
	// folders are those of the partitions, in the order in which they were met.
	folders []string
	file    io.WriteCloser
	writer  storage.Writer
}

func (r *runner) write(n *plan.Write) (err error) {
	f := &filer{runner: r, Write: n}
	defer func() {
		if closing := f.close(); err == nil {
			err = closing
		}
	}()
	if len(n.Table.Partitions) > 0 || n.Table.Buckets.Count > 0 {
		return f.writeMany()
	}
	return r.run(n.In, nil, func(b *vec.Batch) error {
		if f.file == nil {
			if err := f.open("", r.Task); err != nil {
				return err
			}
		}
		return f.writer.Write(b)
	})
}

func (f *filer) open(folder string, number int) error {
	if err := f.close(); err != nil {
		return err
	}
	file, err := f.Create(path.Join(f.Folder, folder, fmt.Sprintf(f.Name, number)+storage.Suffix(f.Table.Format)))
	if err != nil {
		return err
	}
	writer, err := storage.NewWriter(file, f.Table, f.Env.Env)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	f.file, f.writer = file, writer
	return nil
}

func (f *filer) close() error {
	file := f.file
	if f.file = nil; file == nil {
		return nil
	}
	return errors.Join(f.writer.Close(), file.Close())
}

// writeMany sorts the rows by the numbers of their folders and their files.
func (f *filer) writeMany() error {
	integer, buckets, columns := types.Of(types.Int), f.Table.Buckets, f.In.Columns()[:len(f.Table.Columns)]
	folder, number := f.newColumn(integer), expr.Lit(int64(f.Task), integer)
	if buckets.Count > 0 {
		number = f.Bucket()
	}
	rows, places := f.widen(&given{plan.Leaf{Out: append(slices.Clip(columns), folder)}, f.numberFolders}, []*expr.Expr{folder.Ref(), number})
	sorted := &plan.Sort{Unary: plan.Unary{In: rows}, Keys: []plan.SortKey{{Expr: folder.Ref()}, {Expr: rows.Columns()[places[1]].Ref()}}}
	for i, by := range buckets.SortBy {
		descending := i < len(buckets.Descending) && buckets.Descending[i]
		sorted.Keys = append(sorted.Keys, plan.SortKey{Expr: columns[by].Ref(), Descending: descending, NullsFirst: !descending})
	}
	view, open := vec.NewBatch(plan.Types(columns)), [2]int64{-1}
	return f.run(sorted, nil, func(b *vec.Batch) error {
		fileOf := func(row int) [2]int64 {
			return [2]int64{b.Columns[places[0]].Ints[row], b.Columns[places[1]].Ints[row]}
		}
		for start, end := 0, 0; start < b.Rows; start = end {
			if fileOf(start) != open {
				open = fileOf(start)
				if err := f.open(f.folders[open[0]], int(open[1])); err != nil {
					return err
				}
			}
			for end < b.Rows && fileOf(end) == open {
				end++
			}
			view.Slice(b, start, end)
			if err := f.writer.Write(view); err != nil {
				return err
			}
		}
		return nil
	})
}

// numberFolders gives the table's columns of each row, and the number of its folder. Different values, such as NULL and "", may share one.
func (f *filer) numberFolders(to vec.Sink) error {
	own, keys, numbers := len(f.Table.Columns), table.NewKeys(), vec.New(types.Of(types.Int), 0)
	var finder table.Finder
	var folderOf []int64
	byName := map[string]int64{}
	return f.run(f.In, nil, func(b *vec.Batch) error {
		partition := &vec.Batch{Rows: b.Rows, Columns: b.Columns[own:][:len(f.Table.Partitions)]}
		numbers.Reset(b.Rows)
		for row, key := range finder.Add(keys, partition.Columns, b.Rows) {
			if int(key) == len(folderOf) {
				name := storage.PartitionFolder(f.Table.Partitions, partition.Row(row))
				if _, had := byName[name]; !had {
					byName[name], f.folders = int64(len(f.folders)), append(f.folders, name)
				}
				if folderOf = append(folderOf, byName[name]); f.MaxPartitions > 0 && len(f.folders) > f.MaxPartitions {
					return expr.Failf("a task would write to more than %d partitions of %s; use fewer keys, or in HiveQL check that "+
						"the partition columns come last, or raise hive.exec.max.dynamic.partitions", f.MaxPartitions, f.Table.Name)
				}
			}
			numbers.Ints[row] = folderOf[key]
		}
		return to(&vec.Batch{Rows: b.Rows, Columns: append(b.Columns[:own:own], numbers)})
	})
}
