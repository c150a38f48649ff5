package cluster

import (
	"cmp"
	"iter"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/peer"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/dht/shard"
)

// roster is the list that a process has now.
type roster struct {
	*listing
	// replaced is closed once a newer list is adopted.
	replaced chan struct{}
}

// listing is one epoch of the member list, and what follows from it. It never changes. Whatever
// takes a pass over all members is done here, once, so that no round of a node's loops does.
type listing struct {
	*clusterpb.Roster
	ring *ring.Ring
	// These are IDs, in order: of all members, of those that are dead or not, and of those in maintenance.
	ids, dead, living, away []string
	// size is how many voters a shard should have, and placed how many of them the ring can pick.
	size, placed int

	contacts func() []peer.Contact
	encoded  func() ([]byte, error)
	orders   func() [shard.Count][]string
	// splitOrders are those of later shards, by shard.ID, and changes the results of since, by edition.
	splitOrders, changes sync.Map
}

func newRoster(list *clusterpb.Roster) *roster {
	return &roster{newListing(list, nil), make(chan struct{})}
}

// newListing takes what it can from an earlier ring, which may be nil.
func newListing(list *clusterpb.Roster, earlier *ring.Ring) *listing {
	l := &listing{Roster: list, ids: ids(list.GetMembers())}
	members := make([]ring.Member, 0, len(l.ids))
	var staying, keeping int
	for _, m := range list.GetMembers() {
		if !m.Leaving {
			staying++
			if !m.Dead {
				keeping++
			}
		}
		if m.Dead {
			l.dead = append(l.dead, m.Id)
		} else {
			l.living = append(l.living, m.Id)
		}
		if m.AwayUntilNanos != 0 {
			l.away = append(l.away, m.Id)
		}
		members = append(members, ring.Member{
			ID: m.Id, Host: m.Host, Rack: m.Rack, Weight: int(m.Weight),
			Platform: m.Platform, MilliCPUs: m.MilliCpus, Memory: m.Memory, State: stateOf(m), Changed: m.Changed,
		})
	}
	l.ring, l.size = earlier.Next(members), voterCount(staying)
	l.placed = min(l.size, keeping)
	l.contacts = sync.OnceValue(func() []peer.Contact { return contacts(list.GetMembers()) })
	l.encoded = sync.OnceValues(func() ([]byte, error) { return proto.Marshal(&clusterpb.Record{Roster: list}) })
	l.orders = sync.OnceValue(func() [shard.Count][]string { return place(l.ring, l.placed) })
	return l
}

func stateOf(m *clusterpb.Member) ring.State {
	switch {
	case m.Dead:
		return ring.Dead
	case m.Leaving:
		return ring.Leaving
	case m.AwayUntilNanos != 0:
		return ring.Maintenance
	}
	return ring.Live
}

func remembered[K, V any](known *sync.Map, key K, compute func() V) V {
	value, ok := known.Load(key)
	if !ok {
		value, _ = known.LoadOrStore(key, compute())
	}
	return value.(V)
}

// since is the function since. Most who ask are one epoch behind, so that answer is kept.
func (l *listing) since(had edition) *clusterpb.Roster {
	if had.epoch+1 != l.Epoch {
		return since(l.Roster, had)
	}
	return remembered(&l.changes, had, func() *clusterpb.Roster { return since(l.Roster, had) })
}

// candidates returns the few members likeliest to hold a shard, the likeliest first.
func (l *listing) candidates(id shard.ID) []string {
	if id < shard.Count {
		return slices.Clone(l.orders()[id])
	}
	return slices.Clone(remembered(&l.splitOrders, id, func() []string { return preference(l.ring, id, l.placed) }))
}

// voters returns the members that the ring picks for a shard. The first should lead it.
func (l *listing) voters(id shard.ID) []string { return l.candidates(id)[:l.placed] }

// goal returns the voters that a shard should have. Where the living are too few, its dead voters
// stay, so a death never shrinks a group.
func (l *listing) goal(info shard.Info) []string {
	goal := l.voters(info.ID)
	for _, id := range slices.Sorted(slices.Values(info.Voters)) {
		if m := memberOf(l.Roster, id); len(goal) < l.size && m.GetDead() && !m.Leaving {
			goal = append(goal, id)
		}
	}
	return goal
}

// after ranges over the other members, in order of ID from the one that follows id and round again.
func (l *listing) after(id string) iter.Seq[*clusterpb.Member] {
	return func(yield func(*clusterpb.Member) bool) {
		members := l.GetMembers()
		at, _ := findMember(l.Roster, id)
		for i := range members {
			if m := members[(at+i)%len(members)]; m.Id != id && !yield(m) {
				return
			}
		}
	}
}

// next returns the first n of after that are not dead, or with dead also those.
func (l *listing) next(id string, n int, dead bool) (members []*clusterpb.Member) {
	for m := range l.after(id) {
		if len(members) == n {
			break
		}
		if dead || !m.Dead {
			members = append(members, m)
		}
	}
	return members
}

func findMember(list *clusterpb.Roster, id string) (int, bool) {
	return slices.BinarySearchFunc(list.GetMembers(), id, func(m *clusterpb.Member, id string) int { return cmp.Compare(m.Id, id) })
}

// memberOf returns nil if the list has no such member.
func memberOf(list *clusterpb.Roster, id string) *clusterpb.Member {
	if at, found := findMember(list, id); found {
		return list.Members[at]
	}
	return nil
}
