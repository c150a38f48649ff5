// Package node runs one peer: it opens the data folder, and starts and stops the services in order.
package node

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"path/filepath"
	"slices"
	"sync"

	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/peer"
	"github.com/p2pmr/p2pmr/dht/reserve"
	"github.com/p2pmr/p2pmr/node/datadir"
	"github.com/p2pmr/p2pmr/node/gateway"
)

// Folders inside the data folder.
const (
	clusterDir = "cluster"
	blocksDir  = "blocks"
	scratchDir = "scratch"
)

// Config says how a node runs.
type Config struct {
	Dir                     string
	Listen, Advertise, Rack string
	// HTTP is where the HTTP gateway serves, or "" for nowhere.
	HTTP string
	// HTTPHosts are further names by which browsers may reach the dashboard.
	HTTPHosts []string
	// Hive is where HiveServer2's protocol is served, or "" for nowhere.
	Hive string
	// ZooKeeper is where ZooKeeper's protocol is served, or "" for nowhere.
	ZooKeeper string
	// HBase is where the protocol of HBase's Thrift gateway is served, or "" for nowhere.
	HBase string
	// Allow lists the networks, beside loopback, whose clients may use the protocols that have no login.
	Allow []netip.Prefix
	// Found, Join and Settings matter only while Dir holds no member.
	Found    bool
	Join     *peer.Ticket
	Settings dht.Settings
	// Storage is the most bytes of blocks to keep. Zero leaves that to the disk.
	Storage int64
	// ShardSize is where shards split. Zero means the default.
	ShardSize int64
	// Offer is what tasks may use.
	Offer worker.Resources
	// Scratch is a folder, perhaps shared, in which the node makes one of its own. By default that is in Dir,
	// or with a TaskUser in /var/tmp.
	Scratch string
	// TaskUser, if not nil, is who tasks run as. Private lists files, beside Dir, that it must not be able to read.
	TaskUser *worker.User
	Private  []string
	// Executable is the p2pmr binary that workers run.
	Executable string
	Log        *slog.Logger
}

// IsMember reports whether a data folder holds a member of a cluster. It changes nothing, and fails
// if the folder holds something else.
func IsMember(dir string) (bool, error) {
	marked, err := datadir.Holds(dir, datadir.Node)
	return marked && cluster.Exists(filepath.Join(dir, clusterDir)), err
}

// node is a running peer.
type node struct {
	Config
	dir       datadir.Dir
	scratch   string
	blocks    *store.Store
	member    *cluster.Node
	gateway   *gateway.Gateway // nil unless HTTP is set
	hive      hiveGateway
	hbase     hbaseGateway
	zookeeper zooKeeperGateway
	// loops start once the node serves. They have all returned before anything is closed.
	loops []func(context.Context)
	// closers run last to first.
	closers []func() error
}

// Run runs a node until ctx ends, which is no error, or until it cannot go on. The data folder
// stays locked until the process ends.
func Run(ctx context.Context, c Config) error {
	spareMemory()
	n := &node{Config: c}
	err := n.open(ctx)
	if err == nil {
		err = n.wire()
	}
	if err == nil {
		err = n.serve(ctx)
	}
	for _, closeOne := range slices.Backward(n.closers) {
		if closing := closeOne(); closing != nil && err == nil {
			err = fmt.Errorf("the node in %s did not stop cleanly: %w", n.dir, closing)
		}
	}
	return err
}

// open opens what the services stand on. Nothing serves yet.
func (n *node) open(ctx context.Context) (err error) {
	if n.dir, err = datadir.Claim(n.Dir, datadir.Node); err != nil {
		return err
	}
	if err := n.withdraw(); err != nil { // after a crash
		return err
	}
	path, err := n.dir.Sub(blocksDir)
	if err != nil {
		return err
	}
	if n.blocks, err = store.Open(path, n.Log); err != nil {
		return err
	}
	n.blocks.SetLimit(n.Storage)
	n.closers = append(n.closers, n.blocks.Close)

	if path, err = n.dir.Sub(clusterDir); err != nil {
		return err
	}
	n.member, err = cluster.Open(cluster.Config{
		Dir: path, Listen: n.Listen, Advertise: n.Advertise, Rack: n.Rack, Version: Version(),
		MilliCPUs: n.Offer.MilliCPUs, Memory: n.Offer.Memory, ShardSize: n.ShardSize,
		Found: n.Found, Join: n.Join, Settings: n.Settings, UsedBytes: n.blocks.UsedBytes, FreeBytes: n.blocks.FreeBytes, Log: n.Log,
	})
	if err != nil {
		return err
	}
	n.closers = append(n.closers, n.member.Close)
	if err := n.openScratch(); err != nil {
		return err
	}
	if err := n.admitTaskUser(ctx); err != nil {
		return err
	}
	return reserve.Guard(n.scratch)
}

func (n *node) serve(ctx context.Context) error {
	if err := n.member.Start(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	if err := n.announce(); err != nil {
		return err
	}
	n.closers = append(n.closers, n.withdraw)

	running, stop := context.WithCancel(ctx)
	var loops sync.WaitGroup
	defer loops.Wait()
	defer stop()
	for _, loop := range append(n.loops, n.keepTicket) {
		loops.Go(func() { loop(running) })
	}
	select {
	case <-ctx.Done():
		n.Log.Info("stopping")
		return nil
	case err := <-n.member.Failed():
		return fmt.Errorf("the node in %s has stopped: %w", n.dir, err)
	case err := <-n.blocks.Failed():
		return fmt.Errorf("the node in %s has stopped: %w; check that disk before you start it again", n.dir, err)
	}
}
