package thrift

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/thriftrpc"
)

// deletion removes the versions of a column or a family up to and including a timestamp.
func deletion(name string, timestamp int64) model.Change {
	if model.ParseColumn(name).WholeFamily {
		return model.Change{Op: model.DeleteFamily, Cell: cellAt(name, timestamp)}
	}
	return model.Change{Op: model.DeleteColumn, Cell: cellAt(name, timestamp)}
}

// changesOf reads Mutations.
func changesOf(mutations []fields, timestamp int64) (puts, deletes []model.Change, _ error) {
	for _, m := range mutations {
		name := m.Text(2)
		if thriftrpc.Field[bool](m, 1) {
			deletes = append(deletes, deletion(name, timestamp))
			continue
		}
		if model.ParseColumn(name).WholeFamily {
			return nil, nil, model.Invalidf("%.100q names a whole family, which only a delete may; write FAMILY:QUALIFIER", name)
		}
		put := model.Change{Op: model.Put, Cell: cellAt(name, timestamp)}
		put.Value = bytesOf(m, 3)
		puts = append(puts, put)
	}
	return puts, deletes, nil
}

// mutate applies one mutation.
func (s *Server) mutate(ctx context.Context, table string, m model.Mutation) (model.Outcome, error) {
	outcomes, err := s.tables.Mutate(ctx, table, m)
	if err != nil {
		return model.Outcome{}, err
	}
	return outcomes[0], nil
}

// mutateRow deletes before it puts, as HBase's gateway does, so that one call can replace a family.
func (s *Server) mutateRow(l layout) handler {
	return func(ctx context.Context, args fields) (any, error) {
		puts, deletes, err := changesOf(each[fields](args, 3), l.time(args))
		if err == nil && len(puts)+len(deletes) > 0 {
			_, err = s.mutate(ctx, args.Text(1), model.Mutation{Row: bytesOf(args, 2), Changes: append(deletes, puts...)})
		}
		return nil, err
	}
}

// mutateRows puts before it deletes, as HBase's gateway does. All that it does to one row is one step.
func (s *Server) mutateRows(l layout) handler {
	return func(ctx context.Context, args fields) (any, error) {
		var keys []string
		byRow := map[string][]fields{}
		for _, batch := range each[fields](args, 2) {
			key, more := batch.Text(1), each[fields](batch, 2)
			if len(byRow[key]) == 0 && len(more) > 0 {
				keys = append(keys, key)
			}
			byRow[key] = append(byRow[key], more...)
		}
		mutations := make([]model.Mutation, len(keys))
		for i, key := range keys {
			puts, deletes, err := changesOf(byRow[key], l.time(args))
			if err != nil {
				return nil, err
			}
			mutations[i] = model.Mutation{Row: []byte(key), Changes: append(puts, deletes...)}
		}
		_, err := s.tables.Mutate(ctx, args.Text(1), mutations...)
		return nil, err
	}
}

func (s *Server) deleteAll(l layout) handler {
	return func(ctx context.Context, args fields) (any, error) {
		change := model.Change{Op: model.DeleteRow, Cell: model.Cell{Timestamp: l.time(args)}}
		if l.columns != 0 {
			change = deletion(args.Text(l.columns), l.time(args))
		}
		_, err := s.mutate(ctx, args.Text(1), model.Mutation{Row: bytesOf(args, 2), Changes: []model.Change{change}})
		return nil, err
	}
}

// incrementOf reads a TIncrement, whose fields are also the arguments of atomicIncrement.
func incrementOf(f fields) model.Mutation {
	change := model.Change{Op: model.Increment, Cell: cellAt(f.Text(3), model.Now), Amount: thriftrpc.Field[int64](f, 4)}
	return model.Mutation{Row: bytesOf(f, 2), Changes: []model.Change{change}}
}

func (s *Server) atomicIncrement(ctx context.Context, args fields) (any, error) {
	outcome, err := s.mutate(ctx, args.Text(1), incrementOf(args))
	if err != nil {
		return nil, err
	}
	return int64(binary.BigEndian.Uint64(outcome.Cells[0].Value)), nil
}

// increment takes one TIncrement or a list, and sends those of one table that follow each other together.
func (s *Server) increment(ctx context.Context, args fields) (any, error) {
	var run []model.Mutation
	all := each[fields](args, 1)
	for i, f := range all {
		if run = append(run, incrementOf(f)); i+1 < len(all) && all[i+1].Text(1) == f.Text(1) {
			continue
		}
		if _, err := s.tables.Mutate(ctx, f.Text(1), run...); err != nil {
			return nil, err
		}
		run = nil
	}
	return nil, nil
}

func (s *Server) append(ctx context.Context, args fields) (any, error) {
	f := args.Struct(1)
	columns, values := f.Texts(3), f.Texts(4)
	if len(columns) != len(values) || len(columns) == 0 {
		return nil, model.Invalidf("an append has %d columns and %d values; give at least one column, and a value for each", len(columns), len(values))
	}
	m := model.Mutation{Row: bytesOf(f, 2)}
	for i, name := range columns {
		change := model.Change{Op: model.Append, Cell: cellAt(name, model.Now)}
		change.Value = []byte(values[i])
		m.Changes = append(m.Changes, change)
	}
	outcome, err := s.mutate(ctx, f.Text(1), m)
	return tCells(outcome.Cells), err
}

// checkAndPut takes no expected value to mean that the column has none.
func (s *Server) checkAndPut(ctx context.Context, args fields) (any, error) {
	puts, deletes, err := changesOf([]fields{args.Struct(6)}, model.Now)
	if err != nil {
		return nil, err
	}
	expected, given := args[5].(string)
	condition := &model.Condition{Column: model.ParseColumn(args.Text(3)), Value: []byte(expected), Absent: !given}
	if condition.WholeFamily {
		return nil, model.Invalidf("%.100q names a whole family, which cannot be checked; write FAMILY:QUALIFIER", args.Text(3))
	}
	outcome, err := s.mutate(ctx, args.Text(1), model.Mutation{Row: bytesOf(args, 2), Changes: slices.Concat(puts, deletes), If: condition})
	return outcome.Applied, err
}
