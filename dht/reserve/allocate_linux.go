package reserve

import (
	"os"

	"golang.org/x/sys/unix"
)

// Allocate gives n bytes of a file, from an offset on, their disk blocks. Its size stays as it is.
func Allocate(f *os.File, offset, n int64) error {
	for {
		if err := unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_KEEP_SIZE, offset, n); err != unix.EINTR {
			return err
		}
	}
}
