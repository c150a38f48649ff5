package thrift

import (
	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/thriftrpc"
)

// cellOverhead is about what a cell takes in memory, beyond its bytes, while a reply is made.
const cellOverhead = 256

// each returns the items of a list, or the value itself if that is one item.
func each[T any](f fields, id int16) (items []T) {
	if one, ok := f[id].(T); ok {
		return []T{one}
	}
	for _, item := range thriftrpc.Field[[]any](f, id) {
		if one, ok := item.(T); ok {
			items = append(items, one)
		}
	}
	return items
}

func bytesOf(f fields, id int16) []byte { return []byte(f.Text(id)) }

// cellAt is for calls in which a family alone stands for its empty qualifier.
func cellAt(name string, timestamp int64) model.Cell {
	column := model.ParseColumn(name)
	return model.Cell{Family: column.Family, Qualifier: column.Qualifier, Timestamp: timestamp}
}

// query is what a read asks for. Its timestamp is exclusive.
func (l layout) query(f fields) (q model.Query, err error) {
	for _, name := range each[string](f, l.columns) {
		q.Columns = append(q.Columns, model.ParseColumn(name))
	}
	if before, ok := f[l.timestamp].(int64); ok {
		if before < 0 {
			return q, model.Invalidf("the timestamp %d is negative", before)
		}
		q.Times = &[2]int64{0, before}
	}
	if versions, ok := f[l.versions].(int32); ok {
		if versions < 1 {
			return q, model.Invalidf("%d versions were asked for; ask for at least 1", versions)
		}
		q.Versions = int(versions)
	}
	return q, nil
}

// time is that of a write.
func (l layout) time(f fields) int64 {
	if timestamp, ok := f[l.timestamp].(int64); ok {
		return timestamp
	}
	return model.Now
}

// weight is what a row counts for in a reply.
func weight(row model.Row) int {
	total := len(row.Key)
	for _, c := range row.Cells {
		total += cellOverhead + len(c.Family) + len(c.Qualifier) + len(c.Value)
	}
	return total
}

func tCell(c model.Cell) fields { return fields{1: thriftrpc.Binary(c.Value), 2: c.Timestamp} }

func tCells(cells []model.Cell) []fields {
	all := make([]fields, len(cells))
	for i, c := range cells {
		all[i] = tCell(c)
	}
	return all
}

// tRowResult takes a row with one version of each column. It has them in a map or, if sorted, in a list.
func tRowResult(row model.Row, sorted bool) fields {
	name := func(c model.Cell) thriftrpc.Binary { return thriftrpc.Binary(c.Family + ":" + string(c.Qualifier)) }
	if sorted {
		columns := make([]fields, len(row.Cells))
		for i, c := range row.Cells {
			columns[i] = fields{1: name(c), 2: tCell(c)}
		}
		return fields{1: thriftrpc.Binary(row.Key), 3: columns}
	}
	columns := make(map[thriftrpc.Binary]fields, len(row.Cells))
	for _, c := range row.Cells {
		columns[name(c)] = tCell(c)
	}
	return fields{1: thriftrpc.Binary(row.Key), 2: columns}
}
