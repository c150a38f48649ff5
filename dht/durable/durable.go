// Package durable makes local files and their names outlast a power cut.
package durable

import (
	"errors"
	"os"
)

// Sync makes a file, or the entries of a folder, durable.
func Sync(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
