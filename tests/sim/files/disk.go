package files

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

const logName = "blocks/log"

// records is a store.Disk in memory, of unbounded size.
type records map[string][]byte

func (r records) Get(key []byte, f func([]byte) error) error {
	if value, ok := r[string(key)]; ok {
		return f(value)
	}
	return store.ErrMissing
}

func (r records) Scan(from []byte, visit func(key, value []byte) bool) error {
	for _, key := range slices.Sorted(maps.Keys(r)) {
		if value, ok := r[key]; ok && key[0] == from[0] && key >= string(from) && !visit([]byte(key), value) {
			break
		}
	}
	return nil
}

func (r records) Doomed(prefixes [][]byte) (keys [][]byte) {
	for _, key := range slices.Sorted(maps.Keys(r)) {
		if slices.ContainsFunc(prefixes, func(prefix []byte) bool { return strings.HasPrefix(key, string(prefix)) }) {
			keys = append(keys, []byte(key))
		}
	}
	return keys
}

func (r records) Commit(writes []kv.Write) error {
	for _, w := range writes {
		if delete(r, string(w.Key)); !w.Delete {
			r[string(w.Key)] = bytes.Clone(w.Value)
		}
	}
	return nil
}

func (records) Free() (int64, error) { return 1 << 50, nil }
func (records) Ensure(int64) error   { return nil }
func (records) Close() error         { return nil }

func (r records) size() (n int64) {
	for _, value := range r {
		n += int64(len(value))
	}
	return n
}

// disk stands for Badger. Each commit is an entry with a checksum in a log on the machine's disk, so
// a power cut keeps an unsynced one whole or not at all. It can be read once its sync has ended.
type disk struct {
	records
	machine *Machine
	log     *world.File
	// pending is the commit that is being synced.
	pending []kv.Write
}

// openDisk replays the log and writes it anew, as Badger flushes what it has replayed.
func openDisk(m *Machine) (_ *disk, err error) {
	d := &disk{records: records{}, machine: m}
	log, _ := m.Disk.ReadFile(logName) // a new machine has none
	for writes, rest := decodeEntry(log); writes != nil; writes, rest = decodeEntry(rest) {
		_ = d.records.Commit(writes) // it never fails
	}
	if log != nil {
		var all []kv.Write
		for _, key := range slices.Sorted(maps.Keys(d.records)) {
			all = append(all, kv.Write{Key: []byte(key), Value: d.records[key]})
		}
		err = m.Disk.WriteFile(logName, encodeEntry(all))
	}
	if d.log = m.Disk.Create(logName); log == nil {
		err = m.Disk.SyncNames()
	}
	return d, err
}

func (d *disk) Commit(writes []kv.Write) error {
	m, w := d.machine, d.machine.w
	d.pending = writes
	if m.Removing != nil && slices.ContainsFunc(writes, func(w kv.Write) bool { return w.Delete }) {
		left := m.Copies()
		for id := range copiesIn(w, d.records) {
			if _, stays := left[id]; !stays {
				m.Removing(id)
			}
		}
	}
	_, _ = d.log.Write(encodeEntry(writes)) // only its sync can fail
	// Blocks are large, so metadata that is written later is often synced sooner.
	time.Sleep(w.Between(0, world.Pick(w, time.Millisecond, 5*time.Millisecond, 50*time.Millisecond)))
	err := d.log.Sync()
	d.pending, _ = nil, d.records.Commit(writes)
	if err != nil {
		return fmt.Errorf("%w: %w", store.ErrSyncFailed, err)
	}
	return nil
}

func (d *disk) Free() (int64, error) {
	if d.machine.Capacity == 0 {
		return d.records.Free()
	}
	return max(0, d.machine.Capacity-d.size()), nil
}

// sure returns what a power cut would leave at the least.
func (d *disk) sure() records {
	left := maps.Clone(d.records)
	for _, w := range d.pending {
		if w.Delete {
			delete(left, string(w.Key))
		}
	}
	return left
}

func encodeEntry(writes []kv.Write) []byte {
	var body []byte
	for _, w := range writes {
		body = append(protowire.AppendBytes(protowire.AppendBytes(body, w.Key), w.Value), byte(protowire.EncodeBool(w.Delete)))
	}
	return binary.BigEndian.AppendUint64(protowire.AppendBytes(nil, body), xxh3.Hash(body))
}

// decodeEntry returns nil at the end of the log, or at a torn entry.
func decodeEntry(log []byte) (writes []kv.Write, rest []byte) {
	body, n := protowire.ConsumeBytes(log)
	if n < 0 || len(log) < n+8 || binary.BigEndian.Uint64(log[n:]) != xxh3.Hash(body) {
		return nil, nil
	}
	for writes = []kv.Write{}; len(body) > 0; {
		key, k := protowire.ConsumeBytes(body)
		value, v := protowire.ConsumeBytes(body[k:])
		writes, body = append(writes, kv.Write{Key: key, Value: value, Delete: body[k+v] == 1}), body[k+v+1:]
	}
	return writes, log[n+8:]
}
