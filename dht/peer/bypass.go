package peer

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/p2pmr/p2pmr/dht/delay"
)

const (
	// A relay is asked after firstBypass, and then twice as late each time.
	firstBypass, lastBypass = 250 * time.Millisecond, 8 * time.Second
	// knockTimeout is how long a port has to accept, for the direct way to count as open.
	knockTimeout = time.Second
	// steadyKnocks in a row, lastProbe apart, end a bypass. That breaks the calls on it, which a
	// link that flaps must not do each time.
	steadyKnocks = 5
)

var errNoNeed = errors.New("the direct way is open")

// bypass connects two nodes through a third for as long as only the way between them is cut.
// Neither is dead then, so without it each would stay shut out of what the other leads or holds.
func (l *link) bypass() {
	h := l.host
	for wait := firstBypass; delay.For(h.ctx, wait); wait = min(2*wait, lastBypass) {
		if relays := h.pickRelays(); len(relays) > 0 && l.down.Load() && h.isMember(l.node) {
			ctx, cancel := context.WithTimeout(h.ctx, dialTimeout)
			err := h.detour(ctx, l.id, l.unlessDirect(h.relayedByAny(relays, l.id), cancel))
			if cancel(); err == nil {
				l.awaitDirect()
				wait = firstBypass / 2
			}
		}
		if !l.goOn(&l.bypassing) {
			return
		}
	}
}

// unlessDirect refuses a way to a node that has only just come back, or is frozen. It calls giveUp
// when the way fails, as libp2p would go on to wait for the node's own addresses.
func (l *link) unlessDirect(by way, giveUp func()) way {
	return func(ctx context.Context) (manet.Conn, error) {
		conn, err := by(ctx)
		if err == nil && l.knock(ctx) {
			conn, err = nil, errors.Join(errNoNeed, conn.Close())
		}
		if err != nil {
			giveUp()
		}
		return conn, err
	}
}

// knock reports whether the node's port accepts a connection.
func (l *link) knock(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, knockTimeout)
	defer cancel()
	conn, err := l.dialPort(ctx)
	if err == nil {
		_ = conn.Close() // nothing was said on it
	}
	return err == nil
}

// awaitDirect returns when no connection to the node is relayed. It closes those that are, once
// the direct way is steady.
func (l *link) awaitDirect() {
	h := l.host
	for knocks := 0; ; {
		relayed := slices.DeleteFunc(h.swarm.ConnsToPeer(l.id), func(c network.Conn) bool { return !isDetour(c) })
		if knocks == steadyKnocks {
			for _, c := range relayed {
				_ = c.Close() // the next call dials again
			}
			return
		}
		if len(relayed) == 0 || !delay.For(h.ctx, lastProbe) {
			return
		}
		if knocks++; !l.knock(h.ctx) {
			knocks = 0
		}
	}
}
