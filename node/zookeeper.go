package node

import (
	"context"

	"github.com/p2pmr/p2pmr/api/zookeeper/carry"
	"github.com/p2pmr/p2pmr/api/zookeeper/ensemble"
	"github.com/p2pmr/p2pmr/api/zookeeper/server"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
	"github.com/p2pmr/p2pmr/node/gateway"
)

// zooKeeperGateway is on every node, since any may become the primary or carry a ticket holder's session.
type zooKeeperGateway struct {
	service znode.Service
	server  *server.Server
	addr    string // empty unless ZooKeeper is set
}

// wireZooKeeper makes the coordination service, and binds the port for ZooKeeper's clients if one is asked for.
func (n *node) wireZooKeeper() error {
	service := ensemble.New(n.member, n.Log)
	n.zookeeper = zooKeeperGateway{service: service, server: server.New(service, n.Log)}
	n.loops = append(n.loops, service.Run)
	carry.Register(n.member, n.zookeeper.server.ServeConn)
	if n.ZooKeeper == "" {
		return nil
	}
	listener, err := gateway.BindOpen("ZooKeeper", n.ZooKeeper, 2181, n.Allow, n.Log)
	if err != nil {
		return err
	}
	n.closeAtEnd(listener)
	n.zookeeper.addr = listener.Addr().String()
	n.loops = append(n.loops, func(ctx context.Context) {
		n.Log.Info("serving ZooKeeper's clients", "addr", n.zookeeper.addr, "allow", n.Allow)
		service.Wake() // so that the four-letter commands are right before the first session
		n.zookeeper.server.Serve(ctx, listener)
	})
	return nil
}
