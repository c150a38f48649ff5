package api

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/repair"
	"github.com/p2pmr/p2pmr/dht/crash"
)

// maxConcat is how many sources fit one transaction.
const maxConcat = 500

// ErrChanged says that someone else changed a file during Append, Concat or Truncate, which did nothing.
var ErrChanged = namespace.ErrChanged

func (f *Files) statFile(ctx context.Context, path string) (FileInfo, error) {
	info, err := f.Stat(ctx, path)
	if err == nil && info.Dir {
		err = namespace.NotFile(info.Path)
	}
	return info, err
}

// Append adds all that r holds to the end of a file that exists, in one piece or not at all.
// Appends may run at once, and then follow each other in the order in which they end.
func (f *Files) Append(ctx context.Context, path string, r io.Reader) error {
	file, err := f.statFile(ctx, path)
	if err != nil {
		return err
	}
	return f.extend(ctx, file, nil, func(w io.Writer) error { return copyAll(w, r, expectedSize(r)) })
}

// Concat copies the sources to the end of a file that exists, and in the same step moves them to the trash.
func (f *Files) Concat(ctx context.Context, target string, sources ...string) error {
	if len(sources) > maxConcat {
		return namespace.Refuse(fs.ErrInvalid, "%d files are too many to join in one step; name up to %d at a time", len(sources), maxConcat)
	}
	var files []FileInfo
	for _, path := range append([]string{target}, sources...) {
		file, err := f.statFile(ctx, path)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(files, func(other FileInfo) bool { return other.ID == file.ID }) {
			return namespace.Refuse(fs.ErrInvalid, "%s is named twice; name the target and each source once", file.Path)
		}
		files = append(files, file)
	}
	return f.extend(ctx, files[0], files[1:], func(w io.Writer) error { return f.Join(ctx, w, files[1:], "") })
}

func (f *Files) extend(ctx context.Context, file FileInfo, spent []FileInfo, fill func(io.Writer) error) error {
	draft := f.client.LazyDraft()
	return rewrite(draft, draft.WriteTail(ctx, file), fill, func(ref []byte) error { return f.client.Tree.Append(ctx, file.Path, ref, spent) })
}

// Truncate shortens a file to size. It copies the bytes that stay, and moves the file as it was to the trash.
func (f *Files) Truncate(ctx context.Context, path string, size int64) error {
	file, err := f.statFile(ctx, path)
	if err != nil || size == file.Size {
		return err
	}
	if size < 0 || size > file.Size {
		return namespace.Refuse(fs.ErrInvalid, "%s cannot be cut to %d bytes; choose from 0 to its size of %d", file.Path, size, file.Size)
	}
	draft := f.client.LazyDraft()
	return rewrite(draft, draft.Write(ctx, client.Options{Replicas: file.Replicas, BlockSize: file.BlockSize}),
		func(w io.Writer) error { return f.CopyRange(ctx, w, file, 0, size) },
		func(ref []byte) error { return f.client.Tree.Rewrite(ctx, file, ref) })
}

// rewrite fills w, commits its Ref once it is durable, and closes the draft.
func rewrite(draft *client.Draft, w *client.Writer, fill func(io.Writer) error, commit func(ref []byte) error) error {
	defer func() { _ = draft.Close() }() // one that cannot be reached expires by itself
	defer w.Abort()
	if err := fill(w); err != nil {
		return err
	}
	written, err := w.Finish()
	if err != nil {
		return err
	}
	crash.At("rewrite.before-commit")
	defer crash.At("rewrite.after-commit")
	return commit(written.Ref)
}

