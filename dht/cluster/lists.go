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
	list := func() *listing {
		if list := merge(old.Roster, changes); list != nil {
			return newListing(list, old.ring)
		}
		return nil
	}
	if l == nil || changes.Since > old.GetEpoch() || changes.Since > 0 && changes.Generation != old.GetGeneration() {
		return list()
	}
	return remembered(&l.known, editionOf(changes), list)
}
