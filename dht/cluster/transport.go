package cluster

import (
	"context"

	"google.golang.org/grpc"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/peer"
)

// Transport is what a node or client needs of a peer.Host, which documents the methods.
type Transport interface {
	dht.Peers
	grpc.ServiceRegistrar
	Serve() error
	Close() error
	Addrs() []string
	Port() int

	Greet(ctx context.Context, c peer.Contact) (string, error)
	Reach(ctx context.Context, node string) error
	Learn(contacts ...peer.Contact)
	Forget(node string)

	// The rest are those of its peer.Gate.

	Know(c peer.Circle)
	Ticket() peer.Ticket
	Rotate(newer peer.Ticket)
	Unseal(rotation uint64, sealed []byte) (peer.Ticket, error)
	Generation() uint64
	Enter(generation uint64)
}

// Network opens a transport. The nil one is libp2p over TCP.
type Network func(peer.Config) (Transport, error)

func (n Network) open(c peer.Config) (Transport, error) {
	if n == nil {
		return peer.Open(c)
	}
	return n(c)
}
