package cluster

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/dht/shard"
)

// voterCount is how many of so many members vote in each shard. Members that are down count, so
// a death never shrinks a group.
func voterCount(members int) int {
	if members >= 5 {
		return 5
	}
	return min(members, 3)
}

// place returns, for each shard of a new cluster, the first few members in its order of preference. The first
// n should vote, and the very first should lead: it is the live one that leads the fewest so far.
func place(r *ring.Ring, n int) [shard.Count][]string {
	var orders [shard.Count][]string
	leads := map[string]int{}
	for _, m := range r.Members() {
		if m.State != ring.Live {
			leads[m.ID] = shard.Count
		}
	}
	for id := range orders {
		order := preference(r, shard.ID(id), n)
		if voters := order[:n]; n > 0 {
			leader := slices.Index(voters, slices.MinFunc(voters, func(a, b string) int { return cmp.Compare(leads[a], leads[b]) }))
			voters[0], voters[leader] = voters[leader], voters[0]
			leads[voters[0]]++
		}
		orders[id] = order
	}
	return orders
}

// preference returns a few members, a shard's n voters first. Each voter is the first in the ring's
// order from a rack, and then a host, with the fewest so far. So no rack holds more than it must.
func preference(r *ring.Ring, id shard.ID, n int) (order []string) {
	picker := r.Picker(binary.BigEndian.AppendUint64([]byte("shard"), uint64(id)), ring.Member.Keeps)
	racks, hosts := map[string]int{}, map[string]int{}
	for len(order) < n {
		m, _ := picker.Take(n*fewest(racks, r.Racks())+fewest(hosts, r.Hosts()), func(m *ring.Member) int { return n*racks[m.Rack] + hosts[m.Host] })
		racks[m.Rack]++
		hosts[m.Host]++
		order = append(order, m.ID)
	}
	for len(order) < few {
		m, ok := picker.Take(0, func(*ring.Member) int { return 0 })
		if !ok {
			break
		}
		order = append(order, m.ID)
	}
	for m := range picker.Unfit() {
		if len(order) < few {
			order = append(order, m.ID)
		}
	}
	return order
}

// fewest returns the least count among so many places, of which counts has those that are not 0.
func fewest(counts map[string]int, places int) int {
	if len(counts) < places {
		return 0
	}
	return slices.Min(slices.Collect(maps.Values(counts)))
}

// within reports whether every one of some is among all.
func within(some, all []string) bool {
	return !slices.ContainsFunc(some, func(id string) bool { return !slices.Contains(all, id) })
}

// complete reports whether a shard has exactly these voters, and no replica on its way in or out.
func complete(info shard.Info, voters []string) bool {
	return len(info.Learners) == 0 && len(info.Voters) == len(voters) && within(info.Voters, voters)
}
