package journal

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// Folder holds a journal's files.
type Folder interface {
	// OpenFile takes the flags of os.OpenFile.
	OpenFile(name string, flag int) (File, error)
	// Sync makes the names of the files durable.
	Sync() error
}

// File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// Dir is a Folder of the operating system.
type Dir string

// OpenFile implements Folder.
func (d Dir) OpenFile(name string, flag int) (File, error) {
	f, err := os.OpenFile(filepath.Join(string(d), name), flag, 0o600)
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Sync implements Folder.
func (d Dir) Sync() error {
	folder, err := os.Open(string(d))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
