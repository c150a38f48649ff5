package disk

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/rand/v2"

	"github.com/tidwall/btree"

	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

// Space names the keys of one replica's log and state.
type Space uint64

// NewSpace returns a space that is not in use.
func NewSpace() Space { return Space(rand.Uint64() | 1) }

func (s Space) prefix() []byte { return binary.BigEndian.AppendUint64([]byte{tagSpace}, uint64(s)) }

func (s Space) stateKey(key []byte) []byte {
	full := binary.BigEndian.AppendUint64(append(make([]byte, 0, 1+8+1+len(key)), tagSpace), uint64(s))
	return append(append(full, tagState), key...)
}

func (s Space) logKey(index uint64) []byte {
	return binary.BigEndian.AppendUint64(append(s.prefix(), tagLog), index)
}

func (s Space) appliedKey() []byte { return append(s.prefix(), tagApplied) }

// Fill returns the unit that adds entries to the state in s.
func (s Space) Fill(entries []*pb.Write) (u Unit) {
	for _, e := range entries {
		u = append(u, kv.Entry{Key: s.stateKey(e.Key), Value: e.Value})
	}
	return u
}

// Stage stores one chunk of a snapshot.
func (db *DB) Stage(ctx context.Context, s Space, entries []*pb.Write) error {
	return db.storeAndWait(ctx, s.Fill(entries))
}

// Wipe removes a space that no record names, a little at a time.
func (db *DB) Wipe(ctx context.Context, s Space) error {
	db.recent.forget(s)
	if err := db.storeAndWait(ctx, nil); err != nil { // lets queued writes to it land
		return err
	}
	for rest := kv.Prefix(s.prefix()); ; {
		var u Unit
		size := 0
		err := db.scan(rest, func(key, _ []byte) bool {
			u, size = append(u, kv.Entry{Key: key}), size+cost(key, nil)
			return size < unitBytes
		})
		if err != nil || len(u) == 0 {
			return err
		}
		if err := db.storeAndWait(ctx, u); err != nil {
			return err
		}
		rest.Start = kv.After(u[len(u)-1].Key)
	}
}

// Spaces returns all spaces that hold a key.
func (db *DB) Spaces() (spaces []Space, err error) {
	rest := kv.Prefix([]byte{tagSpace})
	for found := true; found && err == nil; {
		found = false
		err = db.scan(rest, func(key, _ []byte) bool {
			s := Space(binary.BigEndian.Uint64(key[1:]))
			spaces, found, rest.Start = append(spaces, s), true, kv.Prefix(s.prefix()).End
			return false
		})
	}
	return spaces, err
}

// View is a replica's state at one moment: its latest changes in memory, over the rest on disk.
type View struct {
	db     *DB
	space  Space
	recent *btree.Map[string, change]
	ts     uint64
}

type change struct {
	value []byte // nil for a removal
	flush uint64 // the number of the flush that stores it
}

// Close lets go of the view.
func (v *View) Close() { v.db.unpin(v.ts) }

// Scan implements state.Source.
func (v *View) Scan(r kv.Range, visit func(key, value []byte) bool) error {
	return v.scan(r, false, visit)
}

// Skim is Scan for a visitor that keeps neither keys nor values.
func (v *View) Skim(r kv.Range, visit func(key, value []byte) bool) error {
	return v.scan(r, true, visit)
}

