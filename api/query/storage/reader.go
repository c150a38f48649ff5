package storage

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/storage/parquet"
	"github.com/p2pmr/p2pmr/api/query/storage/text"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/blocks/format"
)

// source reads files of one format in blocks of at most vec.Size rows, whose columns it decodes on demand.
type source interface {
	// Read calls each for every block. The other methods are about the block at hand.
	Read(file io.ReaderAt, r format.Range, each func(rows int) error) error
	// Load sets a vector, which has been Reset, to a column's values in some rows, which ascend.
	Load(column int, rows []int32, to *vec.Vector) error
	Offset(row int32) int64
}

// Reader reads the files of a table, one after another and with the same buffers.
type Reader struct {
	request Request
	env     *expr.Env
	format  Format
	source  source

	path string
	part *Part
	read int64

	bad      int64
	firstBad string

	batch    *vec.Batch
	loaded   []bool
	twins    []int
	left     []int32
	verdicts []verdicts
	joiner   joiner
}

// NewReader returns a reader for one goroutine.
func NewReader(request Request, env *expr.Env) (*Reader, error) {
	columns := make([]*types.Type, len(request.Fields))
	for i, field := range request.Fields {
		columns[i] = request.Table.typeOf(field)
	}
	return &Reader{
		request: request, env: env, batch: vec.NewBatch(columns), loaded: make([]bool, len(columns)), twins: twinsOf(request.Fields),
		left: make([]int32, vec.Size), verdicts: make([]verdicts, len(request.Sieves)), joiner: joiner{columns: columns},
	}, nil
}

// Rows returns how many rows have been read, whether or not they passed the sieves.
func (r *Reader) Rows() int64 { return r.read }

// Read gives to the rows of a range of a file in part. An error of to ends it, and is returned.
func (r *Reader) Read(file io.ReaderAt, span format.Range, part *Part, to vec.Sink) error {
	if span.Size == 0 {
		return nil
	}
	return r.run(span.Path, part, to, func(each func(int) error) error {
		if err := refuseOther(file, span, r.format); err != nil {
			return err
		}
		r.noteMisfit(file, span)
		err := r.source.Read(file, span, each)
		if open, ok := errors.AsType[*text.OpenQuote](err); ok {
			return expr.Failf("%s: %v", span.Path, open)
		}
		return err
	})
}

// ReadStream is Read for lines that come only once, such as a script's. name is for messages.
func (r *Reader) ReadStream(name string, from io.Reader, to vec.Sink) error {
	return r.run(name, nil, to, func(each func(int) error) error {
		lines, ok := r.source.(*text.Reader)
		if !ok {
			return expr.Failf("%s cannot be read as %s; choose a format of lines", name, r.format.Serde)
		}
		return lines.ReadStream(name, from, each)
	})
}

func (r *Reader) run(path string, part *Part, to vec.Sink, read func(each func(int) error) error) error {
	if f := r.request.Table.FormatOf(part); r.source == nil || !reflect.DeepEqual(f, r.format) {
		source, err := r.open(r.request.Table.as(f))
		if err != nil {
			return err
		}
		r.format, r.source = f, source
		clear(r.verdicts)
	}
	r.path, r.part = path, part
	r.joiner.reset()
	defer r.report()
	err := read(func(rows int) error {
		if r.env != nil && r.env.Context != nil && r.env.Context.Err() != nil {
			return r.env.Context.Err()
		}
		r.read += int64(rows)
		if err := r.sift(rows); err != nil {
			return err
		}
		return r.joiner.add(r.batch, r.batch.Rows < rows, to)
	})
	if err != nil {
		return err
	}
	return r.joiner.flush(to)
}

func (r *Reader) open(t *Table) (source, error) {
	if plugins[t.Format.Serde].Read != nil {
		return &rowSource{table: t, env: r.env}, nil
	} else if t.Format.Serde == Parquet {
		return r.openParquet(t), nil
	}
	config := t.textConfig()
	config.Wanted, config.Bad = 0, r.noteBad
	for _, field := range r.request.Fields {
		if t.stores(field) {
			config.Wanted = max(config.Wanted, field+1)
		}
	}
	framing, err := text.FramingOf(t.Format.Options, t.Format.Sequence)
	if err != nil {
		return nil, err
	}
	decoder, err := newDecoder(t, r.env, config)
	return text.NewReader(framing, decoder, len(r.request.Fields)), err
}

func (r *Reader) openParquet(t *Table) source {
	c := parquet.Config{Columns: t.Columns, Env: r.env, Bad: r.noteBad, ByPlace: strings.EqualFold(t.Format.Options["parquet.column.index.access"], "true")}
	for _, field := range r.request.Fields {
		if t.stores(field) && !slices.Contains(c.Wanted, field) {
			c.Wanted = append(c.Wanted, field)
		}
	}
	for _, b := range r.request.Bounds {
		if b.Column = r.request.Fields[b.Column]; t.stores(b.Column) {
			c.Bounds = append(c.Bounds, b)
		}
	}
	return parquet.NewReader(c)
}

// shownBad is how much of a bad field is quoted.
const shownBad = 60

// noteBad counts a field that did not parse. A column of -1 stands for the whole row.
func (r *Reader) noteBad(row int32, column int, found string) {
	if r.bad++; r.bad > 1 {
		return
	}
	what := "the whole row"
	if column >= 0 {
		c := r.request.Table.Columns[column]
		what = fmt.Sprintf("column %s (%s)", c.Name, c.Type)
	}
	r.firstBad = fmt.Sprintf("%s, row at byte %d, %s: %.*q", r.path, r.source.Offset(row), what, shownBad, found)
}

func (r *Reader) report() {
	if r.bad > 0 && r.request.Bad != nil {
		r.request.Bad(r.bad, r.firstBad)
	}
	r.bad = 0
}
