// Package clustertest runs a cluster of real nodes on loopback, inside a test's process.
package clustertest

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/dhttest"
	"github.com/p2pmr/p2pmr/dht/peer"
)

// deadline is generous, for a machine that runs many tests at once.
const deadline = 90 * time.Second

// Cluster is closed when its test ends.
type Cluster struct {
	// Nodes[0] is the founder. A stopped node stays here, closed, until Restart replaces it.
	Nodes []*cluster.Node

	t        testing.TB
	dir      string
	register func(int, *cluster.Node)
	adjust   []func(int, *cluster.Config)
	stopped  map[int]bool
}

// Start returns a settled cluster of n nodes, each on a host of its own. Before each start of a
// node, adjust may change its settings and then register, if not nil, may add services.
func Start(t testing.TB, n int, register func(i int, n *cluster.Node), adjust ...func(i int, c *cluster.Config)) *Cluster {
	t.Helper()
	c := &Cluster{t: t, dir: t.TempDir(), register: register, adjust: adjust, stopped: map[int]bool{}}
	for range n {
		c.Add()
	}
	c.Settle()
	return c
}

// Add starts one more node, and does not wait for the cluster to settle.
func (c *Cluster) Add() {
	c.t.Helper()
	c.Nodes = append(c.Nodes, c.start(len(c.Nodes)))
}

// Dir returns a node's data folder.
func (c *Cluster) Dir(i int) string { return filepath.Join(c.dir, fmt.Sprint("node", i)) }

func (c *Cluster) start(i int) *cluster.Node {
	c.t.Helper()
	config := cluster.Config{
		Dir: c.Dir(i), Host: fmt.Sprint("host", i), Version: "test", MilliCPUs: 2000, Memory: 1 << 30, Found: i == 0,
		Settings: dht.Settings{Replicas: 3, DeadAfter: 5 * time.Minute, Trash: 24 * time.Hour},
	}
	if i > 0 && !cluster.Exists(config.Dir) {
		config.Join = new(c.ticket())
	}
	for _, adjust := range c.adjust {
		adjust(i, &config)
	}
	node, err := cluster.Open(config)
	if err != nil {
		c.t.Fatalf("open node %d: %v", i, err)
	}
	if c.register != nil {
		c.register(i, node)
	}
	// Cleanups run last first, so the node closes before whatever register opened for its services.
	c.t.Cleanup(func() { c.close(node) })
	ctx, cancel := context.WithTimeout(context.Background(), deadline)
	defer cancel()
	if err := node.Start(ctx); err != nil {
		c.t.Fatalf("start node %d: %v", i, err)
	}
	return node
}

func (c *Cluster) close(closer interface{ Close() error }) {
	if err := closer.Close(); err != nil {
		c.t.Errorf("close: %v", err)
	}
}

func (c *Cluster) running() *cluster.Node {
	for i, node := range c.Nodes {
		if !c.stopped[i] {
			return node
		}
	}
	return c.Nodes[0]
}

func (c *Cluster) ticket() peer.Ticket { return c.running().Ticket() }

// Client returns a new client.
func (c *Cluster) Client() *cluster.Client {
	c.t.Helper()
	client, err := cluster.Dial(context.Background(), c.ticket())
	if err != nil {
		c.t.Fatalf("dial: %v", err)
	}
	c.t.Cleanup(func() { c.close(client) })
	return client
}

// Stop closes a node, which says goodbye to nobody.
func (c *Cluster) Stop(i int) {
	c.stopped[i] = true
	address := c.Nodes[i].Addrs()[0]
	c.close(c.Nodes[i])
	dhttest.HoldPort(c.t, address)
}

// Restart starts a node again from its folder, and does not wait for the cluster to settle.
func (c *Cluster) Restart(i int) {
	c.t.Helper()
	c.Stop(i)
	c.Nodes[i] = c.start(i)
	delete(c.stopped, i)
}

// Settle waits until the cluster is settled and, if no node is stopped, its leaders are spread.
func (c *Cluster) Settle() {
	c.t.Helper()
	for end := time.Now().Add(deadline); ; time.Sleep(10 * time.Millisecond) {
		s, err := c.running().Status(context.Background())
		whole := s.Spread && !slices.ContainsFunc(s.Nodes, func(n cluster.NodeStatus) bool { return !n.Reachable })
		if err == nil && s.Settled && len(s.Nodes) == len(c.Nodes) && (whole || len(c.stopped) > 0) {
			return
		}
		if time.Now().After(end) {
			c.t.Fatalf("the cluster has not settled: %+v, %v", s, err)
		}
	}
}
