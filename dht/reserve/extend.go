package reserve

import (
	"crypto/rand"
	"io"
	"os"
)

// extend makes a file that is open for appending take more of the disk.
func extend(f *os.File, from, to int64) error {
	if Allocate(f, 0, to) == nil {
		return f.Truncate(to)
	}
	_, err := io.CopyN(f, rand.Reader, to-from) // zeros would be compressed away
	return err
}
