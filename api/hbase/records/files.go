package records

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"sync"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// The sizes that plans take a region and a single row to have, since those are not known.
const (
	regionSize = 64 << 20
	rowSize    = 256 << 10
)

// Files shows each address as a folder, with a file for each region in its range. Other paths are those of Others.
type Files struct {
	// Tables is called only once a table is used.
	Tables func() model.Tables
	Others fsys.FS
}

// describe returns an address, if its table can be used and has the families that it names.
func (f Files) describe(ctx context.Context, path string) (Address, error) {
	a, err := ParseAddress(path)
	if err != nil {
		return a, err
	}
	schema, err := f.Tables().Describe(ctx, a.Table)
	if errors.Is(err, model.ErrNotFound) {
		return a, fmt.Errorf("%w; list or create tables with `p2pmr table`", err)
	} else if err != nil {
		return a, err
	} else if schema.Disabled {
		return a, fmt.Errorf("the table %s is disabled; enable it first", a.Table)
	}
	for _, c := range a.Columns {
		if _, err := schema.Family(c.Family); err != nil {
			return a, fmt.Errorf("the table %s has no family %s; name another, or add it with alter", a.Table, c.Family)
		}
	}
	return a, nil
}

// Stat describes a path. A table that cannot be used is an error, but never fs.ErrNotExist.
func (f Files) Stat(ctx context.Context, path string) (fsys.Info, error) {
	if !fsys.IsTable(path) {
		return f.Others.Stat(ctx, path)
	}
	_, err := f.describe(ctx, path)
	return fsys.Info{Path: path, Dir: true}, err
}

// List returns the entries of a folder.
func (f Files) List(ctx context.Context, dir string) ([]fsys.Info, error) {
	if !fsys.IsTable(dir) {
		return f.Others.List(ctx, dir)
	}
	return fsys.Collect(f.Entries(ctx, dir))
}

// Entries ranges over the entries of a folder.
func (f Files) Entries(ctx context.Context, dir string) iter.Seq2[fsys.Info, error] {
	if !fsys.IsTable(dir) {
		return fsys.Entries(ctx, f.Others, dir)
	}
	return func(yield func(fsys.Info, error) bool) {
		a, err := ParseAddress(dir)
		var regions []model.Region
		if err == nil {
			regions, err = f.Tables().Regions(ctx, a.Table)
		}
		if err != nil {
			yield(fsys.Info{}, err)
			return
		}
		for i, region := range regions {
			own := a
			if own.Narrow(region.Start, region.End); len(own.Stop) > 0 && bytes.Compare(own.Start, own.Stop) >= 0 {
				continue
			}
			file := fsys.Info{Path: fmt.Sprintf("%s/region-%05d", dir, i), Size: regionSize, Ref: []byte(region.Leader + " " + own.String())}
			if string(own.Stop) == string(own.Start)+"\x00" {
				file.Size = rowSize
			}
			if !yield(file, nil) {
				return
			}
		}
	}
}

// Open opens a file. That of a region is read once, in order, and ends wherever its rows do.
func (f Files) Open(ctx context.Context, file fsys.Info) (fsys.File, error) {
	if !fsys.IsTable(file.Path) {
		return f.Others.Open(ctx, file)
	}
	a, err := ParseAddress(strings.TrimPrefix(string(file.Ref), fsys.RegionLeader(file)+" "))
	if err != nil {
		return nil, err
	}
	r := &regionFile{}
	r.next, r.stop = iter.Pull2(f.Tables().Scan(ctx, a.Table, a.Scan))
	return r, nil
}

// regionFile is the lines of a scan.
type regionFile struct {
	mu         sync.Mutex
	next       func() (model.Row, error, bool)
	stop       func()
	line, left []byte
	at         int64
	err        error
}

func (r *regionFile) ReadAt(p []byte, offset int64) (n int, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if offset != r.at {
		return 0, errors.New("a table can be read only as lines, in order")
	}
	for n < len(p) && r.err == nil {
		if len(r.left) == 0 {
			r.err = r.advance()
		}
		copied := copy(p[n:], r.left)
		n, r.left = n+copied, r.left[copied:]
	}
	r.at += int64(n)
	return n, r.err
}

func (r *regionFile) advance() error {
	row, err, more := r.next()
	if !more {
		return io.EOF
	} else if err != nil {
		if errors.Is(err, io.EOF) { // that of a connection must not pass for the region's
			return fmt.Errorf("the scan broke off: %s", err.Error())
		}
		return err
	}
	r.line = AppendKey(r.line[:0], row.Key)
	for _, c := range row.Cells {
		r.line = AppendCell(r.line, c)
	}
	r.line = append(r.line, '\n')
	r.left = r.line
	return nil
}

func (r *regionFile) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stop()
	return nil
}
