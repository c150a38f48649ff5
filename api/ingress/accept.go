// Package ingress is how a node's gateways let clients in: it takes their connections, and keeps the token that they must show.
package ingress

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/dht/delay"
)

// retryAfter is the pause after a failure to accept, as when files have run out.
const retryAfter = 100 * time.Millisecond

// Each serves up to most connections at a time, each in a goroutine, and closes any more. It closes the listener when
// ctx ends, and returns once every serve has.
func Each(ctx context.Context, listener net.Listener, most int, log *slog.Logger, serve func(net.Conn)) {
	var all sync.WaitGroup
	defer all.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })() // its owner may have been first
	for places := make(chan struct{}, most); ; {
		conn, err := listener.Accept()
		if err != nil {
			if errors.Is(err, net.ErrClosed) || !delay.For(ctx, retryAfter) {
				return
			}
			continue
		}
		select {
		case places <- struct{}{}:
			all.Go(func() {
				defer conn.Close()
				defer func() { <-places }()
				serve(conn)
			})
		default:
			log.Debug("too many connections", "to", conn.LocalAddr(), "from", conn.RemoteAddr(), "limit", most)
			_ = conn.Close() // nothing was said on it
		}
	}
}