func (v *View) scan(r kv.Range, lend bool, visit func(key, value []byte) bool) error {
	if r.Empty() {
		return nil
	}
	if r.Single() { // of which the disk has nothing newer
		if c, changed := v.recent.Get(string(r.Start)); changed {
			if c.value != nil {
				visit(bytes.Clone(r.Start), c.value)
			}
			return nil
		}
	}
	recent := v.recent.Iter()
	valid, more := recent.Seek(string(r.Start)), true
	// catchUp visits the changes below end, and reports whether one of them was to key.
	catchUp := func(end, key []byte) (changed bool) {
		for ; more && valid && recent.Key() < string(end); valid = recent.Next() {
			changed = recent.Key() == string(key)
			if value := recent.Value().value; value != nil {
				more = visit([]byte(recent.Key()), value)
			}
		}
		return changed
	}
	skip := len(v.space.stateKey(nil))
	var after []byte
	err := v.db.store.Scan(v.ts, kv.Range{Start: v.space.stateKey(r.Start), End: v.space.stateKey(r.End)}, lend, func(key, value []byte) bool {
		key = key[skip:]
		if after = append(append(after[:0], key...), 0); !catchUp(after, key) && more {
			more = visit(key, value)
		}
		return more
	})
	if err == nil {
		catchUp(r.End, nil)
	}
	return err
}

// Chunks passes a range of the state to send in pieces that Stage takes, but for the last, which it returns.
func (v *View) Chunks(r kv.Range, send func([]*pb.Write) error) (last []*pb.Write, err error) {
	size := 0
	scanErr := v.Scan(r, func(key, value []byte) bool {
		if size >= unitBytes {
			err, last, size = send(last), nil, 0
		}
		last, size = append(last, &pb.Write{Key: key, Value: value}), size+cost(key, value)
		return err == nil
	})
	if scanErr != nil {
		return nil, scanErr
	}
	return last, err
}

// CopyTo stores a range of the state in s. Requests wait for it, so it fills each sync.
func (v *View) CopyTo(ctx context.Context, s Space, r kv.Range) error {
	var u Unit
	last, err := v.Chunks(r, func(entries []*pb.Write) (err error) {
		if u = append(u, s.Fill(entries)...); u.cost() >= copyBytes {
			u, err = nil, v.db.storeAndWait(ctx, u)
		}
		return err
	})
	if err != nil {
		return err
	}
	return v.db.storeAndWait(ctx, append(u, s.Fill(last)...))
}

// State is a replica's state, for one goroutine. Changes gather in memory, since the log already
// makes them durable, and so no reply waits for a second sync.
type State struct {
	db      *DB
	space   Space
	recent  btree.Map[string, change]
	dirty   map[string][]byte // changed since the last flush
	size    int
	flushes uint64
}

// State returns the state that is stored in s.
func (db *DB) State(s Space) *State { return &State{db: db, space: s, dirty: map[string][]byte{}} }

// View returns the state as it is now, for any goroutine.
func (s *State) View() *View { return &View{s.db, s.space, s.recent.Copy(), s.db.pin()} }

// Scan implements state.Data.
func (s *State) Scan(r kv.Range, visit func(key, value []byte) bool) error {
	v := View{s.db, s.space, &s.recent, s.db.pin()}
	defer v.Close()
	return v.Scan(r, visit)
}

// Set implements state.Data.
func (s *State) Set(key, value []byte) {
	s.recent.Set(string(key), change{value, s.flushes})
	s.dirty[string(key)] = value
	s.size += cost(key, value)
}

// Full reports whether the state must be flushed before another entry is applied.
func (s *State) Full() bool { return s.size >= unitBytes }

// Flush returns the changes since the last flush, up to the entry at applied, and what to call once they are synced.
func (s *State) Flush(applied uint64) (u Unit, synced func()) {
	dirty, flush := s.dirty, s.flushes
	s.dirty, s.size, s.flushes = map[string][]byte{}, 0, flush+1
	u = append(make(Unit, 0, 1+len(dirty)), kv.Entry{Key: s.space.appliedKey(), Value: binary.BigEndian.AppendUint64(nil, applied)})
	for key, value := range dirty {
		u = append(u, kv.Entry{Key: s.space.stateKey([]byte(key)), Value: value})
	}
	return u, func() {
		for key := range dirty {
			if c, _ := s.recent.Get(key); c.flush == flush {
				s.recent.Delete(key)
			}
		}
	}
}