// Touch makes an empty file, and the folders above it, unless the path exists.
func (f *Files) Touch(ctx context.Context, name string) error {
	if _, err := f.Stat(ctx, name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	dir, base := path.Split(namespace.Clean(name))
	if err := f.client.Tree.Create(ctx, dir, []namespace.Item{{Name: base, Ref: client.Empty()}}, false); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Attributes is a change to what is recorded of a file or a folder. A zero field changes nothing.
type Attributes = namespace.Attributes

// Alter changes a path's attributes. Owners and modes are kept and shown, but not enforced. After a
// change of replicas, the nodes add or drop copies in the background.
func (f *Files) Alter(ctx context.Context, path string, to Attributes) error {
	if err := (WriteOptions{Replicas: to.Replicas}).check(); err != nil {
		return err
	}
	err := f.client.Tree.Alter(ctx, path, to)
	if err == nil && to.Replicas != 0 {
		f.nudge(ctx, path)
	}
	return err
}

// nudge has the holders of a file's first blocks look at them now. Their own sweeps find what it misses.
func (f *Files) nudge(ctx context.Context, path string) {
	const most = 10_000
	file, err := f.Stat(ctx, path)
	if err != nil {
		return
	}
	var ids []place.BlockID
	for block, err := range f.client.Tree.Blocks(ctx, file) {
		if err != nil || len(ids) == most {
			break
		}
		ids = append(ids, place.BlockID(block.Id))
	}
	if len(ids) > 0 {
		repair.Nudge(ctx, f.cluster, ids)
	}
}

// AlterTree is Alter for a path and all that is below it, and not in one step. It passes over the
// top folder, which has no attributes, and whatever is removed meanwhile.
func (f *Files) AlterTree(ctx context.Context, top FileInfo, to Attributes) error {
	failed := func(path string, err error) bool {
		return err != nil && path != "/" && (!errors.Is(err, fs.ErrNotExist) || path == top.Path)
	}
	if to.Replicas != 0 { // each file has its holders to tell
		return forEach(ctx, f.Tree(ctx, top), func(ctx context.Context, info FileInfo) error {
			if err := f.Alter(ctx, info.Path, to); failed(info.Path, err) {
				return err
			}
			return nil
		})
	}
	return forEach(ctx, runs(f.Tree(ctx, top)), func(ctx context.Context, paths []string) error {
		changes := make([]namespace.Change, len(paths))
		for i, path := range paths {
			changes[i] = namespace.Altering(path, to)
		}
		for i, err := range f.client.Tree.Apply(ctx, changes) {
			if failed(paths[i], err) {
				return err
			}
		}
		return nil
	})
}

// runs cuts a walk into runs of paths that are in one folder. A folder has a run of its own, since
// changing it upsets every transaction below it.
func runs(walk iter.Seq2[FileInfo, error]) iter.Seq2[[]string, error] {
	const most = 500
	return func(yield func([]string, error) bool) {
		var run []string
		for info, err := range walk {
			if len(run) > 0 && (err != nil || len(run) == most || path.Dir(run[0]) != path.Dir(info.Path)) {
				if !yield(run, nil) {
					return
				}
				run = nil
			}
			if err == nil && !info.Dir {
				run = append(run, info.Path)
			} else if !yield([]string{info.Path}, err) {
				return
			}
		}
		if len(run) > 0 {
			yield(run, nil)
		}
	}
}

// SetReplicas changes how many copies a file's blocks have. It has no effect on a folder.
func (f *Files) SetReplicas(ctx context.Context, path string, replicas int) error {
	if replicas == 0 {
		return Usagef("a file cannot have 0 replicas; choose from 1 to %d", client.MaxReplicas)
	}
	return f.Alter(ctx, path, Attributes{Replicas: replicas})
}

// Chmod sets a path's permission bits and fs.ModeSticky.
func (f *Files) Chmod(ctx context.Context, path string, mode fs.FileMode) error {
	return f.Alter(ctx, path, Attributes{Mode: func(fs.FileMode) fs.FileMode { return mode }})
}

// Chown sets a path's owner and group, except one that is "".
func (f *Files) Chown(ctx context.Context, path, owner, group string) error {
	return f.Alter(ctx, path, Attributes{Owner: owner, Group: group})
}

// SetTimes sets a path's times, except one that is zero.
func (f *Files) SetTimes(ctx context.Context, path string, modified, accessed time.Time) error {
	return f.Alter(ctx, path, Attributes{Modified: modified, Accessed: accessed})
}
