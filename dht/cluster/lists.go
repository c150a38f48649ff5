package cluster

import (
	"sync"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
)

// Lists lets many nodes of one cluster and one process keep a single copy of each member list and
// its ring. It forgets none. The nil one shares nothing.
type Lists struct{ known sync.Map }

// Add makes a list known before any node has it.
func (l *Lists) Add(list *clusterpb.Roster) { l.follow(newListing(nil, nil), list) }

// follow returns the listing that changes make of old, or nil if they cannot be laid over it.
func (l *Lists) follow(old *listing, changes *clusterpb.Roster) *listing {
	if l != nil {
		if known, ok := l.known.Load(editionOf(changes)); ok {
			return known.(*listing)
		}
	}
	list := merge(old.Roster, changes)
	if list == nil {
		return nil
	}
	next := newListing(list, old.ring)
	if l != nil {
		l.known.Store(editionOf(list), next)
	}
	return next
}
