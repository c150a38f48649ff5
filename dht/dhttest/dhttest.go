// Package dhttest is a cluster for quick unit tests: plain gRPC on loopback, and metadata in
// memory that never becomes unavailable.
package dhttest

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/ring"
)

const socketBuffer = 256 << 10

// Cluster is a set of nodes that stop when the test ends.
type Cluster struct {
	Nodes []*Node
	// Settings may be changed before the cluster is used.
	Settings dht.Settings

	t        testing.TB
	register func(i int, n *Node)
	store    kv.Memory
	list     atomic.Pointer[list]
	conns    sync.Map // node ID to *grpc.ClientConn
}

// list is one epoch of the member list.
type list struct {
	ring  *ring.Ring
	epoch uint64
}

// Start runs n nodes, named node-0 and so on, each on a host of its own in one rack. Before a
// node serves, and again when it restarts, register adds its services.
func Start(t testing.TB, n int, register func(i int, n *Node)) *Cluster {
	c := &Cluster{t: t, register: register, Settings: dht.Settings{Replicas: 3, DeadAfter: time.Minute, Trash: time.Hour}}
	c.list.Store(&list{ring: ring.New(nil)})
	c.Grow(n)
	return c
}

// Grow adds n members. Nodes know of them at once, and clients after Refresh.
func (c *Cluster) Grow(n int) {
	first := len(c.Nodes)
	var members []ring.Member
	var listeners []net.Listener
	for i := first; i < first+n; i++ {
		id := fmt.Sprint("node-", i)
		members = append(members, ring.Member{ID: id, Host: fmt.Sprint("host-", i), Weight: 1, MilliCPUs: 2000, Memory: 1 << 30})
		c.Nodes = append(c.Nodes, &Node{Client: &Client{Store: &c.store, cluster: c, self: id}, leads: i == 0})
		listeners = append(listeners, c.listen(i)) // others may call it as soon as they know of it
	}
	c.Edit(func(old []ring.Member) []ring.Member { return append(old, members...) })
	for i, listener := range listeners {
		c.serve(first+i, listener)
	}
}

// Edit replaces the member list. Nodes know of it at once, and clients after Refresh.
func (c *Cluster) Edit(edit func([]ring.Member) []ring.Member) {
	old := c.list.Load()
	c.list.Store(&list{ring.New(edit(slices.Clone(old.ring.Members()))), old.epoch + 1})
	for _, node := range c.Nodes {
		node.adopt()
	}
}

// SetState records the state of node i, as Edit does.
func (c *Cluster) SetState(i int, state ring.State) {
	c.Edit(func(members []ring.Member) []ring.Member {
		members[slices.IndexFunc(members, func(m ring.Member) bool { return m.ID == c.Nodes[i].self })].State = state
		return members
	})
}

// Stop cuts the calls to node i and refuses new ones. It remains a member.
func (c *Cluster) Stop(i int) { c.Nodes[i].server.Stop() }

// Restart makes a stopped node serve again.
func (c *Cluster) Restart(i int) { c.serve(i, c.listen(i)) }

// listen gives node i an address, at which calls wait until it serves.
func (c *Cluster) listen(i int) net.Listener {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		c.t.Fatal(err)
	}
	conn, err := grpc.NewClient("passthrough:///"+listener.Addr().String(),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(dht.MaxMessage)),
		grpc.WithReadBufferSize(socketBuffer), grpc.WithWriteBufferSize(socketBuffer))
	if err != nil {
		c.t.Fatal(err)
	}
	c.conns.Store(c.Nodes[i].self, conn)
	c.t.Cleanup(func() { _ = conn.Close() })
	return listener
}

func (c *Cluster) serve(i int, listener net.Listener) {
	server := grpc.NewServer(grpc.MaxRecvMsgSize(dht.MaxMessage), grpc.ReadBufferSize(socketBuffer), grpc.WriteBufferSize(socketBuffer))
	node := c.Nodes[i]
	node.server = server
	if c.register != nil {
		c.register(i, node)
	}
	go func() { _ = server.Serve(listener) }() // it ends only by Stop
	c.t.Cleanup(server.Stop)
}

// Client returns a hold on the cluster that is no member's.
func (c *Cluster) Client() *Client {
	client := &Client{Store: &c.store, cluster: c, self: "client"}
	client.adopt()
	return client
}

// Client implements dht.Cluster.
type Client struct {
	kv.Store
	cluster *Cluster
	self    string
	list    atomic.Pointer[list]
	changed atomic.Pointer[chan struct{}]
}

func (c *Client) adopt() {
	if newest := c.cluster.list.Load(); c.list.Swap(newest) != newest {
		next := make(chan struct{})
		if old := c.changed.Swap(&next); old != nil {
			close(*old)
		}
	}
}

func (c *Client) conn(node string) *grpc.ClientConn {
	conn, ok := c.cluster.conns.Load(node)
	if !ok {
		panic("dhttest: no node is named " + node)
	}
	return conn.(*grpc.ClientConn)
}

// Self implements dht.Peers.
func (c *Client) Self() string { return c.self }

// Conn implements dht.Peers.
func (c *Client) Conn(node string) grpc.ClientConnInterface { return c.conn(node) }

// Bulk implements dht.Peers.
func (c *Client) Bulk(node string) grpc.ClientConnInterface { return c.conn(node) }

// Reachable implements dht.Peers. The whole cluster shares one opinion.
func (c *Client) Reachable(node string) bool {
	return c.conn(node).GetState() != connectivity.TransientFailure
}

// Ring implements dht.Cluster.
func (c *Client) Ring() *ring.Ring { return c.list.Load().ring }

// Epoch implements dht.Cluster.
func (c *Client) Epoch() uint64 { return c.list.Load().epoch }

// Changed implements dht.Cluster.
func (c *Client) Changed() <-chan struct{} { return *c.changed.Load() }

// Settings implements dht.Cluster.
func (c *Client) Settings() dht.Settings { return c.cluster.Settings }

// Refresh implements dht.Cluster.
func (c *Client) Refresh(context.Context) error {
	c.adopt()
	return nil
}

// Node implements dht.Member and grpc.ServiceRegistrar.
type Node struct {
	*Client
	leads  bool
	server *grpc.Server
}

// RegisterService implements grpc.ServiceRegistrar.
func (n *Node) RegisterService(desc *grpc.ServiceDesc, service any) {
	n.server.RegisterService(desc, service)
}

// Led implements dht.Member. Node 0 leads everything.
func (n *Node) Led(r kv.Range) ([]kv.Entry, error) { return n.LedPage(r, 1<<30) }

// LedPage implements dht.Member.
func (n *Node) LedPage(r kv.Range, limit int) ([]kv.Entry, error) {
	if !n.leads {
		return nil, nil
	}
	page, err := n.Read(context.Background(), r, limit)
	return page.Entries, err
}

// Likely returns all members, since any of them may answer for a key.
func (c *Client) Likely([]byte) (nodes []string) {
	for _, m := range c.Ring().Members() {
		nodes = append(nodes, m.ID)
	}
	return nodes
}
