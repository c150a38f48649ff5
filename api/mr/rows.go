package mr

import (
	"errors"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/hbase/records"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// Cell is one version of one column of a table's row.
type Cell = model.Cell

// Change is a put or a delete in a table's row. Package model has the ops.
type Change = model.Change

// Put returns the change that sets a column, at the time of the node that applies it.
func Put(family, qualifier string, value []byte) Change {
	return Change{Cell: Cell{Family: family, Qualifier: []byte(qualifier), Timestamp: model.Now, Value: value}}
}

// Delete returns the change that removes all versions of a column.
func Delete(family, qualifier string) Change {
	return Change{Op: model.DeleteColumn, Cell: Cell{Family: family, Qualifier: []byte(qualifier), Timestamp: model.Now}}
}

// DeleteRow returns the change that removes a whole row.
func DeleteRow() Change { return Change{Op: model.DeleteRow, Cell: Cell{Timestamp: model.Now}} }

// TableRows returns the key and the cells of each row of a table, given as hbase://TABLE, or of an
// export of one. Both are borrowed. A line that is no row is a bad record.
func TableRows(in Input) Data[[]byte, []Cell] {
	var cells []Cell
	return Map(Changes(in), func(key []byte, changes []Change, out *Out[[]byte, []Cell]) {
		cells = cells[:0]
		for _, c := range changes {
			if c.Op != model.Put {
				in.job.Skip(errors.New("the line has a delete, which no row holds"))
				return
			}
			cells = append(cells, c.Cell)
		}
		out.Emit(key, cells)
	})
}

// Changes is TableRows for lines that may also hold deletes, such as WriteRows leaves in files.
func Changes(in Input) Data[[]byte, []Change] {
	var room []Change
	return Map(Lines(in), func(_ int64, line []byte, out *Out[[]byte, []Change]) {
		if records.Blank(line) {
			return
		}
		key, changes, err := records.Parse(line, room[:0])
		if err != nil {
			in.job.Skip(err)
			return
		}
		room = changes
		out.Emit(key, changes)
	})
}

// WritesTable reports whether the job's output is a table.
func (j *Job) WritesTable() bool { return fsys.IsTable(j.spec.Output) }

// WriteRows makes changes to rows the output of the job. If that is hbase://TABLE they are applied
// as tasks go, those of one record all or none, and again if a task runs again. A folder gets
// lines that the built-in import applies.
func WriteRows(d Data[[]byte, []Change], to Output) {
	var line []byte
	Map(d, func(key []byte, changes []Change, out *Out[[]byte, None]) {
		if len(key) == 0 {
			must(errors.New("a row's key is empty; give it at least one byte"))
		}
		line = records.AppendKey(line[:0], key)
		for _, c := range changes {
			var err error
			line, err = records.AppendChange(line, c)
			must(err)
		}
		out.Emit(line, None{})
	}).Write(to)
}
