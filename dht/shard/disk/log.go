package disk

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

// Log is a replica's record as it will be once all queued units are synced. Its methods change the
// record and return the units that store the change. A crash after any unit leaves a sound replica.
type Log struct {
	Shard uint64
	*pb.Record
}

// Logs returns all records, tombstones too.
func (db *DB) Logs() (logs []Log, err error) {
	scanErr := db.scanWritten(kv.Prefix([]byte{tagRecord}), func(key, value []byte) bool {
		l := Log{binary.BigEndian.Uint64(key[1:]), &pb.Record{}}
		logs, err = append(logs, l), proto.Unmarshal(value, l.Record)
		return err == nil
	})
	return logs, cmp.Or(scanErr, err)
}

// ErrMixed says that a log and its state are of different times, as in a copy of a folder that was in use.
var ErrMixed = errors.New("its log and its state do not meet")

// Resume sets l.Applied to that of the stored state, which may be ahead of the record.
func (db *DB) Resume(l Log) error {
	err := db.scan(kv.Only(Space(l.Space).appliedKey()), func(_, value []byte) bool {
		l.Applied = max(l.Applied, binary.BigEndian.Uint64(value))
		return false
	})
	if err == nil && (l.Applied < l.Base || l.Applied > l.Last) {
		err = ErrMixed
	}
	return err
}

// Entries reads all of a log.
func (db *DB) Entries(l Log) (entries []*raftpb.Entry, err error) {
	s := Space(l.Space)
	scanErr := db.scanWritten(kv.Range{Start: s.logKey(l.Base + 1), End: s.logKey(l.Last + 1)}, func(_, value []byte) bool {
		e := &raftpb.Entry{}
		entries, err = append(entries, e), proto.Unmarshal(value, e)
		return err == nil
	})
	if err = cmp.Or(scanErr, err); err == nil && uint64(len(entries)) != l.Last-l.Base {
		err = fmt.Errorf("its log has %d entries of %d", len(entries), l.Last-l.Base)
	}
	return entries, err
}

func encode(m proto.Message) []byte {
	data, _ := proto.Marshal(m) // fails only for checks that these messages lack
	return data
}

// Save returns u with the record added.
func (l Log) Save(u Unit) Unit {
	return append(u, kv.Entry{Key: binary.BigEndian.AppendUint64([]byte{tagRecord}, l.Shard), Value: encode(l.Record)})
}

// Append adds entries, in place of all from the first one's index on.
func (l Log) Append(entries []*raftpb.Entry) (units []Unit) {
	if len(entries) > 0 && entries[0].GetIndex() <= l.Last {
		first, last := entries[0].GetIndex(), l.Last
		l.Last = first - 1
		units = l.drop(first, last)
	}
	var u Unit
	size := 0
	for _, e := range entries {
		if size >= unitBytes {
			units, u, size = append(units, l.Save(u)), nil, 0
		}
		key, value := Space(l.Space).logKey(e.GetIndex()), encode(e)
		u, size, l.Last = append(u, kv.Entry{Key: key, Value: value}), size+cost(key, value), e.GetIndex()
	}
	return append(units, l.Save(u))
}

// Compact drops the entries up to index, which the stored state has applied.
func (l Log) Compact(index, term uint64) []Unit {
	first := l.Base + 1
	l.Base, l.BaseTerm = index, term
	return l.drop(first, index)
}

// drop removes entries that the record names no more.
func (l Log) drop(first, last uint64) []Unit {
	var u Unit
	for i := first; i <= last; i++ {
		u = append(u, kv.Entry{Key: Space(l.Space).logKey(i)})
	}
	units := slices.Collect(slices.Chunk(u, unitBytes/entryOverhead))
	units[0] = l.Save(units[0]) // the record first, so that it never names a missing entry
	return units
}

// Install makes the snapshot in s the replica's state, with an empty log after it.
func (l Log) Install(s Space, index, term uint64) {
	l.Space, l.Base, l.BaseTerm, l.Last, l.Applied = uint64(s), index, term, index, index
}
