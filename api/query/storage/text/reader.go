// Package text holds the serdes whose rows are lines, or the values of a SequenceFile.
package text

import (
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/blocks/format/scan"
	"github.com/p2pmr/p2pmr/blocks/format/seqfile"
)

// Framing says which lines of a file are rows.
type Framing struct {
	sequence, latin1 bool
	header, footer   int
}

// maxSkipped bounds a header or footer. The lines of a footer are held in memory.
const maxSkipped = 1 << 20

// FramingOf reads the options that all serdes of lines share.
func FramingOf(options map[string]string, sequence bool) (Framing, error) {
	f := Framing{sequence: sequence}
	for name, to := range map[string]*int{"skip.header.line.count": &f.header, "skip.footer.line.count": &f.footer} {
		if value, ok := options[name]; ok {
			n, err := strconv.Atoi(strings.TrimSpace(value))
			if *to = n; err != nil || n < 0 || n > maxSkipped {
				return f, expr.Failf("%s is %q; give a number from 0 to %d", name, value, maxSkipped)
			}
		}
	}
	if ending, ok := options["line.delim"]; ok && ending != "\n" && ending != "10" && ending != "\r\n" {
		return f, expr.Failf(`lines cannot be terminated by %q; only '\n' is supported`, ending)
	}
	switch name := options["serialization.encoding"]; strings.NewReplacer("-", "", "_", "").Replace(strings.ToUpper(name)) {
	case "", "UTF8", "ASCII", "USASCII":
	case "ISO88591", "LATIN1":
		f.latin1 = true
	default:
		return f, expr.Failf("the encoding %s is not supported; convert the files to UTF-8 with iconv", name)
	}
	return f, nil
}

// Whole reports whether one reader has to have all of a file.
func (f Framing) Whole() bool { return f.footer > 0 || f.header > 0 && f.sequence }

// Line is a row's place in the text of its block, and in its file.
type Line struct {
	start, end int32
	offset     int64
}

// Block is up to vec.Size rows, not yet parsed.
type Block struct {
	data  []byte
	lines []Line
}

func (b *Block) line(i int) string { return vec.Borrow(b.data[b.lines[i].start:b.lines[i].end]) }

// Decoder parses the rows of a block.
type Decoder interface {
	// Take starts on a block, from which it may remove lines that are no rows.
	Take(*Block) error
	// Load sets a vector, which has been Reset, to a column's values in some rows.
	Load(column int, rows []int32, to *vec.Vector) error
}

// Reader cuts files into blocks for a decoder.
type Reader struct {
	Decoder
	framing Framing
	most    int // rows of a block
	records format.Reader
	each    func(rows int) error
	block   Block
	ends    []int32 // of the lines in a chunk
	// held has copies of rows that do not stay where they were read.
	held Block
	// skip is how many more lines belong to the header. So do those before the offset from.
	skip int
	from int64
}

// maxMarked is the most text in which all separators are listed at once, at four bytes each.
const maxMarked = 2 << 20

// heldBytes ends a block of long rows early.
const heldBytes = 1 << 20

// NewReader returns a reader that keeps its buffers from file to file, for batches of so many columns.
func NewReader(f Framing, d Decoder, columns int) *Reader {
	r := &Reader{Decoder: d, framing: f, most: vec.RowsFor(columns)}
	if f.sequence {
		r.records.Format.Kind = format.Seq
	}
	return r
}

// Offset returns where a row of the block at hand begins.
func (r *Reader) Offset(row int32) int64 { return r.block.lines[row].offset }

func (r *Reader) begin(each func(int) error) {
	r.each, r.skip, r.from = each, r.framing.header, 0
	r.held.data, r.held.lines = r.held.data[:0], r.held.lines[:0]
}

// Read calls each for every block of a range.
func (r *Reader) Read(file io.ReaderAt, span format.Range, each func(rows int) error) (err error) {
	r.begin(each)
	whole := r.framing.Whole()
	if !whole && r.skip > 0 && !span.Plain { // In packed text, a range cannot tell where it is.
		layout, err := r.records.Format.Inspect(span.Path, file, span.Size)
		if whole = layout.Codec != nil; err != nil {
			return err
		}
	}
	switch {
	case whole && span.Start > 0:
		return nil
	case whole:
		span.End = span.Size
	case r.skip > 0:
		if err := r.passHeader(file, span); err != nil || r.skip > 0 {
			return err
		}
	}
	if r.framing.sequence {
		err = r.records.Read(file, span, r.takeRecord)
	} else {
		err = r.records.Lines(file, span, r.takeChunk)
	}
	if err != nil {
		return err
	}
	return r.release()
}

