package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"strings"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/dht/kv"
)

const (
	// filesAtOnce is how many files Put and Get copy at a time.
	filesAtOnce = 16
	// putMemory bounds the blocks that Put holds for all of its files, unless one file needs more.
	putMemory = 256 << 20
	// An item takes up to four writes, and this many bytes besides its Ref and its path.
	batchItems, itemBytes = kv.MaxWrites / 5, 1024
)

// Put copies local files and folders to target, or into it if it is a folder, ends in a slash or
// has several sources. It makes the folders above them, and follows symbolic links.
//
// Each file, and each folder that is new, appears whole or not at all. A folder that exists needs
// Overwrite, and then takes the files in batches and keeps those that the source lacks.
func (f *Files) Put(ctx context.Context, locals []string, target string, options WriteOptions) error {
	sources := make([]source, len(locals))
	for i, path := range locals {
		local, err := statLocal(path)
		if err != nil {
			return err
		}
		sources[i] = local.source()
	}
	return upload{f, options}.to(ctx, target, sources)
}

// Duplicate is Put for sources in the cluster. Where options leave it open, a copy has the
// replicas, block size and permissions of its source.
func (f *Files) Duplicate(ctx context.Context, originals []FileInfo, target string, options WriteOptions) error {
	sources := make([]source, len(originals))
	for i, info := range originals {
		if to := namespace.Clean(target); info.Path == "/" || strings.HasPrefix(to+"/", info.Path+"/") {
			return namespace.Refuse(fs.ErrInvalid, "%s cannot be copied onto or into itself; choose a path outside it", info.Path)
		} else if to == path.Dir(info.Path) {
			return namespace.Refuse(fs.ErrInvalid, "%s is in %s already; name another target", info.Path, to)
		}
		sources[i] = f.source(ctx, info)
	}
	return upload{f, options}.to(ctx, target, sources)
}

type upload struct {
	*Files
	options WriteOptions
}

func (u upload) to(ctx context.Context, target string, sources []source) error {
	if err := u.options.check(); err != nil {
		return err
	}
	named := map[string]bool{}
	for _, s := range sources {
		if named[s.name] {
			return Usagef("two of the sources are named %s; copy one of them by itself, under another name", s.name)
		}
		named[s.name] = true
	}
	inside, err := u.receives(ctx, target, len(sources))
	if err != nil || len(sources) == 0 {
		return err
	}
	if target = namespace.Clean(target); !inside {
		target, sources[0].name = path.Split(target)
	}
	return u.into(ctx, target, each(sources))
}

// parcel is a file or a folder, and the place that it goes to.
type parcel struct {
	from source
	to   namespace.Item
}

// into puts sources into a folder that has a name.
func (u upload) into(ctx context.Context, dir string, sources iter.Seq2[source, error]) error {
	var folders []source
	files := func(yield func(parcel, error) bool) {
		for s, err := range sources {
			if err == nil && s.costly() {
				err = u.checkFree(ctx, path.Join(dir, s.name), u.options.Overwrite)
			}
			if err == nil && s.mode.IsDir() {
				folders = append(folders, s)
			} else if !yield(parcel{s, namespace.Item{Name: s.name}}, err) {
				return
			}
		}
	}
	err := u.send(ctx, u.client.LazyDraft(), len(dir), files, func(items []namespace.Item, _ bool) error {
		if len(items) == 0 {
			return nil
		}
		return u.client.Tree.Create(ctx, dir, items, u.options.Overwrite)
	})
	for _, s := range folders {
		if err == nil {
			err = u.folder(ctx, path.Join(dir, s.name), s)
		}
	}
	return err
}

func (u upload) folder(ctx context.Context, target string, from source) error {
	switch existing, err := u.Stat(ctx, target); {
	case errors.Is(err, fs.ErrNotExist):
		return u.newFolder(ctx, target, from)
	case err != nil:
		return err
	case !existing.Dir:
		return namespace.NotFolder(target)
	case !u.options.Overwrite:
		return namespace.Taken(target)
	}
	return u.into(ctx, target, from.children)
}

// newFolder builds a tree in a draft, and names it with the last batch.
func (u upload) newFolder(ctx context.Context, target string, from source) error {
	draft, err := u.client.NewDraft(ctx)
	if err != nil {
		return err
	}
	tree := func(yield func(parcel, error) bool) { parcelsBelow(from, draft.ID, yield) }
	return u.send(ctx, draft, 0, tree, func(items []namespace.Item, last bool) error {
		return kv.Update(ctx, u.cluster, func(tx *kv.Txn) error {
			if err := namespace.Fill(tx, draft.ID, items); err != nil || !last {
				return err
			}
			return namespace.PublishFolder(tx, draft.ID, target, false)
		})
	})
}

