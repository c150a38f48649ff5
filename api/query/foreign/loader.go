package foreign

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/builtin"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/api/udf/jsonl"
	"github.com/p2pmr/p2pmr/blocks/format"
)

type loader struct {
	*caller
	table *storage.Table
	path  string
	row   []types.Value
	emit  func([]types.Value) error
}

func newLoader(t *storage.Table, env *expr.Env, path string, emit func([]types.Value) error) (*loader, error) {
	u, err := decodeUse(t.Format.Options[Option])
	if err != nil {
		return nil, err
	}
	l := &loader{caller: newCaller(u, env, nil), table: t, path: path, row: make([]types.Value, len(t.Columns)), emit: emit}
	if u.Signature.Kind == jsonl.Loader {
		if len(u.params) == 0 {
			return nil, expr.Failf("%s must take a line", l.subject)
		}
		l.caller = newCaller(u, env, []*types.Type{types.Of(types.String)})
	}
	l.subject += ", reading " + path + ","
	return l, nil
}

func (l *loader) fields(text string) ([]types.Value, bool) {
	t := l.Result
	switch {
	case t.Kind == types.Array, t.Kind == types.Any && strings.HasPrefix(text, "["):
		return l.items(text, t)
	case (t.Kind == types.Any || t.Kind == types.Map) && strings.HasPrefix(text, "{") && !l.Whole && len(l.row) > 1:
		named, ok := jsonl.Fields(text)
		row := make([]types.Value, len(l.row))
		for name, part := range named {
			for i, c := range l.table.Columns {
				if ok && strings.EqualFold(c.Name, name) {
					row[i], ok = l.value(part, partOf(t, i))
				}
			}
		}
		return row, ok
	}
	value, ok := l.value(text, t)
	if tuple, isTuple := value.(types.Tuple); isTuple {
		return tuple, ok
	}
	return []types.Value{value}, ok
}

// give emits a row. As with other serdes, a field that is not of its column's type is counted and becomes NULL.
func (l *loader) give(text string) error {
	if text == jsonl.Null {
		return nil
	}
	fields, ok := l.fields(text)
	if !ok {
		return l.misfit(text, l.Result, nil)
	} else if l.Whole {
		l.row[0] = types.Tuple(fields)
		return l.emit(l.row)
	}
	for i, c := range l.table.Columns {
		field := fieldOf(fields, i)
		if l.row[i] = builtin.Convert(field, c.Type); l.row[i] == nil && field != nil {
			l.env.Warn(storage.BadFields, 1, fmt.Sprintf("%s, column %s (%s): %.60q", l.path, c.Name, c.Type, fmt.Sprint(field)))
		}
	}
	return l.emit(l.row)
}

func loadLines(t *storage.Table, env *expr.Env, file io.ReaderAt, r format.Range, emit func([]types.Value) error) error {
	l, err := newLoader(t, env, r.Path, emit)
	if err != nil {
		return err
	}
	lines, err := storage.NewReader(storage.Request{Table: linesOf(t), Fields: []int{0}}, env)
	if err != nil {
		return err
	}
	var rows []int32
	var results []string
	return lines.Read(file, r, nil, func(b *vec.Batch) error {
		l.begin(jsonl.Loader)
		// All results come first, since what gets the rows may call the same program.
		rows, results = l.addRows(rows[:0], b.Columns, b.Rows), results[:0]
		err := l.ask(len(rows), func(_ int, result string) error { results = append(results, result); return nil })
		for i := 0; i < len(results) && err == nil; i++ {
			err = l.give(results[i])
		}
		return err
	})
}

func loadFile(t *storage.Table, env *expr.Env, file io.ReaderAt, r format.Range, emit func([]types.Value) error) error {
	l, err := newLoader(t, env, r.Path, emit)
	if err != nil || r.Start > 0 {
		return err
	}
	input := &watched{Reader: io.NewSectionReader(file, 0, r.Size)}
	started, err := l.own(input)
	if err != nil {
		return err
	}
	l.begin(jsonl.Reader)
	err = started.stream(l.subject, l.finished(), l.give)
	started.stop()
	return cmp.Or(input.failed, err)
}

// watched keeps the error of a read, which a program would take for the end of its file.
type watched struct {
	io.Reader
	failed error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if !errors.Is(err, io.EOF) {
		w.failed = err
	}
	return n, err
}
