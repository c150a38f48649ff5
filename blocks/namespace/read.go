package namespace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"math"
	"time"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// Tree is the namespace in a store. Each of its changes is one transaction.
type Tree struct {
	Store kv.Store
	// Known, if set, saves calls.
	Known *Known
}

// Info describes a file or a folder. Its Path is clean.
type Info struct {
	fsys.Info
	ID        ID
	Mode      fs.FileMode // permission bits, and fs.ModeDir
	Owner     string
	Group     string
	Accessed  time.Time // Modified, unless it was set: reading does not change it
	Replicas  int
	BlockSize int64
}

func describe(path string, e *nspb.Entry) Info {
	ref := &nspb.Ref{Id: e.Id, Replicas: e.Replicas}
	if e.Sole != nil {
		ref.Page = &nspb.Page{Blocks: []*nspb.Block{e.Sole}}
	}
	mode := fs.FileMode(e.Mode)
	if e.Dir {
		mode |= fs.ModeDir
	}
	return Info{
		Info: fsys.Info{Path: path, Dir: e.Dir, Size: e.Size, Modified: time.Unix(0, e.Modified), Ref: encode(ref)},
		ID:   idOf(e.Id), Mode: mode, Owner: e.Owner, Group: e.Group, Accessed: time.Unix(0, cmp.Or(e.Accessed, e.Modified)),
		Replicas: int(e.Replicas), BlockSize: e.BlockSize,
	}
}

func describeChild(dir string, stored kv.Entry) (Info, error) {
	entry, err := decode[nspb.Entry](stored.Value)
	if err != nil {
		return Info{}, err
	}
	return describe(fsys.Join(dir, entryName(stored.Key)), entry), nil
}

func stat(from getter, path string) (Info, error) {
	parts, err := split(path)
	if err != nil {
		return Info{}, err
	}
	entry, err := lookUp(from, parts)
	if err != nil {
		return Info{}, err
	}
	return describe(parts.String(), entry), nil
}

// Stat describes a path, with one read for its last name and for each folder that is not known.
func (t Tree) Stat(ctx context.Context, path string) (Info, error) {
	info, _, err := t.find(ctx, path, false)
	return info, err
}

// Fetch is Stat for a file that is about to be read. The page of a very small one comes along, if
// that takes no other call.
func (t Tree) Fetch(ctx context.Context, path string) (Info, *nspb.Page, error) {
	return t.find(ctx, path, true)
}

// Entries ranges over those of a folder's entries whose names follow after, in byte order. It
// reads them a page at a time, and follows the folder if that is renamed.
func (t Tree) Entries(ctx context.Context, dir Info, after string) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		if !dir.Dir {
			yield(Info{}, NotFolder(dir.Path))
			return
		}
		for stored, err := range kv.All(ctx, t.Store, entriesAfter(dir.ID, after)) {
			var info Info
			if err == nil {
				info, err = describeChild(dir.Path, stored)
			}
			if !yield(info, err) || err != nil {
				return
			}
		}
	}
}

// Page returns the page of a file that holds the byte at offset, or nil if the file was purged.
func (t Tree) Page(ctx context.Context, file ID, offset int64) (*nspb.Page, error) {
	for r := pagesFrom(file, offset); !r.Empty(); {
		found, err := t.Store.Read(ctx, r, 1)
		if err != nil {
			return nil, err
		}
		if len(found.Entries) > 0 {
			page, err := decode[nspb.Page](found.Entries[0].Value)
			if err != nil || page.Start > offset {
				return nil, err
			}
			return page, nil
		}
		r.Start = found.Check.Range.End
	}
	return nil, nil
}

// Within returns the tree as a transaction sees it, for checks that must still hold when that
// commits. It cannot open files.
func Within(tx *kv.Txn) fsys.FS { return within{tx} }

type within struct{ tx *kv.Txn }

func (w within) Stat(_ context.Context, path string) (fsys.Info, error) {
	info, err := stat(w.tx, path)
	return info.Info, err
}

func (w within) List(_ context.Context, path string) ([]fsys.Info, error) {
	dir, err := stat(w.tx, path)
	if err != nil {
		return nil, err
	}
	if !dir.Dir {
		return nil, NotFolder(dir.Path)
	}
	stored, err := w.tx.Scan(entriesAfter(dir.ID, ""), math.MaxInt32)
	infos := make([]fsys.Info, len(stored))
	for i := range stored {
		info, err := describeChild(dir.Path, stored[i])
		if err != nil {
			return nil, err
		}
		infos[i] = info.Info
	}
	return infos, err
}

func (within) Open(_ context.Context, file fsys.Info) (fsys.File, error) {
	return nil, Refuse(errors.ErrUnsupported, "%s cannot be read inside a transaction", file.Path)
}
