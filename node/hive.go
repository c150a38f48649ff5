package node

import (
	"context"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/query/engine"
	"github.com/p2pmr/p2pmr/api/query/hiveserver"
	"github.com/p2pmr/p2pmr/dht/peer"
	"github.com/p2pmr/p2pmr/node/gateway"
)

// hiveGateway is zero unless Hive is set.
type hiveGateway struct {
	server *hiveserver.Server
	addr   string
}

// wireHive binds the port for HiveServer2's clients, if one is asked for.
func (n *node) wireHive() error {
	if n.Hive == "" {
		return nil
	}
	where, err := api.MemberClient(n.member, n.blocks).Site(api.SiteOptions{Scratch: n.scratch, Executable: n.Executable})
	if err != nil {
		return err
	}
	listener, err := gateway.Bind("Hive", n.Hive, 10000)
	if err != nil {
		return err
	}
	n.closeAtEnd(listener)
	n.hive.addr, n.hive.server = listener.Addr().String(), hiveserver.New(hiveserver.Config{
		Site: where, Settings: engine.Settings{Scratch: n.scratch, Confined: true}, Limits: hiveserver.DefaultLimits, Version: Version(), Log: n.Log,
	})
	n.loops = append(n.loops, func(ctx context.Context) {
		n.Log.Info("serving HiveQL", "addr", n.hive.addr, "token-file", n.dir.Path(api.TokenFile))
		if !peer.Loopback(n.hive.addr) {
			n.Log.Warn("--hive is not encrypted, so whoever can watch the network sees the token and the rows")
		}
		n.hive.server.Serve(ctx, listener)
	})
	return nil
}
