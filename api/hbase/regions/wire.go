package regions

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/p2pmr/p2pmr/api/hbase/model"
)

// A call's key names the table and the row, and its body starts with one of these. The encoding is by
// hand, so that cells are decoded in place. It also serves for stored rows.
const (
	opGet = iota
	opScan
	opMutate
	opMiddle
	opRefresh
	opSweep
)

var (
	// errGone says that the table's ID is out of use, so its name must be looked up again.
	errGone      = fmt.Errorf("%w: the table was dropped or truncated meanwhile", model.ErrNotFound)
	errMalformed = errors.New("a table's message or row is malformed; run the same version of p2pmr everywhere")
	// An answer starts with 0, or with 1 more than the place of its error here and then its text.
	refusals = []error{errGone, model.ErrNotFound, model.ErrDisabled, model.ErrInvalid, errMalformed}
)

// refusal is an error that came from a leader.
type refusal struct {
	kind error
	text string
}

func (r refusal) Error() string { return r.text }

func (r refusal) Unwrap() error { return r.kind }

// encodeRefusal returns nil for an error that another try may get past.
func encodeRefusal(err error) []byte {
	at := slices.IndexFunc(refusals, func(kind error) bool { return errors.Is(err, kind) })
	if at < 0 {
		return nil
	}
	return fmt.Appendf([]byte{byte(at + 1)}, "%.240s", err)
}

func openAnswer(answer []byte) (decoder, error) {
	switch {
	case len(answer) == 0 || int(answer[0]) > len(refusals):
		return decoder{}, errMalformed
	case answer[0] > 0:
		return decoder{}, refusal{refusals[answer[0]-1], string(answer[1:])}
	}
	return decoder{rest: answer[1:]}, nil
}

func appendInt[N int | int64 | uint32 | uint64 | model.Op](b []byte, n N) []byte {
	return binary.AppendUvarint(b, uint64(n))
}

func appendText[T string | []byte](b []byte, text T) []byte {
	return append(appendInt(b, len(text)), text...)
}

func appendBool(b []byte, yes bool) []byte {
	if yes {
		return append(b, 1)
	}
	return append(b, 0)
}

// decoder yields zeros after its first error. What it returns shares the memory of its input.
type decoder struct {
	spare  []model.Cell
	rest   []byte
	err    error
	family string // the last one read
}

func (d *decoder) int() int64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.rest, d.err = nil, errMalformed
		return 0
	}
	d.rest = d.rest[size:]
	return int64(n)
}

func (d *decoder) bool() bool { return d.int() != 0 }

// count reads the number of items that follow, each of at least size bytes.
func (d *decoder) count(size int) int {
	n := d.int()
	if n < 0 || n > int64(len(d.rest)/size) {
		d.rest, d.err = nil, errMalformed
		return 0
	}
	return int(n)
}

func (d *decoder) bytes() (text []byte) {
	if n := d.count(1); n > 0 {
		text, d.rest = d.rest[:n:n], d.rest[n:]
	}
	return text
}

func (d *decoder) name() string {
	if text := d.bytes(); string(text) != d.family {
		d.family = string(text)
	}
	return d.family
}

// cellBytes is at least what appendCell adds to a cell's texts, but for very long ones.
const cellBytes = 12

func sizeOf(c *model.Cell) int { return len(c.Family) + len(c.Qualifier) + len(c.Value) + cellBytes }

func appendCell(b []byte, c *model.Cell) []byte {
	return appendText(appendInt(appendText(appendText(b, c.Family), c.Qualifier), c.Timestamp), c.Value)
}

func (d *decoder) cell() model.Cell {
	return model.Cell{Family: d.name(), Qualifier: d.bytes(), Timestamp: d.int(), Value: d.bytes()}
}

func appendCells(b []byte, cells []model.Cell) []byte {
	size := 0
	for i := range cells {
		size += sizeOf(&cells[i])
	}
	b = appendInt(slices.Grow(b, size), len(cells))
	for i := range cells {
		b = appendCell(b, &cells[i])
	}
	return b
}

// cells gives the rows of a page parts of one allocation.
func (d *decoder) cells() []model.Cell {
	n, before := d.count(4), len(d.rest)
	if n == 0 {
		return nil
	}
	cells := slices.Grow(d.spare, n)
	for range n {
		cells = append(cells, d.cell())
	}
	if d.spare = cells[n:]; cap(d.spare) < n && d.err == nil {
		d.spare = make([]model.Cell, 0, n*min(len(d.rest)/(before-len(d.rest)), 64/n))
	}
	return cells[:n:n]
}

func appendQuery(b []byte, q model.Query) []byte {
	b = appendInt(b, len(q.Columns))
	for _, c := range q.Columns {
		b = appendBool(appendText(appendText(b, c.Family), c.Qualifier), c.WholeFamily)
	}
	if b = appendBool(appendText(appendInt(b, q.Versions), q.Filter), q.Times != nil); q.Times != nil {
		b = appendInt(appendInt(b, q.Times[0]), q.Times[1])
	}
	return b
}

func (d *decoder) query() (q model.Query) {
	for range d.count(3) {
		q.Columns = append(q.Columns, model.Column{Family: d.name(), Qualifier: d.bytes(), WholeFamily: d.bool()})
	}
	if q.Versions, q.Filter = int(d.int()), string(d.bytes()); d.bool() {
		q.Times = &[2]int64{d.int(), d.int()}
	}
	return q
}

func encodeMutation(m model.Mutation) []byte {
	size := 8
	for i := range m.Changes {
		size += sizeOf(&m.Changes[i].Cell) + 4
	}
	b := appendInt(append(make([]byte, 0, size), opMutate), len(m.Changes))
	for i := range m.Changes {
		c := &m.Changes[i]
		b = appendInt(appendCell(appendInt(b, c.Op), &c.Cell), c.Amount)
	}
	if b = appendBool(b, m.If != nil); m.If != nil {
		b = appendBool(appendCell(b, &model.Cell{Family: m.If.Family, Qualifier: m.If.Qualifier, Value: m.If.Value}), m.If.Absent)
	}
	return b
}

func (d *decoder) mutation(row []byte) model.Mutation {
	m := model.Mutation{Row: row, Changes: make([]model.Change, d.count(6))}
	for i := range m.Changes {
		m.Changes[i] = model.Change{Op: model.Op(d.int()), Cell: d.cell(), Amount: d.int()}
	}
	if d.bool() {
		c := d.cell()
		m.If = &model.Condition{Column: model.Column{Family: c.Family, Qualifier: c.Qualifier}, Value: c.Value, Absent: d.bool()}
	}
	return m
}
