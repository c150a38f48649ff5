package ring

import (
	"cmp"
	"math/bits"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

// pointsPerWeight keeps equal members within about a twentieth of an even share.
const pointsPerWeight = 512

// circle is all members' points, in order of hash and then of ID. The hashes are worked out again
// when they are needed, so a member takes 2 KiB for each unit of its weight.
type circle struct {
	units  []unit // in order of ID
	points []point
	arcs   sync.Map // by ID
}

// unit is one unit of a member's weight.
type unit struct {
	id          string
	member, nth int32
}

// point is the place of a unit times pointsPerWeight, plus the place of the point in its unit.
type point uint32

// spot is where a point lies.
type spot struct {
	hash uint64
	id   string
}

func (s spot) compare(o spot) int {
	if s.hash != o.hash {
		return cmp.Compare(s.hash, o.hash)
	}
	return cmp.Compare(s.id, o.id)
}

func (c *circle) spot(p point) spot {
	u := &c.units[p/pointsPerWeight]
	return spot{xxh3.HashStringSeed(u.id, uint64(u.nth)*pointsPerWeight+uint64(p%pointsPerWeight)), u.id}
}

// search returns the place of the first point that does not come before s.
func (c *circle) search(s spot) int {
	return sort.Search(len(c.points), func(i int) bool { return c.spot(c.points[i]).compare(s) >= 0 })
}

// drawing makes a circle when it is first needed, which in many clients is never.
type drawing struct {
	once sync.Once
	// latest is until then the circle of an earlier ring, or nil.
	latest atomic.Pointer[circle]
}

func (d *drawing) of(members []Member) *circle {
	d.once.Do(func() { d.latest.Store(draw(members, cmp.Or(d.latest.Load(), &circle{}))) })
	return d.latest.Load()
}

// draw returns the circle of members. Points that old has already are not sorted again.
func draw(members []Member, old *circle) *circle {
	c := &circle{units: make([]unit, 0, len(members))}
	const gone = -1
	moved, fresh := slices.Repeat([]int32{gone}, len(old.units)), []int32{}
	for i, m := range members {
		for nth := range int32(max(m.Weight, 1)) {
			at, found := slices.BinarySearchFunc(old.units, nth, func(u unit, nth int32) int { return cmp.Or(cmp.Compare(u.id, m.ID), cmp.Compare(u.nth, nth)) })
			if found {
				moved[at] = int32(len(c.units))
			} else {
				fresh = append(fresh, int32(len(c.units)))
			}
			c.units = append(c.units, unit{m.ID, int32(i), nth})
		}
	}
	switch {
	case len(old.units) == 0:
		c.points = c.sorted(fresh)
		return c
	case 8*len(fresh) > len(c.units): // a search for each would cost more
		return draw(members, &circle{})
	}
	c.points = make([]point, 0, len(c.units)*pointsPerWeight)
	copied := 0
	copyTo := func(end int) {
		for _, p := range old.points[copied:end] {
			if to := moved[p/pointsPerWeight]; to != gone {
				c.points = append(c.points, point(to)*pointsPerWeight+p%pointsPerWeight)
			}
		}
		copied = end
	}
	for _, p := range c.sorted(fresh) {
		copyTo(old.search(c.spot(p)))
		c.points = append(c.points, p)
	}
	copyTo(len(old.points))
	return c
}

// sorted returns the points of some units in order. Hashes are even, so it deals them into piles of
// about eight by their first bits, and sorts only those.
func (c *circle) sorted(units []int32) []point {
	points := make([]point, len(units)*pointsPerWeight)
	width := bits.Len(uint(len(points) / 16))
	next := make([]uint32, 1<<width+1)
	each := func(visit func(p point, pile uint64)) {
		for _, u := range units {
			for n := range point(pointsPerWeight) {
				p := point(u)*pointsPerWeight + n
				visit(p, c.spot(p).hash>>(64-width))
			}
		}
	}
	each(func(_ point, pile uint64) { next[pile+1]++ })
	for i := range next[1:] {
		next[i+1] += next[i]
	}
	each(func(p point, pile uint64) { points[next[pile]] = p; next[pile]++ })
	var start uint32
	var spots []spot
	for _, end := range next {
		pile := points[start:end]
		spots, start = spots[:0], end
		for i, p := range pile {
			spots = append(spots, c.spot(p))
			for ; i > 0 && spots[i].compare(spots[i-1]) < 0; i-- {
				spots[i], spots[i-1], pile[i], pile[i-1] = spots[i-1], spots[i], pile[i-1], pile[i]
			}
		}
	}
	return points
}
