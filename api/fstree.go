package api

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// Writable returns the cluster's files as a tree to copy to, which stores files as options say.
// What it replaces or removes goes to the trash.
func (f *Files) Writable(options WriteOptions) fsys.Tree {
	options.Overwrite = true
	return clusterTree{f.client, f, options}
}

type clusterTree struct {
	*client.Client
	files   *Files
	options WriteOptions
}

func (t clusterTree) Put(ctx context.Context, file fsys.Info, from io.Reader) error {
	w, err := t.files.create(ctx, file.Path, t.options, false)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := copyAll(w, from, file.Size); err != nil {
		return err
	}
	w.modified = file.Modified
	return w.Commit()
}

func (t clusterTree) Mkdir(ctx context.Context, dir string) error { return t.files.Mkdir(ctx, dir) }

func (t clusterTree) Remove(ctx context.Context, entry fsys.Info) error {
	if err := t.files.Remove(ctx, entry.Path, RemoveOptions{Recursive: entry.Dir}); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Sweep has nothing to do, as the nodes collect the blocks of dead writers.
func (clusterTree) Sweep(context.Context, string, time.Duration) error { return nil }
