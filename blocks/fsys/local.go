package fsys

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// ErrStream marks a pipe or device, which has no size and can be read only once.
var ErrStream = errors.New("is a pipe or device, not a file")

// Local is the machine's own files. It follows symbolic links.
type Local struct{}

// Stat describes path.
func (Local) Stat(_ context.Context, path string) (Info, error) {
	absolute := path
	if !strings.HasPrefix(path, "/") {
		here, err := syscall.Getwd()
		if err != nil {
			return Info{}, fmt.Errorf("find the current folder: %w", err)
		}
		absolute = Join(here, path)
	}
	st, err := os.Stat(path)
	if err != nil {
		return Info{}, err
	}
	if !st.IsDir() && !st.Mode().IsRegular() {
		return Info{}, fmt.Errorf("%s %w", path, ErrStream)
	}
	info := Info{Path: path, Dir: st.IsDir(), Modified: st.ModTime(), Ref: []byte(absolute)}
	if !info.Dir {
		info.Size = st.Size()
	}
	return info, nil
}

// List describes the entries of dir.
func (l Local) List(ctx context.Context, dir string) ([]Info, error) {
	return Collect(l.Entries(ctx, dir))
}

// Entries holds only the names in dir, which it must sort. A broken link, pipe or device counts
// as an empty file, so that it is an error only for someone who opens it.
func (l Local) Entries(ctx context.Context, dir string) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			yield(Info{}, unreadable(dir, err))
			return
		}
		for _, e := range entries {
			path := Join(dir, e.Name())
			info, err := l.Stat(ctx, path)
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrStream) {
				info, err = Info{Path: path}, nil
			} else if errors.Is(err, syscall.ELOOP) {
				err = fmt.Errorf("the link %s leads in a circle; remove it, or name the files beside it", e.Name())
			}
			if !yield(info, err) || err != nil {
				return
			}
		}
	}
}

// Open opens a file.
func (Local) Open(_ context.Context, file Info) (File, error) {
	if file.Ref == nil {
		return nil, fmt.Errorf("%s is a broken link, pipe or device; remove it, or name the files beside it", file.Path)
	}
	f, err := openRef(file)
	if err != nil {
		return nil, unreadable(file.Path, err)
	}
	return f, nil
}

func unreadable(path string, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%s cannot be read: %w; change its permissions, or leave it out", path, fs.ErrPermission)
	}
	return err
}

// WriteFile creates a local file, and the folders above it, with all that from holds. It does not sync.
func WriteFile(path string, from io.Reader, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, from)
	return errors.Join(err, file.Close())
}
