package ring

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/zeebo/xxh3"
)

// slowOrder sorts members by how far it is from the key to their nearest point.
func slowOrder(members []Member, key []byte) []Member {
	distance := map[string]uint64{}
	for _, m := range members {
		distance[m.ID] = math.MaxUint64
		for n := range max(m.Weight, 1) * pointsPerWeight {
			distance[m.ID] = min(distance[m.ID], xxh3.HashStringSeed(m.ID, uint64(n))-xxh3.Hash(key))
		}
	}
	return slices.SortedFunc(slices.Values(members), func(a, b Member) int { return cmp.Compare(distance[a.ID], distance[b.ID]) })
}

func TestARingThatIsChangedStepByStepMatchesItsSlowTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var all []Member
	var r *Ring
	for step := range 200 {
		switch at := random.IntN(len(all) + 1); {
		case at == len(all) || random.IntN(3) == 0:
			all = append(all, Member{ID: fmt.Sprint(random.Uint64()), Weight: 1})
		case random.IntN(4) == 0:
			all = slices.Delete(all, at, at+1)
		case random.IntN(2) == 0:
			all[at].Weight = 1 + random.IntN(3)
		default:
			all[at].State = State(random.IntN(4))
		}
		if r = r.Next(all); random.IntN(3) == 0 {
			continue // a ring that is never used has no circle
		}
		key := fmt.Append(nil, step)
		if got, want := slices.Collect(r.Order(key)), slowOrder(all, key); !slices.Equal(got, want) {
			t.Fatalf("at step %d the order is %v, want %v", step, got, want)
		}
		for i, m := range slices.Collect(r.Order(key))[:min(len(all), 2)] {
			if r.Arcs(m.ID).Contain(key) != (i == 0) {
				t.Fatalf("at step %d the arcs of the member in place %d are wrong about the key", step, i)
			}
		}
		if !slices.Equal(r.drawing.of(r.members).points, new(drawing).of(r.members).points) {
			t.Fatalf("at step %d the circle is not that of a new ring", step)
		}
	}
	if len(all) <= len(walk{}.few) {
		t.Errorf("with %d members, no walk was long", len(all))
	}
}

func BenchmarkRing(b *testing.B) {
	var all []Member
	for i := range 10_001 {
		all = append(all, Member{ID: fmt.Sprintf("12D3KooW%044d", i), Weight: 1})
	}
	r := New(all[1:])
	r.Order(nil)
	b.Run("new", func(b *testing.B) {
		for b.Loop() {
			New(all).Order(nil)
		}
	})
	b.Run("join", func(b *testing.B) {
		for b.Loop() {
			r.Next(all).Order(nil)
		}
	})
	b.Run("first", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			for range r.Order([]byte{byte(i), byte(i >> 8), byte(i >> 16)}) {
				break
			}
		}
	})
}
