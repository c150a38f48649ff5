package place

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/p2pmr/p2pmr/dht/ring"
)

// slowOrder looks at every member for every position.
func slowOrder(r *ring.Ring, id BlockID) (order []string) {
	all := slices.Collect(r.Order(id[:]))
	left := slices.DeleteFunc(slices.Clone(all), func(m ring.Member) bool { return !m.Keeps() })
	hosts, rack := map[string]bool{}, ""
	for len(left) > 0 {
		cost := func(m ring.Member) int { return penalty(hosts[m.Host], len(order) == 1 && m.Rack == rack) }
		best := slices.MinFunc(left, func(a, b ring.Member) int { return cmp.Compare(cost(a), cost(b)) })
		order, hosts[best.Host], rack = append(order, best.ID), true, best.Rack
		left = slices.DeleteFunc(left, func(m ring.Member) bool { return m == best })
	}
	for _, m := range slices.DeleteFunc(all, ring.Member.Keeps) {
		order = append(order, m.ID)
	}
	return order
}

func TestOrderMatchesItsSlowTwinAndLooksAtFewMembers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	draw := func(n, hosts, racks int) *ring.Ring {
		var all []ring.Member
		for i := range n {
			all = append(all, ring.Member{ID: fmt.Sprint(i), Host: fmt.Sprint(random.IntN(hosts)), Rack: fmt.Sprint(random.IntN(racks)), State: ring.State(random.IntN(4))})
		}
		return ring.New(all)
	}
	for round := range 200 {
		r, id := draw(random.IntN(25), 1+random.IntN(30), 1+random.IntN(4)), BlockID{byte(round)}
		if got, want := slices.Collect(Order(r, id)), slowOrder(r, id); !slices.Equal(got, want) {
			t.Fatalf("among %v the order is %v, want %v", r.Members(), got, want)
		}
	}
	for _, shape := range [][2]int{{1, 1}, {1000, 1}, {1000, 25}} {
		looked := 0
		HoldersAmong(draw(1000, shape[0], shape[1]), BlockID{}, 3, func(m ring.Member) bool { looked++; return m.Keeps() })
		if looked > 30 {
			t.Errorf("with %d hosts in %d racks, three holders took a look at %d members", shape[0], shape[1], looked)
		}
	}
}
