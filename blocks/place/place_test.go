package place

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/dht/ring"
)

// layout makes a ring of n members, dealt in turn to hosts, which are dealt in turn to racks.
func layout(n, hosts, racks int) *ring.Ring {
	var members []ring.Member
	for i := range n {
		members = append(members, ring.Member{ID: fmt.Sprint(i), Host: fmt.Sprint("h", i%hosts), Rack: fmt.Sprint("r", i%hosts%racks), Weight: 1})
	}
	return ring.New(members)
}

func seededIDs(seed uint64) func() BlockID {
	random := rand.New(rand.NewPCG(seed, 0))
	return func() (id BlockID) {
		binary.LittleEndian.PutUint64(id[:], random.Uint64())
		binary.LittleEndian.PutUint64(id[8:], random.Uint64())
		return id
	}
}

// Stored blocks are found by these answers. A change needs a new Version.
func TestOrderIsFixed(t *testing.T) {
	var got []string
	for _, r := range []*ring.Ring{layout(5, 5, 1), layout(6, 3, 1), layout(9, 9, 3), layout(8, 4, 2)} {
		for _, id := range []BlockID{{}, {1}, {15: 0xff}} {
			got = append(got, strings.Join(slices.Collect(Order(r, id)), ""))
		}
	}
	const want = "01234 24013 01342 012534 240513 015342 078162534 275406138 013457286 07162534 27540613 01324576"
	if all := strings.Join(got, " "); all != want || Version != 1 {
		t.Errorf("version %d gives %q", Version, all)
	}
}

func TestOrderFollowsTheRackRule(t *testing.T) {
	random, next := rand.New(rand.NewPCG(1, 0)), seededIDs(1)
	for range 500 {
		n := 1 + random.IntN(12)
		hosts := 1 + random.IntN(n)
		racks := 1 + random.IntN(hosts)
		r, id := layout(n, hosts, racks), next()
		var order []ring.Member
		for node := range Order(r, id) {
			m, _ := r.Member(node)
			order = append(order, m)
		}
		fail := func(what string) {
			t.Fatalf("%d nodes, %d hosts, %d racks: %s: %v", n, hosts, racks, what, order)
		}
		nodes, used := map[string]bool{}, map[string]bool{}
		for i, m := range order {
			if i < hosts && used[m.Host] {
				fail("a host comes twice too soon")
			}
			nodes[m.ID], used[m.Host] = true, true
		}
		if len(order) != n || len(nodes) != n {
			fail("not every member comes once")
		}
		if racks > 1 && order[0].Rack == order[1].Rack {
			fail("the second is beside the first")
		}
		if holders := Holders(r, id, 3); len(holders) != min(n, 3) || !r.Arcs(holders[0]).Contain(id[:]) {
			fail(fmt.Sprint("the holders are ", holders))
		}
	}
}

func TestSecondRackCountsOnOneHost(t *testing.T) {
	r := ring.New([]ring.Member{{ID: "a1", Rack: "a"}, {ID: "a2", Rack: "a"}, {ID: "b1", Rack: "b"}, {ID: "b2", Rack: "b"}})
	next := seededIDs(2)
	for range 100 {
		if h := Holders(r, next(), 3); h[0][0] == h[1][0] {
			t.Fatalf("the holders are %v", h)
		}
	}
}

// A seventh member joins six in three racks: in one of those, or in a rack of its own.
func TestAJoinMovesOnlyItsShareAndLeavesMembersEven(t *testing.T) {
	const blocks = 5000
	for seed := range uint64(20) {
		next := seededIDs(seed)
		var members []ring.Member
		for i, rack := range []uint64{0, 0, 1, 1, 2, 2, seed % 4} {
			members = append(members, ring.Member{ID: next().String(), Host: fmt.Sprint(i), Rack: fmt.Sprint(rack)})
		}
		before, after, moved, held := ring.New(members[:6]), ring.New(members), 0, map[string]int{}
		for range blocks {
			id := next()
			old := Holders(before, id, 3)
			for _, node := range Holders(after, id, 3) {
				if held[node]++; !slices.Contains(old, node) {
					moved++
				}
			}
		}
		share, fullest := float64(moved)/(3*blocks), float64(slices.Max(slices.Collect(maps.Values(held))))/(3.0*blocks/7)
		if t.Logf("seed %d: %.3f moves, and the fullest holds %.3f of the mean", seed, share, fullest); moved != held[members[6].ID] || share < 0.11 || share > 0.18 || fullest > 1.15 {
			t.Errorf("seed %d: %d copies move, and the members hold %v", seed, moved, held)
		}
	}
}

func TestMembersThatKeepNothingComeLast(t *testing.T) {
	members, next := slices.Clone(layout(6, 6, 3).Members()), seededIDs(5)
	without := ring.New(members[2:])
	members[0].State, members[1].State, members[2].State = ring.Dead, ring.Leaving, ring.Maintenance
	r := ring.New(members)
	for range 200 {
		id := next()
		order, want := slices.Collect(Order(r, id)), slices.Collect(Order(without, id))
		if len(order) != 6 || !slices.Equal(order[:4], want) || !slices.Equal(Holders(r, id, 6), want) {
			t.Fatalf("the order is %v, and %v without the dead and the leaving member", order, want)
		}
	}
}

func TestDraw(t *testing.T) {
	r, next := layout(20, 20, 3), seededIDs(4)
	for _, m := range r.Members() {
		if h := Holders(r, Draw(r, m.ID, next), 1); h[0] != m.ID {
			t.Errorf("a block drawn for %s goes to %s", m.ID, h[0])
		}
	}
	draws := 0
	same := func() BlockID { draws++; return BlockID{} }
	if Draw(r, "a client", same); draws != 1 {
		t.Errorf("a client draws %d times", draws)
	}
	draws = 0
	if Draw(r, Holders(r, BlockID{}, 2)[1], same); draws != 20*drawsPerMember+1 {
		t.Errorf("a node without luck draws %d times", draws)
	}
}
