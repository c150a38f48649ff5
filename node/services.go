package node

import (
	"context"
	"net"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/hbase/records"
	"github.com/p2pmr/p2pmr/api/hbase/regions"
	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/service"
	"github.com/p2pmr/p2pmr/coordinator"
	"github.com/p2pmr/p2pmr/coordinator/host"
	"github.com/p2pmr/p2pmr/node/metrics"
)

// wire makes the services. Each registers its calls with n.member, and adds to n.loops and
// n.closers what it runs in the background and what it must close.
func (n *node) wire() error {
	traffic := metrics.NewTraffic()
	files := service.New(n.member, traffic.Transfers(n.member), n.blocks, n.Log)
	n.loops = append(n.loops, files.Run)
	watched := metrics.Sources{Traffic: traffic, Findings: &files.Findings, Repair: files.Repair}
	n.wireTables()

	jobs, err := coordinator.New(n.member, host.Config{
		Cluster: n.member, Files: client.New(n.member, n.blocks), Tables: records.Files{Tables: api.MemberClient(n.member, n.blocks).Tables},
		Scratch: n.scratch, Offer: n.Offer, Executable: n.Executable, TaskUser: n.TaskUser, Log: n.Log,
	})
	if err != nil {
		return err
	}
	n.loops = append(n.loops, func(context.Context) { jobs.Start() })
	n.closers = append(n.closers, jobs.Close)
	if err := n.wireZooKeeper(); err != nil {
		return err
	}
	if err := n.wireHTTP(); err != nil {
		return err
	}
	if err := n.wireHive(); err != nil {
		return err
	}
	if err := n.wireHBase(); err != nil {
		return err
	}
	watched.Jobs, watched.HBase, watched.Coordination = jobs, n.hbase.server, n.zookeeper.service
	n.wireWatch(watched)
	return nil
}

// closeAtEnd frees a gateway's port even if the node stops before it serves.
func (n *node) closeAtEnd(listener net.Listener) {
	n.closers = append(n.closers, func() error {
		_ = listener.Close() // Serve has closed it, if that ran
		return nil
	})
}

// wireTables has the node serve the regions that it leads.
func (n *node) wireTables() {
	server := regions.NewServer(n.member, n.Log)
	n.member.Serve(server.Procedure)
	n.loops = append(n.loops, server.Run)
}
