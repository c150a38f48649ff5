package disk

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard/journal"
)

// Records, logs and lives are written to the journal, and reach Badger only when its segment is full.
// By then most entries have left their logs. No key is written both in this way and by Store.

// changes is what one segment has done.
type changes map[string]written

type written struct {
	value []byte // nil for a removal
	// older says that Badger may have an earlier value.
	older bool
}

// add forgets a key that comes and goes. Only entries of logs are ever removed, and one is removed
// before another takes its place. So Badger can have such a key only if its first change is a removal.
func (c changes) add(key, value []byte) {
	if was, changed := c[string(key)]; value == nil && changed && !was.older {
		delete(c, string(key))
	} else {
		c[string(key)] = written{value, was.older || value == nil}
	}
}

// journaled is the changes that Badger may not have yet.
type journaled struct {
	sync.Mutex
	previous, present changes
	// kept is closed once Badger has the previous ones.
	kept chan struct{}
}

// Write queues units of records, logs and lives, and calls done once they and all before them are
// synced, which after a failure is never.
func (db *DB) Write(units []Unit, done func()) { db.writes.add(job{units: units, done: done}) }

// Fence has every later Write wait for every earlier Store.
func (db *DB) Fence() { db.writes.add(job{after: db.Stored()}) }

// Stored returns a channel that is closed once all that Store has been given is synced.
func (db *DB) Stored() <-chan struct{} {
	stored := make(chan struct{})
	db.Store(nil, func() { close(stored) })
	return stored
}

// openJournal gives Badger what the last run has left in the journal.
func (db *DB) openJournal(m Medium) error {
	var kept uint64
	err := db.scan(kv.Only([]byte{tagJournal}), func(_, value []byte) bool { kept = binary.BigEndian.Uint64(value); return false })
	if err != nil {
		return err
	}
	var found []journal.Segment
	if db.journal, found, err = journal.Open(m.Journal, m.SegmentBytes, kept); err != nil {
		return err
	}
	for _, segment := range found {
		c := changes{}
		for _, frame := range segment.Frames {
			err = cmp.Or(err, c.replay(frame))
		}
		if err == nil {
			err = db.commit(c.units(segment.Number))
		}
	}
	if err != nil {
		return errors.Join(err, db.journal.Close())
	}
	db.recent.present, db.recent.kept = changes{}, make(chan struct{})
	close(db.recent.kept)
	return nil
}

// A frame is keys and values, each after its length. An empty value is a removal.
func appendFrame(b []byte, units []Unit) []byte {
	for _, u := range units {
		for _, e := range u {
			b = protowire.AppendBytes(protowire.AppendBytes(b, e.Key), e.Value)
		}
	}
	return b
}

func (c changes) replay(frame []byte) error {
	for len(frame) > 0 {
		key, n := protowire.ConsumeBytes(frame)
		value, m := protowire.ConsumeBytes(frame[max(n, 0):])
		if n < 0 || m < 0 {
			return errors.New("its journal is damaged")
		}
		if len(value) == 0 {
			value = nil
		}
		c.add(key, value)
		frame = frame[n+m:]
	}
	return nil
}

// units ends with the word that Badger has the segment. Until then it is replayed whole after a crash.
func (c changes) units(segment uint64) (units []Unit) {
	for _, key := range slices.Sorted(maps.Keys(c)) {
		units = append(units, Unit{{Key: []byte(key), Value: c[key].value}})
	}
	return append(units, Unit{{Key: []byte{tagJournal}, Value: binary.BigEndian.AppendUint64(nil, segment)}})
}

func (db *DB) append(units []Unit) error {
	if len(units) == 0 {
		return nil
	}
	if db.stores.backlog.Load() > maxBacklog {
		if err := db.await(db.Stored()); err != nil {
			return err
		}
	}
	if db.journal.Full() {
		if err := db.turn(); err != nil {
			return err
		}
	}
	defer db.syncs.since(time.Now())
	write := func() error {
		if check := db.guard.Load(); check != nil {
			if err := (*check)(); err != nil {
				return err
			}
		}
		return db.journal.Append(func(b []byte) []byte { return appendFrame(b, units) })
	}
	err := db.writes.timed(func() error {
		if growth := db.journal.Growth(int(costOf(units))); growth > 0 {
			return db.withRoom(growth, write)
		}
		return write()
	})
	if err != nil {
		return err
	}
	db.recent.Lock()
	defer db.recent.Unlock()
	for _, u := range units {
		for _, e := range u {
			db.recent.present.add(e.Key, e.Value)
		}
	}
	return nil
}

// turn waits for Badger if that is a whole segment behind, which bounds the memory that waits for it.
func (db *DB) turn() error {
	r := &db.recent
	if err := db.await(r.kept); err != nil {
		return err
	}
	r.Lock()
	defer r.Unlock()
	kept := make(chan struct{})
	r.previous, r.present, r.kept = r.present, changes{}, kept
	db.Store(r.previous.units(db.journal.Turn()), func() {
		r.Lock()
		defer r.Unlock()
		r.previous = nil
		close(kept)
	})
	return nil
}

// scanWritten visits what Write has synced in a range.
func (db *DB) scanWritten(keys kv.Range, visit func(key, value []byte) bool) error {
	if keys.Empty() {
		return nil
	}
	all := map[string][]byte{}
	db.recent.Lock()
	defer db.recent.Unlock()
	if err := db.scan(keys, func(key, value []byte) bool { all[string(key)] = value; return true }); err != nil {
		return err
	}
	for _, c := range []changes{db.recent.previous, db.recent.present} {
		for key, w := range c {
			if keys.Contains([]byte(key)) {
				all[key] = w.value
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if all[key] != nil && !visit([]byte(key), all[key]) {
			break
		}
	}
	return nil
}

// forget keeps the log of a space from reaching Badger.
func (j *journaled) forget(s Space) {
	j.Lock()
	defer j.Unlock()
	prefix := string(s.prefix())
	maps.DeleteFunc(j.present, func(key string, _ written) bool { return strings.HasPrefix(key, prefix) })
}
