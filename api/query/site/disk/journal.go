package disk

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/p2pmr/p2pmr/dht/durable"
)

// The journal has a line of JSON for each change to files, synced before the change is made. A
// rename names its inode, so it is undone only if it happened, however often that is tried.
const journalName = "journal"

type stepKind string

const (
	made      stepKind = "made" // a folder
	moved     stepKind = "moved"
	published stepKind = "published" // moved from a place that does not outlive its process
	removed   stepKind = "removed"   // moved to a hidden name
	scratch   stepKind = "scratch"   // a hidden copy
)

type step struct {
	Commit   int64
	Kind     stepKind
	From, To []byte // a path may hold any bytes
	Inode    uint64
}

type journal struct {
	file    *os.File
	folders map[string]bool // that have changed
}

func (j *journal) add(path string, s step) (err error) {
	if j.file == nil {
		if j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
			return err
		}
		if j.folders = map[string]bool{}; durable.Sync(filepath.Dir(path)) != nil {
			return fmt.Errorf("cannot sync the folder of %s", path)
		}
	}
	if j.folders[filepath.Dir(string(s.To))] = true; s.From != nil {
		j.folders[filepath.Dir(string(s.From))] = true
	}
	if err := json.NewEncoder(j.file).Encode(s); err != nil {
		return err
	}
	return j.file.Sync()
}

func (j *journal) syncFolders() error {
	for dir := range j.folders {
		if err := durable.Sync(dir); err != nil && !errors.Is(err, fs.ErrNotExist) { // it has moved since
			return err
		}
	}
	return nil
}

func (j *journal) close() error {
	if j.file == nil {
		return nil
	}
	return j.file.Close()
}

func inodeOf(path string) (uint64, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return 0, err
	}
	return info.Sys().(*syscall.Stat_t).Ino, nil
}

// settle finishes the last transaction, whether or not its process lived: it drops what one that
// committed has removed, and undoes one that did not.
func (s *Site) settle() error {
	text, err := os.ReadFile(s.state(journalName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	c, err := s.load()
	if err == nil && c.commits > 0 { // its writer may have been killed before the sync
		err = durable.Sync(s.state(catalogName))
	}
	if err != nil {
		return err
	}
	for _, line := range slices.Backward(slices.Collect(bytes.Lines(text))) {
		var taken step
		switch {
		case json.Unmarshal(line, &taken) != nil: // cut short, and so never taken
		case taken.Commit > c.commits:
			err = taken.undo()
		case taken.Kind == removed:
			err = os.RemoveAll(string(taken.To))
		}
		if err != nil {
			return fmt.Errorf("finish the last statement in %s: %w", s.Folder, err)
		}
	}
	return os.Remove(s.state(journalName))
}

func (s step) undo() error {
	from, to := string(s.From), string(s.To)
	switch inode, _ := inodeOf(to); {
	case s.Kind == made:
		_ = syscall.Rmdir(to) // it stays if someone else has put something in it
		return nil
	case s.Kind == scratch:
		return os.RemoveAll(to)
	case inode != s.Inode:
		return nil
	case s.Kind == published:
		return errors.Join(os.RemoveAll(to), durable.Sync(filepath.Dir(to)))
	}
	return errors.Join(os.Rename(to, from), durable.Sync(filepath.Dir(from)))
}
