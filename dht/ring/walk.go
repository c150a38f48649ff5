package ring

import (
	"iter"
	"math"
	"slices"

	"github.com/zeebo/xxh3"
)

// walk goes round the circle, and meets each member once.
type walk struct {
	*circle
	at, met, all int
	// Most walks are short. Only one that outgrows few gets a mark for every member.
	few  [16]int32
	many []bool
}

func (r *Ring) walk(key []byte) walk {
	c := r.drawing.of(r.members)
	return walk{circle: c, at: c.search(spot{hash: xxh3.Hash(key)}), all: len(r.members)}
}

// next returns the place of a member in the list.
func (w *walk) next() (member int32, ok bool) {
	for ; w.met < w.all; w.at++ {
		if member = w.units[w.points[w.at%len(w.points)]/pointsPerWeight].member; w.meet(member) {
			w.met++
			return member, true
		}
	}
	return 0, false
}

// meet reports whether a member is new to the walk.
func (w *walk) meet(member int32) bool {
	if w.met < len(w.few) {
		w.few[w.met] = member
		return !slices.Contains(w.few[:w.met], member)
	}
	if w.many == nil {
		w.many = make([]bool, w.all)
		for _, m := range w.few {
			w.many[m] = true
		}
	}
	known := w.many[member]
	w.many[member] = true
	return !known
}

// Picker takes members out of a key's order, and looks no further along it than it must.
type Picker struct {
	members []Member
	fit     func(Member) bool
	walk    walk
	// These have been met, and not taken.
	passed, unfit []int32
}

// Picker returns one that takes only members that are fit.
func (r *Ring) Picker(key []byte, fit func(Member) bool) *Picker {
	return &Picker{members: r.members, fit: fit, walk: r.walk(key)}
}

// Take removes the first of the members that cost least. None may cost less than floor, so the
// search ends at one that costs just that.
func (p *Picker) Take(floor int, cost func(*Member) int) (Member, bool) {
	best, least := -1, math.MaxInt
	for i := 0; least > floor && (i < len(p.passed) || p.advance()); i++ {
		if c := cost(&p.members[p.passed[i]]); c < least {
			best, least = i, c
		}
	}
	if best < 0 {
		return Member{}, false
	}
	m := p.members[p.passed[best]]
	p.passed = slices.Delete(p.passed, best, best+1)
	return m, true
}

// advance adds the next fit member to passed, if there is one.
func (p *Picker) advance() bool {
	for m, ok := p.walk.next(); ok; m, ok = p.walk.next() {
		if p.fit(p.members[m]) {
			p.passed = append(p.passed, m)
			return true
		}
		p.unfit = append(p.unfit, m)
	}
	return false
}

// Unfit ranges over the members that are not fit, in order. It is for after Take has found no more.
func (p *Picker) Unfit() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		for _, m := range p.unfit {
			if !yield(p.members[m]) {
				return
			}
		}
	}
}
