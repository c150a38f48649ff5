package records

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/coordinator/task"
)

const (
	// batchBytes is how much text is gathered before it is applied, and batchRows the most rows in one call.
	batchBytes = 512 << 10
	batchRows  = 2000
	// maxLine bounds what a task can make its node hold.
	maxLine = 64 << 20
)

// NewWriter returns what applies lines to the table at a path, in order. Close applies the last of
// them. A writer that is dropped without that holds nothing.
func NewWriter(ctx context.Context, tables model.Tables, path string) (io.WriteCloser, error) {
	a, err := ParseAddress(path)
	return &writer{ctx: ctx, tables: tables, table: a.Table}, err
}

// Create is NewWriter.
func (f Files) Create(ctx context.Context, path string) (io.WriteCloser, error) {
	return NewWriter(ctx, f.Tables(), path)
}

type writer struct {
	ctx    context.Context
	tables model.Tables
	table  string
	text   []byte
	whole  int // how much of text is whole lines
}

func (w *writer) Write(p []byte) (int, error) {
	if end := bytes.LastIndexByte(p, '\n'); end >= 0 {
		w.whole = len(w.text) + end + 1
	}
	if w.text = append(w.text, p...); len(w.text)-w.whole > maxLine {
		return 0, task.Hopeless(fmt.Errorf("a line for the table %s has more than %d MiB; write the row's cells on several lines", w.table, maxLine>>20))
	} else if w.whole < batchBytes {
		return len(p), nil
	}
	lines := w.text[:w.whole]
	w.text, w.whole = bytes.Clone(w.text[w.whole:]), 0
	return len(p), w.apply(lines)
}

func (w *writer) Close() error {
	lines := w.text
	w.text, w.whole = nil, 0
	return w.apply(lines)
}

func (w *writer) apply(lines []byte) error {
	var batch []model.Mutation
	for line := range bytes.Lines(lines) {
		if line = bytes.TrimRight(line, "\r\n"); Blank(line) {
			continue
		}
		key, changes, err := Parse(line, nil)
		if err != nil {
			return task.Hopeless(err)
		} else if len(changes) > 0 {
			batch = append(batch, model.Mutation{Row: key, Changes: changes})
		}
		if len(batch) == batchRows {
			if err := w.mutate(batch); err != nil {
				return err
			}
			batch = nil
		}
	}
	if len(batch) == 0 {
		return nil
	}
	return w.mutate(batch)
}

// mutate tells a refusal, which another attempt would meet too, from an outage.
func (w *writer) mutate(batch []model.Mutation) error {
	_, err := w.tables.Mutate(w.ctx, w.table, batch...)
	if errors.Is(err, model.ErrInvalid) || errors.Is(err, model.ErrNotFound) {
		return task.Hopeless(err)
	}
	return err
}