func parcelsBelow(dir source, id namespace.ID, yield func(parcel, error) bool) bool {
	for child, err := range dir.children {
		if err != nil {
			yield(parcel{}, err)
			return false
		}
		item := namespace.Item{Folder: id, Name: child.name}
		if child.mode.IsDir() {
			item.ID = id.Near() // which keeps each batch to one shard
		}
		if !yield(parcel{child, item}, nil) || child.mode.IsDir() && !parcelsBelow(child, item.ID, yield) {
			return false
		}
	}
	return true
}

// send writes parcels under a draft, which it closes. It hands them to commit in batches that fit a
// transaction, one at a time, and marks the last only if nothing failed. pathBytes is the length of
// their folder's path, which the trash records for each file that is replaced.
func (u upload) send(ctx context.Context, draft *client.Draft, pathBytes int, parcels iter.Seq2[parcel, error],
	commit func(items []namespace.Item, last bool) error,
) error {
	defer func() { _ = draft.Close() }() // one that cannot be reached expires by itself
	rest, err := inBatches(ctx, func(item namespace.Item) int { return itemSize(item, pathBytes) },
		func(ctx context.Context, add func(namespace.Item) error) error {
			return u.writeAll(ctx, draft, parcels, add)
		},
		func(items []namespace.Item) error { return commit(items, false) })
	if err != nil {
		return err
	}
	return commit(rest, true)
}

// itemSize bounds the bytes that naming an item adds to a transaction.
func itemSize(item namespace.Item, pathBytes int) int {
	return len(item.Ref) + 5*len(item.Name) + pathBytes + itemBytes
}

// inBatches hands what write adds to commit, while write goes on, in batches that fill a transaction.
// It returns what is left over.
func inBatches[T any](ctx context.Context, sizeOf func(T) int, write func(ctx context.Context, add func(T) error) error,
	commit func([]T) error,
) (batch []T, _ error) {
	group, ctx := errgroup.WithContext(ctx)
	written := make(chan T, batchItems)
	group.Go(func() error {
		defer close(written)
		return write(ctx, func(item T) error {
			select {
			case written <- item:
				return nil
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		})
	})
	group.Go(func() error {
		size := 0
		for item := range written {
			batch, size = append(batch, item), size+sizeOf(item)
			if len(batch) == batchItems || size > kv.MaxBatch*2/3 {
				if err := commit(batch); err != nil {
					return err
				}
				batch, size = nil, 0
			}
		}
		return nil
	})
	err := group.Wait()
	return batch, err
}

func (u upload) writeAll(ctx context.Context, draft *client.Draft, parcels iter.Seq2[parcel, error], add func(namespace.Item) error) error {
	memory := semaphore.NewWeighted(putMemory)
	return forEach(ctx, parcels, func(ctx context.Context, p parcel) error {
		if !p.from.mode.IsDir() {
			need := min(p.from.size, 2*cmp.Or(u.options.BlockSize, p.from.storage.BlockSize, client.DefaultBlockSize), putMemory)
			if err := memory.Acquire(ctx, need); err != nil {
				return context.Cause(ctx)
			}
			defer memory.Release(need)
			var err error
			if p.to.Ref, err = u.write(ctx, draft, p.from); err != nil {
				return fmt.Errorf("cannot copy %s: %w", p.from.path, bare(err))
			}
		}
		return add(p.to)
	})
}

// write sends a file's bytes and returns its Ref.
func (u upload) write(ctx context.Context, draft *client.Draft, from source) ([]byte, error) {
	file, err := from.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	options := u.options.storage()
	options.Mode = cmp.Or(options.Mode, from.mode.Perm())
	options.Replicas, options.BlockSize = cmp.Or(options.Replicas, from.storage.Replicas), cmp.Or(options.BlockSize, from.storage.BlockSize)
	return storeAll(draft.Write(ctx, options), u.options.watched(file), from.size)
}

// storeAll gives w all that from holds, which is about size bytes, and returns the Ref.
func storeAll(w *client.Writer, from io.Reader, size int64) ([]byte, error) {
	defer w.Abort()
	if err := copyAll(w, from, size); err != nil {
		return nil, err
	}
	info, err := w.Finish()
	return info.Ref, err
}

// forEach calls do for several items at a time, until the first error.
func forEach[T any](ctx context.Context, items iter.Seq2[T, error], do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for item, err := range items {
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			group.Go(func() error { return err })
			break
		}
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}
