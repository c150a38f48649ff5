package api

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/namespace"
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
