package badgerdir

import (
	"io"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/table"
)

// Badger has no way to ask for what this file reads, so it goes by the names of private fields. It
// changes none. A version of Badger that has other names or types fails the first read of any test.

// field returns the address of a struct's field, and panics unless that is a T.
func field[T any](of reflect.Value, name string) *T {
	f := of.FieldByName(name)
	return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Interface().(*T)
}

func levelsOf(db *badger.DB) reflect.Value {
	return reflect.ValueOf(db).Elem().FieldByName("lc").Elem()
}

// nextTable returns the number that the next table will have.
func nextTable(db *badger.DB) uint64 { return field[atomic.Uint64](levelsOf(db), "nextFileID").Load() }

// holdTables returns all tables. The caller must call DecrRef on each.
func holdTables(db *badger.DB) (all []*table.Table) {
	for _, level := range levelsOf(db).FieldByName("levels").Seq2() {
		lock := field[sync.RWMutex](level.Elem(), "RWMutex")
		lock.RLock()
		for _, t := range *field[[]*table.Table](level.Elem(), "tables") {
			t.IncrRef()
			all = append(all, t)
		}
		lock.RUnlock()
	}
	return all
}

// mayBeCompacted reports whether a compaction that is under way may read a table.
func mayBeCompacted(db *badger.DB, t *table.Table) bool {
	status := levelsOf(db).FieldByName("cstatus")
	lock := field[sync.RWMutex](status, "RWMutex")
	lock.RLock()
	defer lock.RUnlock()
	inputs := *field[map[uint64]struct{}](status, "tables")
	_, listed := inputs[t.ID()]
	return listed || len(inputs) == 0 // DropPrefix runs alone, and lists none
}

// allRead reports whether the tables that an iterator has entered were read without an error, and pass check.
func allRead(it *badger.Iterator, check func(*table.Table) bool) bool {
	return partRead(reflect.ValueOf(it).Elem().FieldByName("iitr").Elem(), check)
}

func partRead(pointer reflect.Value, check func(*table.Table) bool) bool {
	if !pointer.IsValid() || pointer.IsNil() {
		return true
	}
	switch it := pointer.Elem(); it.Type() {
	case reflect.TypeFor[table.MergeIterator]():
		return partRead(it.FieldByName("left").FieldByName("iter").Elem(), check) && partRead(it.FieldByName("right").FieldByName("iter").Elem(), check)
	case reflect.TypeFor[table.ConcatIterator]():
		for _, part := range it.FieldByName("iters").Seq2() {
			if !partRead(part, check) {
				return false
			}
		}
	case reflect.TypeFor[table.Iterator]():
		err := *field[error](it, "err")
		return (err == nil || err == io.EOF) && check(*field[*table.Table](it, "t")) //nolint:errorlint // A read that fell short wraps io.EOF.
	}
	return true // what is left reads a memtable
}
