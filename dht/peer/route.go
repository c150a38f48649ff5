package peer

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	p2p "github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
	manet "github.com/multiformats/go-multiaddr/net"
)

// headStart is how long a client waits for a node to accept its TCP connection before it also asks
// another member to relay. That is a round trip to the far side of the world.
const headStart = 300 * time.Millisecond

// relaysAsked is the most that one dial asks.
const relaysAsked = 3

// connect reaches a node by whichever route this host may take. A node dials directly, and
// leaves relays to bypass.
func (h *Host) connect(ctx context.Context, to p2p.AddrInfo) error {
	if h.swarm.Connectedness(to.ID) == network.Connected {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	switch {
	case h.server != nil || to.ID == "":
		return h.dial(ctx, to)
	case h.via == "":
		return h.dialOrRelay(ctx, to)
	}
	door, err := h.enterTunnel(ctx, to.ID)
	if err != nil || door == to.ID {
		return err
	}
	h.swarm.Backoff().Clear(to.ID)
	return h.detour(ctx, to.ID, h.relayed(door, to.ID))
}

// dial tries a node's own addresses.
func (h *Host) dial(ctx context.Context, to p2p.AddrInfo) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	h.swarm.Backoff().Clear(to.ID) // or a node that is back would be shunned for up to five minutes
	return h.p2p.Connect(ctx, to)
}

// dialOrRelay asks for a relay as soon as the direct dial has failed or seems to go nowhere. That
// dial goes on meanwhile, and both share one deadline.
func (h *Host) dialOrRelay(ctx context.Context, to p2p.AddrInfo) error {
	l, direct := h.link(to.ID.String()), make(chan error, 1)
	go func() { direct <- h.dial(ctx, to) }()
	wait := headStart
	if l.relayed.Load() {
		wait = headStart / 10
	}
	ticker := time.NewTicker(wait)
	defer ticker.Stop()
	for {
		select {
		case err := <-direct:
			if err == nil {
				l.relayed.Store(false)
				return nil
			}
			// A refusal is the node's own answer, and would be the same by any route.
			if relays := h.pickRelays(); len(relays) > 0 && ctx.Err() == nil && !errors.Is(err, ErrWrongTicket) {
				return l.relay(ctx, relays)
			}
			return err
		case <-ticker.C:
			if relays := h.pickRelays(); len(relays) > 0 && l.shaking.Load() == 0 {
				return l.relay(ctx, relays)
			}
		}
	}
}

func (l *link) relay(ctx context.Context, relays []p2p.ID) error {
	err := l.host.detour(ctx, l.id, l.host.relayedByAny(relays, l.id))
	if err == nil {
		l.relayed.Store(slices.ContainsFunc(l.host.swarm.ConnsToPeer(l.id), isDetour))
	}
	return err
}

// pickRelays returns a few nodes to which there is a direct connection. It draws lots, so that
// attempts come round to one that can help.
func (h *Host) pickRelays() (relays []p2p.ID) {
	conns := h.swarm.Conns()
	for _, i := range rand.Perm(len(conns)) {
		id := conns[i].RemotePeer()
		if isDetour(conns[i]) || slices.Contains(relays, id) || h.server != nil && !h.isMember(id.String()) { // a client relays nothing
			continue
		}
		if relays = append(relays, id); len(relays) == relaysAsked {
			break
		}
	}
	return relays
}

// relayedByAny is the way through whichever relay gets there first. Each is asked when the one
// before has failed or had its headStart, since that may be cut off from the node too.
func (h *Host) relayedByAny(relays []p2p.ID, to p2p.ID) way {
	type result struct {
		conn manet.Conn
		err  error
	}
	return func(ctx context.Context) (_ manet.Conn, err error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		results := make(chan result)
		for asked, failed := 0, 0; failed < len(relays); {
			if asked < len(relays) {
				go func(relay p2p.ID) {
					conn, err := h.relayed(relay, to)(ctx)
					select {
					case results <- result{conn, err}:
					case <-ctx.Done():
						if err == nil {
							_ = conn.Close() // nothing was said on it
						}
					}
				}(relays[asked])
				asked++
			}
			select {
			case r := <-results:
				if failed, err = failed+1, r.err; err == nil {
					return r.conn, nil
				}
			case <-time.After(headStart):
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		return nil, err
	}
}

// enterTunnel connects to the node behind Config.Via, and returns its ID. Until it has been met,
// or if another takes its place, a handshake that fails tells who it is.
func (h *Host) enterTunnel(ctx context.Context, guess p2p.ID) (p2p.ID, error) {
	select {
	case h.entering <- struct{}{}:
		defer func() { <-h.entering }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if h.door == "" {
		h.door = guess
	}
	h.swarm.Backoff().Clear(h.door)
	err := h.detour(ctx, h.door, tunnel(h.via))
	if other, ok := errors.AsType[sec.ErrPeerIDMismatch](err); ok {
		h.door = other.Actual
		err = h.detour(ctx, h.door, tunnel(h.via))
	}
	return h.door, err
}

// Greet connects to whichever node now listens at a contact's addresses, or at Config.Via, and
// returns its ID. The error wraps ErrWrongTicket if that node is not of this cluster.
func (h *Host) Greet(ctx context.Context, c Contact) (string, error) {
	id, _ := p2p.Decode(c.ID) // the dial refuses an empty one
	if h.via != "" {
		ctx, cancel := context.WithTimeout(ctx, 2*dialTimeout)
		defer cancel()
		door, err := h.enterTunnel(ctx, id)
		return door.String(), err
	}
	err := h.dial(ctx, p2p.AddrInfo{ID: id, Addrs: multiaddrs(c.Addrs...)})
	if other, ok := errors.AsType[sec.ErrPeerIDMismatch](err); ok {
		return other.Actual.String(), h.dial(ctx, p2p.AddrInfo{ID: other.Actual, Addrs: multiaddrs(c.Addrs...)})
	}
	return c.ID, err
}
