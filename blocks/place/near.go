package place

import "github.com/p2pmr/p2pmr/dht/ring"

// Few is how many members are near a block.
const Few = 32

// Near returns the first Few in the ring's order for a block, whatever their state. Its holders,
// their stand-ins and those that held it before the last joins are nearly always among them.
func Near(r *ring.Ring, id BlockID) (members []ring.Member) {
	for m := range r.Order(id[:]) {
		if members = append(members, m); len(members) == Few {
			break
		}
	}
	return members
}
