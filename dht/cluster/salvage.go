package cluster

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard"
)

// salvage is what each surviving node must do, so that every key has one shard with one replica.
type salvage struct {
	// discard comes first on all nodes, and then build.
	discard, build map[string]*clusterpb.Work
	// lost are the ranges of which no replica is left. They start empty.
	lost []kv.Range
}

// planSalvage keeps the newest log of each shard. logs has every survivor, and at least one.
func planSalvage(logs map[string]*clusterpb.Logs) salvage {
	type replica struct {
		*clusterpb.Log
		node string
	}
	s := salvage{discard: map[string]*clusterpb.Work{}, build: map[string]*clusterpb.Work{}}
	nodes := slices.Sorted(maps.Keys(logs))
	var all []replica
	for _, node := range nodes {
		s.discard[node], s.build[node] = &clusterpb.Work{}, &clusterpb.Work{}
		for _, log := range logs[node].Logs {
			all = append(all, replica{log, node})
		}
	}
	slices.SortStableFunc(all, func(a, b replica) int {
		return cmp.Or(bytes.Compare(a.Shard.Start, b.Shard.Start), cmp.Compare(b.Term, a.Term), cmp.Compare(b.LastIndex, a.LastIndex))
	})
	var newest []replica
	var kept []uint64
	for _, r := range all {
		if slices.Contains(kept, r.Shard.Id) {
			s.discard[r.node].Discard = append(s.discard[r.node].Discard, r.Shard.Id)
		} else {
			newest, kept = append(newest, r), append(kept, r.Shard.Id)
		}
	}
	covered := shard.AllKeys.Start
	fillTo := func(key []byte) {
		if gap := (kv.Range{Start: covered, End: key}); !gap.Empty() {
			s.lost = append(s.lost, gap)
			s.build[nodes[0]].Recreate = append(s.build[nodes[0]].Recreate, byBucket(gap)...)
		}
	}
	for i, r := range newest {
		fillTo(r.Shard.Start)
		covered = r.Shard.End
		if i+1 < len(newest) && bytes.Compare(newest[i+1].Shard.Start, covered) < 0 { // it has missed a split
			covered = newest[i+1].Shard.Start
		}
		work := s.build[r.node]
		work.Revive, work.Kept = append(work.Revive, &clusterpb.Shard{Id: r.Shard.Id, Start: r.Shard.Start, End: covered}), kept
	}
	fillTo(shard.AllKeys.End)
	return s
}

// byBucket cuts keys where the shards of a new cluster start, since every router expects those.
func byBucket(keys kv.Range) (pieces []*clusterpb.Shard) {
	for bucket := range byte(kv.Buckets) {
		if start := []byte{kv.FirstBucket + bucket}; keys.Contains(start) && !bytes.Equal(start, keys.Start) {
			pieces, keys.Start = append(pieces, &clusterpb.Shard{Start: keys.Start, End: start}), start
		}
	}
	return append(pieces, &clusterpb.Shard{Start: keys.Start, End: keys.End})
}
