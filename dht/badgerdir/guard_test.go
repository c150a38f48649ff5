package badgerdir

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
)

const guardedKeys = 400

// guarded is a managed database, of which each round of writes sets all keys.
type guarded struct {
	*Guard
	t      *testing.T
	db     *badger.DB
	rounds uint64
}

// openGuarded has no compactions but those of DropPrefix. It calls also, unless that is nil, after the guard's hook.
func openGuarded(t *testing.T, dir string, also func(format string)) *guarded {
	g := &guarded{t: t}
	g.Guard = &Guard{Halt: func(error) {}}
	var err error
	g.db, err = g.Open(badger.DefaultOptions(dir).WithMemTableSize(memTable).WithValueThreshold(threshold).WithValueLogFileSize(1 << 20).
		WithBlockSize(1 << 10).WithNumCompactors(0).WithLogger(hooks{debug: func(format string, _ ...any) {
		if g.Debugf(format); also != nil {
			also(format)
		}
	}}))
	must(t, err)
	g.rounds = g.db.MaxVersion()
	return g
}

func guardedKey(i int) []byte { return fmt.Appendf(nil, "key%04d", i) }

func (g *guarded) write() {
	txn := g.db.NewTransactionAt(g.rounds, true)
	g.rounds++
	for i := range guardedKeys {
		must(g.t, txn.Set(guardedKey(i), fmt.Appendf(nil, "%30d", g.rounds)))
	}
	must(g.t, txn.Set([]byte("~"), nil))
	must(g.t, txn.CommitAt(g.rounds, nil))
}

func (g *guarded) compact() error { return g.DropPrefix([]byte("~")) }

// read fails the test unless n keys from the first one on are as last written, or it returns ErrDamaged.
func (g *guarded) read(first, n int) error {
	var got, want []string
	err := g.Read(g.rounds, badger.IteratorOptions{AllVersions: true}, guardedKey(first), func(it *badger.Iterator) error {
		for previous := []byte(nil); it.ValidForPrefix([]byte("key")) && len(got) < n; it.Next() {
			if item := it.Item(); !bytes.Equal(item.Key(), previous) {
				previous, got = item.KeyCopy(nil), append(got, fmt.Sprint(string(item.Key()), item.Version()))
			}
		}
		return nil
	})
	for i := first; i < min(first+n, guardedKeys); i++ {
		want = append(want, fmt.Sprint(string(guardedKey(i)), g.rounds))
	}
	if err == nil && !slices.Equal(got, want) || err != nil && !errors.Is(err, ErrDamaged) {
		g.t.Fatalf("a read gave %v and %v, want %v", got, err, want)
	}
	return err
}

func TestNoDamageToAnOpenTableGivesAWrongAnswer(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	g := openGuarded(t, dir, nil)
	g.write()
	must(t, g.compact())
	g.write()
	must(t, g.db.Close()) // which leaves a table of level 0 over the older one
	g = openGuarded(t, dir, nil)
	defer func() { must(t, g.db.Close()) }()
	tables := holdTables(g.db)
	if len(tables) != 2 {
		t.Fatalf("there are %d tables", len(tables))
	}
	refused := 0
	for range 400 {
		must(t, g.read(0, guardedKeys)) // so that the indexes have been seen sound
		victim := tables[random.IntN(2)]
		data := victim.Data
		if random.IntN(2) == 0 {
			data = data[len(data)-victim.IndexSize()-16:]
		}
		data = data[random.IntN(len(data)):]
		data = data[:min(len(data), []int{1, 1, 8, 512}[random.IntN(4)])]
		was := bytes.Clone(data)
		for i := range data {
			data[i] ^= byte(1 + random.IntN(255))
		}
		if g.Scrub() == nil {
			t.Fatal("a scrub has missed the damage")
		}
		for first := random.IntN(7); first < guardedKeys; first += 7 {
			if g.read(first, 1+random.IntN(2)*20) != nil {
				refused++
			}
		}
		copy(data, was)
	}
	if refused == 0 {
		t.Error("no read met the damage")
	}
	for _, held := range tables {
		must(t, held.DecrRef())
	}
}

func TestACompactionThatCannotMakeItsTableReplacesNone(t *testing.T) {
	dir := t.TempDir()
	var g *guarded
	g = openGuarded(t, dir, func(format string) {
		if format == beforeTable { // Badger wants the name to be free
			must(t, os.WriteFile(table.NewFilename(nextTable(g.db), dir), nil, 0o600))
		}
	})
	g.census.Polls = 5
	g.write()
	if err := g.compact(); !errors.Is(err, errUnwritten) {
		t.Fatalf("the compaction gave %v", err)
	}
	if err := g.Read(g.rounds, badger.IteratorOptions{}, nil, nil); !errors.Is(err, errUnwritten) {
		t.Errorf("a read gave %v", err)
	}
	copied := t.TempDir() // since the folder stays locked
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	must(t, Mend(copied))
	next := openGuarded(t, copied, nil)
	must(t, next.read(0, guardedKeys))
	must(t, next.db.Close())
}

// Nothing can be allocated for a table, so the process dies if the disk fills just then.
func TestADeathByAFullDiskLosesNothing(t *testing.T) {
	const variable = "BADGERDIR_TEST_FOLDER"
	if dir := os.Getenv(variable); dir != "" {
		g := openGuarded(t, dir, func(format string) {
			if format == beforeTable {
				_ = os.WriteFile(dir+"/../filler", make([]byte, 40<<20), 0o600) // it takes what there is
			}
		})
		g.write()
		t.Fatalf("the compaction ended with %v", g.compact())
	}
	w, _, free := smallDisk(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run", "^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+w.Dir)
	if said, _ := child.CombinedOutput(); !strings.Contains(string(said), "SIGBUS") {
		t.Fatalf("the child said: %s", said)
	}
	free()
	must(t, Mend(w.Dir))
	g := openGuarded(t, w.Dir, nil)
	must(t, g.read(0, guardedKeys))
	must(t, g.db.Close())
}

func TestACompactionWaitsForRoom(t *testing.T) {
	w, fill, free := smallDisk(t)
	freed := make(chan struct{})
	g := openGuarded(t, w.Dir, func(format string) {
		if format == beforeTable {
			fill()
			time.AfterFunc(100*time.Millisecond, func() { free(); close(freed) })
		}
		w.Debugf(format)
	})
	g.write()
	must(t, g.compact())
	<-freed
	must(t, g.read(0, guardedKeys))
	must(t, g.db.Close())
}
