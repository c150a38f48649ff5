package api

import (
	"bytes"
	"context"
	"io"
	"iter"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/dht/crash"
)

// RemoveEach is Remove for each path in turn, at a small part of the cost. It ranges over their
// indexes and outcomes, and removes nothing after one that fails unless the caller goes on.
func (f *Files) RemoveEach(ctx context.Context, paths []string, options RemoveOptions) iter.Seq2[int, error] {
	changes := make([]namespace.Change, len(paths))
	for i, path := range paths {
		changes[i] = namespace.Removing(path, options)
	}
	return func(yield func(int, error) bool) {
		crash.At("remove.before-commit")
		defer crash.At("remove.after-commit")
		f.client.Tree.Apply(ctx, changes)(yield)
	}
}

// RenameEach is to Rename what RemoveEach is to Remove. A move is the old path and the new.
func (f *Files) RenameEach(ctx context.Context, moves [][2]string) iter.Seq2[int, error] {
	changes := make([]namespace.Change, len(moves))
	for i, move := range moves {
		changes[i] = namespace.Renaming(move[0], move[1])
	}
	return f.client.Tree.Apply(ctx, changes)
}

// CopyEach writes a range of each file to w, as CopyRange does. It ranges over
// their indexes and outcomes. Small files are fetched ahead, many at a time.
func (f *Files) CopyEach(ctx context.Context, w io.Writer, files []FileInfo, offset, length int64) iter.Seq2[int, error] {
	return copyEach(ctx, w, files, offset, length, f.CopyRange)
}

func copyEach(ctx context.Context, w io.Writer, files []FileInfo, offset, length int64,
	copyRange func(context.Context, io.Writer, FileInfo, int64, int64) error,
) iter.Seq2[int, error] {
	const small = 128 << 10
	return func(yield func(int, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		i := 0
		for early, err := range fsys.Ahead(files, func(file FileInfo) (*bytes.Buffer, error) {
			if min(file.Size, length) > small {
				return nil, nil
			}
			early := new(bytes.Buffer)
			return early, copyRange(ctx, early, file, offset, length)
		}) {
			if early == nil {
				err = copyRange(ctx, w, files[i], offset, length)
			} else if err == nil {
				_, err = early.WriteTo(w)
			}
			if !yield(i, err) {
				cancel()
				return
			}
			i++
		}
	}
}
