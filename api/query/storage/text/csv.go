package text

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// csv is the dialect of OpenCSVSerde. A row is one line.
type csv struct {
	separator, quote, escape byte
	// writtenEscape is the quote itself, unless the table names another.
	writtenEscape byte
}

func newCSV(c Config) (csv, error) {
	var chars [3]byte
	for i, name := range []string{"separatorChar", "quoteChar", "escapeChar"} {
		value := cmp.Or(c.Options[name], `,""`[i:i+1])
		if chars[i] = value[0]; value[0] >= 0x80 {
			return csv{}, expr.Failf("%s is %q; give an ASCII character", name, value)
		}
	}
	d := csv{chars[0], chars[1], chars[2], chars[2]}
	if d.escape == '"' { // Hive then reads with its library's own default
		d.escape, d.writtenEscape = '\\', d.quote
	}
	if d.separator == d.quote || d.separator == d.escape {
		return d, expr.Failf("separatorChar must differ from quoteChar and escapeChar")
	}
	return d, nil
}

// NewCSV returns a decoder with the rules of OpenCSVSerde, except that columns keep their declared types.
func NewCSV(c Config) (Decoder, error) {
	dialect, err := newCSV(c)
	if err != nil {
		return nil, err
	}
	d, err := newCells(c, "OpenCSVSerde")
	if err != nil {
		return nil, err
	}
	d.split, d.dropBlank = dialect.split, len(c.Columns) > 1 && dialect.separator > ' '
	return wholeRows{d, dialect}, nil
}

// OpenQuote is the error for a line that ends within quotes. To go on would make two false rows of one.
type OpenQuote struct{ offset int64 }

func (e *OpenQuote) Error() string {
	return fmt.Sprintf("the row at byte %d ends within quotes, and OpenCSVSerde cannot read a line break in a field; "+
		"close the quote, or convert the file to JSON lines or Parquet", e.offset)
}

// wholeRows looks for an OpenQuote in all fields, even those that are not wanted.
type wholeRows struct {
	*cells
	dialect csv
}

func (w wholeRows) Take(b *Block) error {
	d := w.dialect
	for i := range b.lines {
		line := b.line(i)
		if strings.Count(line, string(rune(d.quote)))%2 == 0 && strings.IndexByte(line, d.escape) < 0 {
			continue
		}
		for at := 0; at < len(line); at++ {
			_, size, closed := d.field(line[at:])
			if at += size; !closed {
				return &OpenQuote{b.lines[i].offset}
			}
		}
	}
	return w.cells.Take(b)
}

func (d csv) split(line string, row []cell) bool {
	for i, at := 0, 0; i < len(row) && at <= len(line) && line != ""; i++ {
		text, size, ok := d.field(line[at:])
		if !ok {
			return false
		}
		row[i], at = cell{text, true}, at+size+1
	}
	return true
}

// field reads the one that text begins with. It is not ok if a quote is left open.
func (d csv) field(text string) (field string, size int, ok bool) {
	first := 0
	if text != "" && text[0] == d.quote {
		first = 1
	}
	end := first
	for end < len(text) && text[end] != d.quote && text[end] != d.escape && (first == 1 || text[end] != d.separator) {
		end++
	}
	closed := first == 0 || end < len(text) && text[end] == d.quote
	if size = end + first; closed && (size == len(text) || text[size] == d.separator) {
		return text[first:end], size, true
	}
	return d.unquote(text)
}

func (d csv) unquote(text string) (field string, size int, ok bool) {
	var out []byte
	quoted := false
	for ; size < len(text) && (quoted || text[size] != d.separator); size++ {
		c, next := text[size], d.separator
		if size+1 < len(text) {
			next = text[size+1]
		}
		switch {
		case c == d.quote && quoted && next == d.quote, c == d.escape && c != d.quote && (next == d.quote || next == d.escape):
			out = append(out, next)
			size++
		case c == d.quote && !quoted && strings.TrimSpace(text[:size]) == "":
			out, quoted = out[:0], true
		case c == d.quote && quoted && next == d.separator:
			quoted = false
		case c == d.quote: // within a field it stays, and still guards separators
			out, quoted = append(out, c), !quoted && strings.IndexByte(text[size+1:], c) >= 0
		default:
			out = append(out, c)
		}
	}
	return vec.Borrow(out), size, !quoted
}

// CSVEncoder quotes every field but NULL, which is left empty.
func CSVEncoder(c Config) (Encoder, error) {
	d, err := newCSV(c)
	var text []byte
	return func(dst []byte, b *vec.Batch, row int) ([]byte, error) {
		for i, v := range b.Columns[:len(c.Columns)] {
			if i > 0 {
				dst = append(dst, d.separator)
			}
			if v.IsNull(row) || v.Type.Kind == types.Void {
				continue
			}
			text, dst = v.AppendText(text[:0], row), append(dst, d.quote)
			for _, c := range text {
				switch c {
				case d.quote:
					dst = append(dst, d.writtenEscape)
				case d.escape:
					dst = append(dst, c)
				}
				dst = append(dst, c)
			}
			dst = append(dst, d.quote)
		}
		return dst, nil
	}, err
}
