package disk

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, fail func(error)) *DB {
	db, err := Open(t.TempDir(), slog.New(slog.DiscardHandler), fail)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func write(db *DB, units ...Unit) {
	done := make(chan struct{})
	db.Write(units, func() { close(done) })
	<-done
}

func TestViewsAgreeWithCopiesOfAMap(t *testing.T) {
	db, random := open(t, func(err error) { t.Error(err) }), rand.New(rand.NewPCG(1, 1))
	state, twin := db.State(NewSpace()), map[string]string{}
	key := func() []byte { return fmt.Append(nil, random.IntN(40)) }
	view, frozen, synced := state.View(), map[string]string{}, func() {}
	compare := func(scan func(kv.Range, func(key, value []byte) bool) error, twin map[string]string) {
		r, limit := kv.Range{Start: key(), End: key()}, 1+random.IntN(20)
		if random.IntN(3) == 0 {
			r = kv.Only(r.Start)
		}
		var got, want []string
		must(t, scan(r, func(key, value []byte) bool {
			got = append(got, string(key)+"="+string(value))
			return len(got) < limit
		}))
		for _, key := range slices.Sorted(maps.Keys(twin)) {
			if r.Contains([]byte(key)) && len(want) < limit {
				want = append(want, key+"="+twin[key])
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%q holds %v, want %v", r, got, want)
		}
	}
	for step := range 3000 {
		switch k, choice := key(), random.IntN(40); {
		case choice == 0:
			synced() // late, so that newer changes are in memory by now
			var u Unit
			u, synced = state.Flush(uint64(step))
			must(t, db.storeAndWait(t.Context(), u))
		case choice == 1:
			view.Close()
			view, frozen = state.View(), maps.Clone(twin)
		case choice < 15:
			state.Set(k, nil)
			delete(twin, string(k))
		default:
			state.Set(k, fmt.Append(nil, step))
			twin[string(k)] = fmt.Sprint(step)
		}
		compare(state.Scan, twin)
		compare(view.Scan, frozen)
	}
	view.Close()
}

func TestALogIsSoundAfterEveryUnit(t *testing.T) {
	db, l := open(t, func(err error) { t.Error(err) }), Log{Shard: 7, Record: &pb.Record{Replica: 1}}
	l.Install(NewSpace(), 1, 1)
	entries := func(first, last, term uint64, size int) (all []*raftpb.Entry) {
		for i := first; i <= last; i++ {
			all = append(all, &raftpb.Entry{Index: &i, Term: &term, Data: make([]byte, size)})
		}
		return all
	}
	var stored []*raftpb.Entry
	for _, u := range slices.Concat(l.Append(entries(2, 7000, 2, 0)), l.Append(entries(6000, 6009, 3, 200<<10)), l.Compact(5990, 2)) {
		write(db, u)
		logs, err := db.Logs()
		must(t, err)
		stored, err = db.Entries(logs[0])
		must(t, err)
		if !slices.IsSortedFunc(stored, func(a, b *raftpb.Entry) int { return int(a.GetTerm()) - int(b.GetTerm()) }) {
			t.Fatal("replaced entries follow their replacements")
		}
	}
	if len(stored) != 19 || stored[0].GetIndex() != 5991 {
		t.Errorf("%d entries are left, from %d", len(stored), stored[0].GetIndex())
	}
}

func TestALogComesBackAfterAnyNumberOfSegments(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(3, 4))
	l := Log{Shard: 7, Record: &pb.Record{Replica: 1}}
	l.Install(NewSpace(), 1, 1)
	var twin []*raftpb.Entry
	for term := range uint64(6) {
		db, err := Open(dir, slog.New(slog.DiscardHandler), func(err error) { t.Error(err) })
		must(t, err)
		for step := range 40 * term {
			if step%10 == 0 {
				logs, err := db.Logs()
				must(t, err)
				stored, err := db.Entries(logs[0])
				must(t, err)
				if !slices.EqualFunc(stored, twin, func(a, b *raftpb.Entry) bool { return proto.Equal(a, b) }) {
					t.Fatalf("it has %d entries, which are not the %d that were written", len(stored), len(twin))
				}
			}
			twin = twin[:len(twin)-random.IntN(min(len(twin), 1)+1)*random.IntN(2)]
			e := &raftpb.Entry{Index: new(l.Base + 1 + uint64(len(twin))), Term: &step, Data: make([]byte, 1+random.IntN(200<<10))}
			twin = append(twin, e)
			write(db, l.Append([]*raftpb.Entry{e})...)
			if drop := random.IntN(60); drop+1 < len(twin) {
				write(db, l.Compact(twin[drop].GetIndex(), 1)...)
				twin = twin[drop+1:]
			}
		}
		write(db, l.Save(nil))
		stored := 0
		must(t, db.scanWritten(kv.Prefix(Space(l.Space).prefix()), func(_, _ []byte) bool { stored++; return true }))
		if stored != len(twin) {
			t.Errorf("%d entries are stored for a log of %d", stored, len(twin))
		}
		must(t, db.Close())
	}
}

func TestReplacedEntriesLeaveNothingBehind(t *testing.T) {
	dir, l := t.TempDir(), Log{Shard: 7, Record: &pb.Record{Replica: 1}}
	l.Install(NewSpace(), 1, 1)
	entry := func(index, term uint64) *raftpb.Entry { return &raftpb.Entry{Index: &index, Term: &term} }
	for i, units := range [][]Unit{ // each start gives Badger what the last has written
		l.Append([]*raftpb.Entry{entry(2, 1), entry(3, 1), entry(4, 1), entry(5, 1)}),
		slices.Concat(l.Append([]*raftpb.Entry{entry(3, 2), entry(4, 2)}), l.Compact(3, 2)),
		nil,
	} {
		db, err := Open(dir, slog.New(slog.DiscardHandler), func(err error) { t.Error(err) })
		must(t, err)
		write(db, units...)
		var left []byte
		must(t, db.scan(kv.Prefix(Space(l.Space).prefix()), func(key, _ []byte) bool { left = append(left, key[len(key)-1]); return true }))
		if want := [][]byte{nil, {2, 3, 4, 5}, {4}}[i]; !slices.Equal(left, want) {
			t.Errorf("after start %d Badger has the entries %v, want %v", i, left, want)
		}
		must(t, db.Close())
	}
}

func TestNothingIsWrittenAfterAFailure(t *testing.T) {
	failed := make(chan error, 1)
	db := open(t, func(err error) { failed <- err })
	never := func() { t.Error("a write was acknowledged") }
	db.Store([]Unit{{{Key: nil, Value: []byte("Badger refuses an empty key")}}}, never)
	if err := <-failed; !errors.Is(err, badger.ErrEmptyKey) {
		t.Errorf("the failure is %v", err)
	}
	db.Write([]Unit{{{Key: []byte("k"), Value: []byte("v")}}}, never)
}

func TestAnUnknownLayoutIsRefused(t *testing.T) {
	dir, log := t.TempDir(), slog.New(slog.DiscardHandler)
	db, err := Open(dir, log, nil)
	must(t, err)
	must(t, db.storeAndWait(t.Context(), Unit{{Key: []byte{tagVersion}, Value: []byte("2")}}))
	must(t, db.Close())
	if _, err := Open(dir, log, nil); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("Open gave %v", err)
	}
}
