package files

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// ErrDown says that a user could not begin.
var ErrDown = errors.New("the process is down, or has not reached the cluster")

// User works on the files from a machine, through all its boots.
type User struct {
	Machine *world.Machine

	rig     *Rig
	session Session
}

// Session is a process's hold on the cluster.
type Session struct {
	*client.Client
	Cluster *cluster.Client

	p *world.Process
}

// Client returns a user on a machine of its own, which boots again when it is next used.
func (r *Rig) Client(name string) *User { return &User{Machine: r.w.Machine(name, ""), rig: r} }

// On returns a user within a node, as a task or a gateway is. Its own copies go straight to its store.
func (r *Rig) On(m *world.Machine) *User { return &User{Machine: m, rig: r} }

// Anywhere returns a new client, or a user within one of the nodes.
func (r *Rig) Anywhere(name string) *User {
	if r.w.Chance(0.4) {
		return r.On(world.Pick(r.w, r.Machines...))
	}
	return r.Client(name)
}

// Do runs f in the user's process.
func (u *User) Do(f func(context.Context, Session) error) error {
	if err := u.Connect(); err != nil {
		time.Sleep(100 * time.Millisecond) // a caller may try in a loop
		return fmt.Errorf("%w: %w", ErrDown, err)
	}
	s := u.session
	return s.p.Do(func(ctx context.Context) error { return f(ctx, s) })
}

// Connect makes sure that the user has a session.
func (u *User) Connect() error {
	if u.session.p != nil && u.session.p.Alive() {
		return nil
	}
	if n := u.rig.nodes[u.Machine]; n != nil {
		if n.Member() == nil {
			return world.ErrDied
		}
		u.session = Session{client.New(n.Member(), u.rig.stores[u.Machine]), n.Member().Client, u.Machine.Process()}
		return nil
	}
	if !u.Machine.Up() {
		u.Machine.Boot(nil)
	}
	p := u.Machine.Process()
	var c *cluster.Client
	err := p.Do(func(ctx context.Context) (err error) {
		c, err = u.rig.Dial(ctx, p, u.rig.Ticket())
		return err
	})
	if err == nil {
		u.session = Session{client.New(c, nil), c, p}
	}
	return err
}
