package exchange

import (
	"io"
	"os"

	"github.com/p2pmr/p2pmr/dht/reserve"
	"github.com/p2pmr/p2pmr/shuffle/run"
)

// Disk holds a node's runs, and the copies that it fetches.
type Disk interface {
	// Segments is run.Segments.
	Segments(path string, partition int) ([]run.Segment, error)
	Open(path string) (RunFile, error)
	// Create makes a new file in dir.
	Create(dir string) (path string, file io.WriteCloser, err error)
}

// RunFile is an open run.
type RunFile interface {
	io.ReaderAt
	io.Closer
}

// LocalDisk is the Disk of the operating system.
type LocalDisk struct{}

// Segments implements Disk.
func (LocalDisk) Segments(path string, partition int) ([]run.Segment, error) {
	return run.Segments(path, partition)
}

// Open implements Disk.
func (LocalDisk) Open(path string) (RunFile, error) { return os.Open(path) }

// Create implements Disk. Writes stop short of the node's reserve.
func (LocalDisk) Create(dir string) (string, io.WriteCloser, error) {
	file, err := os.CreateTemp(dir, "fetched-")
	if err != nil {
		return "", nil, err
	}
	return file.Name(), struct {
		io.Writer
		io.Closer
	}{reserve.Scratch(file), file}, nil
}
