package regions

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/p2pmr/p2pmr/api/hbase/filter"
	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/dht/kv"
)

const (
	// maxRow bounds the cells of a row that a query selects, before its filter.
	maxRow = 48 << 20
	// A page ends with the row that brings it to pageBytes, or what was read for it to pageWork.
	pageBytes, pageWork = 256 << 10, 4 << 20
	// keyWork is what reading a key counts as, besides its value.
	keyWork = 256
	// backKeys is how many keys a reversed scan steps back at a time.
	backKeys = 128
)

// reading is a query that is being answered.
type reading struct {
	*access
	model.Query
	filter   *filter.Filter
	reversed bool
	cells    []model.Cell // reused for each row
	work     int
}

func (a *access) reading(q model.Query) (*reading, error) {
	f, err := filter.Parse(q.Filter)
	if err != nil {
		return nil, refusal{model.ErrInvalid, err.Error()}
	}
	slices.SortFunc(q.Columns, compareWanted)
	q.Columns = slices.CompactFunc(q.Columns, func(a, b model.Column) bool { return compareWanted(a, b) == 0 })
	return &reading{access: a, Query: q, filter: f, cells: make([]model.Cell, 0, 16)}, a.CheckQuery(q)
}

// compareWanted puts a whole family before its columns.
func compareWanted(a, b model.Column) int {
	switch {
	case a.Family != b.Family || a.WholeFamily && b.WholeFamily:
		return cmp.Compare(a.Family, b.Family)
	case a.WholeFamily:
		return -1
	case b.WholeFamily:
		return 1
	}
	return bytes.Compare(a.Qualifier, b.Qualifier)
}

func (r *reading) names(c model.Column) bool {
	_, found := slices.BinarySearchFunc(r.Columns, c, compareWanted)
	return found
}

func (r *reading) wants(c *model.Cell) bool {
	if r.Times != nil && (c.Timestamp < r.Times[0] || c.Timestamp >= r.Times[1]) {
		return false
	}
	return len(r.Columns) == 0 || r.names(model.Column{Family: c.Family, WholeFamily: true}) || r.names(model.Column{Family: c.Family, Qualifier: c.Qualifier})
}

// row chooses by column and time, then filters, and then counts versions. The result holds until the next call.
func (r *reading) row(head, value []byte) (row model.Row, stop bool, err error) {
	if r.work += keyWork + len(value); isWide(value) {
		err = r.readWide(head, value)
	} else if r.cells, err = r.smallCells(r.cells[:0], value, r.now); r.Times != nil || len(r.Columns) > 0 {
		r.cells = slices.DeleteFunc(r.cells, func(c model.Cell) bool { return !r.wants(&c) })
	}
	if err != nil {
		return row, false, err
	}
	_, key, _ := kv.RowOf(head)
	row, stop = r.filter.Apply(model.Row{Key: key, Cells: r.cells}, r.reversed)
	if err := r.filter.Err(); err != nil {
		return row, false, refusal{model.ErrInvalid, err.Error()}
	}
	kept := row.Cells[:0]
	for i := range row.Cells {
		if r.hasRoom(kept, &row.Cells[i]) {
			kept = append(kept, row.Cells[i])
		}
	}
	return model.Row{Key: key, Cells: kept}, stop, nil
}

// hasRoom reports whether cells end with fewer versions of c's column than are wanted.
func (r *reading) hasRoom(cells []model.Cell, c *model.Cell) bool {
	at := len(cells) - max(1, r.Versions)
	return at < 0 || compareColumns(&cells[at], c) != 0
}

