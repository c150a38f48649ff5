package parquet

import (
	"io"

	meta "github.com/parquet-go/parquet-go/format"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/blocks/format"
)

// nestedRows is the size of a block with nested columns, whose rows may be large.
const nestedRows = 256

// Config says what to read.
type Config struct {
	Columns []types.Field
	// Wanted has those that may be loaded. Bounds are about them.
	Wanted []int
	Bounds []Bound
	// ByPlace matches the columns with the file's by their order, and not by name.
	ByPlace bool
	Env     *expr.Env
	// Bad is told of a value that does not fit its column's type.
	Bad func(row int32, column int, text string)
}

// column is how one of the table's is read. With neither reader, the file lacks it.
type column struct {
	flat *chunk
	// excluded says that the bounds rule out its page at hand.
	excluded bool
	nested   *node
	// read is how many rows of the group nested has assembled.
	read int64
	bad  func(row int32, text string)
}

// Reader reads files in blocks, none of which crosses a page of a column that is not nested.
type Reader struct {
	config  Config
	file    file
	columns []column
	chunks  []*chunk
	buffers []*buffers
	version int
	// offset is that of the row group, and first the row within it at which the block begins.
	offset, first int64
}

// NewReader returns a reader that keeps its buffers from file to file.
func NewReader(c Config) *Reader { return &Reader{config: c, columns: make([]column, len(c.Columns))} }

// Offset returns where the row group at hand begins.
func (r *Reader) Offset(int32) int64 { return r.offset }

func (r *Reader) mismatch(column int, why string) error {
	c := r.config.Columns[column]
	return r.file.problem("cannot give column %s as %s, as in the file %s; declare the type that the file has", c.Name, c.Type, why)
}

func (r *Reader) newChunk(e *element, t *types.Type, column int) (*chunk, error) {
	s := storedOf(e.SchemaElement)
	if s.native == nil || vec.LayoutOf(t.Kind) == vec.Boxes {
		return nil, r.mismatch(column, e.Name+" has a type that is not supported")
	}
	reading, err := newReading(s, t, r.config.Env)
	if err != nil {
		return nil, r.mismatch(column, e.Name+" is "+s.native.String())
	}
	if len(r.buffers) == len(r.chunks) {
		r.buffers = append(r.buffers, new(buffers))
	}
	c := &chunk{reading: reading, buffers: r.buffers[len(r.chunks)], file: &r.file, element: e, version: &r.version}
	r.chunks = append(r.chunks, c)
	return c, nil
}

func (r *Reader) match(root *element) error {
	r.chunks = r.chunks[:0]
	for _, i := range r.config.Wanted {
		field := r.config.Columns[i]
		e := root.child(field.Name)
		if r.config.ByPlace {
			if e = nil; i < len(root.children) {
				e = root.children[i]
			}
		}
		n, err := r.plan(e, field.Type, false, i)
		if err != nil {
			return err
		}
		r.columns[i] = column{nested: n, bad: func(row int32, text string) { r.config.Bad(row, i, text) }}
		if n != nil && n.parts == nil {
			r.columns[i].flat, r.columns[i].nested = n.leaves[0].chunk, nil
		}
	}
	return nil
}

// Read calls each for every block of the row groups whose middle is in a range.
func (r *Reader) Read(from io.ReaderAt, span format.Range, each func(rows int) error) error {
	r.file = file{from, span.Path, span.Size}
	footer, err := r.file.footer()
	if err != nil {
		return err
	}
	root, leaves := parseSchema(footer.Schema)
	if root == nil {
		return r.file.damaged("its schema is no tree")
	} else if err := r.match(root); err != nil {
		return err
	}
	for i := range footer.RowGroups {
		group := &footer.RowGroups[i]
		if len(group.Columns) != leaves || leaves == 0 {
			return r.file.damaged("a row group does not match the schema")
		}
		var size int64
		for c := range group.Columns {
			size += group.Columns[c].MetaData.TotalCompressedSize
			if group.Columns[c].MetaData.NumValues < group.NumRows && group.Columns[c].CryptoMetadata.Value == nil {
				return r.file.damaged("a column has fewer values than rows")
			}
		}
		r.offset = chunkStart(&group.Columns[0].MetaData)
		middle := min(max(r.offset+size/2, 0), span.Size-1)
		if middle < span.Start || middle >= span.End || group.NumRows == 0 || r.excludesGroup(group) {
			continue
		} else if err := r.readGroup(group, each); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) readGroup(group *meta.RowGroup, each func(rows int) error) error {
	for _, c := range r.chunks {
		if err := c.start(group, len(r.chunks)); err != nil {
			return err
		}
	}
	most := int64(vec.RowsFor(len(r.config.Wanted)))
	for _, i := range r.config.Wanted {
		if r.columns[i].read = 0; r.columns[i].nested != nil {
			most = min(most, nestedRows)
			for _, leaf := range r.columns[i].nested.leaves {
				leaf.at = 0
			}
		}
	}
	for r.first = 0; r.first < group.NumRows; {
		rows, excluded := int(min(group.NumRows-r.first, most)), false
		for _, i := range r.config.Wanted {
			c := r.columns[i].flat
			if c == nil {
				continue
			} else if c.left == 0 {
				if err := c.nextPage(); err != nil {
					return err
				} else if c.left == 0 {
					return c.damaged("it has too few values")
				}
				r.judgePage(i)
			}
			rows, excluded = min(rows, c.left), excluded || r.columns[i].excluded
		}
		for _, i := range r.config.Wanted {
			if c := r.columns[i].flat; c != nil {
				c.take(rows)
			}
		}
		if !excluded {
			if err := each(rows); err != nil {
				return err
			}
		}
		r.first += int64(rows)
	}
	return nil
}

// Load sets a vector, which has been Reset, to a column's values in some rows of the block. A
// nested column can be loaded only once for each block.
func (r *Reader) Load(column int, rows []int32, to *vec.Vector) error {
	col := &r.columns[column]
	if col.flat != nil {
		return col.flat.load(rows, to, col.bad)
	}
	budget := maxItems
	for i, row := range rows {
		for ; col.nested != nil && col.read < r.first+int64(row); col.read++ {
			own := maxItems
			if _, err := col.nested.read(&own); err != nil {
				return err
			}
		}
		value, err := col.nested.read(&budget)
		if col.read++; err != nil {
			return err
		}
		to.Set(i, value)
	}
	return nil
}

// Codes returns each row's place in the column's dictionary, or nil if the block has none. Only
// those of the given rows are sure to be in it. The version changes with the dictionary.
func (r *Reader) Codes(column int, rows []int32) (codes []int32, dictionary *vec.Vector, version int, err error) {
	c := r.columns[column].flat
	if c == nil {
		return nil, nil, 0, nil
	} else if err := c.prepare(); err != nil || !c.coded || len(c.bare.Nulls) > 0 { // values that do not fit have to be counted
		return nil, nil, 0, err
	}
	codes = c.codes
	var most uint32
	for _, row := range rows {
		most = max(most, uint32(codes[row]))
	}
	if int(most) >= c.known().Len() {
		return nil, nil, 0, c.badCode()
	}
	return codes, &c.dictionary, c.ownVersion, nil
}
