package journal

import (
	"io"
	"os"
	"path/filepath"

	"github.com/p2pmr/p2pmr/dht/durable"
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
func (d Dir) Sync() error { return durable.Sync(string(d)) }
