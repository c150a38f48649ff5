package peer

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/libp2p/go-libp2p/core/crypto"
	p2p "github.com/libp2p/go-libp2p/core/peer"
)

// ErrRotated says that a ticket was this cluster's, and has been replaced.
var ErrRotated = fmt.Errorf("%w, since `p2pmr cluster ticket --rotate` has replaced it", ErrWrongTicket)

// Circle is the peers that a host knows by their IDs.
type Circle struct {
	// Members get in without the newest secret, and are the only ones to which a node relays.
	Members []string
	// Rotator made the newest secret. It stays in too, to learn the outcome.
	Rotator string
	// Removed were members once, and are told so if they come with an old secret.
	Removed []string
}

// Refusal is a member's word that the secret has been replaced.
type Refusal struct {
	// Rotation is that of the member's secret.
	Rotation uint64
	// Removed says that this host was a member, and is one no more.
	Removed bool
}

// Gate decides who gets in and who stays in. It holds no connection, so any transport can use it.
type Gate struct {
	id      p2p.ID
	key     crypto.PrivKey
	meet    func(generation uint64)
	refused func(Refusal)
	cut     func(keep func(peer string) bool)

	generation atomic.Uint64
	ticket     atomic.Pointer[Ticket] // for its cluster, secret and rotation
	circle     atomic.Pointer[Circle]
	rotating   sync.Mutex
}

// NewGate returns the gate of a peer. It calls cut to have the connections closed that are not to be kept.
func NewGate(c Config, cut func(keep func(peer string) bool)) (g *Gate, err error) {
	if c.Ticket.secret == nil {
		return nil, errNotTicket
	}
	if c.Key == nil {
		if c.Key, err = NewKey(); err != nil {
			return nil, err
		}
	}
	g = &Gate{meet: c.Meet, refused: c.Refused, cut: cut}
	if g.key, err = crypto.UnmarshalPrivateKey(c.Key); err != nil {
		return nil, fmt.Errorf("read the node's key: %w", err)
	}
	g.generation.Store(c.Ticket.Generation)
	g.ticket.Store(&c.Ticket)
	g.circle.Store(&Circle{})
	g.id, err = p2p.IDFromPrivateKey(g.key)
	return g, err
}

// ID returns the peer's own.
func (g *Gate) ID() string { return g.id.String() }

func (g *Gate) isMember(id string) bool { return slices.Contains(g.circle.Load().Members, id) }

func (g *Gate) trusts(id string) bool { return g.isMember(id) || id == g.circle.Load().Rotator }

// pass is the grounds on which a peer got in.
type pass struct {
	gate       *Gate
	peer       string
	generation uint64
	// proved is the ticket whose secret the peer showed, or nil if it got in by its ID.
	proved *Ticket
}

// pass returns that of a peer that is in now, as if it had proved the current secret.
func (g *Gate) pass(id p2p.ID) pass {
	return pass{g, id.String(), g.generation.Load(), g.ticket.Load()}
}

// wary returns the pass without its proof, if the peer may have got in by its ID alone.
func (p pass) wary() pass {
	if p.proved.Rotation > 0 && p.gate.trusts(p.peer) {
		p.proved = nil
	}
	return p
}

// lapsed returns why the grounds hold no more, or nil.
func (p pass) lapsed() error {
	switch {
	case p.gate.generation.Load() != p.generation:
		return ErrGeneration
	case p.gate.ticket.Load() != p.proved && !p.gate.trusts(p.peer):
		return ErrRotated
	}
	return nil
}

// Know replaces the host's circle, which must not be changed afterwards.
func (g *Gate) Know(c Circle) { g.circle.Store(&c) }

// Ticket returns the secret and generation that are in force, with no contacts.
func (g *Gate) Ticket() Ticket {
	t := *g.ticket.Load()
	t.Generation, t.Contacts = g.Generation(), nil
	return t
}

// Rotate takes the secret of a ticket, if that is a later one of the same cluster. It cuts the
// connections of all but the host's circle, and with them their Unix sockets and what it relays.
func (g *Gate) Rotate(newer Ticket) {
	g.rotating.Lock()
	defer g.rotating.Unlock()
	if !newer.Replaces(*g.ticket.Load()) {
		return
	}
	g.ticket.Store(&newer)
	g.cut(g.trusts)
}
