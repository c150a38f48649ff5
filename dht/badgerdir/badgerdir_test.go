package badgerdir

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"

	"github.com/p2pmr/p2pmr/dht/reserve"
)

const valueSize, threshold, memTable = 64 << 10, 4 << 10, 1 << 20

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// hooks is a logger that passes on what this package is to be given.
type hooks struct{ info, debug func(string, ...any) }

func (hooks) Errorf(string, ...any)   {}
func (hooks) Warningf(string, ...any) {}

func (h hooks) Infof(format string, args ...any) {
	if h.info != nil {
		h.info(format, args...)
	}
}

func (h hooks) Debugf(format string, args ...any) {
	if h.debug != nil {
		h.debug(format, args...)
	}
}

func open(t *testing.T, dir string, h hooks) *badger.DB {
	t.Helper()
	db, err := badger.Open(badger.DefaultOptions(dir).WithLogger(h).WithValueThreshold(threshold).WithMemTableSize(memTable).
		WithValueLogFileSize(16 << 20).WithBlockCacheSize(1 << 20).WithNumCompactors(2).WithNumLevelZeroTables(1))
	must(t, err)
	return db
}

func key(i int) []byte   { return fmt.Appendf(nil, "key%d", i) }
func value(i int) []byte { return bytes.Repeat([]byte{byte(i + 1)}, valueSize) }

func set(db *badger.DB, key, value []byte) error {
	return db.Update(func(txn *badger.Txn) error { return txn.Set(key, value) })
}

// sound counts the first n values that read back.
func sound(db *badger.DB, n int) (count int) {
	txn := db.NewTransaction(false)
	defer txn.Discard()
	for i := range n {
		if item, err := txn.Get(key(i)); err == nil {
			if got, _ := item.ValueCopy(nil); bytes.Equal(got, value(i)) {
				count++
			}
		}
	}
	return count
}

// filled returns a closed database whose first log has n values, and then as many that are removed.
func filled(t *testing.T, dir string, n int) string {
	db := open(t, dir, hooks{})
	for i := range 2 * n {
		must(t, set(db, key(i), value(i)))
	}
	for i := n; i < 2*n; i++ {
		must(t, db.Update(func(txn *badger.Txn) error { return txn.Delete(key(i)) }))
	}
	must(t, db.Close())
	return dir
}

func damageFirstValue(t *testing.T, dir string) {
	must(t, with(valueLog.path(dir, 1), os.O_WRONLY, func(f *os.File) error {
		_, err := f.WriteAt([]byte("rot"), valueSize/2)
		return err
	}))
}

// countGarbage has Badger compact, so that it knows which log to collect.
func countGarbage(t *testing.T, db *badger.DB) {
	// The new table spans all keys, since a compaction while Badger opens moves the old one down with nothing dropped.
	must(t, set(db, []byte("!"), nil))
	must(t, set(db, []byte("~"), nil))
	must(t, db.DropPrefix([]byte("~")))
	must(t, db.Flatten(1))
}

func TestLogsThatACrashLeftEmptyDoNotStopTheStart(t *testing.T) {
	for _, k := range []kind{keyLog, valueLog} {
		dir := filled(t, t.TempDir(), 2)
		must(t, os.WriteFile(k.path(dir, 7), nil, 0o600))
		must(t, Mend(dir))
		db := open(t, dir, hooks{})
		if got := sound(db, 2); got != 2 {
			t.Errorf("with an empty %s, %d values of 2 are left", k.extension, got)
		}
		must(t, db.Close())
	}
}

// Each test of damage also runs without the remedy, which shows whether Badger still needs it.

func TestDamageCostsOneValueAtTheStart(t *testing.T) {
	for mended, want := range map[bool]int{false: 0, true: 9} {
		dir := filled(t, t.TempDir(), 10)
		damageFirstValue(t, dir)
		whole, err := os.Stat(valueLog.path(dir, 1))
		must(t, err)
		must(t, os.Truncate(valueLog.path(dir, 1), 32<<20)) // as a crash leaves it
		if mended {
			must(t, Mend(dir))
		}
		db := open(t, dir, hooks{})
		must(t, Mend(dir)) // which must leave a folder in use alone
		must(t, set(db, key(10), value(10)))
		if got := sound(db, 11); got != want+1 {
			t.Errorf("mended %v: %d values are sound, want %d", mended, got, want+1)
		}
		must(t, db.Close())
		if now, err := os.Stat(valueLog.path(dir, 1)); mended && (err != nil || now.Size() > whole.Size()+4) {
			t.Errorf("the log of %d bytes was not cut back: %v", whole.Size(), err)
		}
	}
}

