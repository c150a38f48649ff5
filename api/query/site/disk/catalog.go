package disk

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"sync"

	"github.com/tidwall/btree"

	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// The catalog is a file with a line of JSON for each commit. The first has all keys, and the others what has changed.
// A commit adds its line or, once those outweigh the first, replaces the file. Either way it costs, in
// the long run, what it changes. A last line that is cut short did not commit.
const (
	catalogName    = "catalog.json"
	catalogVersion = 2
	// slack is how much may be added to a catalog, however small its first line.
	slack = 64 << 10
	// tailBytes at the end of a line include its Mark.
	tailBytes = 32
)

// record is one line.
type record struct {
	Version int   `json:"version"`
	Commits int64 `json:"commits"`
	// Keys are pairs, since a key of JSON cannot hold every byte. They are set after Deleted are taken away.
	Keys    [][2][]byte `json:"keys"`
	Deleted [][]byte    `json:"deleted,omitempty"`
	// Mark is random, so a file that has it in the same place is the same up to there.
	Mark string `json:"mark"`
}

// catalog is what the file held, with the changes of one transaction.
type catalog struct {
	keys *btree.Map[string, []byte]
	// changed has the keys that the transaction has put or deleted.
	changed map[string]bool
	// commits counts the transactions so far. A journal of a higher number did not commit.
	commits int64
	// first and end are where the first line and the last one end, and tail is the bytes before end.
	first, end int64
	tail       []byte
	// ragged means that the file does not end with a whole line, so that none can be added.
	ragged bool
}

// known is the catalog as it was last read.
type known struct {
	sync.Mutex
	catalog catalog
}

// load returns a catalog of the caller's own. It decodes only the lines that are new, as a statement takes several transactions.
func (s *Site) load() (*catalog, error) {
	s.last.Lock()
	defer s.last.Unlock()
	c, path := &s.last.catalog, s.state(catalogName)
	text, err := readFrom(path, c.end-int64(len(c.tail)))
	if err == nil && (c.ragged || !bytes.HasPrefix(text, c.tail)) {
		*c = catalog{}
		text, err = readFrom(path, 0)
	}
	if errors.Is(err, fs.ErrNotExist) {
		*c = catalog{}
		return &catalog{keys: new(btree.Map[string, []byte]), changed: map[string]bool{}, ragged: true}, nil
	} else if err == nil {
		err = c.replay(path, text[len(c.tail):])
	}
	if err != nil {
		*c = catalog{}
		return nil, err
	}
	own := *c
	own.keys, own.changed = c.keys.Copy(), map[string]bool{}
	return &own, nil
}

func readFrom(path string, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.NewSectionReader(file, offset, math.MaxInt64-offset))
}

// replay applies the lines that follow end.
func (c *catalog) replay(path string, text []byte) error {
	for len(text) > 0 || c.keys == nil {
		line, rest, whole := bytes.Cut(text, []byte("\n"))
		var r record
		switch err := json.Unmarshal(line, &r); {
		case r.Version > catalogVersion:
			return fmt.Errorf("the catalog %s was written by a newer p2pmr; upgrade this one", path)
		case c.keys != nil && len(rest) == 0 && (err != nil || !whole):
			c.ragged = true
			return nil
		case err != nil:
			return fmt.Errorf("the catalog %s is damaged (%w); restore it, or remove it and declare the tables again", path, err)
		}
		size := len(text) - len(rest)
		if c.keys == nil {
			c.keys, c.first = new(btree.Map[string, []byte]), int64(size)
		}
		for _, key := range r.Deleted {
			c.keys.Delete(string(key))
		}
		for _, pair := range r.Keys {
			c.keys.Set(string(pair[0]), pair[1])
		}
		c.commits, c.end, c.ragged = r.Commits, c.end+int64(size), !whole
		c.tail, text = bytes.Clone(text[max(size-tailBytes, 0):size]), rest
	}
	return nil
}

// commit stores the changes. The caller holds the warehouse's lock.
func (c *catalog) commit(ctx context.Context, path string) error {
	r := record{Version: catalogVersion, Commits: c.commits + 1, Mark: rand.Text()}
	anew := c.ragged || c.end > 2*c.first+slack
	if anew {
		c.keys.Scan(func(key string, value []byte) bool {
			r.Keys = append(r.Keys, [2][]byte{[]byte(key), value})
			return true
		})
	} else {
		for key := range c.changed {
			if value, found := c.keys.Get(key); found {
				r.Keys = append(r.Keys, [2][]byte{[]byte(key), value})
			} else {
				r.Deleted = append(r.Deleted, []byte(key))
			}
		}
	}
	var line bytes.Buffer
	if err := json.NewEncoder(&line).Encode(r); err != nil {
		return err
	} else if anew {
		return fsys.Local{}.Put(ctx, fsys.Info{Path: path}, &line)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = line.WriteTo(file)
	if err = errors.Join(err, syncedFile{file}.Close()); err != nil { // or a line that may never reach the disk would count
		return errors.Join(err, os.Truncate(path, c.end))
	}
	return nil
}
