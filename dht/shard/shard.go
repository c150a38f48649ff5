// Package shard keeps the cluster's metadata in Raft groups, each of which owns a range of keys.
//
// A Host runs one node's replicas. A Router is the kv.Store that nodes and clients reach them by.
// Package state has the rules of transactions, and package disk the stored layout.
package shard

import (
	"errors"

	"github.com/zeebo/xxh3"

	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

// ID names a shard. It follows from the shard's first key, which never changes.
type ID uint64

// IDAt returns the ID of the shard that starts at a key. So whoever knows where one shard ends knows the next.
func IDAt(start []byte) ID {
	switch {
	case len(start) == 0:
		return Root
	case len(start) == 1 && start[0] >= kv.FirstBucket && start[0] < kv.FirstBucket+kv.Buckets:
		return ID(start[0]-kv.FirstBucket) + 1
	}
	return Count + ID(xxh3.Hash(start)>>16) // short enough for a number in JSON
}

// AllKeys is what the shards own between them.
var AllKeys = kv.Range{End: []byte{0xff}}

const (
	// Root owns the keys below kv.FirstBucket.
	Root ID = 0
	// Count is the number of shards of a new cluster: Root, and one for each bucket.
	Count = 1 + kv.Buckets
)

// ErrNotLeader says that this node does not lead the shard, or has just stopped.
var ErrNotLeader = errors.New("this node does not lead the shard")

// Info describes a shard. Leader is empty if none is known.
type Info struct {
	ID               ID
	Range            kv.Range
	Leader           string
	Voters, Learners []string
	// Term rises with each election.
	Term uint64
}

func infoOf(s *pb.Status) Info {
	return Info{ID(s.Shard), s.Range.Keys(), s.Leader, s.Voters, s.Learners, s.Term}
}

// firstRange returns what a shard of a new cluster owns.
func firstRange(id ID) kv.Range {
	r := kv.Range{End: []byte{kv.FirstBucket + byte(id)}}
	if id != Root {
		r.Start = []byte{r.End[0] - 1}
	}
	if id == Count-1 {
		r.End = AllKeys.End
	}
	return r
}
