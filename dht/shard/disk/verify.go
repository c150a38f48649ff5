package disk

import (
	"errors"
	"time"
)

const verifyEvery = 10 * time.Minute

var errDamaged = errors.New("a table of the metadata is damaged; check the disk, and bring the node back with `p2pmr cluster rejoin`")

// verify checks all tables. Badger does so as it reads, but takes a bad checksum for the end of the
// table and tells nobody, so keys would seem absent or old.
func (s *badgerStore) verify() (err error) {
	defer func() {
		if recover() != nil { // Badger follows a nil pointer as it words the error
			err = errDamaged
		}
	}()
	if s.verified = time.Now(); s.badger.VerifyChecksum() != nil {
		return errDamaged
	}
	return nil
}
