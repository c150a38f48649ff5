package nodes

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"time"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/dht/shard"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// Node is the node of one machine, through all its boots. Machine.Restart boots it again.
type Node struct {
	Machine *world.Machine
	// Exits has why each process has stopped that did so by itself.
	Exits []error

	cluster *Cluster
	joined  bool // it has started at least once
	// These are of the latest boot.
	id      string
	member  *cluster.Node // once it has started
	process *world.Process
	exit    error
}

func (n *Node) String() string { return n.Machine.Name }

// ID returns the node's ID as of its latest boot.
func (n *Node) ID() string { return n.id }

// Member returns the running node, or nil if it is down or still starting. Whatever may block must be
// called in its process.
func (n *Node) Member() *cluster.Node {
	if !n.Machine.Up() || !n.current() {
		return nil
	}
	return n.member
}

// current reports whether the machine's latest process has begun to run as the node.
func (n *Node) current() bool { return n.Machine.Process() == n.process }

// Exit returns the error with which the latest process has stopped by itself, or nil.
func (n *Node) Exit() error {
	if !n.current() {
		return nil
	}
	return n.exit
}

// Do runs f in the node's process and waits. It returns world.ErrDied unless the node runs throughout.
func (n *Node) Do(f func(context.Context, *cluster.Node) error) error {
	member := n.Member()
	if member == nil {
		return world.ErrDied
	}
	return n.process.Do(func(ctx context.Context) error { return f(ctx, member) })
}

// Boot starts the node, and does not wait. With an empty disk the first node founds, and any other joins.
func (n *Node) Boot() { n.Machine.Boot(n.run) }

// Started waits until the latest process has started, or returns why it has ended.
func (n *Node) Started() error {
	for n.Machine.Up() && n.Member() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	if n.Machine.Up() {
		return nil
	}
	return cmp.Or(n.Exit(), world.ErrDied)
}

func (n *Node) run(p *world.Process) {
	n.process, n.member, n.exit = p, nil, nil
	n.exit = n.serve(p)
	n.Exits = append(n.Exits, n.exit)
	p.World().Logf("%s exits: %v", n, n.exit)
	p.Exit()
}

func (n *Node) serve(p *world.Process) error {
	c, m := n.cluster, n.Machine
	config := cluster.Config{
		Folder: Folder(p), Network: c.wiring.network(p), Log: p.Log(),
		Host: m.Host, Rack: m.Rack, Version: "simulated", MilliCPUs: 2000, Memory: 4 << 30,
		Settings: c.options.Settings, ShardSize: c.options.ShardSize,
	}
	if _, err := config.Folder.ReadRecord(); errors.Is(err, fs.ErrNotExist) || !n.joined {
		if ticket := c.Ticket(); ticket.Contacts == nil {
			config.Found = true
		} else {
			config.Join = &ticket
		}
	}
	if c.options.Adjust != nil {
		c.options.Adjust(n, &config)
	}
	member, err := cluster.Open(config)
	if err != nil {
		return err
	}
	n.id = member.Self()
	p.World().Logf("%s is %s", n, ring.Short(n.id))
	var started func()
	if c.options.Attach != nil {
		started = c.options.Attach(p, n, member)
	}
	if err := member.Start(context.Background()); err != nil {
		return err
	}
	if n.member, n.joined = member, true; c.ticket.Contacts == nil {
		c.ticket = member.Ticket()
	}
	if started != nil {
		started()
	}
	return <-member.Failed()
}

const (
	dir        = "cluster"
	recordFile = dir + "/member"
	raftDir    = dir + "/raft"
)

// Folder returns the place of a node's record and replicas on the disk of a process.
func Folder(p *world.Process) cluster.Folder { return folder{p, p.Machine.Disk} }

type folder struct {
	p    *world.Process
	disk *world.Disk
}

func (folder) String() string                    { return dir }
func (f folder) ReadRecord() ([]byte, error)     { return f.disk.ReadFile(recordFile) }
func (f folder) ReplaceRecord(data []byte) error { return f.disk.WriteFile(recordFile, data) }
func (f folder) HasReplicas() bool               { return len(f.disk.List(raftDir)) > 0 }

func (f folder) DropReplicas() error {
	f.disk.RemoveAll(raftDir)
	return nil
}

func (f folder) OpenReplicas(peers dht.Peers, log *slog.Logger) (*shard.Host, error) {
	return shard.OpenOn(f.p.Medium(raftDir), raftDir, peers, log)
}
