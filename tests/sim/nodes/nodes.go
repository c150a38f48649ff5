// Package nodes runs real cluster.Nodes and cluster.Clients on simulated machines. Their handshakes are
// those of package peer. TLS, relays and the Kademlia DHT are left out.
package nodes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/peer"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

const (
	// DeadAfter is the default of the setting.
	DeadAfter = 20 * time.Second
	// SettleTime is how long a cluster may take to settle once all is healed.
	SettleTime = 2 * time.Minute
)

// Options describe a cluster. All may be left out.
type Options struct {
	// Settings are by default three replicas, DeadAfter and a day in the trash.
	Settings  dht.Settings
	ShardSize int64
	// Racks is how many Grow deals its machines to.
	Racks int
	// Adjust may change a node's configuration, at each boot.
	Adjust func(*Node, *cluster.Config)
	// Attach registers a node's services, at each boot and in its process. What it returns, unless nil,
	// is called there once the node has started.
	Attach func(p *world.Process, n *Node, member *cluster.Node) (started func())
}

// Cluster is the nodes of one world.
type Cluster struct {
	// Nodes has all that were ever added. The first is the founder.
	Nodes []*Node

	w       *world.World
	options Options
	wiring  wiring
	ticket  peer.Ticket // the last that a node has given
}

// New returns a cluster with no nodes.
func New(w *world.World, o Options) *Cluster {
	o.Settings.Replicas = cmp.Or(o.Settings.Replicas, 3)
	o.Settings.DeadAfter = cmp.Or(o.Settings.DeadAfter, DeadAfter)
	o.Settings.Trash = cmp.Or(o.Settings.Trash, 24*time.Hour)
	return &Cluster{w: w, options: o, wiring: newWiring()}
}

// Place returns a node that has yet to be booted.
func (c *Cluster) Place(m *world.Machine) *Node {
	n := &Node{Machine: m, cluster: c}
	c.Nodes = append(c.Nodes, n)
	return n
}

// Add founds or joins the cluster on a machine, and fails the run if it cannot.
func (c *Cluster) Add(m *world.Machine) *Node {
	n := c.Place(m)
	n.Boot()
	c.w.Check(n.Started(), "start "+m.Name)
	return n
}

// NewMachine returns the next machine for a node. They are named n0, n1 and so on.
func (c *Cluster) NewMachine() *world.Machine {
	i, rack := len(c.Nodes), ""
	if c.options.Racks > 0 {
		rack = fmt.Sprint("r", i%c.options.Racks)
	}
	return c.w.Machine(fmt.Sprint("n", i), rack)
}

// Grow adds so many nodes on new machines, and settles.
func (c *Cluster) Grow(more int) *Cluster {
	for range more {
		c.Add(c.NewMachine())
	}
	c.Settle(SettleTime)
	return c
}

// Machines returns those of all nodes.
func (c *Cluster) Machines() (all []*world.Machine) {
	for _, n := range c.Nodes {
		all = append(all, n.Machine)
	}
	return all
}

// Running returns the nodes that have started and still live.
func (c *Cluster) Running() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return n.Member() == nil })
}

// newest returns the running node that has the latest list, or nil.
func (c *Cluster) newest() (best *Node) {
	for _, n := range c.Nodes {
		if n.Member() != nil && (best == nil || n.member.Epoch() > best.member.Epoch()) {
			best = n
		}
	}
	return best
}

// Ticket returns the newest ticket that a running node has, or else the last one.
func (c *Cluster) Ticket() peer.Ticket {
	if n := c.newest(); n != nil {
		c.ticket = n.member.Ticket()
	}
	return c.ticket
}

// Dial connects a process to the cluster, and must run in it. A process has one client at a time.
func (c *Cluster) Dial(ctx context.Context, p *world.Process, ticket peer.Ticket) (*cluster.Client, error) {
	renew := func(peer.Ticket) peer.Ticket { return c.Ticket() } // as from a node's folder
	return cluster.Dialer{Network: c.wiring.network(p), Renew: renew}.Dial(ctx, ticket)
}

// Client is Dial from anywhere, and tries until a node answers. It returns nil if the process dies first.
func (c *Cluster) Client(p *world.Process) (client *cluster.Client) {
	for p.Alive() && p.Do(func(ctx context.Context) (err error) {
		client, err = c.Dial(ctx, p, c.Ticket())
		return err
	}) != nil {
		time.Sleep(time.Second)
	}
	return client
}

// Status asks the running node that has the latest list.
func (c *Cluster) Status() (s cluster.Status, err error) {
	n := c.newest()
	if n == nil {
		return s, errors.New("no node runs")
	}
	err = n.Do(func(ctx context.Context, member *cluster.Node) (err error) {
		s, err = member.Status(ctx)
		return err
	})
	return s, err
}

// Settled returns nil if every shard has its voters, every node whose machine is up is a member that is
// not dead and has the latest list, and, unless some member is down, the leaders are spread.
func (c *Cluster) Settled() error {
	s, err := c.Status()
	if err != nil {
		return err
	}
	for _, n := range c.Nodes {
		if !n.Machine.Up() {
			continue
		}
		at, listed := slices.BinarySearchFunc(s.Nodes, n.ID(), func(m cluster.NodeStatus, id string) int { return cmp.Compare(m.ID, id) })
		switch {
		case n.Member() == nil || !listed:
			return fmt.Errorf("%s runs, and is no member", n)
		case !s.Nodes[at].Reachable || s.Nodes[at].State == ring.Dead.String():
			return fmt.Errorf("%s runs, and its status is %+v", n, s.Nodes[at])
		case n.member.Epoch() != s.Epoch:
			return fmt.Errorf("%s has epoch %d, not %d", n, n.member.Epoch(), s.Epoch)
		}
	}
	whole := !slices.ContainsFunc(s.Nodes, func(m cluster.NodeStatus) bool { return !m.Reachable })
	if !s.Settled || whole && !s.Spread {
		return fmt.Errorf("serving is %v, settled %v and spread %v", s.Serving, s.Settled, s.Spread)
	}
	return nil
}

// Settle fails the run unless the cluster is Settled within limit.
func (c *Cluster) Settle(limit time.Duration) {
	c.w.Eventually(limit, "the cluster settles", c.Settled)
}
