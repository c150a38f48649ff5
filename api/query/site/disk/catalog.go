package disk

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/delay"
)

const catalogVersion = 1

// catalog is one file. Replacing it commits a transaction.
type catalog struct {
	Version int `json:"version"`
	// Commits counts the transactions so far. A journal of a higher number did not commit.
	Commits int64             `json:"commits"`
	Keys    map[string][]byte `json:"-"`
	// Stored is Keys as pairs, since a key of JSON cannot hold every byte.
	Stored [][2][]byte `json:"keys"`
}

// known is a catalog that is never changed, with the text that stands for it.
type known struct {
	text    []byte
	catalog catalog
}

func (s *Site) remember(text []byte, c *catalog) {
	s.last.Store(&known{text, catalog{Version: c.Version, Commits: c.Commits, Keys: maps.Clone(c.Keys)}})
}

// load always reads the file, but decodes it only if it has changed: a statement takes several transactions.
func (s *Site) load() (*catalog, error) {
	c := &catalog{Version: catalogVersion, Keys: map[string][]byte{}}
	text, err := os.ReadFile(s.state("catalog.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return nil, err
	}
	if last := s.last.Load(); last != nil && bytes.Equal(last.text, text) {
		*c = last.catalog
		c.Keys = maps.Clone(c.Keys)
		return c, nil
	}
	if err := json.Unmarshal(text, c); c.Version > catalogVersion {
		return nil, fmt.Errorf("the catalog in %s was written by a newer p2pmr; upgrade this one", s.Folder)
	} else if err != nil {
		return nil, fmt.Errorf("the catalog %s is damaged (%w); restore it, or remove it and declare the tables again", s.state("catalog.json"), err)
	}
	for _, pair := range c.Stored {
		c.Keys[string(pair[0])] = pair[1]
	}
	s.remember(text, c)
	return c, nil
}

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
	t.catalog.Commits, t.catalog.Stored = t.catalog.Commits+1, nil
	for key, value := range t.catalog.Keys {
		t.catalog.Stored = append(t.catalog.Stored, [2][]byte{[]byte(key), value})
	}
	text, err := json.Marshal(t.catalog)
	if err != nil {
		return err
	}
	t.site.remember(text, t.catalog)
	crash.At("query.before-catalog")
	defer crash.At("query.after-catalog")
	return fsys.Local{}.Put(t.ctx, fsys.Info{Path: t.site.state("catalog.json")}, bytes.NewReader(text))
}

func (t *txn) Get(key string) ([]byte, bool, error) {
	value, found := t.catalog.Keys[key]
	return value, found, nil
}

func (t *txn) Scan(prefix string, each func(key string, value []byte) error) error {
	found := maps.Clone(t.catalog.Keys) // each may change them
	maps.DeleteFunc(found, func(key string, _ []byte) bool { return !strings.HasPrefix(key, prefix) })
	for _, key := range slices.Sorted(maps.Keys(found)) {
		if err := each(key, found[key]); err != nil {
			return err
		}
	}
	return nil
}

func (t *txn) Put(key string, value []byte) { t.catalog.Keys[key], t.changed = value, true }

func (t *txn) Delete(key string) {
	delete(t.catalog.Keys, key)
	t.changed = true
}
