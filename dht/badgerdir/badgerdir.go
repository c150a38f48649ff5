// Package badgerdir looks after the files of a Badger database where Badger itself does not. It
// knows their names and layout, and a few of Badger's log messages and private fields, all of which its tests hold.
package badgerdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// kind is one of Badger's two series of logs.
type kind struct {
	extension string
	digits    int
}

// A log of keys belongs to a memtable. One of values outlives it.
var keyLog, valueLog = kind{".mem", 5}, kind{".vlog", 6}

// logHeader is the size of an empty log.
const logHeader = 20

func (k kind) path(dir string, number int) string {
	return filepath.Join(dir, fmt.Sprintf("%0*d%s", k.digits, number, k.extension))
}

// newest returns the highest number among names, or 0.
func (k kind) newest(names []string) (highest int) {
	for _, name := range names {
		if digits, ok := strings.CutSuffix(name, k.extension); ok {
			number, _ := strconv.Atoi(digits) // Badger refuses any other name
			highest = max(highest, number)
		}
	}
	return highest
}

func list(dir string) (names []string, _ error) {
	err := with(dir, os.O_RDONLY, func(f *os.File) (err error) {
		names, err = f.Readdirnames(0)
		return err
	})
	return names, err
}

func with(path string, flag int, use func(*os.File) error) error {
	f, err := os.OpenFile(path, flag, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(use(f), f.Close())
}

// clockGrain is longer than a tick of the clock that file systems take their times from.
const clockGrain = 20 * time.Millisecond

// stamp is the time of a folder's last change that has been dealt with.
type stamp struct{ changed time.Time }

// ifChanged calls deal unless the folder has the same names as when it last succeeded.
func (s *stamp) ifChanged(dir string, deal func() error) error {
	now := time.Now()
	info, err := os.Stat(dir)
	if err != nil || info.ModTime().Equal(s.changed) {
		return err
	}
	if err = deal(); err == nil && now.Sub(info.ModTime()).Abs() > clockGrain { // or the next change might bear the same time
		s.changed = info.ModTime()
	}
	return err
}
