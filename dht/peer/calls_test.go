package peer

import (
	"testing"

	"google.golang.org/grpc"
	grpcpeer "google.golang.org/grpc/peer"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// The shards take a failed call that names no peer for one that was never sent.
func TestOnlyACallThatWasSentNamesItsPeer(t *testing.T) {
	t.Parallel()
	ticket := NewTicket()
	node := open(t, Config{Ticket: ticket, Listen: anyPort})
	sent := func(from *Host, to string) bool {
		var reached grpcpeer.Peer
		if from.Conn(to).Invoke(t.Context(), "/test/Missing", wrapperspb.Bytes(nil), wrapperspb.Bytes(nil), grpc.Peer(&reached)) == nil {
			t.Error("the call succeeded")
		}
		return reached.Addr != nil
	}
	near, far := open(t, Config{Ticket: ticket}, node), open(t, Config{Ticket: ticket, far: true}, node)
	for way, from := range map[string]*Host{"memory": node, "a socket": near, "a stream": far} {
		if !sent(from, node.Self()) {
			t.Errorf("a call through %s names no peer", way)
		}
	}
	if sent(far, "nobody") {
		t.Error("a call that was never sent names a peer")
	}
}
