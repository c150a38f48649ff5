package text

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/blocks/format/scan"
)

// delimited reads lines of separated fields.
type delimited struct {
	converter
	*spelling
	// rest says that the last wanted field takes all that is left of its line.
	rest bool
	// escaped says that the block has an escape character.
	escaped bool
	text    string
	lines   []Line
	// Field k of line i ends at marks[firsts[i]+k], or with the line if that is sooner.
	marks, firsts []int32
}

// NewDelimited returns a decoder with the rules of Hive's LazySimpleSerDe and MultiDelimitSerDe.
func NewDelimited(c Config) (Decoder, error) {
	s, err := newSpelling(c)
	if err != nil {
		return nil, err
	}
	parse := func(column int, text string) (types.Value, bool) {
		if t := c.Columns[column].Type; !t.Kind.Nested() {
			return s.read(text, t) // Load has unescaped it
		}
		return s.value(text, c.Columns[column].Type, 1)
	}
	return &delimited{
		converter: converter{Config: c, parse: parse, ownBinary: s.base64, ownTimes: s.times != nil}, spelling: s,
		rest: c.flag("serialization.last.column.takes.rest") && c.Wanted == len(c.Columns),
	}, nil
}

// NewCells returns a decoder of separated fields of which an empty one is NULL. parse takes all but text and plain numbers.
func NewCells(c Config, separator string, parse func(column int, text string) (types.Value, bool)) (Decoder, error) {
	if separator == "" {
		return nil, expr.Failf("fields cannot be separated by nothing; give a character")
	}
	return &delimited{converter: converter{Config: c, parse: parse, ownTimes: true}, spelling: &spelling{separators: []string{separator}}}, nil
}

func (d *delimited) Take(b *Block) error {
	if d.Wanted == 0 {
		return nil
	}
	start, end, separator := b.lines[0].start, b.lines[len(b.lines)-1].end, d.separators[0]
	d.text, d.lines, d.marks = vec.Borrow(b.data), b.lines, d.marks[:0]
	d.firsts = vec.Sized(d.firsts, len(b.lines))
	d.escaped = d.escape != "" && bytes.IndexByte(b.data[:end], d.escape[0]) >= 0
	if len(separator) > 1 || d.escaped || end-start > maxMarked {
		d.markSlowly()
		return nil
	}
	marks := scan.AppendPlaces(d.marks, b.data[:end], int(start), separator[0])
	for range d.Wanted {
		marks = append(marks, end)
	}
	first, last := 0, 0
	for i, line := range b.lines {
		// Most lines have as many separators as the one before.
		next := first + last
		if last == 0 || next >= len(marks) || marks[next-1] >= line.start {
			next = first
		}
		for marks[next] < line.start {
			next++
		}
		d.firsts[i], first, last = int32(next), next, next-first
	}
	d.marks = marks
	return nil
}

// markSlowly finds only the wanted fields.
func (d *delimited) markSlowly() {
	for i, line := range d.lines {
		d.firsts[i] = int32(len(d.marks))
		at := line.start
		for range d.Wanted {
			field, _, _ := d.cut(d.text[at:line.end], 0)
			at += int32(len(field))
			d.marks = append(d.marks, at)
			at = min(at+int32(len(d.separators[0])), line.end)
		}
	}
}

func (d *delimited) Load(column int, rows []int32, to *vec.Vector) error {
	texts, text, null := d.texts(to)[:len(rows)], d.text, d.null
	marks, firsts, lines, width := d.marks, d.firsts, d.lines, int32(len(d.separators[0]))
	rest := d.rest && column == d.Wanted-1
	for i, row := range rows {
		at, from, end := int(firsts[row])+column, lines[row].start, lines[row].end
		if column > 0 {
			from = marks[at-1] + width
		}
		if !rest {
			end = min(end, marks[at])
		}
		if from <= end {
			if field := text[from:end]; len(field) != len(null) || len(null) > 0 && field[0] != null[0] || field != null {
				texts[i] = field
				continue
			}
		}
		texts[i] = ""
		to.SetNull(i)
	}
	if d.escaped && !to.Type.Kind.Nested() {
		for i, field := range texts {
			texts[i] = d.unescape(field)
		}
	}
	d.convert(column, rows, texts, to)
	return nil
}

// option returns a separator. As in Hive, a small number stands for the byte with that code.
func option(c Config, otherwise string, names ...string) string {
	for _, name := range names {
		if code, scale := plainNumber(c.Options[name]); scale == 0 && code >= -128 && code <= 127 {
			return string([]byte{byte(code)})
		} else if value := c.Options[name]; value != "" {
			return value
		}
	}
	return otherwise
}

// spelling is how LazySimpleSerDe writes values.
type spelling struct {
	scalars
	// separators has one for each depth.
	separators   []string
	null, escape string
}

func newSpelling(c Config) (s *spelling, err error) {
	s = &spelling{null: `\N`, separators: []string{
		option(c, "\x01", "field.delim", "serialization.format"),
		option(c, "\x02", "collection.delim", "colelction.delim"), // the second is how Hive 2 spells it
		option(c, "\x03", "mapkey.delim"),
	}}
	for code := 4; code <= 0xff; code++ {
		if code < ' ' && !strings.ContainsRune("\t\n\f\r\x1b", rune(code)) || code >= 0x80 {
			s.separators = append(s.separators, string([]byte{byte(code)}))
		}
	}
	if null, ok := c.Options["serialization.null.format"]; ok {
		s.null = null
	}
	if _, ok := c.Options["escape.delim"]; ok {
		s.escape = option(c, `\`, "escape.delim")[:1]
	}
	for _, column := range c.Columns {
		if depth(column.Type) >= len(s.separators) {
			return nil, expr.Failf("column %s is nested deeper than the %d levels that delimited text has; store it as Parquet or JSON", column.Name, len(s.separators)-1)
		}
	}
	s.scalars, err = newScalars(c)
	return s, err
}

// depth returns how many separators a type needs.
func depth(t *types.Type) (levels int) {
	switch t.Kind {
	case types.Array:
		return 1 + depth(t.Elem)
	case types.Map:
		return 2 + max(depth(t.Key), depth(t.Elem))
	default:
		for _, f := range t.Fields {
			levels = max(levels, 1+depth(f.Type))
		}
		return levels
	}
}

// cut is strings.Cut at the first separator of a depth that is not escaped.
func (s *spelling) cut(text string, depth int) (before, after string, found bool) {
	separator := s.separators[depth]
	if s.escape == "" {
		return strings.Cut(text, separator)
	}
	for i := 0; i < len(text); i++ {
		if text[i] == separator[0] && strings.HasPrefix(text[i:], separator) {
			return text[:i], text[i+len(separator):], true
		} else if text[i] == s.escape[0] {
			i++
		}
	}
	return text, "", false
}

func (s *spelling) unescape(text string) string {
	if s.escape == "" || !strings.Contains(text, s.escape) {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == s.escape[0] && i+1 < len(text) {
			i++
			c = cmp.Or(escapedBreaks[text[i]], text[i])
		}
		out = append(out, c)
	}
	return vec.Borrow(out)
}

var escapedBreaks = [256]byte{'n': '\n', 'r': '\r'}
