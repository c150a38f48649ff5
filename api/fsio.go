package api

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
)

// copyBuffer is the size of the pieces in which files are copied.
const copyBuffer = 1 << 20

// File is a file that is open for reading. It gives the bytes that the file had when it was looked
// up, whatever becomes of its path, and checks them. Calls of ReadAt may run at once.
type File struct {
	*io.SectionReader
	info FileInfo
	file fsys.File
}

// Open opens a file. ctx governs its reads.
func (f *Files) Open(ctx context.Context, path string) (*File, error) {
	info, file, err := f.client.OpenPath(ctx, path)
	if info, err = f.withDefaults(info, err); err != nil {
		return nil, err
	}
	return &File{io.NewSectionReader(file, 0, info.Size), info, file}, nil
}

// OpenInfo opens a file that was looked up already.
func (f *Files) OpenInfo(ctx context.Context, info FileInfo) (*File, error) {
	file, err := f.client.Open(ctx, info.Info)
	if err != nil {
		return nil, err
	}
	return &File{io.NewSectionReader(file, 0, info.Size), info, file}, nil
}

// expectedSize is what r says that it holds, or else enough for a full buffer.
func expectedSize(r io.Reader) int64 {
	if sized, ok := r.(interface{ Len() int }); ok {
		return int64(sized.Len())
	}
	return copyBuffer
}

// copyAll copies in large pieces, unless the expected size is small. It hides ReadFrom and
// WriteTo, since those of os.File fall back to small ones.
func copyAll(w io.Writer, r io.Reader, size int64) error {
	_, err := io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, make([]byte, min(max(size, 4<<10), copyBuffer)))
	return err
}

// Stat implements fs.File.
func (f *File) Stat() (fs.FileInfo, error) { return standardInfo{f.info}, nil }

// Close implements fs.File.
func (f *File) Close() error { return f.file.Close() }

// FS returns the files as the standard library sees them, with ctx governing all calls. Its names
// follow fs.ValidPath, so they have no leading slash. Sys of an fs.FileInfo gives the FileInfo.
func (f *Files) FS(ctx context.Context) fs.StatFS { return standardFS{ctx, f} }

type standardFS struct {
	ctx   context.Context
	files *Files
}

func (s standardFS) lookUp(op, name string) (FileInfo, error) {
	if !fs.ValidPath(name) {
		return FileInfo{}, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	info, err := s.files.Stat(s.ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		err = fs.ErrNotExist // which os.IsNotExist needs bare
	}
	if err != nil {
		return FileInfo{}, &fs.PathError{Op: op, Path: name, Err: err}
	}
	return info, nil
}

func (s standardFS) Stat(name string) (fs.FileInfo, error) {
	info, err := s.lookUp("stat", name)
	if err != nil {
		return nil, err
	}
	return standardInfo{info}, nil
}

func (s standardFS) Open(name string) (fs.File, error) {
	info, err := s.lookUp("open", name)
	if err != nil {
		return nil, err
	}
	if info.Dir {
		return &folder{fs: s, info: info}, nil
	}
	file, err := s.files.OpenInfo(s.ctx, info)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return file, nil
}

// folder is an fs.ReadDirFile.
type folder struct {
	fs    standardFS
	info  FileInfo
	ahead []fs.DirEntry // read, but not yet returned
	after string        // the last name read
	ended bool
}

func (d *folder) Stat() (fs.FileInfo, error) { return standardInfo{d.info}, nil }
func (d *folder) Read([]byte) (int, error)   { return 0, namespace.NotFile(d.info.Path) }
func (d *folder) Close() error               { return nil }

func (d *folder) ReadDir(n int) ([]fs.DirEntry, error) {
	if n <= 0 || len(d.ahead) < n {
		if err := d.readAhead(n); err != nil {
			return nil, &fs.PathError{Op: "readdir", Path: d.info.Path, Err: err}
		}
	}
	if n > 0 && len(d.ahead) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.ahead) {
		n = len(d.ahead)
	}
	entries := d.ahead[:n:n]
	d.ahead = d.ahead[n:]
	return entries, nil
}

// readAhead reads at least n entries, or all, and no fewer than a round trip brings.
func (d *folder) readAhead(n int) error {
	const least = 1000
	if d.ended {
		return nil
	}
	for info, err := range d.fs.files.List(d.fs.ctx, d.info, d.after) {
		if err != nil {
			return err
		}
		d.ahead, d.after = append(d.ahead, fs.FileInfoToDirEntry(standardInfo{info})), path.Base(info.Path)
		if n > 0 && len(d.ahead) >= max(n, least) {
			return nil
		}
	}
	d.ended = true
	return nil
}

type standardInfo struct{ info FileInfo }

func (s standardInfo) Name() string       { return path.Base("." + s.info.Path) }
func (s standardInfo) Size() int64        { return s.info.Size }
func (s standardInfo) Mode() fs.FileMode  { return s.info.Mode }
func (s standardInfo) ModTime() time.Time { return s.info.Modified }
func (s standardInfo) IsDir() bool        { return s.info.Dir }
func (s standardInfo) Sys() any           { return s.info }
