//go:build !linux

package reserve

import (
	"errors"
	"os"
)

// Allocate gives part of a file its disk blocks, which only Linux can.
func Allocate(*os.File, int64, int64) error { return errors.ErrUnsupported }
