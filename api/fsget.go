package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
)

const stripeSize, stripesAtOnce = client.DefaultBlockSize, 3

// Get copies files and folders to the local path target, or into it if it is a folder, ends in a
// slash or has several sources.
//
// Each file, and each folder that is new, is written under a hidden name and renamed when it is
// whole. What exists needs overwrite; a folder then keeps the files that the source lacks.
func (f *Files) Get(ctx context.Context, sources []FileInfo, target string, overwrite bool) error {
	if target == "" {
		return Usagef("the local path is empty; the current folder is .")
	}
	d := download{f, overwrite}
	if info, err := os.Stat(target); (err != nil || !info.IsDir()) && len(sources) == 1 && !strings.HasSuffix(target, "/") {
		return d.one(ctx, sources[0], target)
	}
	names := map[string]string{}
	for _, source := range sources {
		if other, twice := names[path.Base(source.Path)]; twice {
			return Usagef("%s and %s would get the same local name; get them one at a time", other, source.Path)
		}
		names[path.Base(source.Path)] = source.Path
	}
	if err := os.MkdirAll(target, 0o777); err != nil {
		return cannotWrite(target, err)
	}
	return d.into(ctx, target, each(sources))
}

// GetMerged writes files one after another to a local file, each followed by after. A folder stands
// for the files directly in it, in order of name. The local file appears whole, and replaces one
// that exists only with overwrite.
func (f *Files) GetMerged(ctx context.Context, sources []FileInfo, target, after string, overwrite bool) error {
	d, merged := download{f, overwrite}, FileInfo{Info: fsys.Info{Path: "a file"}}
	if _, err := d.check(merged, target); err != nil {
		return err
	}
	return d.swapIn(merged, target, func(hidden string) error {
		return writeLocal(hidden, target, 0o666, func(w *os.File) error {
			const held = 1000
			var some []FileInfo
			for _, source := range sources {
				files := each([]FileInfo{source})
				if source.Dir {
					files = f.List(ctx, source, "")
				}
				for file, err := range files {
					if err == nil && !file.Dir {
						some = append(some, file)
					}
					if err == nil && len(some) == held {
						err, some = f.Join(ctx, w, some, after), some[:0]
					}
					if err != nil {
						return err
					}
				}
			}
			return f.Join(ctx, w, some, after)
		})
	})
}

type download struct {
	*Files
	overwrite bool
}

func cannotWrite(local string, err error) error {
	if _, above := os.Stat(filepath.Dir(local)); errors.Is(above, fs.ErrNotExist) && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the local folder %s does not exist; make it first", filepath.Dir(local))
	}
	return fmt.Errorf("cannot write the local path %s: %w", local, bare(err))
}

// into copies sources into a folder that exists. Folders go one at a time, since each copies
// several files at once.
func (d download) into(ctx context.Context, dir string, sources iter.Seq2[FileInfo, error]) error {
	var oneFolder sync.Mutex
	return forEach(ctx, sources, func(ctx context.Context, source FileInfo) error {
		if source.Dir {
			oneFolder.Lock()
			defer oneFolder.Unlock()
		}
		return d.one(ctx, source, fsys.Join(dir, path.Base(source.Path)))
	})
}

func (d download) one(ctx context.Context, source FileInfo, target string) error {
	if merge, err := d.check(source, target); err != nil {
		return err
	} else if merge {
		return d.into(ctx, target, d.List(ctx, source, ""))
	}
	return d.swapIn(source, target, func(hidden string) error { return d.tree(ctx, source, hidden, target) })
}

// swapIn has write make a hidden path, and renames that to target.
func (d download) swapIn(source FileInfo, target string, write func(hidden string) error) error {
	dir, _ := filepath.Split(target)
	hidden := dir + ".p2pmr-get-" + rand.Text()
	defer os.RemoveAll(hidden)
	err := write(hidden)
	if err == nil {
		_, err = d.check(source, target) // a long copy gives others time to take the name
	}
	if err != nil {
		return err
	}
	if err := os.Rename(hidden, target); err != nil {
		return cannotWrite(target, errors.Unwrap(err))
	}
	return nil
}

// check refuses a target that may not be replaced, and reports one that is a folder to add to.
func (d download) check(source FileInfo, target string) (merge bool, err error) {
	switch existing, err := os.Lstat(target); {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, cannotWrite(target, err)
	case source.Dir != existing.IsDir() || !source.Dir && !existing.Mode().IsRegular():
		return false, fmt.Errorf("the local path %s is not of the same kind as %s, so it cannot be replaced; choose another", target, source.Path)
	case !d.overwrite:
		return false, namespace.Refuse(fs.ErrExist, "the local path %s already exists", target)
	}
	return source.Dir, nil
}

// tree copies source to a new path, which errors call target.
func (d download) tree(ctx context.Context, source FileInfo, hidden, target string) error {
	below := func(info FileInfo) string { return strings.TrimPrefix(info.Path, strings.TrimSuffix(source.Path, "/")) }
	if !source.Dir {
		return d.file(ctx, source, hidden, target)
	}
	if err := os.Mkdir(hidden, 0o777); err != nil {
		return cannotWrite(target, err)
	}
	files := func(yield func(FileInfo, error) bool) {
		for info, err := range d.Walk(ctx, source) {
			if err == nil && info.Dir { // made here, so that it is there before its files
				if err = os.Mkdir(hidden+below(info), 0o777); err == nil {
					continue
				}
				err = cannotWrite(target+below(info), err)
			}
			if !yield(info, err) {
				return
			}
		}
	}
	return forEach(ctx, files, func(ctx context.Context, info FileInfo) error {
		return d.file(ctx, info, hidden+below(info), target+below(info))
	})
}

func (d download) file(ctx context.Context, source FileInfo, hidden, target string) error {
	return writeLocal(hidden, target, source.Mode.Perm(), func(w *os.File) error { return d.stripes(ctx, w, source) })
}

// stripes copies a few stretches of a file at once, so that reading, checking and writing overlap.
func (d download) stripes(ctx context.Context, w io.WriterAt, source FileInfo) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(stripesAtOnce)
	for at := int64(0); at < source.Size; at += stripeSize {
		group.Go(func() error { return d.CopyRange(ctx, io.NewOffsetWriter(w, at), source, at, stripeSize) })
	}
	return group.Wait()
}

// writeLocal makes a new file, which errors call target.
func writeLocal(hidden, target string, mode fs.FileMode, fill func(*os.File) error) error {
	file, err := os.OpenFile(hidden, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err == nil {
		err = cmp.Or(fill(file), file.Close())
	}
	if local, ok := errors.AsType[*fs.PathError](err); ok && local.Path == hidden {
		return cannotWrite(target, err)
	}
	return err
}
