package library

import (
	"encoding/csv"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// The serdes of Pig. All but PigStorage and JSON have one column, a tuple with no schema.
const (
	PigStorage storage.Serde = "PigStorage"
	JSON       storage.Serde = "JsonStorage"
	Bin        storage.Serde = "BinStorage"
	CSV        storage.Serde = "CSVExcelStorage"
	// MultilineCSV reads quoted fields that hold line ends, and so reads each file in one task.
	MultilineCSV storage.Serde = "CSVExcelStorage-multiline"
)

// Their options.
const (
	// Separator stands between fields.
	Separator = "pig.separator"
	// Whole, if set, says that the one column is the whole row.
	Whole = "pig.whole"
	// Header has the names that start each file of CSV that is written, one to a line.
	Header = "pig.header"
	// Windows, if set, ends the lines of CSV with CRLF.
	Windows = "pig.windows"
	// SkipLines is how many lines start each file that is read.
	SkipLines = "skip.header.line.count"
)

type (
	lineParser  = func(line string, row []types.Value) (keep bool, err error)
	linePrinter = func(dst []byte, b *vec.Batch, row int) ([]byte, error)
)

func init() {
	storage.Register(PigStorage, storage.Plugin{Cells: cells, Printer: printFields})
	storage.Register(JSON, storage.Plugin{Parser: parseJSON, Printer: printJSON})
	storage.Register(Bin, storage.Plugin{Parser: parseBin, Printer: printBin})
	storage.Register(CSV, storage.Plugin{Parser: parseCSV, Write: writeCSV})
	storage.Register(MultilineCSV, storage.Plugin{Read: readCSV, Cut: jobpb.Cut_CUT_NEVER})
}

func cells(t *storage.Table, _ *expr.Env) (string, func(int, string) (types.Value, bool), error) {
	return t.Format.Options[Separator], func(column int, text string) (types.Value, bool) {
		value := datum.Parse(text, t.Columns[column].Type)
		return value, value != nil
	}, nil
}

func wholeRow(b *vec.Batch, row int) types.Tuple {
	tuple, _ := b.Columns[0].Value(row).(types.Tuple) // null has no fields
	return tuple
}

func printFields(t *storage.Table, _ *expr.Env) (linePrinter, error) {
	separator, whole := t.Format.Options[Separator], t.Format.Options[Whole] != ""
	return func(dst []byte, b *vec.Batch, row int) ([]byte, error) {
		if whole {
			return datum.AppendAll(dst, wholeRow(b, row), separator), nil
		}
		for i, v := range b.Columns[:len(t.Columns)] {
			if i > 0 {
				dst = append(dst, separator...)
			}
			dst = datum.AppendAt(dst, v, row)
		}
		return dst, nil
	}, nil
}

func newCSV(from io.Reader, t *storage.Table) *csv.Reader {
	r := csv.NewReader(from)
	r.Comma, r.LazyQuotes, r.FieldsPerRecord = rune(t.Format.Options[Separator][0]), true, -1
	return r
}

func csvTuple(fields []string) types.Tuple {
	tuple := make(types.Tuple, len(fields))
	for i, field := range fields {
		if field != "" {
			tuple[i] = types.Bytes(field)
		}
	}
	return tuple
}

func parseCSV(t *storage.Table, _ *expr.Env) (lineParser, error) {
	var source strings.Reader
	reader := newCSV(&source, t)
	return func(line string, row []types.Value) (bool, error) {
		source.Reset(line)
		fields, err := reader.Read()
		if errors.Is(err, io.EOF) { // an empty line
			return false, nil
		}
		row[0] = csvTuple(fields)
		return true, err
	}, nil
}

func readCSV(t *storage.Table, _ *expr.Env, file io.ReaderAt, r format.Range, emit func([]types.Value) error) error {
	plain, err := format.Unpack(r.Path, io.NewSectionReader(file, 0, r.Size))
	if err != nil {
		return err
	}
	// An open quote must not take the rest of a file into memory.
	bounded := &io.LimitedReader{R: transform.NewReader(plain, unicode.BOMOverride(transform.Nop))}
	reader := newCSV(bounded, t)
	for n := 0; ; n++ {
		bounded.N = 16 << 20
		fields, err := reader.Read()
		switch {
		case bounded.N == 0:
			return expr.Failf("record %d of %s is longer than 16 MiB; look for a quote that is not closed", n+1, r.Path)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case n == 0 && t.Format.Options[SkipLines] != "":
			continue
		}
		if err := emit([]types.Value{csvTuple(fields)}); err != nil {
			return err
		}
	}
}

// csvWriter writes whole files, since a header comes first and a quoted field may hold a line end.
type csvWriter struct {
	*csv.Writer
	fields []string
}

func writeCSV(to io.Writer, t *storage.Table, _ *expr.Env) (storage.Writer, error) {
	w, options := &csvWriter{Writer: csv.NewWriter(to)}, t.Format.Options
	w.Comma, w.UseCRLF = rune(options[Separator][0]), options[Windows] != ""
	if options[Header] == "" {
		return w, nil
	}
	return w, w.Writer.Write(strings.Split(options[Header], "\n"))
}

func (w *csvWriter) Write(b *vec.Batch) error {
	for row := range b.Rows {
		w.fields = w.fields[:0]
		for _, value := range wholeRow(b, row) {
			w.fields = append(w.fields, datum.Text(value))
		}
		if err := w.Writer.Write(w.fields); err != nil {
			return err
		}
	}
	return nil
}

func (w *csvWriter) Close() error {
	w.Flush()
	return w.Error()
}
