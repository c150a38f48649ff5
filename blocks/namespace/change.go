package namespace

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// place is a name in a folder, and the entry under it, if any.
type place struct {
	folder ID
	path   string
	entry  *nspb.Entry
}

func (p place) key() []byte { return entryKey(p.folder, path.Base(p.path)) }

// findPlace returns the place of a path whose folder exists. The transaction depends on every
// entry on the way there.
func findPlace(tx *kv.Txn, path string) (place, error) {
	return placeIn(tx, path, func(dir names) (ID, error) { return findFolder(tx, dir) })
}

// makePlace is findPlace, but makes the folders that are missing.
func makePlace(tx *kv.Txn, path string) (place, error) {
	return placeIn(tx, path, func(dir names) (ID, error) { return makeFolders(tx, tx, dir) })
}

func placeIn(tx *kv.Txn, path string, folder func(names) (ID, error)) (place, error) {
	parts, err := split(path)
	if err != nil {
		return place{}, err
	}
	if len(parts) == 0 {
		return place{}, Refuse(fs.ErrInvalid, "/ cannot be moved, changed or removed; name something inside it")
	}
	at := place{path: parts.String()}
	if at.folder, err = folder(parts.parent()); err != nil {
		return place{}, err
	}
	at.entry, err = get[nspb.Entry](tx, entryKey(at.folder, parts.last()))
	return at, err
}

// findEntry is findPlace for a path that must exist.
func findEntry(tx *kv.Txn, path string) (place, error) {
	at, err := findPlace(tx, path)
	if err == nil && at.entry == nil {
		err = Missing(at.path)
	}
	return at, err
}

// Mkdir makes a folder and those above it, as far as they are missing.
func (t Tree) Mkdir(ctx context.Context, path string) error {
	parts, err := split(path)
	if err != nil {
		return err
	}
	return kv.Update(ctx, t.Store, func(tx *kv.Txn) error {
		_, err := makeFolders(tx, unchecked{ctx, t.Store}, parts)
		return err
	})
}

// Mkdir is Tree.Mkdir as part of a larger transaction.
func Mkdir(tx *kv.Txn, path string) error {
	parts, err := split(path)
	if err == nil {
		_, err = makeFolders(tx, tx, parts)
	}
	return err
}

// Create names written files in dir, which it makes if need be: all of them or none. Of each item
// it uses Name, Ref and Modified. A name that exists gives fs.ErrExist, unless replace is set and it is that
// of a file, which then moves to the trash. The transaction depends on no folder above dir.
func (t Tree) Create(ctx context.Context, dir string, files []Item, replace bool) error {
	parts, err := split(dir)
	if err != nil {
		return err
	}
	files = slices.SortedFunc(slices.Values(files), func(a, b Item) int { return strings.Compare(a.Name, b.Name) })
	for i, file := range files {
		if err := checkName(file.Name); err != nil {
			return err
		}
		if i > 0 && file.Name == files[i-1].Name {
			return Refuse(fs.ErrInvalid, "two files would both be %s; give one another name", fsys.Join(parts.String(), file.Name))
		}
	}
	if len(files) == 1 && t.Known != nil {
		if err := t.tryCreate(ctx, parts, files[0], replace); !errors.Is(err, kv.ErrConflict) {
			return err
		}
	}
	return kv.Update(ctx, t.Store, func(tx *kv.Txn) error {
		folder, err := makeFolders(tx, unchecked{ctx, t.Store}, parts)
		if err == nil && len(files) > 0 {
			err = readAhead(tx, folder, files[0].Name, files[len(files)-1].Name, len(files))
		}
		if err != nil {
			return err
		}
		for _, file := range files {
			at := place{folder: folder, path: fsys.Join(parts.String(), file.Name)}
			if at.entry, err = get[nspb.Entry](tx, at.key()); err != nil {
				return err
			}
			if err := at.create(tx, file, replace); err != nil {
				return err
			}
		}
		return nil
	})
}

