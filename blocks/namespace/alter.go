package namespace

import (
	"cmp"
	"context"
	"io/fs"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// Attributes is a change to what is recorded of a file or a folder. A zero field changes nothing.
type Attributes struct {
	// Mode turns the old mode into the new one, of which the permissions and fs.ModeSticky are kept.
	Mode               func(fs.FileMode) fs.FileMode
	Owner, Group       string
	Modified, Accessed time.Time
	// Replicas has no effect on a folder.
	Replicas int
}

// Alter changes a path's attributes.
func (t Tree) Alter(ctx context.Context, path string, to Attributes) error {
	return kv.Update(ctx, t.Store, func(tx *kv.Txn) error { return Alter(tx, path, to) })
}

// Alter is Tree.Alter as part of a larger transaction.
func Alter(tx *kv.Txn, path string, to Attributes) error {
	if len(to.Owner) > MaxName || len(to.Group) > MaxName {
		return Refuse(fs.ErrInvalid, "the name of an owner or a group has at most %d bytes; choose a shorter one", MaxName)
	}
	if err := cmp.Or(checkTime(to.Modified), checkTime(to.Accessed)); err != nil {
		return err
	}
	at, err := findEntry(tx, path)
	if err != nil {
		return err
	}
	e := proto.CloneOf(at.entry)
	if to.Mode != nil {
		e.Mode = uint32(to.Mode(describe(at.path, e).Mode) & (fs.ModePerm | fs.ModeSticky))
	}
	e.Owner, e.Group = cmp.Or(to.Owner, e.Owner), cmp.Or(to.Group, e.Group)
	if !to.Accessed.IsZero() {
		e.Accessed = to.Accessed.UnixNano()
	}
	if !to.Modified.IsZero() {
		e.Modified = to.Modified.UnixNano()
	}
	setReplicas(tx, e, int32(to.Replicas))
	if !proto.Equal(e, at.entry) { // writing a folder's entry upsets every transaction below it
		tx.Put(at.key(), encode(e))
	}
	return nil
}

func checkTime(when time.Time) error {
	if !when.IsZero() && !time.Unix(0, when.UnixNano()).Equal(when) {
		return Refuse(fs.ErrInvalid, "a time in the year %d cannot be kept; choose one from 1678 to 2261", when.Year())
	}
	return nil
}

// setReplicas changes an entry that the caller will store, and records the count where a block's holder finds it.
func setReplicas(tx *kv.Txn, file *nspb.Entry, replicas int32) {
	if file.Dir || replicas == 0 || replicas == file.Replicas {
		return
	}
	file.Replicas = replicas
	file.WantedVersion++
	tx.Put(wanted.Key(file.Id), encode(&nspb.Wanted{Replicas: replicas, Version: file.WantedVersion}))
}

// Wanted returns, by a linearizable read, how many replicas a file's blocks should have, and a
// version that rises with each change of that. With 0, a block has the count that it was written with.
func Wanted(ctx context.Context, store kv.Store, file ID) (replicas int, version uint64, err error) {
	w, err := get[nspb.Wanted](unchecked{ctx, store}, wanted.Key(file[:]))
	return int(w.GetReplicas()), w.GetVersion(), err
}
