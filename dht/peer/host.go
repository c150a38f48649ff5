// Package peer connects the holders of a cluster's ticket: gRPC over libp2p, admitted on proof of
// the secret, with a private Kademlia DHT to find a node whose address has changed.
package peer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	golog "github.com/ipfs/go-log/v2"
	"github.com/libp2p/go-libp2p"
	kad "github.com/libp2p/go-libp2p-kad-dht"
	"github.com/libp2p/go-libp2p/core/connmgr"
	"github.com/libp2p/go-libp2p/core/crypto"
	"github.com/libp2p/go-libp2p/core/host"
	"github.com/libp2p/go-libp2p/core/network"
	p2p "github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/gologshim"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
	"github.com/libp2p/go-libp2p/p2p/net/gostream"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/net/upgrader"
	tls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	ma "github.com/multiformats/go-multiaddr"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/test/bufconn"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/delay"
)

// Protocol is the libp2p protocol in which nodes and clients call each other.
const Protocol = "/p2pmr/grpc/1"

const (
	// bufferSize is that of gRPC's reads and writes. Its default costs a tenth of the throughput.
	bufferSize = 256 << 10

	// silence is how long a connection may bring nothing before it is closed. Less notices a frozen
	// node sooner, and mistakes more busy ones for frozen.
	silence = 5 * time.Second
	// dialTimeout covers TCP, TLS and the proofs.
	dialTimeout = silence
	// idleAfter is how long unused streams, and then unused connections, are kept. So a node pings
	// only the peers that it works with.
	idleAfter = time.Minute
)

// Key is a node's private key, in libp2p's encoding. Its ID follows from it.
type Key []byte

// NewKey returns the key of a new node.
func NewKey() (Key, error) {
	key, _, err := crypto.GenerateEd25519Key(nil)
	if err != nil {
		return nil, err
	}
	return crypto.MarshalPrivateKey(key)
}

// ID returns the ID of the key's node, or "" if it is no key.
func (k Key) ID() string {
	key, err := crypto.UnmarshalPrivateKey(k)
	if err != nil {
		return ""
	}
	id, _ := p2p.IDFromPrivateKey(key) // it fails for no key that can be read
	return id.String()
}

// Config describes a host. A client's has no Key, and does not listen.
type Config struct {
	Ticket Ticket
	Key    Key
	// Listen is HOST:PORT, where port 0 picks one.
	Listen string
	// Advertise is HOST or HOST:PORT, if others reach the node somewhere else.
	Advertise string
	// Meet, if set, is called in each handshake with a peer of a later generation. It may call Enter.
	Meet func(generation uint64)
	// Refused, if set, is called in each handshake in which a member turns down a replaced secret.
	Refused func(Refusal)
	// Via is the HOST:PORT of one member, such as the near end of a tunnel. A client that has it dials
	// nothing else.
	Via string

	idle time.Duration // in place of idleAfter, for tests
	far  bool          // offers no Unix sockets, for tests
}

// Host is one end of a cluster's connections. It implements dht.Peers.
type Host struct {
	*Gate
	p2p   host.Host
	swarm *swarm.Swarm
	self  string
	idle  time.Duration
	far   bool

	detours detours
	// Only a client uses these.
	via      string
	entering chan struct{} // holds a token while door is in use
	door     p2p.ID        // the node behind via

	// A client has none of these.
	addrs    []string
	port     int
	server   *grpc.Server
	streams  net.Listener
	loopback *bufconn.Listener

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex
	links map[string]*link

	starting sync.Mutex // guards kad
	kad      *kad.IpfsDHT
}

// quiet silences libp2p, unless its own variable asks for logs. What matters comes back as errors.
var quiet = sync.OnceFunc(func() {
	if os.Getenv("GOLOG_LOG_LEVEL") == "" {
		gologshim.SetDefaultHandler(slog.DiscardHandler)
		golog.SetAllLoggers(golog.LevelFatal)
	}
})

// Open returns a host that knows the ticket's contacts. If it listens, calls to it wait for Serve.
func Open(c Config) (*Host, error) {
	quiet()
	dialFreely()
	h := &Host{links: map[string]*link{}, via: c.Via, entering: make(chan struct{}, 1)}
	var err error
	if h.Gate, err = NewGate(c, h.hangUp); err != nil {
		return nil, err
	}
	options, err := c.options(h)
	if err != nil {
		return nil, err
	}
	inner, err := libp2p.New(options...)
	if err != nil {
		return nil, fmt.Errorf("start libp2p: %w", err)
	}
	h.p2p, h.swarm, h.self = inner, inner.Network().(*swarm.Swarm), inner.ID().String()
	h.idle, h.far = cmp.Or(c.idle, idleAfter), c.far
	h.ctx, h.cancel = context.WithCancel(context.Background())
	h.swarm.Notify(onConnect(h.answered))
	h.Learn(c.Ticket.Contacts...)
	if c.Listen == "" {
		return h, nil
	}
	h.server = grpc.NewServer(grpc.MaxRecvMsgSize(dht.MaxMessage), grpc.WaitForHandlers(true), grpc.Creds(answering{insecure.NewCredentials(), h}),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connWindow), grpc.NumStreamWorkers(callWorkers),
		grpc.ReadBufferSize(bufferSize), grpc.WriteBufferSize(bufferSize))
	h.loopback = bufconn.Listen(bufferSize)
	inner.SetStreamHandler(relayProtocol, h.serveRelay)
	if h.streams, err = gostream.Listen(inner, Protocol); err == nil {
		err = h.listen(c.Listen, c.Advertise)
	}
	if err != nil {
		_ = h.Close() // the first error is the one to act on
		return nil, err
	}
	return h, nil
}

