package world

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"
)

// ErrSync is the error of a sync that FailSync has struck.
var ErrSync = errors.New("input/output error")

// Disk holds files and stores under names. Folders are only prefixes of names. A write is seen at once,
// and survives a power cut once its file is synced. So does a name once SyncNames has followed it.
type Disk struct {
	// SyncTime is the most that a sync takes.
	SyncTime time.Duration
	// StoreLag is the most that the store of a Medium takes for a commit besides, as when Badger compacts.
	StoreLag time.Duration
	// Syncs counts them.
	Syncs int

	m             *Machine
	files, stable map[string]*File
	renames       []rename // what leads from stable to files
	renamed       int      // how many have left renames
	stores        map[string]*Store
	hangs         []chan struct{}
	failing       bool
}

// rename removes the name from and gives file the name to. Either may be empty.
type rename struct {
	from, to string
	file     *File
}

func (r rename) apply(files map[string]*File) {
	delete(files, r.from)
	if r.to != "" {
		files[r.to] = r.file
	}
}

func newDisk(m *Machine) *Disk {
	return &Disk{SyncTime: 2 * time.Millisecond, m: m, files: map[string]*File{}, stable: map[string]*File{}, stores: map[string]*Store{}}
}

// Hang has all syncs wait until it is healed.
func (d *Disk) Hang() (heal func()) {
	d.m.w.Fault("hung disk", "%s", d.m.Name)
	hang := make(chan struct{})
	d.hangs = append(d.hangs, hang)
	return func() {
		if i := slices.Index(d.hangs, hang); i >= 0 {
			d.hangs = slices.Delete(d.hangs, i, i+1)
			close(hang)
		}
	}
}

// FailSync has the next sync fail, unless it is mended first. As on Linux, what a file's failed sync
// covered can still be read, and no later sync stores it.
func (d *Disk) FailSync() (mend func()) {
	d.failing = true
	return func() { d.failing = false }
}

// sync takes its time, and then calls finish with whether it has succeeded.
func (d *Disk) sync(what string, finish func(ok bool)) error {
	w, p := d.m.w, Current()
	w.step(p, "sync.before")
	time.Sleep(w.Between(d.SyncTime/10, d.SyncTime))
	for len(d.hangs) > 0 {
		<-d.hangs[0]
	}
	d.Syncs++
	w.result.Syncs++
	w.note(d.m.Name, "disk", what, nil)
	if d.failing {
		d.failing = false
		w.Fault("failed sync", "%s of %s", d.m.Name, what)
		finish(false)
		return &fs.PathError{Op: "sync", Path: what, Err: ErrSync}
	}
	finish(true)
	w.step(p, "sync.after")
	return nil
}

func (d *Disk) rename(r rename) {
	r.apply(d.files)
	d.renames = append(d.renames, r)
}

// Create returns the file of that name, which it makes if there is none.
func (d *Disk) Create(name string) *File {
	if d.files[name] == nil {
		d.rename(rename{to: name, file: &File{disk: d, name: name}})
	}
	return d.files[name]
}

// Open returns a file, or an error that is fs.ErrNotExist.
func (d *Disk) Open(name string) (*File, error) {
	if f := d.files[name]; f != nil {
		return f, nil
	}
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

// Rename replaces whatever has the new name.
func (d *Disk) Rename(from, to string) error {
	f, err := d.Open(from)
	if err == nil {
		d.rename(rename{from, to, f})
	}
	return err
}

// Remove takes a file's name away. Whoever has it open can go on using it.
func (d *Disk) Remove(name string) error { return d.Rename(name, "") }

// List returns the names of the files that begin with prefix, in order.
func (d *Disk) List(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.files)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

// SyncNames is the sync of a folder. It covers every earlier Create, Rename and Remove.
func (d *Disk) SyncNames() error {
	upTo := d.renamed + len(d.renames)
	return d.sync("names", func(ok bool) {
		if ok {
			d.keepNames(max(0, upTo-d.renamed))
		}
	})
}

func (d *Disk) keepNames(n int) {
	for _, r := range d.renames[:n] {
		r.apply(d.stable)
	}
	d.renames, d.renamed = d.renames[n:], d.renamed+n
}

// ReadFile returns a copy of a file's bytes.
func (d *Disk) ReadFile(name string) ([]byte, error) {
	f, err := d.Open(name)
	if err != nil {
		return nil, err
	}
	return slices.Clone(f.data), nil
}

// WriteFile replaces a file durably, and whole or not at all.
func (d *Disk) WriteFile(name string, data []byte) error {
	f := &File{disk: d, name: name}
	f.change(write{data: data, size: -1})
	if err := f.Sync(); err != nil {
		return err
	}
	d.rename(rename{to: name, file: f})
	return d.SyncNames()
}

// RemoveAll removes the files and stores whose names begin with prefix, durably and at once.
func (d *Disk) RemoveAll(prefix string) {
	for _, name := range d.List(prefix) {
		d.rename(rename{from: name})
	}
	d.keepNames(len(d.renames))
	maps.DeleteFunc(d.stores, func(name string, _ *Store) bool { return strings.HasPrefix(name, prefix) })
}

// Image is a copy of what a disk showed at one moment.
type Image struct {
	files  map[string][]byte
	stores map[string]*Store
}

// Image copies the files and stores.
func (d *Disk) Image() Image {
	image := Image{map[string][]byte{}, map[string]*Store{}}
	for name, f := range d.files {
		image.files[name] = slices.Clone(f.data)
	}
	for name, s := range d.stores {
		image.stores[name] = s.copyTo(nil)
	}
	return image
}

// Mixed returns the image with the stores of another, as a copy of a folder in use may have them.
func (i Image) Mixed(stores Image) Image { return Image{i.files, stores.stores} }

// Restore makes the disk hold just the image, all synced. The zero Image wipes it.
func (d *Disk) Restore(image Image) {
	d.RemoveAll("")
	for name, data := range image.files {
		d.rename(rename{to: name, file: &File{disk: d, name: name, data: slices.Clone(data), stable: slices.Clone(data)}})
	}
	d.keepNames(len(d.renames))
	for name, s := range image.stores {
		d.stores[name] = s.copyTo(d)
	}
}

// losePower keeps the first few unsynced changes of names, and any parts of the unsynced writes.
func (d *Disk) losePower() {
	w := d.m.w
	d.keepNames(w.Rand.IntN(len(d.renames) + 1))
	w.Count("unsynced names dropped", len(d.renames))
	d.files, d.renames = maps.Clone(d.stable), nil
	for _, f := range d.files {
		f.losePower()
	}
	for _, s := range d.stores {
		s.losePower()
	}
}
