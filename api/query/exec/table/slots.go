package table

import (
	"math/bits"
	"runtime"
	"unsafe"

	"github.com/p2pmr/p2pmr/shuffle/memory"
)

const (
	minSlots = 256
	// cachedSlots is how many are not worth prefetching.
	cachedSlots = 32 << 10
)

// slots is an open hash table of numbers. A slot has the top half of a hash, which also gives its
// home, and under that its number plus one. So the table grows without a look at any key.
type slots struct {
	all   []uint64
	shift uint
}

const numberMask = 1<<32 - 1

// full reports whether n numbers need a larger table.
func (s *slots) full(n int) bool { return n*8 > len(s.all)*5 }

func (s *slots) reserve(n int) {
	if !s.full(n) {
		return
	}
	old, power := s.all, bits.Len(uint(max(n*8/5, minSlots-1)))
	s.all, s.shift = memory.Huge[uint64](1<<power, 1<<power), uint(64-power)
	clear(s.all) // a fresh page that is read before it is written faults twice
	for _, slot := range old {
		if slot != 0 {
			s.place(slot)
		}
	}
}

func (s *slots) home(hash uint64) int { return int(hash >> (s.shift & 63)) }

func (s *slots) next(at int) int { return (at + 1) & (len(s.all) - 1) }

func (s *slots) place(slot uint64) {
	at := s.home(slot)
	for s.all[at] != 0 {
		at = s.next(at)
	}
	s.all[at] = slot
}

func slotOf(hash uint64, number int) uint64 { return hash&^numberMask | uint64(number+1) }

// guess sets for each hash the first number that has its top half, or -1. homes is scratch.
func (s *slots) guess(hashes []uint64, numbers []int32, homes []uint64) {
	all, shift, mask := s.all, s.shift&63, uint64(len(s.all)-1)
	if len(all) > cachedSlots {
		for i, hash := range hashes {
			homes[i] = hash >> shift
		}
		memory.Prefetch(unsafe.Pointer(&all[0]), 8, 8, homes[:len(hashes)])
	}
	// Each pass tries one slot for the rows that are left, so no branch depends on what a slot holds.
	left := homes[:len(hashes)]
	n := 0
	for i, hash := range hashes {
		slot := all[hash>>shift]
		numbers[i], left[n] = int32(slot)-1, uint64(i)
		n += another(slot, hash)
	}
	for step := uint64(1); n > 0; step++ {
		left, n = left[:n], 0
		for _, i := range left {
			slot := all[(hashes[i]>>shift+step)&mask]
			numbers[i], left[n] = int32(slot)-1, i
			n += another(slot, hashes[i])
		}
	}
}

// another returns 1 if a slot is taken by another hash, and else 0.
func another(slot, hash uint64) int { return int(-((slot ^ hash) >> 32) & -(slot & numberMask) >> 63) }

// dictionary numbers the values of one key column that do not fit its words.
type dictionary struct {
	slots
	text *Text
	// refs may be shared with other dictionaries. n is how many are of this one.
	refs *Chunks[Ref]
	n    int
}

// find returns the number of a value, or -1. To add one, there must be room.
func (d *dictionary) find(hash uint64, value string, add bool) int32 {
	at := d.home(hash)
	for ; d.all[at] != 0; at = d.next(at) {
		if slot := d.all[at]; (slot^hash)>>32 == 0 && d.value(int32(slot)-1) == value {
			return int32(slot) - 1
		}
	}
	if !add {
		return -1
	}
	d.all[at] = slotOf(hash, d.refs.n)
	d.refs.Push(d.text.Add(value))
	d.n++
	return int32(d.refs.n - 1)
}

// fetch sets the value of each number that is not -1. Its steps are apart, so that their cache misses overlap.
func (d *dictionary) fetch(values []string, numbers []int32, refs []uint64) {
	for i, number := range numbers {
		if number >= 0 {
			refs[i] = uint64(*d.refs.At(number))
		}
	}
	var sum byte
	for i, number := range numbers {
		if number >= 0 {
			value := d.text.get(Ref(refs[i]))
			if values[i] = value; value != "" {
				sum += value[0] + value[len(value)-1]
			}
		}
	}
	runtime.KeepAlive(sum)
}

func (d *dictionary) value(number int32) string { return d.text.get(*d.refs.At(number)) }

func (d *dictionary) bytes() int64 { return 8 * int64(d.n+len(d.all)) }
