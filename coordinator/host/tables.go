package host

import (
	"context"
	"errors"
	"io"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// Tables reads regions as lines, and applies lines to tables, for workers, which hold no ticket.
type Tables interface {
	Open(ctx context.Context, region fsys.Info) (fsys.File, error)
	// Create returns what applies lines as they come. It need not be closed after a failure.
	Create(ctx context.Context, path string) (io.WriteCloser, error)
}

// applyFile applies one of an attempt's side outputs to a table.
func (h *Host) applyFile(ctx context.Context, order *jobpb.Order, name, table string) error {
	file, err := h.Machine.OpenSideOutput(order, name)
	if err != nil {
		return err
	}
	defer file.Close()
	w, err := h.Tables.Create(ctx, table)
	if err == nil {
		_, err = io.Copy(w, file)
	}
	if err != nil {
		return err
	}
	return w.Close()
}

var errFilesForTable = errors.New("a table cannot hold files; write rows only, or name a folder with --output")
