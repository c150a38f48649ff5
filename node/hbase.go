package node

import (
	"context"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/hbase/thrift"
	"github.com/p2pmr/p2pmr/node/gateway"
)

// hbaseGateway is zero unless HBase is set.
type hbaseGateway struct {
	server *thrift.Server
	addr   string
}

// wireHBase binds the port for the clients of HBase's Thrift gateway, if one is asked for.
func (n *node) wireHBase() error {
	if n.HBase == "" {
		return nil
	}
	listener, err := gateway.BindOpen("HBase", n.HBase, 9090, n.Allow, n.Log)
	if err != nil {
		return err
	}
	n.closeAtEnd(listener)
	n.hbase = hbaseGateway{thrift.New(api.MemberClient(n.member, n.blocks).Tables(), thrift.DefaultLimits, n.Log), listener.Addr().String()}
	n.loops = append(n.loops, func(ctx context.Context) {
		n.Log.Info("serving HBase's Thrift clients", "addr", n.hbase.addr)
		n.hbase.server.Serve(ctx, listener)
	})
	return nil
}
