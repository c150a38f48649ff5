package host

import (
	"context"
	"fmt"
	"io"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/plan"
)

// storeSideOutputs writes what a finished attempt has left in its output folder. The files get
// their names from the coordinator, and only if the attempt wins.
func (h *Host) storeSideOutputs(ctx context.Context, j *job, order *jobpb.Order) ([]*jobpb.File, error) {
	names, err := h.Machine.SideOutputs(order)
	if err != nil {
		return nil, err
	}
	if len(names) > 0 && fsys.IsTable(j.spec.Output) {
		return nil, errFilesForTable
	}
	var files []*jobpb.File
	for _, name := range names {
		if table, ok := fsys.TableOfFile(name); ok && j.spec.Query != nil {
			if err := h.applyFile(ctx, order, name, table); err != nil {
				return nil, fmt.Errorf("write to %s: %w", table, err)
			}
			continue
		}
		file, err := h.storeFile(ctx, j, order, name)
		if err != nil {
			return nil, fmt.Errorf("store %s of the task's output folder: %w", name, err)
		}
		file.Path, files = name, append(files, file)
	}
	return files, nil
}

func (h *Host) storeFile(ctx context.Context, j *job, order *jobpb.Order, name string) (*jobpb.File, error) {
	file, err := h.Machine.OpenSideOutput(order, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	w := h.Files.Write(ctx, namespace.ID(j.id), client.Options{Replicas: int(j.spec.Replicas), Owner: j.spec.Owner})
	defer w.Abort()
	if _, err := io.Copy(w, file); err != nil {
		return nil, err
	}
	info, err := w.Finish()
	return plan.FileOf(info), err
}
