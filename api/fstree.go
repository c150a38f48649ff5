package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/mirror"
	"github.com/p2pmr/p2pmr/blocks/namespace"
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

var _ mirror.Batcher = clusterTree{}

// unnamed is a file whose bytes are stored.
type unnamed struct {
	file fsys.Info
	item namespace.Item
}

// Batch implements mirror.Batcher.
func (t clusterTree) Batch(ctx context.Context, named func(fsys.Info), fill func(context.Context, mirror.Put) error) error {
	draft := t.LazyDraft()
	defer func() { _ = draft.Close() }() // one that cannot be reached expires by itself
	var failed error
	write := func(ctx context.Context, add func(unnamed) error) error {
		failed = fill(ctx, func(ctx context.Context, file fsys.Info, from io.Reader) error {
			ref, err := storeAll(draft.Write(ctx, t.options.storage()), from, file.Size)
			if err != nil {
				return err
			}
			return add(unnamed{file, namespace.Item{Name: path.Base(file.Path), Ref: ref, Modified: file.Modified}})
		})
		return nil
	}
	commit := func(batch []unnamed) error {
		inFolder := map[string][]unnamed{}
		for _, u := range batch {
			dir := path.Dir(u.file.Path)
			inFolder[dir] = append(inFolder[dir], u)
		}
		return forEach(ctx, each(slices.Sorted(maps.Keys(inFolder))), func(ctx context.Context, dir string) error {
			return t.name(ctx, dir, inFolder[dir], named)
		})
	}
	rest, err := inBatches(ctx, func(u unnamed) int { return itemSize(u.item, len(u.file.Path)) }, write, commit)
	if err == nil {
		err = commit(rest)
	}
	return cmp.Or(err, failed)
}

// name names files in one folder. If one is unfit, those before it still get their names.
func (t clusterTree) name(ctx context.Context, dir string, files []unnamed, named func(fsys.Info)) error {
	items := make([]namespace.Item, len(files))
	for i, u := range files {
		items[i] = u.item
	}
	switch err := t.Tree.Create(ctx, dir, items, true); {
	case (errors.Is(err, fs.ErrInvalid) || errors.Is(err, syscall.EISDIR)) && len(files) > 1:
		if err := t.name(ctx, dir, files[:len(files)/2], named); err != nil {
			return err
		}
		return t.name(ctx, dir, files[len(files)/2:], named)
	case err != nil:
		return fmt.Errorf("cannot copy to %s: %w", files[0].file.Path, err)
	}
	for _, u := range files {
		named(u.file)
	}
	return nil
}

func (t clusterTree) Mkdir(ctx context.Context, dir string) error { return t.files.Mkdir(ctx, dir) }

func (t clusterTree) Remove(ctx context.Context, entry fsys.Info) error {
	for _, err := range t.RemoveEach(ctx, []fsys.Info{entry}) {
		return err
	}
	return nil
}

// RemoveEach implements mirror.Batcher.
func (t clusterTree) RemoveEach(ctx context.Context, entries []fsys.Info) iter.Seq2[int, error] {
	changes := make([]namespace.Change, len(entries))
	for i, entry := range entries {
		changes[i] = namespace.Removing(entry.Path, RemoveOptions{Recursive: entry.Dir})
	}
	return func(yield func(int, error) bool) {
		t.Tree.Apply(ctx, changes)(func(i int, err error) bool {
			if errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
			return yield(i, err)
		})
	}
}

// Sweep has nothing to do, as the nodes collect the blocks of dead writers.
func (clusterTree) Sweep(context.Context, string, time.Duration) error { return nil }