func (c Config) options(h *Host) ([]libp2p.Option, error) {
	options := []libp2p.Option{
		libp2p.Identity(h.key),
		libp2p.Security(securityID, func(id protocol.ID, key crypto.PrivKey, muxers []upgrader.StreamMuxer) (guard, error) {
			inner, err := tls.New(id, key, muxers)
			return guard{inner, h}, err
		}),
		libp2p.Muxer(yamux.ID, newMuxer()),
		libp2p.Transport(func(u transport.Upgrader) *detours {
			h.detours.upgrader = u
			return &h.detours
		}),
		libp2p.NoListenAddrs,
		libp2p.SwarmOpts(swarm.WithDialRanker(swarm.NoDelayDialRanker)),
		libp2p.IPv6BlackHoleSuccessCounter(nil),
		// The default managers ration the connections and streams of strangers, and none get in.
		libp2p.ResourceManager(&network.NullResourceManager{}),
		libp2p.ConnectionManager(connmgr.NullConnMgr{}),
		libp2p.DisableRelay(),
		libp2p.DisableMetrics(),
		libp2p.DisableIdentifyAddressDiscovery(),
		libp2p.ForceReachabilityPrivate(),
	}
	if c.Via == "" {
		// With port reuse, two nodes could bind one port and neither would know.
		options = append(options, libp2p.Transport(tcp.NewTCPTransport, tcp.DisableReuseport()))
	} else {
		options = append(options, libp2p.MultiaddrResolver(unresolved{}))
	}
	if c.Advertise != "" {
		if multiaddrs(withPort(c.Advertise, 1)) == nil {
			return nil, fmt.Errorf("cannot advertise %q; give --advertise as the HOST or HOST:PORT at which other nodes reach this one", c.Advertise)
		}
		options = append(options, libp2p.AddrsFactory(func(bound []ma.Multiaddr) []ma.Multiaddr { return advertised(c.Advertise, bound) }))
	}
	return options, nil
}

// Self implements dht.Peers.
func (h *Host) Self() string { return h.self }

// Addrs returns each HOST:PORT at which others reach a node.
func (h *Host) Addrs() []string { return h.addrs }

// Port returns the port that a node listens on.
func (h *Host) Port() int { return h.port }

// RegisterService implements grpc.ServiceRegistrar, for a node and until Serve.
func (h *Host) RegisterService(service *grpc.ServiceDesc, impl any) {
	h.server.RegisterService(service, impl)
}

// Serve starts to answer calls and DHT queries in the background.
func (h *Host) Serve() error {
	for _, l := range []net.Listener{h.streams, h.loopback} {
		h.running.Go(func() { _ = h.server.Serve(l) }) // these listeners fail only when closed
	}
	h.running.Go(h.hangUpIdle)
	_, err := h.kademlia()
	return err
}

// hangUp closes the connections of all peers but those to keep.
func (h *Host) hangUp(keep func(peer string) bool) {
	for _, c := range h.swarm.Conns() {
		if !keep(c.RemotePeer().String()) {
			_ = c.Close() // it is of no more use either way
		}
	}
}

// hangUpIdle closes each connection that carries no gRPC and no relay at two looks in a row. The
// DHT's streams do not count: it leaves them open, and dials again when it has to.
func (h *Host) hangUpIdle() {
	var idle map[network.Conn]bool
	for delay.For(h.ctx, h.idle) {
		was := idle
		idle = map[network.Conn]bool{}
		for _, c := range h.swarm.Conns() {
			idle[c] = !slices.ContainsFunc(c.GetStreams(), func(s network.Stream) bool { return s.Protocol() == Protocol || s.Protocol() == relayProtocol })
			if idle[c] && was[c] {
				_ = c.Close() // no call was in flight
			}
		}
	}
}

// Close ends all calls, and waits for their handlers to return.
func (h *Host) Close() error {
	h.mu.Lock()
	h.cancel() // under the lock, so that nothing is added after this
	var channels []*channel
	for _, l := range h.links {
		channels = append(channels, &l.calls, &l.bulk)
	}
	h.mu.Unlock()

	// Connections go first, because gRPC would wait to say goodbye to a silent peer.
	err := h.swarm.Close()
	for _, c := range channels {
		c.close()
	}
	if h.server != nil {
		err = errors.Join(err, h.streams.Close(), h.loopback.Close())
		h.server.Stop()
	}
	h.running.Wait()
	h.starting.Lock()
	defer h.starting.Unlock()
	if h.kad != nil {
		err = errors.Join(err, h.kad.Close())
	}
	return errors.Join(err, h.p2p.Close())
}
