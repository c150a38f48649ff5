package server

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/p2pmr/p2pmr/api/zookeeper/wire"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

const (
	readBuffer   = 16 << 10
	maxHandshake = 1 << 10
	passwordSize = 16
)

var errNoHandshake = errors.New("no session was opened in time")

// conn is one client. Its reading goroutine also sends whatever is answered at once, when it has run out of
// requests, so a read costs no hand-off and pipelined ones share a write. A second goroutine sends what comes later.
type conn struct {
	server *Server
	raw    net.Conn
	from   netip.AddrPort
	began  time.Time
	end    context.CancelCauseFunc
	// socket is raw, but makes fewer system calls once there is a session.
	socket socket

	// Of the reading goroutine. Once a frame's prefix is read, size is its length, and large what has come of a long one.
	in      *bufio.Reader
	begun   bool
	size    int
	large   []byte
	request znode.Request

	backlog atomic.Int64
	evicted atomic.Bool
	wake    chan struct{}
	// writing is held over a write, and guards spare.
	writing sync.Mutex
	spare   []byte

	mu      sync.Mutex
	unsent  []byte
	corked  bool // the reading goroutine will flush before it waits for the client
	closing bool
	granted znode.Hello
	traffic traffic
	// underWay counts the requests that lack a reply. timed is when one of them came that found none before it.
	underWay int
	timed    time.Duration
}

func (c *conn) serve(ctx context.Context) {
	c.in, c.socket = bufio.NewReaderSize(c, readBuffer), plain{c.raw}
	slow := time.AfterFunc(c.server.Handshake, func() { c.end(errNoHandshake) })
	session, err := c.greet(ctx)
	if slow.Stop(); err != nil {
		c.end(err)
		return
	}
	c.socket = newSocket(c.raw)
	var sending sync.WaitGroup
	sending.Go(func() { c.sendLate(ctx) })
	err = c.socket.run(func() error { return c.submitAll(ctx, session) })
	session.Detach()
	// What was answered before the end is still owed.
	c.server.log.Debug("a ZooKeeper session has left its connection", "from", c.from, "cause", err)
	c.Close()
	sending.Wait()
}

// greet opens a session, or else answers a four-letter command and returns io.EOF.
func (c *conn) greet(ctx context.Context) (znode.Session, error) {
	word, err := c.in.Peek(wire.Prefix)
	if err != nil {
		return nil, err
	}
	if text, ok := c.server.command(string(word), c); ok {
		_, err := io.WriteString(c.raw, text)
		return nil, errors.Join(err, io.EOF)
	}
	body, err := c.frame(maxHandshake)
	if err != nil {
		return nil, err
	}
	h, err := wire.ReadHandshake(body, true)
	if err != nil {
		return nil, err
	}
	h.From = c.from.Addr()
	session, err := c.server.service.Connect(ctx, h.Hello, c)
	switch {
	case errors.Is(err, znode.ErrExpired):
		h.Hello = znode.Hello{Password: make([]byte, passwordSize)}
	case err != nil:
		return nil, err // the client tries another node
	default:
		h.Hello = session.Granted()
	}
	c.mu.Lock()
	c.granted = h.Hello
	c.mu.Unlock()
	_, _ = c.raw.Write(wire.AppendHandshake(nil, h, false)) // if this fails, so does the next read
	return session, err
}

func (c *conn) submitAll(ctx context.Context, session znode.Session) error {
	for ctx.Err() == nil {
		body, err := c.frame(wire.MaxRequest)
		if err != nil {
			return err
		}
		if err := wire.ReadRequest(body, &c.request); err != nil {
			return err
		}
		c.mu.Lock()
		c.traffic.received++
		if c.underWay++; c.underWay == 1 {
			c.timed = time.Since(c.began)
		}
		full := len(c.unsent) >= flushAt
		c.mu.Unlock()
		if full {
			c.flush() // a client that does not read is not read from
		}
		err = session.Submit(ctx, &c.request)
		if c.request = (znode.Request{}); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// frame returns the next body, which lasts until the next call. A large one gets memory only as its bytes arrive.
// After errDrained, the next call goes on with the same frame.
func (c *conn) frame(most uint32) (body []byte, err error) {
	if !c.begun {
		prefix, err := c.next(wire.Prefix)
		if err != nil {
			return nil, err
		}
		claimed := binary.BigEndian.Uint32(prefix)
		if claimed > most {
			return nil, fmt.Errorf("a frame of %d bytes is past the limit of %d", claimed, most)
		}
		c.begun, c.size = true, int(claimed)
	}
	if c.size <= readBuffer {
		body, err = c.next(c.size)
		c.begun = err != nil
		return body, err
	}
	for len(c.large) < c.size {
		piece, err := c.next(min(c.size-len(c.large), readBuffer))
		if err != nil {
			return nil, err
		}
		if have := len(c.large); have+len(piece) > cap(c.large) { // append would grow it by quarters, and copy it five times over
			c.large = slices.Grow(c.large, min(max(2*have, len(piece)), c.size-have))
		}
		c.large = append(c.large, piece...)
		c.server.charge(c, len(piece))
	}
	body, c.large, c.begun = c.large, nil, false
	c.server.charge(c, -len(body))
	return body, nil
}

func (c *conn) next(n int) ([]byte, error) {
	bytes, err := c.in.Peek(n)
	if err == nil {
		_, err = c.in.Discard(n)
	}
	return bytes, err
}

// Read fills the read buffer, once what is owed has been sent.
func (c *conn) Read(p []byte) (int, error) {
	if owed := c.cork(false); owed {
		c.flush()
	}
	n, err := c.socket.Read(p)
	if n > 0 {
		c.cork(true)
	}
	return n, err
}

func (c *conn) cork(on bool) (owed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.corked = on
	return len(c.unsent) > 0
}