// readWide reads only the families and columns that are wanted.
func (r *reading) readWide(head, value []byte) error {
	h, err := decodeHeader(value)
	var ranges []kv.Range
	for _, c := range r.Columns {
		if c.WholeFamily {
			ranges = append(ranges, kv.Prefix(r.familyPrefix(head, c.Family)))
		} else if !r.names(model.Column{Family: c.Family, WholeFamily: true}) {
			ranges = append(ranges, kv.Prefix(r.columnPrefix(head, c.Family, c.Qualifier)))
		}
	}
	if ranges == nil {
		ranges = []kv.Range{cellKeys(head)}
	}
	size, admitted := 0, true
	r.cells = r.cells[:0]
	for i := 0; i < len(ranges) && err == nil; i++ {
		err = r.wideCells(head, h, ranges[i], func(_, value []byte, c *model.Cell) bool {
			if r.work += keyWork + len(value); c != nil && r.wants(c) && (r.filter != nil || r.hasRoom(r.cells, c)) {
				r.cells, size = append(r.cells, *c), size+sizeOf(c)
			}
			admitted = r.admits(size)
			return admitted
		})
		if size > maxRow {
			return model.Invalidf("one read takes at most %d MiB of a row; name fewer columns or versions", maxRow>>20)
		} else if !admitted {
			return context.Canceled
		}
	}
	return err
}

func (a *access) get(head []byte, d *decoder) ([]byte, error) {
	r, err := a.reading(d.query())
	if err = cmp.Or(d.err, err); err != nil {
		return nil, err
	}
	value, err := a.lookup(head)
	if err != nil {
		return nil, err
	}
	row, _, err := r.row(head, value)
	return appendCells([]byte{0}, row.Cells), err
}

// page is one answer to a scan: its rows, an empty key, and the range that is left.
type page struct {
	*reading
	out  []byte
	rest kv.Range
	room int64 // for rows
	err  error
}

func (a *access) scan(d *decoder) ([]byte, error) {
	r, err := a.reading(d.query())
	if err != nil {
		return nil, err
	}
	p := page{reading: r, out: []byte{0}, rest: kv.Range{Start: d.bytes(), End: d.bytes()}.Within(kv.Set(a.ID)), room: d.int()}
	if r.reversed = d.bool(); d.err != nil {
		return nil, d.err
	}
	if r.reversed {
		err = p.backward()
	} else {
		err = p.forward()
	}
	return appendText(appendText(append(p.out, 0), p.rest.Start), p.rest.End), cmp.Or(err, p.err)
}

// add takes the next row, and reports whether the page goes on.
func (p *page) add(head, value []byte) bool {
	row, stop, err := p.row(head, value)
	if len(row.Cells) > 0 {
		if len(p.out) == 1 { // rows tend to be alike
			p.out = slices.Grow(p.out, int(min(min(p.room, pageBytes)*int64(len(head)+len(value)+len(value)/64), pageBytes)))
		}
		p.out, p.room = appendCells(appendText(p.out, row.Key), row.Cells), p.room-1
	}
	going := err == nil && !stop && p.room > 0 && len(p.out) < pageBytes && p.work < pageWork
	switch p.err = err; {
	case stop:
		p.rest = kv.Range{}
	case p.reversed:
		p.rest.End = kv.Boundary(head)
	case !going:
		p.rest.Start = cellKeys(head).End
	}
	return going
}

func (p *page) forward() error {
	here, going := p.rest.Within(p.shard.Range()), true
	err := p.heads(here, func(head, value []byte) bool {
		going = p.add(head, value)
		return going
	})
	if going {
		p.rest.Start = here.End
	}
	return err
}

// backward reads a few rows forward at a time.
func (p *page) backward() error {
	here := p.rest.Within(p.shard.Range())
	for !here.Empty() && p.work < pageWork {
		n := int(max(1, min(p.room, backKeys)))
		window := here.Within(kv.Range{Start: kv.Boundary(p.shard.Back(here, n)), End: here.End})
		var rows []kv.Entry
		err := p.heads(window, func(head, value []byte) bool {
			rows = append(rows, kv.Entry{Key: bytes.Clone(head), Value: bytes.Clone(value)})
			return true
		})
		if err != nil {
			return err
		}
		for _, e := range slices.Backward(rows) {
			if !p.add(e.Key, e.Value) {
				return nil
			}
		}
		here.End, p.rest.End, p.work = window.Start, window.Start, p.work+n*keyWork
	}
	if here.Empty() {
		p.rest.End = here.Start
	}
	return nil
}
