package peer

import (
	"context"
	"sync/atomic"
	"time"

	kad "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p/core/network"
	p2p "github.com/libp2p/go-libp2p/core/peer"
	"google.golang.org/grpc"

	"github.com/p2pmr/p2pmr/dht/delay"
)

// A node that is down is dialled again after firstProbe, and then twice as late each time.
const (
	firstProbe = 50 * time.Millisecond
	lastProbe  = 2 * time.Second
)

// link is all that a host knows of one node.
type link struct {
	host        *Host
	node        string
	id          p2p.ID // empty if node is no ID, and then every dial fails
	calls, bulk channel
	down        atomic.Bool
	relayed     atomic.Bool  // the last connection was
	shaking     atomic.Int32 // dials that have got as far as their handshake

	// The host's lock guards these.
	addrs     []string
	probing   bool
	bypassing bool
	forgotten bool
}

func (h *Host) link(node string) *link {
	h.mu.Lock()
	defer h.mu.Unlock()
	l := h.links[node]
	if l == nil {
		l = &link{host: h, node: node}
		l.id, _ = p2p.Decode(node)
		l.calls.link, l.bulk.link = l, l
		h.links[node] = l
	}
	return l
}

// Conn implements dht.Peers.
func (h *Host) Conn(node string) grpc.ClientConnInterface { return &h.link(node).calls }

// Bulk implements dht.Peers.
func (h *Host) Bulk(node string) grpc.ClientConnInterface { return &h.link(node).bulk }

// Reachable implements dht.Peers.
func (h *Host) Reachable(node string) bool { return !h.link(node).down.Load() }

// Learn replaces the addresses at which nodes are dialled.
func (h *Host) Learn(contacts ...Contact) {
	for _, c := range contacts {
		l := h.link(c.ID)
		h.mu.Lock()
		l.addrs = c.Addrs
		h.mu.Unlock()
	}
}

// Forget stops dialling a node that is down and is not expected back.
func (h *Host) Forget(node string) {
	l := h.link(node)
	h.mu.Lock()
	defer h.mu.Unlock()
	l.forgotten = true
}

// Reach connects to a node. Unlike a call's, its error wraps ErrWrongTicket if the node refuses.
func (h *Host) Reach(ctx context.Context, node string) error { return h.link(node).connect(ctx) }

func (l *link) info() p2p.AddrInfo {
	l.host.mu.Lock()
	defer l.host.mu.Unlock()
	return p2p.AddrInfo{ID: l.id, Addrs: multiaddrs(l.addrs...)}
}

// connect dials the node's last known addresses.
func (l *link) connect(ctx context.Context) error {
	var err error
	if l.node != l.host.self {
		err = l.host.connect(ctx, l.info())
	}
	if err == nil {
		l.down.Store(false)
	}
	return err
}

// search asks the DHT where the node is now, and dials that.
func (l *link) search(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	table, err := l.host.kademlia()
	if err != nil {
		return err
	}
	// The answer may be only the old address, so it counts for nothing until it is dialled.
	found, err := table.FindPeer(ctx, l.id)
	if err != nil {
		return err
	}
	return l.host.connect(ctx, found)
}

// fail marks the node as down, and has it probed until it answers.
func (l *link) fail() {
	h := l.host
	h.mu.Lock()
	defer h.mu.Unlock()
	l.down.Store(true)
	if !l.probing && l.id != "" && h.ctx.Err() == nil {
		l.probing = true
		h.running.Go(l.probe)
	}
	if !l.bypassing && l.probing && h.server != nil && h.ctx.Err() == nil {
		l.bypassing = true
		h.running.Go(l.bypass)
	}
}

func (l *link) probe() {
	h, began, due := l.host, time.Now(), time.Duration(0)
	for wait := firstProbe; delay.For(h.ctx, wait); wait = min(2*wait, lastProbe) {
		if down := time.Since(began); l.connect(h.ctx) != nil && down >= due {
			if due = down + searchPause(down, len(h.circle.Load().Members)); l.search(h.ctx) == nil {
				l.down.Store(false)
			}
		}
		if !l.goOn(&l.probing) {
			return
		}
	}
}

func onConnect(f func(p2p.ID)) network.Notifiee {
	return &network.NotifyBundle{ConnectedF: func(_ network.Network, c network.Conn) { f(c.RemotePeer()) }}
}

// answered notes a new connection, made by either side.
func (h *Host) answered(id p2p.ID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if l := h.links[id.String()]; l != nil {
		l.down.Store(false)
	}
}

// kademlia returns the DHT. A client only asks it, and starts it when it first misses a node.
func (h *Host) kademlia() (*kad.IpfsDHT, error) {
	h.starting.Lock()
	defer h.starting.Unlock()
	if h.kad != nil || h.ctx.Err() != nil {
		return h.kad, h.ctx.Err()
	}
	mode := kad.ModeServer
	if h.server == nil {
		mode = kad.ModeClient
	}
	var err error
	h.kad, err = kad.New(h.p2p, kad.ProtocolPrefix("/p2pmr"), kad.Mode(mode), kad.DisableValues(), kad.BootstrapPeersFunc(h.seeds))
	return h.kad, err
}

// seeds returns the nodes from which an empty routing table is filled.
func (h *Host) seeds() []p2p.AddrInfo {
	h.mu.Lock()
	defer h.mu.Unlock()
	var seeds []p2p.AddrInfo
	for _, l := range h.links {
		if l.node != h.self && l.addrs != nil {
			seeds = append(seeds, p2p.AddrInfo{ID: l.id, Addrs: multiaddrs(l.addrs...)})
		}
	}
	return seeds
}

// goOn reports whether a loop that looks for the node is still needed, and clears its flag if not.
func (l *link) goOn(running *bool) bool {
	l.host.mu.Lock()
	defer l.host.mu.Unlock()
	*running = l.down.Load() && !l.forgotten
	return *running
}
