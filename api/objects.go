package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"strings"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/s3"
)

// Objects is this process's object store, with those methods of Files that make sense there. Paths
// are s3://BUCKET/KEY. It needs no cluster.
type Objects struct{ store *s3.Store }

// OpenObjects returns the store that s3.Configure, or else the AWS_* variables, name.
func OpenObjects() (Objects, error) {
	store, err := s3.Default()
	return Objects{store}, err
}

// objectInfo gives the modes that Hadoop makes up for objects.
func objectInfo(info fsys.Info) FileInfo {
	if info.Dir {
		return FileInfo{Info: info, Mode: fs.ModeDir | 0o777, Accessed: info.Modified}
	}
	return FileInfo{Info: info, Mode: 0o666, Replicas: 1, Accessed: info.Modified}
}

// Stat describes a path.
func (o Objects) Stat(ctx context.Context, path string) (FileInfo, error) {
	info, err := o.store.Stat(ctx, path)
	return objectInfo(info), err
}

// List ranges over those of a folder's entries whose names follow after, in byte order.
func (o Objects) List(ctx context.Context, dir FileInfo, after string) iter.Seq2[FileInfo, error] {
	return func(yield func(FileInfo, error) bool) {
		for e, err := range fsys.Entries(ctx, o.store, dir.Path) {
			if (err != nil || path.Base(e.Path) > after) && !yield(objectInfo(e), err) {
				return
			}
		}
	}
}

// Walk ranges over all that is below a folder, each folder before what it holds.
func (o Objects) Walk(ctx context.Context, dir FileInfo) iter.Seq2[FileInfo, error] {
	return func(yield func(FileInfo, error) bool) { o.walk(ctx, dir, yield) }
}

func (o Objects) walk(ctx context.Context, dir FileInfo, yield func(FileInfo, error) bool) bool {
	for e, err := range o.List(ctx, dir, "") {
		if !yield(e, err) || err != nil || e.Dir && !o.walk(ctx, e, yield) {
			return false
		}
	}
	return true
}

// Glob is Files.Glob.
func (o Objects) Glob(ctx context.Context, patterns ...string) (all []FileInfo, _ error) {
	for _, pattern := range patterns {
		found, err := glob(ctx, o.store, pattern)
		if err != nil {
			return nil, err
		}
		for _, info := range found {
			all = append(all, objectInfo(info))
		}
	}
	return all, nil
}

func glob(ctx context.Context, files fsys.FS, pattern string) ([]fsys.Info, error) {
	found, err := fsys.Glob(ctx, files, pattern)
	if errors.Is(err, fs.ErrNotExist) {
		err = namespace.Refuse(fs.ErrNotExist, "%s does not exist or matches nothing", pattern)
	}
	return found, err
}

// CopyRange writes length bytes of an object from offset to w, or as many as there are.
func (o Objects) CopyRange(ctx context.Context, w io.Writer, info FileInfo, offset, length int64) error {
	if info.Dir {
		return namespace.NotFile(info.Path)
	}
	file, err := o.store.Open(ctx, info.Info)
	if err != nil {
		return err
	}
	defer file.Close()
	return copyAll(w, io.NewSectionReader(file, offset, length), min(length, info.Size))
}

// Remove deletes for good. As there is no trash, it needs SkipTrash.
func (o Objects) Remove(ctx context.Context, path string, options RemoveOptions) error {
	info, err := o.store.Stat(ctx, path)
	switch {
	case err != nil:
		return err
	case strings.Count(info.Path, "/") < 3:
		return fmt.Errorf("%s is a whole bucket; name what to remove in it", info.Path)
	case info.Dir && !options.Recursive:
		return fmt.Errorf("%s is a folder; add -r to remove all that it holds", info.Path)
	case !options.SkipTrash:
		return fmt.Errorf("an object store has no trash; add --skip-trash to delete %s for good", info.Path)
	}
	return o.store.Remove(ctx, info)
}

// checkObjects refuses a job's s3:// paths if they are malformed, before any error can quote one
// that holds credentials. It gives the output its one spelling.
func (j *Job) checkObjects() (err error) {
	for _, input := range j.Inputs {
		if _, named, ok := strings.Cut(input, "="); ok && !fsys.IsObject(input) {
			input = named
		}
		if fsys.IsObject(input) && err == nil {
			_, err = s3.Clean(input)
		}
	}
	if fsys.IsObject(j.Output) && err == nil {
		j.Output, err = s3.Clean(j.Output)
	}
	if err != nil {
		return Usagef("%v", err)
	}
	return nil
}

// RemoveEach is Remove for each path in turn. It ranges over their indexes and outcomes.
func (o Objects) RemoveEach(ctx context.Context, paths []string, options RemoveOptions) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		for i, path := range paths {
			if !yield(i, o.Remove(ctx, path, options)) {
				return
			}
		}
	}
}

// CopyEach is Files.CopyEach for objects.
func (o Objects) CopyEach(ctx context.Context, w io.Writer, files []FileInfo, offset, length int64) iter.Seq2[int, error] {
	return copyEach(ctx, w, files, offset, length, o.CopyRange)
}
