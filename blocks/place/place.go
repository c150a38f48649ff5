// Package place computes which members hold a block. Stored blocks are found by it, so its answer
// for a given ring and ID changes only with Version.
package place

import (
	"crypto/rand"
	"encoding/hex"
	"iter"

	"github.com/p2pmr/p2pmr/dht/ring"
)

// Version names the rule that Order follows. Every stored copy records it.
const Version = 1

// drawsPerMember makes Draw miss a member of average weight about once in ten million times.
const drawsPerMember = 16

// BlockID names a block. It is random, and never used again.
type BlockID [16]byte

// NewID returns a random ID.
func NewID() BlockID {
	var id BlockID
	_, _ = rand.Read(id[:]) // it never fails
	return id
}

// String returns the ID in hexadecimal.
func (id BlockID) String() string { return hex.EncodeToString(id[:]) }

// Short returns enough of the ID to tell blocks apart in messages.
func (id BlockID) Short() string { return hex.EncodeToString(id[:4]) }

// Order ranges over the IDs of all members. For any n, the first n hold a block of n replicas, and
// the rest stand in for them. It is the ring's order, except that members that keep no blocks come
// last, the second is on another rack than the first, and no host comes twice before all have come
// once. Where those conflict, the earlier counts for more.
//
// Hadoop also puts the third beside the second. That overloads the members of small racks, and
// makes a join move copies between old members.
func Order(r *ring.Ring, id BlockID) iter.Seq[string] { return OrderAmong(r, id, ring.Member.Keeps) }

// OrderAmong is Order as if only the members that are fit kept blocks. So a stand-in for one that
// is not follows the rules of racks and hosts too.
func OrderAmong(r *ring.Ring, id BlockID, fit func(ring.Member) bool) iter.Seq[string] {
	return func(yield func(string) bool) {
		picker, hosts := r.Picker(id[:], fit), map[string]bool{}
		var previous ring.Member
		for position := 0; ; position++ {
			m, ok := picker.Take(penalty(len(hosts) == r.Hosts(), position == 1 && r.Racks() == 1), func(m *ring.Member) int {
				return penalty(hosts[m.Host], position == 1 && m.Rack == previous.Rack)
			})
			if !ok {
				break
			}
			if previous, hosts[m.Host] = m, true; !yield(m.ID) {
				return
			}
		}
		for m := range picker.Unfit() {
			if !yield(m.ID) {
				return
			}
		}
	}
}

// penalty says how badly a member suits a position, from 0 to 3.
func penalty(usedHost, oneRack bool) (p int) {
	if usedHost {
		p++
	}
	if oneRack {
		p += 2
	}
	return p
}

// Holders returns the members that should hold a block: all that keep blocks, if there are few.
func Holders(r *ring.Ring, id BlockID, replicas int) []string {
	return HoldersAmong(r, id, replicas, ring.Member.Keeps)
}

// HoldersAmong is Holders as if only the members that are fit kept blocks.
func HoldersAmong(r *ring.Ring, id BlockID, replicas int, fit func(ring.Member) bool) []string {
	var holders []string
	for node := range OrderAmong(r, id, fit) {
		if m, _ := r.Member(node); len(holders) >= replicas || !fit(m) {
			break
		}
		holders = append(holders, node)
	}
	return holders
}

// Needed is how many copies a block should have: its replicas, or one on each member that is not
// leaving if those are fewer. Dead members count, since they may return.
func Needed(r *ring.Ring, replicas int) int { return max(1, min(replicas, r.Staying())) }

// Draw takes IDs from next until node comes first in the order of one. It settles for any ID if
// node keeps no blocks, or after a number of draws that is in proportion to the members.
func Draw(r *ring.Ring, node string, next func() BlockID) BlockID {
	if m, ok := r.Member(node); ok && m.Keeps() {
		arcs := r.Arcs(node)
		for range drawsPerMember * len(r.Members()) {
			if id := next(); arcs.Contain(id[:]) {
				return id
			}
		}
	}
	return next()
}
