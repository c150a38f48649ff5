package ring

import (
	"slices"

	"github.com/zeebo/xxh3"
)

// Arcs are the keys in whose order one member comes first. They answer some twenty times as fast as Order.
type Arcs struct {
	// Each arc is the hashes after a start, up to its end. One may go round through 0.
	starts, ends []uint64
}

// Arcs returns those of a member. They are kept, so a node should ask only for its own.
func (r *Ring) Arcs(id string) *Arcs {
	c := r.drawing.of(r.members)
	if known, ok := c.arcs.Load(id); ok {
		return known.(*Arcs)
	}
	m, member := r.Member(id)
	a := &Arcs{}
	for n := 0; member && n < max(m.Weight, 1)*pointsPerWeight; n++ {
		a.ends = append(a.ends, xxh3.HashStringSeed(id, uint64(n)))
	}
	slices.Sort(a.ends)
	for _, end := range a.ends {
		before := c.search(spot{end, id}) + len(c.points) - 1
		a.starts = append(a.starts, c.spot(c.points[before%len(c.points)]).hash)
	}
	c.arcs.Store(id, a)
	return a
}

// Contain reports whether the member comes first for key.
func (a *Arcs) Contain(key []byte) bool {
	if len(a.ends) == 0 {
		return false
	}
	hash := xxh3.Hash(key)
	at, _ := slices.BinarySearch(a.ends, hash)
	at %= len(a.ends)
	return a.ends[at]-hash < a.ends[at]-a.starts[at]
}
