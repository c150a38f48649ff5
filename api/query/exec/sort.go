package exec

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/exec/spill"
	"github.com/p2pmr/p2pmr/api/query/exec/table"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/api/query/vec/keys"
	"github.com/p2pmr/p2pmr/api/query/vec/wire"
	"github.com/p2pmr/p2pmr/shuffle/run"
	"github.com/p2pmr/p2pmr/shuffle/sorter"
)

// smallSort is the most bytes that are compared in memory. Past it, the sorter's radix sort repays its file.
const smallSort = 4 << 20

// record is a key and a row, in a text.
type record struct {
	prefix uint64
	ref    table.Ref
}

// ordering sorts rows stably by keys that are spelled as bytes.
type ordering struct {
	*runner
	keys    []plan.SortKey
	top     int64
	account *spill.Account

	text    table.Text
	records []record
	// cutoff, if not nil, is a key that top rows are known to be at or before.
	cutoff []byte
	bar    bar

	// sorter has all rows once they are too many.
	sorter *sorter.Sorter
	dir    string

	key, value, encoded []byte
}

func (r *runner) sort(n *plan.Sort, to vec.Sink) error {
	exprs := make([]*expr.Expr, len(n.Keys))
	for i, key := range n.Keys {
		exprs[i] = key.Expr
	}
	wide, places := r.widen(n.In, exprs)
	o := &ordering{runner: r, keys: n.Keys, top: n.Top, account: r.space.Account()}
	defer o.close()
	var columns []*vec.Vector
	own := len(n.Columns())
	err := r.run(wide, nil, func(b *vec.Batch) error {
		columns = pick(columns, b, places)
		return o.add(columns, &vec.Batch{Rows: b.Rows, Columns: b.Columns[:own]})
	})
	if err != nil {
		return err
	}
	return o.give(vec.NewBatch(typesOf(n)), r.ticking(to))
}

func (o *ordering) close() {
	if o.account.Close(); o.sorter != nil {
		o.sorter.Close()
	}
	if o.dir != "" {
		_ = os.RemoveAll(o.dir) // the scratch folder goes with the task in any case
	}
}

func (o *ordering) add(columns []*vec.Vector, b *vec.Batch) error {
	rows := vec.All(b.Rows)
	if o.bar.set {
		rows = o.bar.pass(columns[0], o.keys[0].Descending)
	}
rows:
	for _, row := range rows {
		o.key = o.key[:0]
		for i, v := range columns {
			o.key = keys.Append(o.key, v, int(row), o.keys[i].Descending, o.keys[i].NullsFirst)
			if i == 0 && o.cutoff != nil && bytes.Compare(o.key, o.cutoff) > 0 {
				o.bar.raise(v, int(row))
				continue rows
			}
		}
		if o.cutoff != nil && bytes.Compare(o.key, o.cutoff) >= 0 {
			continue
		}
		o.value = wire.AppendRow(o.value[:0], b, int(row))
		if o.sorter == nil {
			o.keep(o.key, o.value)
		} else if err := o.sorter.Add(o.key, o.value); err != nil {
			return err
		}
	}
	if o.sorter != nil {
		return nil
	}
	if o.top > 0 && int64(len(o.records))/2 >= o.top {
		o.trim()
	}
	if size := o.text.Size() + 32*int64(len(o.records)); o.account.Hold(size) && (size < smallSort || o.top > 0) {
		return nil
	}
	return o.startSorter()
}

func (o *ordering) keep(key, value []byte) {
	o.encoded = run.AppendRecord(o.encoded[:0], key, value)
	o.records = append(o.records, record{run.Prefix(key), o.text.Add(vec.Borrow(o.encoded))})
}

func (r record) in(text *table.Text) (key, value []byte) {
	data := text.Bytes(r.ref)
	k, v, end := run.Bounds(data)
	return data[k:v], data[v:end]
}

func (o *ordering) order() {
	slices.SortFunc(o.records, func(a, b record) int {
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		} else if !run.Longer(a.prefix) {
			return cmp.Compare(a.ref, b.ref)
		}
		x, _ := a.in(&o.text)
		y, _ := b.in(&o.text)
		return cmp.Or(bytes.Compare(x, y), cmp.Compare(a.ref, b.ref))
	})
}

// trim keeps only the top rows so far.
func (o *ordering) trim() {
	o.order()
	text, best := o.text, o.records[:o.top]
	last, _ := best[o.top-1].in(&text)
	o.cutoff, o.text, o.records = append([]byte{}, last...), table.Text{}, o.records[:0]
	for _, r := range best {
		o.keep(r.in(&text))
	}
}

func (o *ordering) startSorter() error {
	scratch, err := o.Scratch()
	if err != nil {
		return err
	}
	if o.dir, err = os.MkdirTemp(scratch, "sort-"); err != nil {
		return err
	}
	const enough = 48 << 20 // the sorter uses no more
	room := min(o.account.Room(), enough)
	if o.sorter, err = sorter.New(filepath.Join(o.dir, "run"), sorter.Partitions{Count: 1}, room); err != nil {
		return err
	}
	o.account.Hold(room)
	for _, r := range o.records {
		if err := o.sorter.Add(r.in(&o.text)); err != nil {
			return err
		}
	}
	o.text, o.records = table.Text{}, nil
	return nil
}

// each gives the spelled rows in order.
func (o *ordering) each(to func(row []byte) error) error {
	if o.sorter == nil {
		o.order()
		for _, r := range o.records {
			_, value := r.in(&o.text)
			if err := to(value); err != nil {
				return err
			}
		}
		return nil
	}
	_, _, err := o.sorter.Finish()
	if o.sorter.Close(); err != nil {
		return err
	}
	o.sorter = nil
	segments, err := run.Segments(filepath.Join(o.dir, "run"), 0)
	if err != nil {
		return err
	}
	room := min(max(o.account.Room()/2, 1<<20), int64(len(segments))<<20)
	o.account.Hold(room)
	merger, err := run.Merge(o.space.Context, segments, run.RoomIn(room), o.dir)
	if err != nil {
		return err
	}
	defer merger.Close()
	for merger.Next() {
		if err := to(merger.Value()); err != nil {
			return err
		}
	}
	return merger.Err()
}

func (o *ordering) give(out *vec.Batch, to vec.Sink) error {
	rows, given, enough := wire.Rows{Batch: out, Bytes: batchBytes, To: to}, int64(0), &stop{}
	err := o.each(func(row []byte) error {
		given++
		if err := rows.Add(row); err != nil || given != o.top {
			return err
		}
		return enough
	})
	if err := enough.unless(err); err != nil {
		return err
	}
	return rows.Flush()
}
