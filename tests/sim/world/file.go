package world

import (
	"io"
	"slices"
)

// sector is the unit in which a write tears.
const sector = 512

// File is a file's content, under whatever name. It needs no opening or closing.
type File struct {
	disk         *Disk
	name         string
	data, stable []byte
	unsynced     []write
	synced       int // how many writes have left unsynced
}

// write is data at an offset, or if size is not negative, a change of size.
type write struct {
	data     []byte
	at, size int
}

func (w write) apply(b []byte) []byte {
	if w.size >= 0 {
		return resize(b, w.size)
	}
	b = resize(b, max(len(b), w.at+len(w.data)))
	copy(b[w.at:], w.data)
	return b
}

func resize(b []byte, size int) []byte {
	return append(b[:min(len(b), size)], make([]byte, max(0, size-len(b)))...)
}

func (f *File) change(w write) {
	w.data = slices.Clone(w.data)
	f.data, f.unsynced = w.apply(f.data), append(f.unsynced, w)
}

// Size returns the file's length.
func (f *File) Size() int64 { return int64(len(f.data)) }

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(b []byte, at int64) (n int, err error) {
	if n = copy(b, f.data[min(at, f.Size()):]); n < len(b) {
		err = io.EOF
	}
	return n, err
}

// WriteAt implements io.WriterAt.
func (f *File) WriteAt(b []byte, at int64) (int, error) {
	f.change(write{b, int(at), -1})
	return len(b), nil
}

// Write appends.
func (f *File) Write(b []byte) (int, error) { return f.WriteAt(b, f.Size()) }

// Truncate sets the file's length.
func (f *File) Truncate(size int64) error {
	f.change(write{size: int(size)})
	return nil
}

// Close does nothing.
func (f *File) Close() error { return nil }

// Sync makes the earlier writes durable, but not the file's name.
func (f *File) Sync() error {
	upTo := f.synced + len(f.unsynced)
	return f.disk.sync(f.name, func(ok bool) {
		for ; f.synced < upTo; f.synced, f.unsynced = f.synced+1, f.unsynced[1:] {
			if ok {
				f.stable = f.unsynced[0].apply(f.stable)
			}
		}
	})
}

// losePower keeps none, all or some of the unsynced sectors.
func (f *File) losePower() {
	w := f.disk.m.w
	keep := Pick(w, 0, 0.5, 0.9, 1)
	for _, u := range f.unsynced {
		lost := false
		if u.size >= 0 && w.Chance(keep) {
			f.stable = u.apply(f.stable)
		}
		for len(u.data) > 0 {
			n := min(len(u.data), sector-u.at%sector)
			if w.Chance(keep) {
				f.stable = write{u.data[:n], u.at, -1}.apply(f.stable)
			} else {
				lost = true
			}
			u.data, u.at = u.data[n:], u.at+n
		}
		if lost {
			w.Count("unsynced writes dropped or torn", 1)
		}
	}
	f.data, f.unsynced = slices.Clone(f.stable), nil
}
