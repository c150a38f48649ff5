package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/p2pmr/p2pmr/api/zookeeper/ensemble"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// ErrNotEmpty refuses a restore into a cluster that has been used.
var ErrNotEmpty = errors.New("this cluster already holds files, jobs, queues, tables or znodes, and a restore would mix with them; start a new cluster, and restore into that")

var errRival = errors.New("another restore is at work in this cluster")

// cursor is how far a restore has got. It is stored at kv.RestoreKey.
type cursor struct {
	Backup string
	// Draft is held until the end, so a block that has no page yet outlasts any interruption.
	Draft namespace.ID
	// All records of earlier steps are stored, and those of this one up to After.
	Step  int
	After []byte
}

func (c cursor) encode() []byte {
	value, _ := json.Marshal(c) // holds only text and numbers
	return value
}

// before reports whether a record of a step is yet to be stored.
func (c cursor) before(step int, key []byte) bool {
	return c.Step < step || c.Step == step && bytes.Compare(c.After, key) < 0
}

// sign is the folder that shows in a listing of / until the restore has ended.
func (c cursor) sign() string { return "/UNFINISHED-RESTORE-" + c.Backup }

// check has a transaction depend on c being the stored cursor.
func (c cursor) check(tx *kv.Txn) error {
	value, _, err := tx.Get(kv.RestoreKey)
	if err == nil && !bytes.Equal(value, c.encode()) {
		err = errRival
	}
	return err
}

func storedCursor(tx *kv.Txn) (c cursor, err error) {
	value, found, err := tx.Get(kv.RestoreKey)
	if found {
		err = json.Unmarshal(value, &c)
	}
	return c, err
}

// resumeOrRefuse returns the cursor of an unfinished restore, or the zero one if the cluster is empty.
func resumeOrRefuse(tx *kv.Txn, name string) (cursor, error) {
	c, err := storedCursor(tx)
	switch {
	case err != nil:
	case c.Backup == "":
		var some []kv.Entry
		if some, err = tx.Scan(kv.Records(), 2); len(some) > 1 || len(some) == 1 && !ensemble.IsHead(some[0].Key) {
			err = ErrNotEmpty
		}
	case name != "" && name != c.Backup:
		err = fmt.Errorf("this cluster holds part of backup %s; finish that restore, or start a new cluster for %s", c.Backup, name)
	}
	return c, err
}

func refuseUnfinished(ctx context.Context, store kv.Store) error {
	return kv.Update(ctx, store, func(tx *kv.Txn) error {
		c, err := storedCursor(tx)
		if c.Backup != "" {
			err = fmt.Errorf("this cluster holds only part of backup %s; first finish `p2pmr cluster restore`", c.Backup)
		}
		return err
	})
}

func begin(ctx context.Context, store kv.Store, name string) (cursor, error) {
	c := cursor{Backup: name, Draft: namespace.NewID()}
	return c, kv.Update(ctx, store, func(tx *kv.Txn) error {
		if other, err := resumeOrRefuse(tx, name); err != nil {
			return err
		} else if other.Backup != "" {
			return errRival
		}
		tx.Put(kv.RestoreKey, c.encode())
		ensemble.Depose(tx)
		return errors.Join(namespace.OpenDraft(tx, c.Draft, true), namespace.Mkdir(tx, c.sign()))
	})
}

func finish(ctx context.Context, store kv.Store, c cursor) error {
	return kv.Update(ctx, store, func(tx *kv.Txn) error {
		if err := c.check(tx); err != nil {
			return err
		}
		tx.Delete(kv.RestoreKey)
		err := namespace.Remove(tx, c.sign(), namespace.Removal{Recursive: true, SkipTrash: true})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return namespace.Abandon(tx, c.Draft)
	})
}
