package peer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p"
	p2p "github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"
	tls "github.com/libp2p/go-libp2p/p2p/security/tls"
	"github.com/libp2p/go-libp2p/p2p/transport/tcp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/p2pmr/p2pmr/dht/dhttest"
)

const anyPort = "127.0.0.1:0"

// ownPort is an address that no other test gets when its node has closed.
func ownPort(t *testing.T) string { return fmt.Sprint("127.0.0.1:", dhttest.FreePort(t)) }

var echoService = grpc.ServiceDesc{ServiceName: "test", Methods: []grpc.MethodDesc{{
	MethodName: "Echo",
	Handler: func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		m := &wrapperspb.BytesValue{}
		return m, decode(m)
	},
}}}

func echo(t testing.TB, conn grpc.ClientConnInterface, size int) error {
	t.Helper()
	sent, got := wrapperspb.Bytes(bytes.Repeat([]byte{7}, size)), &wrapperspb.BytesValue{}
	err := conn.Invoke(t.Context(), "/test/Echo", sent, got)
	if err == nil && !bytes.Equal(got.Value, sent.Value) {
		t.Errorf("sent %d bytes, and %d others came back", size, len(got.Value))
	}
	return err
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a client, or a node that serves, which knows the given nodes.
func open(t testing.TB, c Config, known ...*Host) *Host {
	t.Helper()
	h, err := Open(c)
	must(t, err)
	t.Cleanup(func() { _ = h.Close() })
	for _, node := range known {
		h.Learn(contact(node))
	}
	if c.Listen != "" {
		h.RegisterService(&echoService, nil)
		must(t, h.Serve())
	}
	return h
}

func contact(h *Host) Contact { return Contact{h.Self(), h.Addrs()} }

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestCallsAndBulkHaveAStreamEachAndSelfHasNone(t *testing.T) {
	t.Parallel()
	ticket := NewTicket()
	node := open(t, Config{Ticket: ticket, Listen: anyPort})
	must(t, echo(t, node.Conn(node.Self()), 10))
	must(t, echo(t, node.Bulk(node.Self()), 5<<20))
	if conns := node.swarm.Conns(); len(conns) != 0 {
		t.Errorf("calls to itself made the connections %v", conns)
	}

	client := open(t, Config{Ticket: ticket}, node)
	must(t, echo(t, client.Conn(node.Self()), 10))
	must(t, echo(t, client.Bulk(node.Self()), 5<<20))
	streams := 0
	for _, s := range client.swarm.Conns()[0].GetStreams() {
		if s.Protocol() == Protocol {
			streams++
		}
	}
	if conns := len(client.swarm.Conns()); conns != 1 || streams != 2 {
		t.Errorf("%d connections carry %d streams, want 1 and 2", conns, streams)
	}

	_, err := client.kademlia()
	must(t, err)
	serves := slices.ContainsFunc(client.p2p.Mux().Protocols(), func(p protocol.ID) bool { return strings.HasPrefix(string(p), "/p2pmr") })
	if at := client.swarm.ListenAddresses(); len(at) > 0 || serves {
		t.Errorf("a client listens at %v and serves %v", at, client.p2p.Mux().Protocols())
	}
}

func TestOnlyTheTicketGetsIn(t *testing.T) {
	t.Parallel()
	ticket := NewTicket()
	node := open(t, Config{Ticket: ticket, Listen: anyPort})
	var admitted atomic.Int32
	node.swarm.Notify(onConnect(func(p2p.ID) { admitted.Add(1) }))

	otherSecret, otherGeneration := ticket, ticket
	otherSecret.secret = NewTicket().secret
	otherGeneration.Generation++
	for _, wrong := range []Ticket{NewTicket(), otherSecret, otherGeneration} {
		stranger := open(t, Config{Ticket: wrong, Listen: anyPort}, node)
		if _, err := stranger.Greet(t.Context(), contact(node)); !errors.Is(err, ErrWrongTicket) {
			t.Errorf("a wrong ticket gives %v", err)
		}
		if err := echo(t, stranger.Conn(node.Self()), 1); status.Code(err) != codes.Unavailable {
			t.Errorf("a stranger's call gives %v", err)
		}
		if stranger.link(node.Self()).search(t.Context()) == nil {
			t.Error("a stranger found the node in the DHT")
		}
		// Nor does a node talk to a stranger that it dials.
		if _, err := node.Greet(t.Context(), contact(stranger)); !errors.Is(err, ErrWrongTicket) {
			t.Errorf("dialling a stranger gives %v", err)
		}
	}

	// Plain TLS, under its own name and under ours. With ours the dialler may think that it got in.
	for _, name := range []string{tls.ID, securityID} {
		plain, err := libp2p.New(libp2p.NoListenAddrs, libp2p.DisableRelay(), libp2p.Transport(tcp.NewTCPTransport), libp2p.Security(name, tls.New))
		must(t, err)
		_ = plain.Connect(t.Context(), p2p.AddrInfo{ID: node.p2p.ID(), Addrs: multiaddrs(node.Addrs()...)})
		if s, err := plain.NewStream(t.Context(), node.p2p.ID(), node.p2p.Mux().Protocols()...); err == nil {
			t.Errorf("plain TLS named %s opened %s", name, s.Protocol())
		}
		must(t, plain.Close())
	}
	if n := admitted.Load(); n != 0 {
		t.Errorf("%d strangers were admitted", n)
	}

	must(t, echo(t, open(t, Config{Ticket: ticket}, node).Conn(node.Self()), 1))
	if !slices.Contains(node.p2p.Mux().Protocols(), "/p2pmr/kad/1.0.0") {
		t.Errorf("the DHT is not among %v", node.p2p.Mux().Protocols())
	}
}

func TestGreetingTellsWhoHasAnOldAddressNow(t *testing.T) {
	t.Parallel()
	ticket := NewTicket()
	gone := open(t, Config{Ticket: ticket, Listen: ownPort(t)})
	must(t, gone.Close())
	client := open(t, Config{Ticket: ticket})
	if _, err := client.Greet(t.Context(), contact(gone)); err == nil || errors.Is(err, ErrWrongTicket) {
		t.Errorf("a closed port gives %v", err)
	}
	member, stranger := open(t, Config{Ticket: ticket, Listen: anyPort}), open(t, Config{Ticket: NewTicket(), Listen: anyPort})
	if id, err := client.Greet(t.Context(), Contact{gone.Self(), member.Addrs()}); err != nil || id != member.Self() {
		t.Errorf("another member at the address gives %s, %v", id, err)
	}
	if _, err := open(t, Config{Ticket: ticket}).Greet(t.Context(), Contact{gone.Self(), stranger.Addrs()}); !errors.Is(err, ErrWrongTicket) {
		t.Errorf("another cluster at the address gives %v", err)
	}
}

func TestANodeIsUsedAsSoonAsItIsBack(t *testing.T) {
	t.Parallel()
	key, err := NewKey()
	must(t, err)
	config := Config{Ticket: NewTicket(), Key: key, Listen: ownPort(t)}
	node := open(t, config)
	client, id := open(t, Config{Ticket: config.Ticket}, node), node.Self()
	must(t, echo(t, client.Conn(id), 1))

	must(t, node.Close())
	if err := echo(t, client.Conn(id), 1); status.Code(err) != codes.Unavailable {
		t.Errorf("a call to a closed node gives %v", err)
	}
	eventually(t, "the node is unreachable", func() bool { return !client.Reachable(id) })
	open(t, config)
	eventually(t, "the node is reachable, with no call to show it", func() bool { return client.Reachable(id) })
	must(t, echo(t, client.Conn(id), 1))
}

func TestANodeOnANewPortIsFound(t *testing.T) {
	t.Parallel()
	key, err := NewKey()
	must(t, err)
	ticket := NewTicket()
	seed := open(t, Config{Ticket: ticket, Listen: anyPort})
	mover := open(t, Config{Ticket: ticket, Key: key, Listen: anyPort}, seed)
	client := open(t, Config{Ticket: ticket}, seed, mover)
	must(t, echo(t, client.Conn(mover.Self()), 1))

	must(t, mover.Close())
	moved := open(t, Config{Ticket: ticket, Key: key, Listen: anyPort}, seed)
	must(t, echo(t, moved.Conn(seed.Self()), 1))
	eventually(t, "the client finds it", func() bool { return echo(t, client.Conn(mover.Self()), 1) == nil })
	stranger := open(t, Config{Ticket: ticket}, seed)
	eventually(t, "one that never knew it finds it", func() bool { return echo(t, stranger.Conn(mover.Self()), 1) == nil })
}

func TestIdleConnectionsAreClosed(t *testing.T) {
	t.Parallel()
	config := Config{Ticket: NewTicket(), Listen: anyPort, idle: time.Second}
	a := open(t, config)
	b := open(t, config, a)
	a.Learn(contact(b))
	for range 2 {
		must(t, echo(t, b.Conn(a.Self()), 1))
		must(t, echo(t, a.Bulk(b.Self()), 1))
		eventually(t, "they hang up", func() bool {
			if !a.Reachable(b.Self()) || !b.Reachable(a.Self()) {
				t.Fatal("hanging up made a node unreachable")
			}
			return len(a.swarm.Conns())+len(b.swarm.Conns()) == 0
		})
	}
}

// relay forwards connections to a node, and holds all bytes while it is locked.
type relay struct{ sync.RWMutex }

type relayed struct {
	*relay
	to net.Conn
}

func (r relayed) Write(p []byte) (int, error) {
	r.RLock()
	defer r.RUnlock()
	return r.to.Write(p)
}

func (r *relay) serve(ctx context.Context, l net.Listener, target string) {
	for {
		in, err := l.Accept()
		if err != nil {
			return
		}
		out, err := new(net.Dialer).DialContext(ctx, "tcp", target)
		if err != nil {
			return
		}
		for _, way := range [][2]net.Conn{{in, out}, {out, in}} {
			go func() {
				_, _ = io.Copy(relayed{r, way[0]}, way[1])
				_ = way[0].Close()
			}()
		}
	}
}

func TestASilentNodeIsNoticedAndAQuietOneIsNot(t *testing.T) {
	t.Parallel()
	front, err := new(net.ListenConfig).Listen(t.Context(), "tcp", anyPort)
	must(t, err)
	t.Cleanup(func() { _ = front.Close() })
	ticket := NewTicket()
	silent := open(t, Config{Ticket: ticket, Listen: anyPort, Advertise: front.Addr().String()})
	quiet := open(t, Config{Ticket: ticket, Listen: anyPort})
	var link relay
	go link.serve(t.Context(), front, fmt.Sprint("127.0.0.1:", silent.Port()))
	client := open(t, Config{Ticket: ticket}, silent, quiet)
	must(t, echo(t, client.Conn(quiet.Self()), 1))
	must(t, echo(t, client.Conn(silent.Self()), 1))
	kept := client.swarm.ConnsToPeer(quiet.p2p.ID())[0]

	link.Lock()
	for range 2 { // on the connection that breaks, and after it
		if err := echo(t, client.Conn(silent.Self()), 1); status.Code(err) != codes.Unavailable {
			t.Errorf("a call to a silent node gives %v", err)
		}
	}
	if client.Reachable(silent.Self()) || !client.Reachable(quiet.Self()) || kept.IsClosed() {
		t.Errorf("reachable: the silent node %v, the quiet one %v", client.Reachable(silent.Self()), client.Reachable(quiet.Self()))
	}
	link.Unlock()
	eventually(t, "it answers again", func() bool { return echo(t, client.Conn(silent.Self()), 1) == nil })
}

func TestAddressesThatCannotBeUsed(t *testing.T) {
	t.Parallel()
	ticket := NewTicket()
	taken := open(t, Config{Ticket: ticket, Listen: anyPort}).Addrs()[0]
	for _, c := range []struct{ listen, advertise, want string }{
		{taken, "", taken + " is in use"},
		{"7700", "", "HOST:PORT"},
		{"127.0.0.1:70000", "", "HOST:PORT"},
		{anyPort, "0.0.0.0", "--advertise"},
		{anyPort, "http://here", "--advertise"},
		{anyPort, "here:port", "--advertise"},
	} {
		_, err := Open(Config{Ticket: ticket, Listen: c.listen, Advertise: c.advertise})
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%+v gives %v", c, err)
		}
	}
	node := open(t, Config{Ticket: ticket, Listen: anyPort, Advertise: "localhost"})
	if want := fmt.Sprint("localhost:", node.Port()); !slices.Equal(node.Addrs(), []string{want}) {
		t.Errorf("it advertises %v, want %s", node.Addrs(), want)
	}
}