// ReadStream is Read for text that comes only once.
func (r *Reader) ReadStream(name string, from io.Reader, each func(rows int) error) error {
	r.begin(each)
	if err := r.records.StreamLines(name, from, r.takeChunk); err != nil {
		return err
	}
	return r.release()
}

var errEnough = errors.New("the header has been read")

// passHeader finds where the header ends, which may be in any range.
func (r *Reader) passHeader(file io.ReaderAt, span format.Range) error {
	span.Start, span.End = 0, span.Size
	err := r.records.Lines(file, span, func(c format.Chunk) error {
		for ; r.skip > 0 && len(c.Data) > 0; r.skip-- {
			c.Cut()
		}
		if r.from = c.Offset; r.skip == 0 {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (r *Reader) takeRecord(rec *format.Record) error {
	if class := seqfile.Class(rec.ValueClass); class == seqfile.Bytes {
		return r.hold(class.Content(rec.RawValue), rec.Offset)
	}
	return r.hold(rec.Value, rec.Offset)
}

func (r *Reader) takeChunk(c format.Chunk) error {
	for len(c.Data) > 0 && c.Offset < r.from {
		c.Cut()
	}
	for len(c.Data) > 0 && (r.skip > 0 || r.framing.footer > 0 || r.framing.latin1) {
		offset := c.Offset
		if err := r.hold(c.Cut(), offset); err != nil {
			return err
		}
	}
	var ends []int32
	if !c.HasCR && len(c.Data) <= maxMarked {
		r.ends = scan.AppendPlaces(r.ends[:0], c.Data, 0, '\n')
		ends = r.ends
	}
	for gone := int32(0); len(c.Data) > 0; {
		data, base, lines := c.Data, c.Offset, r.block.lines[:0]
		var next int32
		for _, end := range ends[:min(len(ends), r.most)] {
			lines, next = append(lines, Line{next, end - gone, base + int64(next)}), end-gone+1
		}
		ends, gone, c.Data, c.Offset = ends[len(lines):], gone+next, data[next:], base+int64(next)
		for len(c.Data) > 0 && len(lines) < r.most {
			offset := c.Offset
			start := int32(offset - base)
			lines = append(lines, Line{start, start + int32(len(c.Cut())), offset})
		}
		r.block = Block{data, lines}
		if err := r.pass(); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) pass() error {
	if err := r.Take(&r.block); err != nil || len(r.block.lines) == 0 {
		return err
	}
	return r.each(len(r.block.lines))
}

func (r *Reader) hold(line []byte, offset int64) error {
	if r.skip > 0 {
		r.skip--
		return nil
	}
	h, start := &r.held, len(r.held.data)
	if r.framing.latin1 {
		for _, c := range line {
			h.data = utf8.AppendRune(h.data, rune(c))
		}
	} else {
		h.data = append(h.data, line...)
	}
	if len(h.data) > 2*format.MaxRecord {
		return expr.Failf("the footer is longer than %d MiB; lower skip.footer.line.count", 2*format.MaxRecord>>20)
	}
	h.lines = append(h.lines, Line{int32(start), int32(len(h.data)), offset})
	if ready := len(h.lines) - r.framing.footer; ready == r.most || ready > 0 && h.lines[ready-1].end > heldBytes {
		return r.release()
	}
	return nil
}

// release passes on the held rows that cannot be of the footer.
func (r *Reader) release() error {
	h := &r.held
	ready := len(h.lines) - r.framing.footer
	if ready <= 0 {
		return nil
	}
	r.block = Block{h.data, append(r.block.lines[:0], h.lines[:ready]...)}
	err := r.pass()
	gone := h.lines[ready-1].end
	h.data, h.lines = append(h.data[:0], h.data[gone:]...), append(h.lines[:0], h.lines[ready:]...)
	for i := range h.lines {
		h.lines[i].start -= gone
		h.lines[i].end -= gone
	}
	return err
}
