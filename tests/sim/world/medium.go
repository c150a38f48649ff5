package world

import (
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard/disk"
	"github.com/p2pmr/p2pmr/dht/shard/journal"
)

// Medium returns a place on the machine's disk for shard.OpenOn. The seed sets the size of its journal,
// so small that it turns often.
func (p *Process) Medium(dir string) disk.Medium {
	d := p.Machine.Disk
	store := d.Store(dir + "/store")
	store.states = []*tree{store.latest()} // Badger syncs its log when it opens
	return disk.Medium{
		Store:        &versioned{store: store, versions: map[uint64]*tree{0: store.latest()}},
		Journal:      folder{d, dir},
		SegmentBytes: Pick[int64](p.w, 2<<10, 16<<10, 128<<10),
	}
}

// versioned implements disk.Store.
type versioned struct {
	store    *Store
	versions map[uint64]*tree
}

func (*versioned) Latest() uint64   { return 0 }
func (*versioned) Room(int64) error { return nil }
func (*versioned) Close() error     { return nil }

func (v *versioned) Commit(ts uint64, units []disk.Unit) error {
	d := v.store.disk
	time.Sleep(d.m.w.Between(0, d.StoreLag))
	v.store.Apply(slices.Concat(units...))
	v.versions[ts] = v.store.latest()
	return v.store.Sync()
}

func (v *versioned) Release(oldest uint64) {
	maps.DeleteFunc(v.versions, func(ts uint64, _ *tree) bool { return ts < oldest })
}

func (v *versioned) at(ts uint64) *tree {
	if v.versions[ts] == nil {
		v.store.disk.m.w.Fatalf("%s is read as of %d, which is released or yet to come", v.store.name, ts)
	}
	return v.versions[ts]
}

func (v *versioned) Scan(ts uint64, r kv.Range, lend bool, visit func(key, value []byte) bool) error {
	scan(v.at(ts), r, func(key, value []byte) bool {
		more := visit(key, value)
		if lend { // so that a visitor which keeps them is found out
			clear(key)
			clear(value)
		}
		return more
	})
	return nil
}

func (v *versioned) Back(ts uint64, r kv.Range, n int) (found []byte) {
	v.at(ts).Descend(string(r.End), func(key string, _ []byte) bool {
		if key < string(r.End) && key > string(r.Start) {
			if n--; n == 0 {
				found = []byte(key)
			}
		}
		return found == nil && key > string(r.Start)
	})
	return found
}

// folder implements journal.Folder.
type folder struct {
	disk *Disk
	dir  string
}

func (f folder) Sync() error { return f.disk.SyncNames() }

func (f folder) OpenFile(name string, flag int) (journal.File, error) {
	file := f.disk.Create(f.dir + "/" + name)
	if flag&syscall.O_DSYNC != 0 {
		return syncedFile{file}, nil
	}
	return file, nil
}

type syncedFile struct{ *File }

func (f syncedFile) WriteAt(b []byte, at int64) (int, error) {
	f.change(write{b, int(at), -1})
	return len(b), f.Sync()
}
