package world

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/delay"
)

// These follow package peer.
const (
	// silence is how long it takes to give up on a connection or a dial.
	silence = 5 * time.Second
	// secondChance is how long a call waits for a node that is known to be down.
	secondChance = 250 * time.Millisecond
	// resend is how soon TCP sends again.
	resend = 200 * time.Millisecond
	// window is the most that a stream holds unread.
	window = 2 << 20
)

var _ dht.Peers = (*Process)(nil)

// endpoint is a process's part in the network.
type endpoint struct {
	// Admit, unless nil, stands for the handshake. Both sides are asked before each call.
	Admit func(other *Process) error
	// Resolve, unless nil, stands for addresses. It returns the process that a dial of an ID would meet,
	// or nil. Otherwise that is Network.Listener.
	Resolve func(id string) *Process

	methods map[string]method
	serving bool
	calls   map[int]*call
	down    map[string]time.Duration // nodes, and when they are next dialled
}

type method struct {
	service any
	unary   grpc.MethodHandler
	stream  grpc.StreamHandler
}

func newEndpoint() endpoint {
	return endpoint{methods: map[string]method{}, calls: map[int]*call{}, down: map[string]time.Duration{}}
}

// RegisterService implements grpc.ServiceRegistrar.
func (p *Process) RegisterService(desc *grpc.ServiceDesc, service any) {
	for _, m := range desc.Methods {
		p.methods["/"+desc.ServiceName+"/"+m.MethodName] = method{service: service, unary: m.Handler}
	}
	for _, s := range desc.Streams {
		p.methods["/"+desc.ServiceName+"/"+s.StreamName] = method{service: service, stream: s.Handler}
	}
}

// Serve begins to accept calls to p.ID.
func (p *Process) Serve() { p.serving, p.w.Net.listeners[p.ID] = true, p }

// Listener returns the process that last began to serve under an ID, or nil. It may be dead.
func (n *Network) Listener(id string) *Process { return n.listeners[id] }

// Self implements dht.Peers.
func (p *Process) Self() string { return p.ID }

// Conn implements dht.Peers.
func (p *Process) Conn(node string) grpc.ClientConnInterface { return conn{p, node} }

// Bulk implements dht.Peers.
func (p *Process) Bulk(node string) grpc.ClientConnInterface { return conn{p, node} }

// Reachable implements dht.Peers.
func (p *Process) Reachable(node string) bool {
	if next, down := p.down[node]; down && p.w.Elapsed() >= next {
		if to := p.find(node); to != nil && !p.silent(to) && p.greet(to) == nil {
			delete(p.down, node)
		} else {
			p.markDown(node)
		}
	}
	_, down := p.down[node]
	return !down
}

func (p *Process) markDown(node string) {
	p.down[node] = p.w.Elapsed() + p.w.Between(50*time.Millisecond, 2*time.Second)
}

func (p *Process) find(node string) *Process {
	switch {
	case node == p.ID:
		return p
	case p.Resolve != nil:
		return p.Resolve(node)
	}
	return p.w.Net.Listener(node)
}

// silent reports whether no round trip to the other succeeds, not even one that is refused.
func (p *Process) silent(other *Process) bool {
	n, a, b := p.w.Net, p.Machine, other.Machine
	return p != other && (a.off || b.off || p.Paused() || other.Paused() || !n.Passes(a, b) || !n.Passes(b, a))
}

var errRefused = status.Error(codes.Unavailable, "connection refused")

func (p *Process) greet(to *Process) error {
	if to == p {
		return nil
	}
	if to == nil || !to.Alive() || !to.serving {
		return errRefused
	}
	for _, pair := range [][2]*Process{{to, p}, {p, to}} {
		if admit := pair[0].Admit; admit != nil {
			if err := admit(pair[1]); err != nil {
				return status.Error(codes.Unavailable, err.Error())
			}
		}
	}
	return nil
}

// dial returns the process that a call goes to. Where silence has only just begun, half of the calls
// take it that there is a connection already, and so may arrive although nothing comes back.
func (p *Process) dial(ctx context.Context, node string) (*Process, error) {
	_, down := p.down[node]
	to, wait := p.find(node), silence
	if down {
		wait = secondChance
	}
	silent := func() bool { to = p.find(node); return to != nil && p.silent(to) }
	if !down && silent() && to.Alive() && p.w.Chance(0.5) && p.greet(to) == nil {
		return to, nil
	}
	for ; wait > 0 && silent() && ctx.Err() == nil; wait -= resend / 2 {
		delay.For(ctx, resend/2)
	}
	err := status.Errorf(codes.Unavailable, "node %.12s does not answer", node)
	if !silent() {
		if err = p.greet(to); err != nil {
			delay.For(ctx, p.w.Net.Latency)
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, status.FromContextError(ctx.Err()).Err()
	case err != nil:
		if !down {
			p.markDown(node)
		}
		return nil, err
	}
	delete(p.down, node)
	return to, nil
}

// openCalls returns the calls from and to the process, oldest first.
func (p *Process) openCalls() (calls []*call) {
	for _, id := range slices.Sorted(maps.Keys(p.calls)) {
		calls = append(calls, p.calls[id])
	}
	return calls
}

// Drop breaks the calls from and to the processes that it chooses, as closing their connections would.
func (p *Process) Drop(choose func(other *Process) bool) {
	for _, c := range p.openCalls() {
		if other := c.other(p); other != p && choose(other) {
			c.snap()
		}
	}
}

func (p *Process) watchCalls() {
	for _, c := range p.openCalls() {
		c.watch()
	}
}

// hangUp follows the process's death. What it has sent still arrives.
func (p *Process) hangUp() {
	for _, c := range p.openCalls() {
		c.orphaned = c.orphaned || p.Machine.off
		c.watch()
		if !p.Machine.off {
			c.from(p).push(frame{end: errBroken}, 0)
		}
	}
}
