package shard

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sort"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

// Router is the kv.Store of a cluster. It is safe for concurrent use.
type Router struct {
	peers      dht.Peers
	candidates func(ID) []string
	// patience is how long a request looks for a leader.
	patience time.Duration

	mu     sync.Mutex
	shards map[ID]known
	// ordered has the IDs of shards by their first keys, unless some have been added since.
	ordered []ID

	outboxes sync.Map // route to *outbox
}

// known is the last word on a shard.
type known struct {
	Info
	term, applied uint64
}

// NewRouter returns a router. For a shard, candidates returns the nodes to ask, the likeliest first.
func NewRouter(peers dht.Peers, candidates func(ID) []string) *Router {
	r := &Router{peers: peers, candidates: candidates, patience: 15 * time.Second}
	r.Reset()
	return r
}

// Reset forgets all that the router has learned. After a recovery, that may be newer than what survived.
func (r *Router) Reset() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.shards, r.ordered = map[ID]known{}, nil
	for id := range ID(Count) {
		r.shards[id] = known{Info: Info{ID: id, Range: firstRange(id)}}
	}
}

// Hint tells the router where shards were last seen. It passes over those without a leader or a range.
func (r *Router) Hint(shards []Info) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, info := range shards {
		if k := r.shards[info.ID]; info.Leader != "" && !info.Range.Empty() {
			k.Info = info
			r.shards[info.ID] = k
		}
	}
}

// Known returns what the router has last heard of each shard, in order.
func (r *Router) Known() (shards []Info) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range slices.Sorted(maps.Keys(r.shards)) {
		if info := r.shards[id].Info; !info.Range.Empty() {
			shards = append(shards, info)
		}
	}
	return shards
}

func (r *Router) shard(id ID) known {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.shards[id]
}

// learn takes in what a node says of its shards, unless newer word has come.
func (r *Router) learn(node string, statuses []*pb.Status) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range statuses {
		k := r.shards[ID(s.Shard)]
		if s.Term > k.term || s.Term == k.term && (s.Leader == node || s.Applied >= k.applied) {
			k.Info, k.term = infoOf(s), s.Term
		}
		k.applied = max(k.applied, s.Applied)
		r.shards[ID(s.Shard)] = k
		end := s.Range.GetEnd()
		if _, heard := r.shards[IDAt(end)]; !heard && AllKeys.Contains(end) {
			r.shards[IDAt(end)] = known{Info: Info{ID: IDAt(end), Range: kv.Range{Start: end, End: end}, Voters: s.Voters}}
		}
	}
}

// owner returns the last known shard that starts at key or before it. If that has split, its answer
// says where it now ends, and so leads to the next.
func (r *Router) owner(key []byte) (ID, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.ordered) != len(r.shards) {
		r.ordered = slices.SortedFunc(maps.Keys(r.shards), func(a, b ID) int {
			return bytes.Compare(r.shards[a].Range.Start, r.shards[b].Range.Start)
		})
	}
	after := sort.Search(len(r.ordered), func(i int) bool { return bytes.Compare(r.shards[r.ordered[i]].Range.Start, key) > 0 })
	if after == 0 || !AllKeys.Contains(key) {
		return 0, fmt.Errorf("no shard owns the key %q", key)
	}
	return r.shards[r.ordered[after-1]].ID, nil
}

// Likely returns a few nodes, of which one is likely to lead the shard of key. It asks nobody.
func (r *Router) Likely(key []byte) []string {
	id, err := r.owner(key)
	if err != nil {
		return nil
	}
	nodes := slices.Concat(r.shard(id).Voters, r.candidates(id))
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// Read implements kv.Store.
func (r *Router) Read(ctx context.Context, keys kv.Range, limit int) (kv.Page, error) {
	if keys.Empty() {
		return kv.Page{Check: kv.Check{Range: keys}}, nil
	}
	found, err := r.read(ctx, &pb.Read{Range: pb.NewRange(keys), Limit: int64(limit)}, nil)
	return found.Page, err
}

func (r *Router) read(ctx context.Context, read *pb.Read, given []*pb.Given) (found kv.Found, _ error) {
	for retry, key := r.newRetry(), read.Range.Start; ; {
		id, err := r.owner(key)
		if err != nil {
			return found, err
		}
		reply, err := r.call(ctx, &pb.Request{Shard: uint64(id), Op: &pb.Request_Read{Read: read}, Given: given})
		switch {
		case err != nil:
			return found, err
		case reply.Outcome == pb.Outcome_CONFLICT:
			return found, kv.ErrConflict
		case reply.Outcome == pb.Outcome_DONE:
			found.Check = kv.Check{Range: reply.Check.GetRange().Keys(), Stamp: reply.Check.GetStamp()}
			for _, e := range reply.Entries {
				found.Entries = append(found.Entries, kv.Entry{Key: e.Key, Value: e.Value})
			}
			if e := reply.Linked; e != nil {
				found.Linked = &kv.Entry{Key: e.Key, Value: e.Value}
			}
			return found, nil
		case !retry.pause(ctx):
			return found, cmp.Or(context.Cause(ctx), fmt.Errorf("%w: the key %q has left shard %d for one that does not answer", kv.ErrUnavailable, key, id))
		}
	}
}

// each calls fn for all items at once, and returns the results in order.
func each[T, R any](items []T, fn func(T) R) []R {
	results := make([]R, len(items))
	var calls sync.WaitGroup
	for i, item := range items {
		if i == len(items)-1 {
			results[i] = fn(item) // on a stack that has already grown
		} else {
			calls.Go(func() { results[i] = fn(item) })
		}
	}
	calls.Wait()
	return results
}
