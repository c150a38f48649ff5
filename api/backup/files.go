package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/dht/durable"
)

var (
	errMissing = errors.New("is missing")
	errAltered = errors.New("is not as it was written")
)

func damaged(file string, how error) error { return fmt.Errorf("%w: %s %w", ErrDamaged, file, how) }

func (f *Folder) path(names ...string) string {
	if len(names) == 0 {
		return f.root
	}
	return fsys.Join(f.root, path.Join(names...))
}

// list takes a missing folder for an empty one.
func (f *Folder) list(ctx context.Context, dir ...string) ([]fsys.Info, error) {
	infos, err := f.tree.List(ctx, f.path(dir...))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return infos, err
}

func (f *Folder) names(ctx context.Context, dir ...string) (names []string, err error) {
	infos, err := f.list(ctx, dir...)
	for _, info := range infos {
		names = append(names, path.Base(info.Path))
	}
	return names, err
}

func (f *Folder) stat(ctx context.Context, file string) (fsys.Info, error) {
	info, err := f.tree.Stat(ctx, file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Dir {
		err = damaged(file, errMissing)
	}
	return info, err
}

func (f *Folder) open(ctx context.Context, file string) (io.ReadCloser, error) {
	info, err := f.stat(ctx, file)
	if err != nil {
		return nil, err
	}
	opened, err := f.tree.Open(ctx, info)
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(opened, 0, info.Size), opened}, err
}

// read returns at most limit bytes, so the checksum of a longer file fails.
func (f *Folder) read(ctx context.Context, file string, limit int64) ([]byte, error) {
	r, err := f.open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, limit))
}

func (f *Folder) write(ctx context.Context, file string, data []byte) error {
	return f.tree.Put(ctx, fsys.Info{Path: file, Size: int64(len(data))}, bytes.NewReader(data))
}

func (f *Folder) remove(ctx context.Context, file string) error {
	return f.tree.Remove(ctx, fsys.Info{Path: file})
}

func (f *Folder) local() bool {
	_, local := f.tree.(fsys.Local)
	return local
}

// syncNames makes all local folders' entries outlast a power cut: new folders, removals, and files
// that a killed backup had just named.
func (f *Folder) syncNames() error {
	if !f.local() {
		return nil
	}
	if err := durable.Sync(fsys.Join(f.root, "..")); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return filepath.WalkDir(fsys.Join(f.root, "."), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.IsDir():
			return err
		case entry.Name() == lostAndFound:
			return fs.SkipDir
		}
		return durable.Sync(path)
	})
}
