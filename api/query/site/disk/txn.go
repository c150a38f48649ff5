package disk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/delay"
)

// lock waits for the warehouse to be this call's alone. Where nothing was ever written there is no lock.
func (s *Site) lock(ctx context.Context) (*os.File, error) {
	dir, err := os.Open(s.state(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for err == nil {
		if err = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return dir, nil
		} else if errors.Is(err, syscall.EWOULDBLOCK) {
			delay.For(ctx, 2*time.Millisecond)
			err = context.Cause(ctx)
		}
	}
	_ = dir.Close() // only read, if it is open at all
	return nil, fmt.Errorf("lock the warehouse %s: %w", s.Folder, err)
}

// errUnlocked stops a transaction that turns out to write, in a warehouse that has yet to be made.
var errUnlocked = errors.New("the warehouse does not exist")

// Update implements site.Site. Files change at once, under the warehouse's lock, and a journal
// undoes that unless the catalog commits.
func (s *Site) Update(ctx context.Context, change func(site.Txn) error) error {
	err := s.try(ctx, change)
	if errors.Is(err, errUnlocked) {
		if err = s.makeState(); err == nil {
			err = s.try(ctx, change)
		}
	}
	return err
}

func (s *Site) try(ctx context.Context, change func(site.Txn) error) (err error) {
	lock, err := s.lock(ctx)
	if err != nil {
		return err
	}
	tx := &txn{ctx: ctx, site: s, locked: lock != nil}
	if tx.locked {
		defer lock.Close()
		if err := s.settle(); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, tx.journal.close(), s.settle()) }()
	}
	if tx.catalog, err = s.load(); err != nil {
		return err
	}
	loose := &site.Loose{Txn: tx, Context: ctx, Files: s.Reach, Outside: s.outside}
	if err := change(loose); tx.changed && !tx.locked {
		return errUnlocked
	} else if err != nil {
		return err
	}
	if err := loose.Apply(); err != nil || !tx.changed {
		return err
	}
	return tx.commit()
}

func (s *Site) outside(path string) (fsys.Tree, string, error) {
	if !fsys.IsObject(path) {
		return nil, "", nil
	} else if s.Objects == nil {
		return nil, "", fmt.Errorf("%s is in an object store, and there is none", path)
	}
	tree, err := s.Objects()
	return tree, path, err
}

// txn is a site.Txn.
type txn struct {
	ctx             context.Context
	site            *Site
	catalog         *catalog
	journal         journal
	locked, changed bool
}

func (t *txn) commit() error {
	if err := t.journal.syncFolders(); err != nil {
		return err
	}
	crash.At("query.before-catalog")
	defer crash.At("query.after-catalog")
	return t.catalog.commit(t.ctx, t.site.state(catalogName))
}

func (t *txn) Get(key string) ([]byte, bool, error) {
	value, found := t.catalog.keys.Get(key)
	return value, found, nil
}

func (t *txn) Scan(prefix string, each func(key string, value []byte) error) (err error) {
	t.catalog.keys.Copy().Ascend(prefix, func(key string, value []byte) bool { // each may change them
		if !strings.HasPrefix(key, prefix) {
			return false
		}
		err = each(key, value)
		return err == nil
	})
	return err
}

func (t *txn) Put(key string, value []byte) {
	t.catalog.keys.Set(key, value)
	t.catalog.changed[key], t.changed = true, true
}

func (t *txn) Delete(key string) {
	t.catalog.keys.Delete(key)
	t.catalog.changed[key], t.changed = true, true
}
