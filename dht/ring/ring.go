// Package ring orders a cluster's members for any key, by consistent hashing.
package ring

import (
	"cmp"
	"iter"
	"slices"
)

// Member is one node in the member list.
type Member struct {
	// ID is the node's libp2p peer ID, as text.
	ID         string
	Host, Rack string
	// Weight is the member's share of the ring. It is at least 1.
	Weight int
	// Platform is GOOS/GOARCH.
	Platform string
	// MilliCPUs and Memory are what it offers to tasks.
	MilliCPUs, Memory int64
	State             State
	// Changed is the epoch of the member list in which its entry last changed.
	Changed uint64
}

// State is what the cluster has recorded of a member. Each state stays in the ring.
type State uint8

const (
	// Live is the usual state, whether or not the member answers just now.
	Live State = iota
	// Maintenance is a member that is away for a while. Its copies still count, and are not made again.
	Maintenance
	// Leaving is a member that is being emptied, to be removed. It still serves reads.
	Leaving
	// Dead is a member that has not answered for long. Its copies are made again elsewhere.
	Dead
)

func (s State) String() string { return [...]string{"live", "maintenance", "leaving", "dead"}[s] }

// Keeps reports whether blocks and votes belong on the member.
func (m Member) Keeps() bool { return m.State <= Maintenance }

// Ring is a pure function of a member list, and never changes. Stored data is found by it, so
// neither do its hashes.
type Ring struct {
	members               []Member // in order of ID
	racks, hosts, staying int
	drawing               *drawing
}

// New returns the ring of members.
func New(members []Member) *Ring { return (*Ring)(nil).Next(members) }

// Next is New at less cost, if members are much like those of r, which may be nil.
func (r *Ring) Next(members []Member) *Ring {
	next := &Ring{members: slices.SortedFunc(slices.Values(members), func(a, b Member) int { return cmp.Compare(a.ID, b.ID) })}
	racks, hosts := map[string]bool{}, make(map[string]bool, len(members))
	for _, m := range members {
		if racks[m.Rack], hosts[m.Host] = true, true; m.State != Leaving {
			next.staying++
		}
	}
	next.racks, next.hosts = len(racks), len(hosts)
	if r != nil && slices.EqualFunc(r.members, next.members, func(a, b Member) bool { return a.ID == b.ID && a.Weight == b.Weight }) {
		next.drawing = r.drawing
		return next
	}
	next.drawing = &drawing{}
	if r != nil {
		next.drawing.latest.Store(r.drawing.latest.Load())
	}
	return next
}

// Racks counts the members' racks.
func (r *Ring) Racks() int { return r.racks }

// Hosts counts the members' hosts.
func (r *Ring) Hosts() int { return r.hosts }

// Staying counts the members that are not leaving.
func (r *Ring) Staying() int { return r.staying }

// Members returns all members in order of ID. The caller must not change them.
func (r *Ring) Members() []Member { return r.members }

// Member returns the member with that ID.
func (r *Ring) Member(id string) (Member, bool) {
	at, ok := slices.BinarySearchFunc(r.members, id, func(m Member, id string) int { return cmp.Compare(m.ID, id) })
	if !ok {
		return Member{}, false
	}
	return r.members[at], true
}

// Order ranges over all members, in key's order of preference. It costs only as much as is taken of it.
func (r *Ring) Order(key []byte) iter.Seq[Member] {
	start := r.walk(key)
	return func(yield func(Member) bool) {
		w := start
		for m, ok := w.next(); ok && yield(r.members[m]); m, ok = w.next() {
			continue
		}
	}
}

// Short returns the end of a node's ID, which tells nodes apart in messages.
func Short(id string) string { return id[max(0, len(id)-8):] }
