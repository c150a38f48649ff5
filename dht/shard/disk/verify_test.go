package disk

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
)

func TestADamagedTableIsNotTakenForAbsentKeys(t *testing.T) {
	dir, log, fail := t.TempDir(), slog.New(slog.DiscardHandler), func(err error) { t.Error(err) }
	db, err := Open(dir, log, fail)
	must(t, err)
	var u Unit
	for i := range 1000 {
		u = append(u, Unit{{Key: fmt.Appendf(nil, "k%04d", i), Value: fmt.Appendf(nil, "value of %04d%100s", i, "")}}...)
	}
	must(t, db.storeAndWait(t.Context(), u))
	must(t, db.Close())

	tables, _ := filepath.Glob(filepath.Join(dir, "*.sst"))
	data, err := os.ReadFile(tables[0])
	must(t, err)
	data[bytes.Index(data, []byte("value of 0500"))]++
	must(t, os.WriteFile(tables[0], data, 0o600))
	if _, err := Open(dir, log, fail); !errors.Is(err, errDamaged) {
		t.Errorf("got %v", err)
	}
}