func TestDamageCostsOneValueInACollection(t *testing.T) {
	for salvaged, want := range map[bool]int{false: 0, true: 9} {
		dir := filled(t, t.TempDir(), 10)
		db := open(t, dir, hooks{info: func(format string, args ...any) {
			if salvaged {
				must(t, Salvage(dir, format, args))
			}
		}})
		damageFirstValue(t, dir)
		countGarbage(t, db)
		must(t, db.RunValueLogGC(0.3))
		if got := sound(db, 10); got != want {
			t.Errorf("salvaged %v: %d values are sound, want %d", salvaged, got, want)
		}
		must(t, db.Close())
	}
}

func TestAFolderIsSyncedAfterEachChangeOfNames(t *testing.T) {
	dir, dealt := t.TempDir(), 0
	var s stamp
	deal := func() error { dealt++; return nil }
	for i := range 50 { // many within one tick of the clock
		must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), nil, 0o600))
		must(t, s.ifChanged(dir, deal))
	}
	must(t, os.Chtimes(dir, time.Time{}, time.Now().Add(-time.Hour)))
	for range 3 {
		must(t, s.ifChanged(dir, deal))
	}
	if dealt != 51 {
		t.Errorf("51 changes were dealt with %d times", dealt)
	}
}

// smallDisk returns a folder on a disk of its own, and what fills that disk and frees it again.
func smallDisk(t *testing.T) (w *Writer, fill, free func()) {
	disk := t.TempDir()
	if printed, err := exec.CommandContext(t.Context(), "mount", "-t", "tmpfs", "-o", "size=40m", "p2pmr-test", disk).CombinedOutput(); err != nil {
		t.Skipf("a tmpfs cannot be mounted here, so full disks are not tested: %v: %s", err, printed)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(disk, 0)) })
	dir, filler := filepath.Join(disk, "db"), filepath.Join(disk, "filler")
	r, err := reserve.Open(dir, 0, 0)
	must(t, err)
	fill = func() {
		if err := os.WriteFile(filler, make([]byte, 40<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("filling the disk gave %v", err)
		}
	}
	return &Writer{Dir: dir, Reserve: r, Threshold: threshold, MemTable: memTable}, fill, func() { _ = os.Remove(filler) }
}

func one(key, value []byte) func(func(key, value []byte) bool) {
	return func(yield func(key, value []byte) bool) { yield(key, value) }
}

// Where these tests fail, the process dies of SIGBUS.

func TestAWriteOutlivesADiskThatFillsAfterTheCheck(t *testing.T) {
	w, fill, free := smallDisk(t)
	db := open(t, w.Dir, hooks{})
	for i, v := range [][]byte{value(0), bytes.Repeat([]byte{1}, threshold-1), bytes.Repeat([]byte{1}, 3<<20)} {
		must(t, w.Write(one(key(i), v), func() error { fill(); return set(db, key(i), v) }))
		free()
	}
	fill()
	large := make([]byte, 4<<20)
	if err := w.Write(one(key(3), large), func() error { return set(db, key(3), large) }); !errors.Is(err, reserve.ErrFull) {
		t.Errorf("a write to a full disk gave %v", err)
	}
	free()
	must(t, db.Close())
}

func TestACollectionWaitsForRoom(t *testing.T) {
	w, fill, free := smallDisk(t)
	filled(t, w.Dir, 60)
	waited := false
	db := open(t, w.Dir, hooks{debug: w.Debugf, info: func(format string, _ ...any) {
		if format == rewriting {
			fill()
			waited = true
			time.AfterFunc(100*time.Millisecond, free)
		}
	}})
	countGarbage(t, db)
	must(t, w.Collect(func() error { return db.RunValueLogGC(0.3) }))
	if got := sound(db, 60); got != 60 || !waited {
		t.Errorf("%d values of 60 are sound, and the disk was filled: %v", got, waited)
	}
	must(t, db.Close())
}

func TestNoTableIsBegunWhileAnotherProgramFillsTheDisk(t *testing.T) {
	w, fill, free := smallDisk(t)
	db, small := open(t, w.Dir, hooks{}), bytes.Repeat([]byte{1}, threshold-1)
	written := 0
	write := func() error {
		return w.Write(one(key(written), small), func() error { written++; return set(db, key(written), small) })
	}
	for written < 3*memTable/len(small) { // Badger takes the files that are made ahead for its own
		must(t, write())
	}
	countGarbage(t, db)
	must(t, write())
	fill()
	must(t, w.Reserve.Ensure(0))
	var err error
	for written = 0; err == nil; {
		err = write()
	}
	if !errors.Is(err, reserve.ErrFull) || written < memTable/3/len(small) {
		t.Errorf("after %d writes to a full disk: %v", written, err)
	}
	free()
	must(t, db.Close())
}
