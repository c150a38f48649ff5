package store

import (
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4/table"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/dht/kv"
)

func TestACompactionThatCannotMakeItsTableLosesNoBlock(t *testing.T) {
	const variable = "STORE_TEST_FOLDER"
	id := place.BlockID{1}
	if dir := os.Getenv(variable); dir != "" {
		s, err := Open(dir, slog.Default())
		expect(t, err, nil)
		expect(t, put(s, id, []byte("kept")), nil)
		d := s.disk.(*badgerDisk)
		d.log.census.Polls = 5
		// The flush makes the first table, and the compaction wants the next name to be free.
		expect(t, os.WriteFile(table.NewFilename(2, dir), nil, 0o600), nil)
		expect(t, d.Commit([]kv.Write{{Key: []byte{flushKind}}}), nil)
		t.Fatalf("the compaction ended with %v", d.db.DropPrefix([]byte{flushKind}))
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+dir)
	if said, err := child.CombinedOutput(); err == nil || !strings.Contains(string(said), "a table could not be written") {
		t.Fatalf("the child ended with %v, and said: %s", err, said)
	}
	s, err := Open(dir, slog.New(slog.DiscardHandler))
	expect(t, err, nil)
	_, err = s.Find(id, 4)
	expect(t, err, nil)
	expect(t, s.Close(), nil)
}