// CreateInFolder is Create for one file, but makes no folder. So of it and the removal of its empty
// folder, only one succeeds.
func (t Tree) CreateInFolder(ctx context.Context, dir string, file Item, replace bool) error {
	if err := checkName(file.Name); err != nil {
		return err
	}
	return kv.Update(ctx, t.Store, func(tx *kv.Txn) error {
		at, err := findPlace(tx, fsys.Join(dir, file.Name))
		if err != nil {
			return err
		}
		return at.create(tx, file, replace)
	})
}

func (p place) create(tx *kv.Txn, item Item, replace bool) error {
	file, err := decode[nspb.Ref](item.Ref)
	switch {
	case err != nil:
		return err
	case p.entry.GetDir():
		return NotFile(p.path)
	case p.entry != nil && !replace:
		return Taken(p.path)
	case p.entry != nil:
		p.discard(tx)
	}
	entry, err := listFile(tx, p.folder, file)
	if err != nil {
		return err
	}
	if !item.Modified.IsZero() {
		entry.Modified = item.Modified.UnixNano()
	}
	link(tx, entryKey(p.folder, item.Name), entry)
	return checkTime(item.Modified)
}

// Rename moves a file or a tree to a path that is free, in a folder that exists. It depends on
// every ancestor of the target, so two moves at once cannot tie folders into a loop.
func (t Tree) Rename(ctx context.Context, from, to string) error {
	return t.rename(ctx, from, to, false)
}

// RenameOver is Rename, but in the same step moves what has the new name to the trash: a file for a
// file, or an empty folder for a folder.
func (t Tree) RenameOver(ctx context.Context, from, to string) error {
	return t.rename(ctx, from, to, true)
}

func (t Tree) rename(ctx context.Context, from, to string, replace bool) error {
	return kv.Update(ctx, t.Store, func(tx *kv.Txn) error { return relink(tx, from, to, findPlace, replace) })
}

// Move is Tree.Rename as part of a larger transaction. It makes the folders above the new path.
func Move(tx *kv.Txn, from, to string) error { return relink(tx, from, to, makePlace, false) }

func relink(tx *kv.Txn, from, to string, placeOf func(*kv.Txn, string) (place, error), replace bool) error {
	source, err := findEntry(tx, from)
	if err != nil {
		return err
	}
	if source.entry.Dir && strings.HasPrefix(Clean(to), source.path+"/") {
		return Refuse(fs.ErrInvalid, "%s cannot move into itself; choose a path outside it", source.path)
	}
	target, err := placeOf(tx, to)
	if err != nil {
		return err
	}
	if target.entry != nil {
		if !replace || target.entry.Dir != source.entry.Dir || target.path == source.path {
			return Taken(target.path)
		}
		if err := target.checkEmpty(tx); err != nil {
			return err
		}
		target.discard(tx)
	}
	tx.Delete(source.key())
	link(tx, target.key(), source.entry)
	return nil
}

// checkEmpty refuses a folder that holds something.
func (p place) checkEmpty(tx *kv.Txn) error {
	if !p.entry.Dir {
		return nil
	}
	inside, err := tx.Scan(entriesAfter(idOf(p.entry.Id), ""), 1)
	if len(inside) > 0 {
		return Refuse(syscall.ENOTEMPTY, "%s is a folder that is not empty", p.path)
	}
	return err
}

// Removal says how much Remove may do.
type Removal struct {
	// Recursive allows a folder that is not empty.
	Recursive bool
	// SkipTrash purges at once, so that there is no way back.
	SkipTrash bool
}

// Remove moves a file or a tree to the trash, at the same cost whatever its size.
func (t Tree) Remove(ctx context.Context, path string, how Removal) error {
	return kv.Update(ctx, t.Store, func(tx *kv.Txn) error { return Remove(tx, path, how) })
}

// Remove is Tree.Remove as part of a larger transaction.
func Remove(tx *kv.Txn, path string, how Removal) error {
	at, err := findEntry(tx, path)
	if err != nil {
		return err
	}
	if !how.Recursive {
		if err := at.checkEmpty(tx); err != nil {
			return err
		}
	}
	if how.SkipTrash {
		unlink(tx, at.key(), at.entry)
		doom(tx, at.entry)
	} else {
		at.discard(tx)
	}
	return nil
}
