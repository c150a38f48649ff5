package nodes

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/peer"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

const (
	port = ":7700"
	// dialTimeout follows package peer.
	dialTimeout = 5 * time.Second
)

var errClosed = errors.New("the connection to the cluster is closed")

// wiring is who listens where.
type wiring struct {
	transports map[*world.Process]*transport
	listeners  map[string]*world.Process // the latest, by address
	homes      map[string][]string       // the addresses at which an ID has ever listened
}

func newWiring() wiring {
	return wiring{map[*world.Process]*transport{}, map[string]*world.Process{}, map[string][]string{}}
}

func (w wiring) network(p *world.Process) cluster.Network {
	return func(c peer.Config) (_ cluster.Transport, err error) {
		t := &transport{Process: p, wiring: w, connections: map[*world.Process]func() error{}, refusals: map[string]error{}}
		if t.Gate, err = peer.NewGate(c, t.hangUp); err != nil {
			return nil, err
		}
		p.ID, p.Admit, p.Resolve, w.transports[p] = t.Gate.ID(), t.admit, t.resolve, t
		t.Learn(c.Ticket.Contacts...)
		return t, nil
	}
}

// transport implements cluster.Transport.
type transport struct {
	*world.Process
	*peer.Gate
	wiring wiring
	closed bool
	// connections has, for each peer that has shaken hands, what says why that holds no more.
	connections map[*world.Process]func() error
	refusals    map[string]error // how the last dial of a node has ended
	// learned is searched only for an ID that has had two addresses, so a long list costs nothing.
	learned [][]peer.Contact
}

func (t *transport) Addrs() []string                { return []string{t.Machine.Name + port} }
func (*transport) Port() int                        { return 0 }
func (*transport) Forget(string)                    {}
func (t *transport) Learn(contacts ...peer.Contact) { t.learned = append(t.learned, contacts) }

func (t *transport) Serve() error {
	id, address := t.Self(), t.Addrs()[0]
	if t.wiring.listeners[address] = t.Process; !slices.Contains(t.wiring.homes[id], address) {
		t.wiring.homes[id] = append(t.wiring.homes[id], address)
	}
	t.Process.Serve()
	return nil
}

func (t *transport) Close() error {
	t.closed = true
	t.hangUp(func(string) bool { return false })
	return nil
}

func (t *transport) hangUp(keep func(peer string) bool) {
	t.Drop(func(other *world.Process) bool { return !keep(other.ID) })
}

// resolve prefers a copy of the node to which there is a connection, as libp2p does, and then its known address.
func (t *transport) resolve(id string) *world.Process {
	homes := t.wiring.homes[id]
	if len(homes) < 2 {
		return t.World().Net.Listener(id)
	}
	for _, address := range homes {
		if p := t.wiring.listeners[address]; p.ID == id && p.Alive() && t.connected(p) {
			return p
		}
	}
	for _, contacts := range slices.Backward(t.learned) {
		if at := slices.IndexFunc(contacts, func(c peer.Contact) bool { return c.ID == id }); at >= 0 {
			if p := t.wiring.listeners[contacts[at].Addrs[0]]; p != nil && p.ID == id {
				return p
			}
			break
		}
	}
	return nil
}

func (t *transport) connected(other *world.Process) bool {
	lapsed := t.connections[other]
	return lapsed != nil && lapsed() == nil
}

// admit shakes hands unless there is a connection. The world asks the listener first.
func (t *transport) admit(other *world.Process) error {
	dialler, net := t.wiring.transports[other], t.World().Net
	switch {
	case t.closed || dialler != nil && dialler.closed:
		return errClosed
	case dialler == nil || t.connected(other): // the first is a scenario's own process
		return nil
	case !net.Passes(t.Machine, other.Machine) || !net.Passes(other.Machine, t.Machine) || t.Paused():
		return context.DeadlineExceeded
	}
	lapsed, err := dialler.Shake(t.Gate, t.deliver)
	if dialler.refusals[t.Self()] = err; err == nil {
		t.connections[other], dialler.connections[t.Process] = lapsed, lapsed
		err = lapsed()
	}
	return err
}

// deliver runs the listener's half of a handshake, which may write to its disk.
func (t *transport) deliver(half func()) error {
	done := make(chan struct{})
	t.Go(func() {
		half()
		close(done)
	})
	select {
	case <-done:
		return nil
	case <-time.After(dialTimeout):
		return context.DeadlineExceeded
	}
}

// Reach makes a call that no node serves.
func (t *transport) Reach(ctx context.Context, node string) error {
	delete(t.refusals, node)
	err := t.Conn(node).Invoke(ctx, "/simulated/Dial", &clusterpb.Done{}, &clusterpb.Done{})
	if status.Code(err) == codes.Unimplemented {
		return nil
	}
	return cmp.Or(t.refusals[node], err)
}

func (t *transport) Greet(ctx context.Context, c peer.Contact) (string, error) {
	if p := t.wiring.listeners[c.Addrs[0]]; p != nil {
		c.ID = p.ID
	}
	return c.ID, t.Reach(ctx, c.ID)
}
