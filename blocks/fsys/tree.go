package fsys

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/dht/durable"
)

// Tree is an FS that can be written: the local disk, a cluster or an object store. It is safe for
// concurrent use.
type Tree interface {
	FS
	// Put stores all that from holds as the file at file.Path, and makes the folders above it. The
	// file replaces an old one whole, or if Put fails not at all. file.Size is what to expect, or 0
	// if that is unknown. A tree that can keeps file.Modified, unless it is zero.
	Put(ctx context.Context, file Info, from io.Reader) error
	// Mkdir makes a folder and those above it, in a tree that has empty folders.
	Mkdir(ctx context.Context, dir string) error
	// Remove removes a file, or if entry.Dir a folder with all that it holds. A missing one is no error.
	Remove(ctx context.Context, entry Info) error
	// Sweep drops what killed calls of Put have left in and below dir. Where it cannot tell whether
	// a writer lives, it takes one that has been silent for idle to be dead.
	Sweep(ctx context.Context, dir string, idle time.Duration) error
}

// PartialPrefix starts the name of a local file that Put has not finished.
const PartialPrefix = ".p2pmr-partial-"

// Put writes under a hidden name, syncs and renames. A file that is replaced passes on its permissions.
func (l Local) Put(ctx context.Context, file Info, from io.Reader) error {
	dir := parent(file.Path)
	if err := l.Mkdir(ctx, dir); err != nil {
		return err
	}
	partial, err := os.OpenFile(Join(dir, PartialPrefix+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer partial.Close() // after the sync, it has nothing to report
	defer os.Remove(partial.Name())
	_ = syscall.Flock(int(partial.Fd()), syscall.LOCK_EX) // on a disk with no locks, Sweep goes by age
	if old, absent := os.Stat(file.Path); absent == nil {
		err = partial.Chmod(old.Mode().Perm())
	}
	if err == nil {
		_, err = io.Copy(partial, from)
	}
	if err == nil {
		err = errors.Join(os.Chtimes(partial.Name(), time.Time{}, file.Modified), partial.Sync(), context.Cause(ctx))
	}
	if err == nil {
		err = os.Rename(partial.Name(), file.Path)
	}
	if err != nil {
		return err
	}
	return durable.Sync(dir)
}

// parent is filepath.Dir, but keeps "..", as Join does.
func parent(path string) string {
	if dir, _ := filepath.Split(path); dir != "" {
		return dir
	}
	return "."
}

// Mkdir implements Tree.
func (Local) Mkdir(_ context.Context, dir string) error { return os.MkdirAll(dir, 0o777) }

// Remove removes a link, and never what that leads to.
func (Local) Remove(_ context.Context, entry Info) error { return os.RemoveAll(entry.Path) }

// Sweep removes the partial files that no process has locked.
func (Local) Sweep(ctx context.Context, dir string, idle time.Duration) error {
	return filepath.WalkDir(Join(dir, "."), func(path string, e fs.DirEntry, unreadable error) error {
		if unreadable != nil || !e.Type().IsRegular() || !strings.HasPrefix(e.Name(), PartialPrefix) {
			return context.Cause(ctx)
		}
		if partial, err := os.Open(path); err == nil {
			defer partial.Close()
			if abandoned(partial, idle) {
				return os.RemoveAll(path)
			}
		}
		return nil
	})
}

func abandoned(partial *os.File, idle time.Duration) bool {
	err := syscall.Flock(int(partial.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == nil || errors.Is(err, syscall.EWOULDBLOCK) {
		return err == nil
	}
	info, err := partial.Stat()
	return err == nil && time.Since(info.ModTime()) > idle
}
