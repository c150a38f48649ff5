package disk

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/dht/badgerdir"
	"github.com/p2pmr/p2pmr/dht/kv"
)

func TestADamagedTableStopsTheDatabase(t *testing.T) {
	for name, meet := range map[string]func(*DB){
		"in a read": func(db *DB) {
			if err := db.scan(kv.Only([]byte("k0500")), func(_, _ []byte) bool { return true }); !errors.Is(err, badgerdir.ErrDamaged) {
				t.Errorf("the read gave %v", err)
			}
		},
		"in a compaction": func(db *DB) {
			db.Store([]Unit{{{Key: []byte("k0001"), Value: []byte("new")}}}, nil)
			db.tasks.Go(func() { _ = db.store.(*badgerStore).compact() }) // which Close must not wait for
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir, log, failed := t.TempDir(), slog.New(slog.DiscardHandler), make(chan error, 1)
			db, err := Open(dir, log, func(err error) { failed <- err })
			must(t, err)
			var u Unit
			for i := range 1000 {
				u = append(u, kv.Entry{Key: fmt.Appendf(nil, "k%04d", i), Value: fmt.Appendf(nil, "value of %04d%100s", i, "")})
			}
			must(t, db.storeAndWait(t.Context(), u))
			must(t, db.store.(*badgerStore).compact())

			tables, _ := filepath.Glob(filepath.Join(dir, "*.sst"))
			data, err := os.ReadFile(tables[0])
			must(t, err)
			f, err := os.OpenFile(tables[0], os.O_WRONLY, 0)
			must(t, err)
			_, err = f.WriteAt([]byte("rot"), int64(bytes.Index(data, []byte("value of 0500"))))
			must(t, errors.Join(err, f.Close()))

			meet(db)
			if err := <-failed; !strings.Contains(err.Error(), "cluster rejoin") {
				t.Errorf("it stopped with: %v", err)
			}
			must(t, db.Close())
			if _, err := Open(dir, log, nil); !errors.Is(err, badgerdir.ErrDamaged) {
				t.Errorf("the next start gave %v", err)
			}
		})
	}
}
