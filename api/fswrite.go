package api

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/dht/crash"
)

// WriteOptions says how files are stored. A zero field means the default.
type WriteOptions struct {
	// Overwrite moves a file of the same name to the trash, at the moment that the new one appears.
	Overwrite bool
	// NoNewFolders has Create and Write fail unless the file's folder exists when the file appears.
	NoNewFolders bool
	// Replicas is the number of copies of each block. The default is the cluster's.
	Replicas  int
	BlockSize int64
	// Mode is the permission bits. The default is 0644, or in Put those of the local file.
	Mode fs.FileMode
	// Owner is who files are said to belong to. The default is this process's login.
	Owner string
	// Progress, if set, is told of each piece of a source that was read. Calls may run at once.
	Progress func(bytes int)
}

func (o WriteOptions) storage() client.Options {
	return client.Options{Replicas: o.Replicas, BlockSize: o.BlockSize, Mode: o.Mode, Owner: o.Owner}
}

// watched returns r, with its reads told to Progress.
func (o WriteOptions) watched(r io.Reader) io.Reader {
	if o.Progress == nil {
		return r
	}
	return io.TeeReader(r, progressWriter(o.Progress))
}

type progressWriter func(bytes int)

func (report progressWriter) Write(p []byte) (int, error) {
	report(len(p))
	return len(p), nil
}

func (o WriteOptions) check() error {
	if err := o.storage().Check(); err != nil {
		return Usagef("%v", err)
	}
	return nil
}

// FileWriter writes one file, which appears whole when Commit succeeds and otherwise not at all.
// It is for one goroutine.
type FileWriter struct {
	ctx      context.Context
	files    *Files
	path     string
	options  WriteOptions
	draft    *client.Draft
	data     *client.Writer
	modified time.Time
}

// Create starts a file. The caller defers Abort, writes, and calls Commit.
func (f *Files) Create(ctx context.Context, path string, options WriteOptions) (*FileWriter, error) {
	return f.create(ctx, path, options, true)
}

// create looks ahead at the path only if the file's bytes may cost more to send than that does.
func (f *Files) create(ctx context.Context, path string, options WriteOptions, costly bool) (*FileWriter, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	if strings.HasSuffix(path, "/") {
		return nil, namespace.NotFile(path)
	}
	if costly || path == "" || namespace.Clean(path) == "/" {
		if err := f.checkFree(ctx, path, options.Overwrite); err != nil {
			return nil, err
		}
	}
	draft, storage := f.client.LazyDraft(), options.storage()
	storage.Alone = true
	return &FileWriter{ctx, f, namespace.Clean(path), options, draft, draft.Write(ctx, storage), time.Time{}}, nil
}

// checkFree refuses, before its bytes are sent, a file that could not get its name as things stand.
func (f *Files) checkFree(ctx context.Context, path string, overwrite bool) error {
	switch info, err := f.Stat(ctx, path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Dir:
		return namespace.NotFile(info.Path)
	case !overwrite:
		return namespace.Taken(info.Path)
	}
	return nil
}

// Write adds p to the file.
func (w *FileWriter) Write(p []byte) (int, error) { return w.data.Write(p) }

// Commit makes the file durable and gives it its name, making the folders above it.
func (w *FileWriter) Commit() error {
	defer w.Abort()
	file, err := w.data.Finish()
	if err != nil {
		return err
	}
	crash.At("write.before-name")
	defer crash.At("write.after-name")
	tree, item := w.files.client.Tree, namespace.Item{Name: path.Base(w.path), Ref: file.Ref, Modified: w.modified}
	if w.options.NoNewFolders {
		return tree.CreateInFolder(w.ctx, path.Dir(w.path), item, w.options.Overwrite)
	}
	return tree.Create(w.ctx, path.Dir(w.path), []namespace.Item{item}, w.options.Overwrite)
}

// Abort drops the file, unless it was committed.
func (w *FileWriter) Abort() {
	w.data.Abort()
	_ = w.draft.Close() // a draft that cannot be reached expires by itself
}

// Write stores all that r holds as one file. If r fails, no file appears.
func (f *Files) Write(ctx context.Context, path string, r io.Reader, options WriteOptions) error {
	w, err := f.create(ctx, path, options, expectedSize(r) >= copyBuffer)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := copyAll(w, options.watched(r), expectedSize(r)); err != nil {
		return err
	}
	return w.Commit()
}
