package disk

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// hiddenPrefix starts the name of what a transaction has removed, or is copying from another disk.
const hiddenPrefix = ".p2pmr-"

func (t *txn) List(dir string) ([]fsys.Info, error) {
	entries, err := fsys.Local{}.List(t.ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(entries, func(e fsys.Info) bool { return strings.HasPrefix(filepath.Base(e.Path), hiddenPrefix) }), err
}

// do journals a step, and then takes it.
func (t *txn) do(s step, take func() error) error {
	if t.changed = true; !t.locked {
		return errUnlocked
	}
	s.Commit = t.catalog.commits + 1
	if err := t.journal.add(t.site.state(journalName), s); err != nil {
		return err
	}
	return take()
}

func (t *txn) Mkdir(path string) error {
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file, not a folder", path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := t.Mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	return t.do(step{Kind: made, To: []byte(path)}, func() error { return os.Mkdir(path, 0o777) })
}

func (t *txn) rename(kind stepKind, from, to string) error {
	inode, err := inodeOf(from)
	if err != nil {
		return err
	}
	return t.do(step{Kind: kind, From: []byte(from), To: []byte(to), Inode: inode}, func() error { return os.Rename(from, to) })
}

func (t *txn) Remove(path string, _ bool) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if fsys.Holds(path, t.site.state("")) {
		return fmt.Errorf("%s holds the catalog, and cannot be removed; choose a folder of the table's own", path)
	}
	err := t.rename(removed, path, t.site.state(hiddenPrefix+rand.Text()))
	if errors.Is(err, syscall.EXDEV) {
		err = t.rename(removed, path, filepath.Join(filepath.Dir(path), hiddenPrefix+rand.Text()))
	}
	return err
}

func (t *txn) Move(from, to string) error {
	copied, err := t.bring(moved, from, to)
	if copied && err == nil {
		err = t.Remove(from, true)
	}
	return err
}

func (t *txn) Publish(files site.Staged, name, to string) error {
	own, ok := files.(*staged)
	if !ok {
		return errors.New("the files were staged elsewhere")
	}
	_, err := t.bring(published, filepath.Join(own.root, name), to)
	return err
}

// bring gives a file or folder a new name or, if that is on another disk, copies it there.
func (t *txn) bring(kind stepKind, from, to string) (copied bool, _ error) {
	if _, err := os.Lstat(to); err == nil {
		return false, fmt.Errorf("%s: %w", to, fs.ErrExist)
	}
	if err := t.Mkdir(filepath.Dir(to)); err != nil {
		return false, err
	}
	if err := t.rename(kind, from, to); !errors.Is(err, syscall.EXDEV) {
		return false, err
	}
	hidden := filepath.Join(filepath.Dir(to), hiddenPrefix+rand.Text())
	if err := t.do(step{Kind: scratch, To: []byte(hidden)}, func() error { return t.copyTree(from, hidden) }); err != nil {
		return true, err
	}
	return true, t.rename(published, hidden, to)
}

func (t *txn) copyTree(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		target := to + strings.TrimPrefix(path, from)
		if err != nil {
			return err
		} else if entry.IsDir() {
			return os.Mkdir(target, 0o777)
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return fsys.Local{}.Put(t.ctx, fsys.Info{Path: target}, file)
	})
}
