package peer

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"
)

func TestDialsToSilentNodesDoNotHoldUpOthers(t *testing.T) {
	t.Parallel()
	const silent = 200
	ticket := NewTicket()
	node := open(t, Config{Ticket: ticket, Listen: anyPort})
	client := open(t, Config{Ticket: ticket}, node)
	port, err := new(net.ListenConfig).Listen(t.Context(), "tcp", anyPort)
	must(t, err)
	defer port.Close()

	var dials sync.WaitGroup
	defer dials.Wait()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, silent)
	for range silent {
		key, err := NewKey()
		must(t, err)
		client.Learn(Contact{key.ID(), []string{port.Addr().String()}})
		dials.Go(func() { ended <- client.dial(ctx, client.link(key.ID()).info()) })
	}
	must(t, port.(*net.TCPListener).SetDeadline(time.Now().Add(time.Minute)))
	for accepted := range silent {
		conn, err := port.Accept()
		if err != nil || len(ended) > 0 {
			t.Fatalf("only %d dials were under way at once: %v", accepted, err)
		}
		defer conn.Close()
	}
	must(t, echo(t, client.Conn(node.Self()), 10))
}

func TestSearchesForALostNodeDoNotGrowWithTheCluster(t *testing.T) {
	for _, nodes := range []int{3, 300, 10_000} {
		searches := 0
		for down := lastProbe; down < 24*time.Hour; down += max(lastProbe, searchPause(down, nodes)) {
			searches += nodes
		}
		if perSecond := searches / (24 * 3600); perSecond > searchWidth {
			t.Errorf("%d nodes search %d times a second", nodes, perSecond)
		}
	}
}
