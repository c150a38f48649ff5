package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/blocks/transfer"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// These take the steps of api.Files, which would link the query engine into every scenario.

// Shape is how a file is written.
type Shape struct {
	Size int
	client.Options
}

// Blocks returns the shape of a file of n small blocks.
func Blocks(n, replicas int) Shape {
	const size = client.MaxInline + 100
	return Shape{n * size, client.Options{Replicas: replicas, BlockSize: size}}
}

// AnyShape draws a file that lives in its record, or has a few blocks, several chunks or a stored page.
func AnyShape(w *world.World) Shape {
	switch w.Rand.IntN(12) {
	case 0, 1:
		return Shape{8 + w.Rand.IntN(client.MaxInline-8), Blocks(1, 0).Options}
	case 2:
		return Shape{Size: store.ChunkSize + w.Rand.IntN(store.ChunkSize/2)}
	case 3:
		return Shape{18 * client.MinBlockSize, client.Options{BlockSize: client.MinBlockSize}}
	}
	return Blocks(1+w.Rand.IntN(3), world.Pick(w, 0, 0, 2))
}

// Fill writes data as a stream would, and returns its Ref.
func Fill(w *client.Writer, data []byte) ([]byte, error) {
	defer w.Abort()
	for part := range slices.Chunk(data, 3000) {
		if _, err := w.Write(part); err != nil {
			return nil, err
		}
	}
	file, err := w.Finish()
	return file.Ref, err
}

// Put writes a file, outside the history.
func (s Session) Put(ctx context.Context, name string, data []byte, o client.Options, replace bool) error {
	draft := s.LazyDraft()
	return commit(draft, draft.Write(ctx, o), data, func(ref []byte) error {
		return s.Tree.Create(ctx, path.Dir(name), []namespace.Item{{Name: path.Base(name), Ref: ref}}, replace)
	})
}

func (s Session) extend(ctx context.Context, name string, data []byte, spent ...namespace.Info) error {
	file, err := s.Tree.Stat(ctx, name)
	if err != nil {
		return err
	}
	draft := s.LazyDraft()
	return commit(draft, draft.WriteTail(ctx, file), data, func(ref []byte) error { return s.Tree.Append(ctx, name, ref, spent) })
}

func commit(draft *client.Draft, w *client.Writer, data []byte, name func(ref []byte) error) error {
	defer func() { _ = draft.Close() }() // one that cannot be reached expires by itself
	ref, err := Fill(w, data)
	if err != nil {
		return err
	}
	return name(ref)
}

// Get reads a file in three parts with a pause before the last two, outside the history.
func (s Session) Get(ctx context.Context, name string, pause time.Duration) (namespace.Info, []byte, error) {
	info, file, err := s.OpenPath(ctx, name)
	if err != nil {
		return info, nil, err
	}
	defer file.Close()
	data, from := make([]byte, info.Size), io.NewSectionReader(file, 0, info.Size)
	for part := range slices.Chunk(data, len(data)/3+1) {
		if _, err := io.ReadFull(from, part); err != nil {
			return info, nil, err
		}
		time.Sleep(pause)
	}
	return info, data, nil
}

func (u *User) change(c call, f func(context.Context, Session) error) error {
	return u.rig.history.record(u, c, func() (string, error) { return done, u.Do(f) })
}

func (u *User) newPiece(size int) (data []byte, pieces string) {
	h := &u.rig.history
	h.pieces++
	return Piece(h.pieces, size), label(h.pieces)
}

// Put writes a file.
func (u *User) Put(name string, shape Shape, replace bool) error {
	data, pieces := u.newPiece(shape.Size)
	c := call{verb: create, path: name, pieces: pieces}
	if replace {
		c.verb = overwrite
	}
	return u.change(c, func(ctx context.Context, s Session) error { return s.Put(ctx, name, data, shape.Options, replace) })
}

// Append adds to a file.
func (u *User) Append(name string, size int) error {
	data, pieces := u.newPiece(size)
	return u.change(call{verb: appendTo, path: name, pieces: pieces}, func(ctx context.Context, s Session) error { return s.extend(ctx, name, data) })
}

// Concat moves the bytes of one file to the end of another.
func (u *User) Concat(name, from string) error {
	return u.change(call{verb: concat, path: name, from: from}, func(ctx context.Context, s Session) error {
		source, data, err := s.Get(ctx, from, 0)
		if err != nil {
			return err
		}
		return s.extend(ctx, name, data, source)
	})
}

// Rename moves a file.
func (u *User) Rename(from, to string) error {
	return u.change(call{verb: rename, path: to, from: from}, func(ctx context.Context, s Session) error { return s.Tree.Rename(ctx, from, to) })
}

// Remove removes a file.
func (u *User) Remove(name string, skipTrash bool) error {
	purges := &u.rig.history.purges
	if skipTrash {
		purges.begun++
	}
	err := u.change(call{verb: remove, path: name}, func(ctx context.Context, s Session) error {
		return s.Tree.Remove(ctx, name, namespace.Removal{SkipTrash: skipTrash})
	})
	if skipTrash && !InDoubt(err) {
		purges.ended++
	}
	return err
}

// Read reads a file, and returns no error if there is none. It fails the run on a wrong byte, and on
// word of lost data unless the file may have been purged meanwhile.
func (u *User) Read(name string, pause time.Duration) error {
	w, h := u.rig.w, &u.rig.history
	ended := h.purges.ended
	err := h.record(u, call{verb: read, path: name}, func() (pieces string, err error) {
		var data []byte
		err = u.Do(func(ctx context.Context, s Session) (err error) {
			_, data, err = s.Get(ctx, name, pause)
			return err
		})
		if err == nil {
			pieces, err = describe(data)
			w.Check(err, "read "+name)
		}
		return pieces, err
	})
	lost := errors.Is(err, transfer.ErrMissing) || errors.Is(err, client.ErrPurged)
	if lost && h.purges.begun == ended || errors.Is(err, transfer.ErrDamaged) {
		w.Fatalf("%s cannot read %s: %v", u.Machine.Name, name, err)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Load has the users do all kinds of things to the paths. Stop waits for what they have begun.
func (r *Rig) Load(users []*User, paths ...string) (stop func()) {
	w := r.w
	return Repeat(users, func(u *User) {
		name, other := world.Pick(w, paths...), world.Pick(w, paths...)
		switch n := w.Rand.IntN(12); { // the history judges each outcome
		case n < 3:
			_ = u.Put(name, AnyShape(w), n > 0)
		case n < 5:
			_ = u.Append(name, world.Pick(w, 100, 6000))
		case n == 5:
			_ = u.Remove(name, w.Chance(0.5))
		case n == 6 && name != other:
			_ = u.Rename(other, name)
		case n == 7 && name != other:
			_ = u.Concat(name, other)
		default:
			_ = u.Read(name, 0)
		}
		time.Sleep(w.Between(0, time.Second))
	})
}

// Repeat has each user do something again and again. Stop waits for what they have begun.
func Repeat(users []*User, do func(*User)) (stop func()) {
	stopped := false
	var running sync.WaitGroup
	for _, u := range users {
		running.Go(func() {
			for !stopped {
				do(u)
			}
		})
	}
	return func() {
		stopped = true
		running.Wait()
	}
}
