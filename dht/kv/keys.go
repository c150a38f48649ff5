package kv

import (
	"bytes"
	"slices"

	"github.com/zeebo/xxh3"
)

// Range is the keys from Start up to, but not including, End.
type Range struct{ Start, End []byte }

// Only returns the range that holds key alone.
func Only(key []byte) Range { return Range{key, After(key)} }

// After returns the key that follows key.
func After(key []byte) []byte { return append(slices.Clip(key), 0) }

// Prefix returns the range of keys that start with prefix, whose first byte is not 0xff.
func Prefix(prefix []byte) Range {
	end := slices.Clone(prefix)
	for end[len(end)-1] == 0xff {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return Range{prefix, end}
}

// Contains reports whether key is in r.
func (r Range) Contains(key []byte) bool {
	return bytes.Compare(r.Start, key) <= 0 && bytes.Compare(key, r.End) < 0
}

// Within returns the keys of r that are also in other.
func (r Range) Within(other Range) Range {
	if bytes.Compare(other.Start, r.Start) > 0 {
		r.Start = other.Start
	}
	if bytes.Compare(other.End, r.End) < 0 {
		r.End = other.End
	}
	return r
}

// Single reports whether r is what Only returns.
func (r Range) Single() bool {
	n := len(r.Start)
	return len(r.End) == n+1 && r.End[n] == 0 && bytes.HasPrefix(r.End, r.Start)
}

// Empty reports whether no key is in r.
func (r Range) Empty() bool { return bytes.Compare(r.Start, r.End) >= 0 }

// The first byte of a key says which of a new cluster's shards holds it. Keys below FirstBucket
// are the root shard's. The last bucket's shard also owns all keys above it.
const (
	FirstBucket = 0x10
	Buckets     = 16
)

// Table is one kind of record. Its keys are stored, so a letter is never reused.
//
//	key = bucket table id rest...        bucket = FirstBucket + xxh3(id) % Buckets
//
// Records of any tables with the same ID start out in one shard, and so commit in one round.
// Lower-case letters are for files, and upper-case ones for jobs.
type Table byte

// Key returns the key of a record. All IDs of a table have the same length.
func (t Table) Key(id []byte, rest ...byte) []byte {
	return slices.Concat([]byte{FirstBucket + byte(xxh3.Hash(id)%Buckets), byte(t)}, id, rest)
}

// TableOf returns the table of a key, or 0 if it is in none.
func TableOf(key []byte) Table {
	if len(key) < 2 || key[0] < FirstBucket {
		return 0
	}
	return Table(key[1])
}

// Records returns the range of all tables. What lies below it is about one cluster's own nodes and shards.
func Records() Range { return Range{[]byte{FirstBucket}, []byte{0xff}} }

// Tail returns the ID and the rest of one of the table's keys.
func (Table) Tail(key []byte) []byte { return key[2:] }

// Ranges returns the ranges that together hold all of the table.
func (t Table) Ranges() []Range {
	ranges := make([]Range, Buckets)
	for i := range ranges {
		ranges[i] = Prefix([]byte{FirstBucket + byte(i), byte(t)})
	}
	return ranges
}
