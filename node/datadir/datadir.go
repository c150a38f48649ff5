// Package datadir keeps a data folder: private, marked with what it holds and in which version,
// and used by one process at a time.
package datadir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/p2pmr/p2pmr/dht/durable"
)

// Kind is what a folder holds.
type Kind string

// The kinds of folder.
const (
	Node         Kind = "node"
	LocalCluster Kind = "local-cluster"
)

// The marker is one line: "p2pmr KIND VERSION".
const markerFile = "format"

// Version is that of the folder. It must rise with any change inside that an older p2pmr cannot
// read, since only this check comes before anything is opened.
const Version = 1

// commands names what runs each kind of folder.
var commands = map[Kind]string{Node: "p2pmr node", LocalCluster: "p2pmr cluster up"}

// Dir is the absolute path of a folder that this process has claimed.
type Dir string

// Claim makes path a folder of the given kind if it is missing or empty, and locks it until this
// process ends.
func Claim(path string, kind Kind) (Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	// Checked before the lock, so that nothing is added to a stranger's folder.
	if _, err := Holds(path, kind); err != nil {
		return "", err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return "", unusable(path, err)
	}
	if err := lock(path); err != nil {
		return "", err
	}
	d := Dir(path)
	if marked, err := Holds(path, kind); marked || err != nil {
		return d, err
	}
	if err := os.Chmod(path, 0o700); err != nil {
		return "", unusable(path, err)
	}
	if err := d.Write(markerFile, fmt.Appendf(nil, "p2pmr %s %d\n", kind, Version)); err != nil {
		return "", err
	}
	_ = durable.Sync(filepath.Dir(path)) // a parent that we may not read is not one that we have just added to
	return d, nil
}

// Holds reports whether path is a folder of the given kind, or else missing or empty. Anything
// else is an error. It changes nothing.
func Holds(path string, kind Kind) (bool, error) {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, unusable(path, err)
	}
	var found Kind
	var foundVersion int
	marker, err := os.ReadFile(filepath.Join(path, markerFile))
	if errors.Is(err, fs.ErrPermission) {
		return false, unusable(path, err)
	}
	if _, err := fmt.Sscanf(string(marker), "p2pmr %s %d", &found, &foundVersion); err != nil {
		for _, entry := range entries {
			if !isClutter(entry.Name()) {
				return false, fmt.Errorf("%s is not a p2pmr data folder and is not empty (it holds %q); give --dir a new or empty folder", path, entry.Name())
			}
		}
		return false, nil
	}
	if foundVersion > Version {
		return false, fmt.Errorf("the data folder %s is in format %d, and this p2pmr reads none after %d; run the newer p2pmr that wrote it", path, foundVersion, Version)
	}
	if foundVersion != Version || commands[found] == "" {
		return false, fmt.Errorf("the data folder %s is marked %q, which this p2pmr does not know; run the p2pmr that wrote it", path, fmt.Sprint(found, " ", foundVersion))
	}
	if found != kind {
		return false, fmt.Errorf("the data folder %s belongs to `%s`; use that command, or give --dir another folder", path, commands[found])
	}
	return true, nil
}

// isClutter knows what file systems, and a Claim that was cut short, leave in an empty folder.
func isClutter(name string) bool {
	return name == "lost+found" || name == ".DS_Store" || name == lockFile || strings.HasPrefix(name, "."+markerFile)
}

func unusable(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot use %s as a data folder: %w; give --dir a folder that this user owns", path, err)
}

// Path returns the path of something in the folder.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// Sub makes a folder inside d, if it is not there, and returns its path.
func (d Dir) Sub(name string) (string, error) {
	if err := os.MkdirAll(d.Path(name), 0o700); err != nil {
		return "", unusable(string(d), err)
	}
	return d.Path(name), durable.Sync(string(d))
}

// Write replaces a file durably, so that a reader sees all of the old one or all of the new. Only
// this user may read it.
func (d Dir) Write(name string, data []byte) error {
	if old, err := os.ReadFile(d.Path(name)); err == nil && bytes.Equal(old, data) {
		return nil
	}
	if err := d.replace(name, data); err != nil {
		return fmt.Errorf("cannot write %s: %w", d.Path(name), err)
	}
	return nil
}

func (d Dir) replace(name string, data []byte) error {
	f, err := renameio.TempFile(string(d), d.Path(name)) // always mode 0600
	if err != nil {
		return err
	}
	defer f.Cleanup() //nolint:errcheck // It acts only after a failure, which is the one to report.
	if _, err := f.Write(data); err != nil {
		return err
	}
	if err := f.CloseAtomicallyReplace(); err != nil {
		return err
	}
	return durable.Sync(string(d))
}
