// Package reserve keeps Badger from meeting a full disk. It writes through mapped memory, where a
// full disk raises SIGBUS and ends the process.
//
// As a disk fills, blocks stop first (at Margin), then the scratch files of jobs (at ScratchMargin).
// Metadata and the removal of blocks go on in what is left. If another program takes that too, each
// database draws on a file that it has set aside. Package badgerdir deals with a program that does
// so during a write.
package reserve

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// Margin is how much of a disk new blocks leave free. Only space beyond it is set aside.
	Margin = 128 << 20
	// ScratchMargin is how much the jobs on a node leave free.
	ScratchMargin = 64 << 20
	// FileName names the file that holds a reserve.
	FileName = "reserve"

	// step is the least by which a reserve changes, so that small writes seldom change it.
	step = 1 << 20
)

// ErrFull says that a write does not fit.
var ErrFull = errors.New("the disk is full")

// Reserve is space that is set aside in a file. It is safe for concurrent use.
type Reserve struct {
	dir  string
	size int64

	mu   sync.Mutex
	held int64
	// filled is when the disk was last found full to the brim.
	filled atomic.Pointer[time.Time]
}

// Open keeps up to size bytes in dir, which it makes if need be. It fails unless need bytes can be freed.
func Open(dir string, size, need int64) (*Reserve, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	r := &Reserve{dir: dir, size: size}
	r.held = r.length()
	if err := r.Ensure(need); errors.Is(err, ErrFull) {
		return nil, fmt.Errorf("%w and the node's reserve is spent; free %d MiB on it", err, need>>20+1)
	} else if err != nil {
		return nil, err
	}
	return r, nil
}

// Ensure sees to it that need bytes of the disk are free, or returns ErrFull. It gives up as much of
// the reserve as that takes, and builds the reserve up again when there is space to spare.
func (r *Reserve) Ensure(need int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	free, err := r.measure(need)
	if err != nil {
		return err
	}
	held, ok := plan(r.size, r.held, free, need)
	if !ok {
		return ErrFull
	}
	if held == r.held {
		return nil
	}
	err = r.resize(held)
	if r.held = r.length(); free >= need {
		return nil // a reserve that could not grow stops no write
	}
	return err
}

// plan returns how much to hold, and whether need bytes are then free. A reserve that is too small
// to help is kept, since whatever filled the disk would take it too.
func plan(size, held, free, need int64) (int64, bool) {
	if free < need {
		if free+held < need {
			return held, false
		}
		return max(0, held-(need-free)-step), true
	}
	if spare := free - max(need, Margin); spare >= step {
		return min(size, held+spare), true
	}
	return held, true
}

func (r *Reserve) path() string { return filepath.Join(r.dir, FileName) }

func (r *Reserve) length() int64 {
	info, err := os.Stat(r.path())
	if err != nil {
		return 0
	}
	return info.Size()
}

func (r *Reserve) resize(size int64) error {
	if size < r.held {
		return os.Truncate(r.path(), size)
	}
	f, err := os.OpenFile(r.path(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(extend(f, r.held, size), f.Close())
}

// Free returns how many bytes this user may still write to the disk that holds path.
func Free(path string) (int64, error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(path, &disk); err != nil {
		return 0, &fs.PathError{Op: "measure", Path: path, Err: err}
	}
	return int64(disk.Bavail * uint64(disk.Bsize)), nil
}

// Taken returns the disk space of the files in dir that have an extension. Badger's are sparse, so
// their lengths say little.
func Taken(dir, extension string) (bytes int64) {
	entries, _ := os.ReadDir(dir) // a missing folder takes none
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != extension {
			continue
		}
		if info, err := entry.Info(); err == nil {
			if stat, ok := info.Sys().(*syscall.Stat_t); ok {
				bytes += stat.Blocks * 512
			}
		}
	}
	return bytes
}
