package peer

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/net/gostream"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// secondChance is how long a call to a node that is down waits to see whether it is back.
const secondChance = 250 * time.Millisecond

const (
	// Fixed windows bound what a stream buffers, and spare each call the ping that would measure the link.
	streamWindow, connWindow = 2 << 20, 8 << 20
	// callWorkers serve calls on stacks that have already grown. More calls get new goroutines.
	callWorkers = 64
)

// channel is gRPC on one libp2p stream, which is opened when it is first used.
type channel struct {
	link *link
	mu   sync.Mutex
	conn *grpc.ClientConn
}

func (c *channel) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	conn, err := c.ready(ctx)
	if err != nil {
		return err
	}
	if err = conn.Invoke(ctx, method, request, reply, options...); err != nil {
		_ = dht.Ended(ctx) // so that the caller's ctx.Err agrees with the error
	}
	return err
}

func (c *channel) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	conn, err := c.ready(ctx)
	if err != nil {
		return nil, err
	}
	return conn.NewStream(ctx, desc, method, options...)
}

// ready returns the connection for a call. Left alone, gRPC would fail calls to a node that is
// back until its backoff ends, and hold those to a node known to be silent for a whole dial.
func (c *channel) ready(ctx context.Context) (*grpc.ClientConn, error) {
	conn, err := c.open()
	if err != nil {
		return nil, err
	}
	if !c.link.down.Load() && conn.GetState() != connectivity.TransientFailure {
		return conn, nil
	}
	brief, cancel := context.WithTimeout(ctx, secondChance)
	defer cancel()
	if c.link.connect(brief) != nil {
		if ctx.Err() != nil {
			return nil, status.FromContextError(ctx.Err()).Err()
		}
		return nil, c.unreachable()
	}
	// A reset is lost on an attempt that is about to fail, so it is repeated.
	for end := time.Now().Add(dialTimeout); conn.GetState() == connectivity.TransientFailure && ctx.Err() == nil; {
		if c.link.host.swarm.Connectedness(c.link.id) != network.Connected || time.Now().After(end) {
			return nil, c.unreachable()
		}
		conn.ResetConnectBackoff()
		step, cancel := context.WithTimeout(ctx, firstProbe)
		conn.WaitForStateChange(step, connectivity.TransientFailure)
		cancel()
	}
	return conn, nil
}

func (c *channel) unreachable() error {
	return status.Errorf(codes.Unavailable, "node %s does not answer", ring.Short(c.link.node))
}

func (c *channel) open() (*grpc.ClientConn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link.host.ctx.Err() != nil {
		return nil, status.Error(codes.Canceled, "the connection to the cluster is closed")
	}
	if c.conn != nil {
		return c.conn, nil
	}
	options := []grpc.DialOption{
		grpc.WithContextDialer(c.dial),
		grpc.WithTransportCredentials(insecure.NewCredentials()), // libp2p has encrypted the stream, or it stays on this machine
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(dht.MaxMessage)),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(connWindow),
		grpc.WithIdleTimeout(c.link.host.idle),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: firstProbe, Multiplier: 2, Jitter: 0.2, MaxDelay: lastProbe},
			MinConnectTimeout: dialTimeout,
		}),
	}
	if c == &c.link.bulk {
		options = append(options, grpc.WithReadBufferSize(bufferSize), grpc.WithWriteBufferSize(bufferSize))
	}
	var err error
	c.conn, err = grpc.NewClient("passthrough:///peer", options...)
	return c.conn, err
}

func (c *channel) dial(ctx context.Context, _ string) (net.Conn, error) {
	l, h := c.link, c.link.host
	if l.node == h.self && h.loopback != nil {
		return h.loopback.DialContext(ctx)
	}
	err := l.connect(ctx)
	// A node with no address at all is newer than our member list, and is likely up.
	if err != nil && l.id != "" && len(h.p2p.Peerstore().Addrs(l.id)) == 0 {
		err = l.search(ctx)
	}
	if err == nil {
		var stream net.Conn
		if stream, err = gostream.Dial(ctx, h.p2p, l.id, Protocol); err == nil {
			var conn net.Conn
			if conn, err = h.offerSocket(ctx, stream.(carried)); err == nil {
				return &watched{Conn: conn, link: l}, nil
			}
			_ = stream.Close() // the first error is the one to act on
		}
	}
	l.fail()
	return nil, err
}

func (c *channel) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn != nil {
		_ = c.conn.Close() // it fails only if it is closed already
	}
}

// watched is a stream that marks its node as down when it breaks.
type watched struct {
	net.Conn
	link   *link
	closed atomic.Bool
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	return n, w.note(err)
}

func (w *watched) Write(p []byte) (int, error) {
	n, err := w.Conn.Write(p)
	return n, w.note(err)
}

func (w *watched) note(err error) error {
	if err != nil && !w.closed.Load() {
		w.link.fail()
	}
	return err
}

func (w *watched) Close() error {
	w.closed.Store(true)
	return w.Conn.Close()
}
