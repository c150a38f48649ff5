package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/node"
)

// Cluster is node processes on loopback.
type Cluster struct {
	Nodes []Server

	binary, dir string
	cpus        int // of each node: its share of the machine, as under `cluster up`
}

// StartCluster starts n nodes in a new folder in parent, and waits until they are settled.
func StartCluster(ctx context.Context, binary, parent string, n int) (*Cluster, error) {
	dir, err := os.MkdirTemp(parent, "cluster")
	if err != nil {
		return nil, err
	}
	c := &Cluster{binary: binary, dir: dir, cpus: (runtime.NumCPU() + n - 1) / n}
	for i := 0; i < n && err == nil; i++ {
		err = c.start(ctx, i)
	}
	if err == nil {
		err = Await(ctx, func() error { return c.settled(ctx) })
	}
	if err != nil {
		c.Remove()
		return nil, err
	}
	return c, nil
}

func (c *Cluster) nodeDir(i int) string { return filepath.Join(c.dir, fmt.Sprint("node", i)) }

func (c *Cluster) ticket() string { return filepath.Join(c.nodeDir(0), api.TicketFile) }

func (c *Cluster) start(ctx context.Context, i int) error {
	how := "--join=" + c.ticket()
	if i == 0 {
		how = "--init"
	}
	server, err := Serve(ctx, c.nodeDir(i), c.binary, "node", "--dir", c.nodeDir(i), "--listen", "127.0.0.1:0", "--cpus", fmt.Sprint(c.cpus), how)
	if err != nil {
		return err
	}
	if i == len(c.Nodes) {
		c.Nodes = append(c.Nodes, server)
	}
	c.Nodes[i] = server
	return Await(ctx, func() error {
		if _, ok := node.Serving(c.nodeDir(i), server.cmd.Process.Pid); !ok {
			return fmt.Errorf("node %d does not serve", i)
		}
		return nil
	})
}

func (c *Cluster) settled(ctx context.Context) error {
	client, err := c.Connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	status, err := client.Status(ctx)
	if err == nil && (!status.Settled || len(status.Nodes) < len(c.Nodes)) {
		return errors.New("the cluster has not settled")
	}
	return err
}

// Restart starts a node that was killed, and waits until it serves.
func (c *Cluster) Restart(ctx context.Context, i int) error { return c.start(ctx, i) }

// Connect returns a new client.
func (c *Cluster) Connect(ctx context.Context) (*api.Client, error) {
	return api.Connect(ctx, c.ticket())
}

// Run runs a p2pmr command on the cluster.
func (c *Cluster) Run(ctx context.Context, args ...string) error {
	return Run(ctx, c.binary, append(c.Flags(), args...)...)
}

// Flags make a p2pmr command use the cluster.
func (c *Cluster) Flags() []string { return []string{"--cluster", c.ticket()} }

// Remove ends the nodes, and removes their data.
func (c *Cluster) Remove() {
	for _, n := range c.Nodes {
		n.Kill()
	}
	_ = os.RemoveAll(c.dir) // the benchmark's whole folder goes later
}

// Info returns where a node serves each protocol.
func (c *Cluster) Info(i int) node.Info {
	info, _ := node.Serving(c.nodeDir(i), c.Nodes[i].cmd.Process.Pid) // a node that is down serves nowhere
	return info
}
