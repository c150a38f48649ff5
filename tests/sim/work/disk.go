package work

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/p2pmr/p2pmr/shuffle/exchange"
	"github.com/p2pmr/p2pmr/shuffle/run"
)

// disk is one process's scratch. A real node empties that when it starts, so nothing needs to last.
type disk map[string]folder

type folder map[string]*file

type file struct {
	bytes.Buffer
	ends []int64 // of each partition, in a run
}

func (*file) Close() error { return nil }

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(f.Bytes()).ReadAt(p, offset)
}

func (d disk) find(name string) (*file, error) {
	if f := d[path.Dir(name)][path.Base(name)]; f != nil {
		return f, nil
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

func (d disk) add(name string, f *file) error {
	in := d[path.Dir(name)]
	if in == nil {
		return &fs.PathError{Op: "create", Path: name, Err: fs.ErrNotExist}
	}
	if in[path.Base(name)] != nil {
		return &fs.PathError{Op: "create", Path: name, Err: fs.ErrExist}
	}
	in[path.Base(name)] = f
	return nil
}

// Segments implements exchange.Disk.
func (d disk) Segments(name string, partition int) ([]run.Segment, error) {
	f, err := d.find(name)
	if err != nil {
		return nil, err
	}
	s := run.Segment{Path: name}
	if partition > 0 {
		s.Offset = f.ends[partition-1]
	}
	if s.Length = f.ends[partition] - s.Offset; s.Length == 0 {
		return nil, nil
	}
	return []run.Segment{s}, nil
}

// Open implements exchange.Disk.
func (d disk) Open(name string) (exchange.RunFile, error) { return d.find(name) }

// Create implements exchange.Disk.
func (d disk) Create(dir string) (string, io.WriteCloser, error) {
	name, f := path.Join(dir, fmt.Sprint("fetched-", len(d[dir]))), &file{}
	return name, f, d.add(name, f)
}
