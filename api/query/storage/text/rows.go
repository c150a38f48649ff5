package text

import (
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// Rows is a block of rows that have been parsed whole.
type Rows struct {
	values       []types.Value
	width, count int
}

// Reset drops all rows, and sets the number of columns.
func (r *Rows) Reset(width int) { r.values, r.width, r.count = r.values[:0], width, 0 }

// Len returns the number of rows.
func (r *Rows) Len() int { return r.count }

// Add returns a new row of NULLs, to be set before the next is added.
func (r *Rows) Add() []types.Value {
	r.values = append(r.values[:r.count*r.width], make([]types.Value, r.width)...)
	r.count++
	return r.values[len(r.values)-r.width:]
}

// Load implements Decoder.
func (r *Rows) Load(column int, rows []int32, to *vec.Vector) error {
	for i, row := range rows {
		to.Set(i, r.values[int(row)*r.width+column])
	}
	return nil
}

type parsed struct {
	Rows
	parse func(line string, row []types.Value) (keep bool, err error)
}

// NewParsed returns a decoder that has parse set each row.
func NewParsed(c Config, parse func(line string, row []types.Value) (keep bool, err error)) Decoder {
	return &parsed{Rows{width: len(c.Columns)}, parse}
}

func (p *parsed) Take(b *Block) error {
	p.Reset(p.width)
	for i, line := range b.lines {
		if keep, err := p.parse(b.line(i), p.Add()); err != nil {
			return err
		} else if keep {
			b.lines[p.count-1] = line
		} else {
			p.count--
		}
	}
	b.lines = b.lines[:p.count]
	return nil
}

// cell is the text of a field, if it is there.
type cell struct {
	text  string
	there bool
}

// cells is a decoder that cuts each line into texts, and converts those on demand.
type cells struct {
	converter
	// split sets the wanted cells of a line, and reports whether the line is well formed.
	split func(line string, row []cell) bool
	// dropBlank says that a line of white space is no row.
	dropBlank bool
	all       []cell
	// failure is set by a split that has given up.
	failure error
}

func (c *cells) Take(b *Block) error {
	if c.dropBlank {
		b.lines = slices.DeleteFunc(b.lines, func(l Line) bool { return strings.TrimSpace(vec.Borrow(b.data[l.start:l.end])) == "" })
	}
	c.all = append(c.all[:0], make([]cell, len(b.lines)*c.Wanted)...)
	for i := 0; i < len(b.lines) && c.Wanted > 0 && c.failure == nil; i++ {
		if row := c.all[i*c.Wanted:][:c.Wanted]; !c.split(b.line(i), row) {
			clear(row)
			c.Bad(int32(i), -1, b.line(i))
		}
	}
	return c.failure
}

func (c *cells) Load(column int, rows []int32, to *vec.Vector) error {
	texts := c.texts(to)
	for i, row := range rows {
		found := c.all[int(row)*c.Wanted+column]
		if texts[i] = found.text; !found.there {
			to.SetNull(i)
		}
	}
	c.convert(column, rows, texts, to)
	return nil
}

// newCells returns a decoder that still lacks its split, for columns that are not nested.
func newCells(c Config, serde string) (*cells, error) {
	for _, column := range c.Columns {
		if column.Type.Kind.Nested() {
			return nil, expr.Failf("%s cannot hold column %s of type %s; declare it as a string", serde, column.Name, column.Type)
		}
	}
	s, err := newScalars(c)
	s.base64 = false
	parse := func(column int, text string) (types.Value, bool) { return s.read(text, c.Columns[column].Type) }
	return &cells{converter: converter{Config: c, parse: parse, ownTimes: s.times != nil}}, err
}
