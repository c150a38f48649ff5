package cluster

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/dht/shard"
)

// rosterOf has a member for each word, which is its ID, a letter for its rack and one for its host.
func rosterOf(words ...string) *roster {
	list := &clusterpb.Roster{Epoch: 1}
	for _, w := range slices.Sorted(slices.Values(words)) {
		list.Members = append(list.Members, &clusterpb.Member{Id: w, Rack: w[:1], Host: w[:2], Weight: 1})
	}
	return newRoster(list)
}

// fullest returns the most of ids that share their first n letters.
func fullest(ids []string, n int) int {
	counts := map[string]int{}
	for _, id := range ids {
		counts[id[:n]]++
	}
	return slices.Max(slices.Collect(maps.Values(counts)))
}

// bestSpread tries every way to add n of rest to chosen, and returns the least fullest.
func bestSpread(chosen, rest []string, n, letters int) int {
	if n == 0 {
		return fullest(chosen, letters)
	}
	best := len(chosen) + n
	for i := range rest {
		best = min(best, bestSpread(append(slices.Clip(chosen), rest[i]), rest[i+1:], n-1, letters))
	}
	return best
}

func TestVotersAreSpreadAsWellAsAnyChoiceCouldBe(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		n, racks, hosts := 1+random.IntN(10), 1+random.IntN(4), 1+random.IntN(5)
		var ids []string
		for i := range n {
			ids = append(ids, fmt.Sprintf("%c%c%d-%d", 'a'+random.IntN(racks), 'a'+random.IntN(hosts), i, random.Uint32()))
		}
		letters := 1
		if racks == 1 { // then only hosts tell nodes apart
			letters = 2
		}
		want := []int{1, 2, 3, 3, 5, 5, 5, 5, 5, 5}[n-1]
		r, best := rosterOf(ids...), bestSpread(nil, ids, want, letters)
		for id := range shard.ID(shard.Count) {
			if order := r.candidates(id); len(order) != n || !within(ids, order) {
				t.Fatalf("shard %d orders %v as %v", id, ids, order)
			}
			if voters := r.voters(id); len(voters) != want || fullest(voters, letters) != best {
				t.Fatalf("shard %d of %v has the voters %v; want %d with at most %d in one place", id, ids, voters, want, best)
			}
		}
	}
}

func TestLeadersAreSpreadAndAJoinMovesFewVoters(t *testing.T) {
	var ids []string
	for n := 1; n <= 20; n++ {
		before := rosterOf(ids...)
		ids = append(ids, fmt.Sprintf("a%c", 'a'+n))
		r, leads := rosterOf(ids...), map[string]int{}
		for id := range shard.ID(shard.Count) {
			leads[r.voters(id)[0]]++
			if n > 5 && !within(r.voters(id), append(slices.Clone(before.voters(id)), ids[n-1])) {
				t.Errorf("the join of %s moves shard %d from %v to %v", ids[n-1], id, before.voters(id), r.voters(id))
			}
		}
		if most := slices.Max(slices.Collect(maps.Values(leads))); most > (shard.Count+n-1)/n+1 {
			t.Errorf("one of %d nodes leads %d shards", n, most)
		}
	}
}

// Nodes that disagreed on this would undo each other's moves for ever.
func TestPlacementIsGolden(t *testing.T) {
	r := rosterOf("aa", "ab", "ac", "ba", "bb", "ca", "cb")
	var got []string
	for _, id := range []shard.ID{0, 1, 16} {
		got = append(got, strings.Join(r.candidates(id), " "))
	}
	if got, want := strings.Join(got, ", "), "ca bb aa cb ba ab ac, ba ca ac bb ab aa cb, aa ca ba ac cb ab bb"; got != want {
		t.Errorf("the orders are %s, want %s", got, want)
	}
}

func TestNeighboursGoRoundTheList(t *testing.T) {
	r := rosterOf("aa", "bb", "cc")
	for id, want := range map[string]string{"aa": "bbcc", "bb": "ccaa", "cc": "aabb", "bz": "ccaabb", "zz": "aabbcc"} {
		got := ""
		for m := range r.after(id) {
			got += m.Id
		}
		if got != want {
			t.Errorf("after %s come %s, want %s", id, got, want)
		}
	}
}

func TestRingFollowsTheList(t *testing.T) {
	r := newRoster(&clusterpb.Roster{Members: []*clusterpb.Member{{Id: "i", Host: "h", Rack: "r", Weight: 2, Platform: "p", MilliCpus: 3, Memory: 4}}})
	want := ring.Member{ID: "i", Host: "h", Rack: "r", Weight: 2, Platform: "p", MilliCPUs: 3, Memory: 4}
	if got, _ := r.ring.Member("i"); got != want {
		t.Errorf("the member is %+v, want %+v", got, want)
	}
}
