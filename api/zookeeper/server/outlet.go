package server

import (
	"context"
	"io"
	"time"

	"github.com/p2pmr/p2pmr/api/zookeeper/wire"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

// flushAt is the most that waits for further replies to share its write, and the largest buffer that a connection keeps.
const flushAt = 32 << 10

// Reply is of znode.Outlet.
func (c *conn) Reply(r *znode.Reply) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.underWay--; c.timed != 0 {
		c.traffic.measure(time.Since(c.began) - c.timed)
		c.timed = 0
	}
	if !c.closing && !c.evicted.Load() {
		c.queue(wire.AppendReply(c.unsent, r))
	}
	// ZooKeeper hangs up after each of these.
	if r.Op == znode.CloseSession || r.Err == znode.AuthFailed || r.Err == znode.Unimplemented && !wire.Known(r.Op) {
		c.closeLocked()
	}
}

// Event is of znode.Outlet.
func (c *conn) Event(e znode.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closing && !c.evicted.Load() {
		c.queue(wire.AppendEvent(c.unsent, e))
	}
}

// Close is of znode.Outlet.
func (c *conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeLocked()
}

func (c *conn) closeLocked() {
	if !c.closing {
		c.closing = true
		end := c.end // so that the timer does not keep the buffers
		time.AfterFunc(c.server.Linger, func() { end(io.EOF) })
		c.rouse()
	}
}

func (c *conn) evict() {
	c.evicted.Store(true)
	c.end(errBehind)
}

// queue takes the unsent bytes with one more frame.
func (c *conn) queue(longer []byte) {
	c.server.charge(c, len(longer)-len(c.unsent))
	c.unsent = longer
	c.traffic.sent++
	if !c.corked || len(longer) >= flushAt {
		c.rouse()
	}
}

func (c *conn) rouse() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

// sendLate sends what comes while the reading goroutine waits for the client.
func (c *conn) sendLate(ctx context.Context) {
	defer context.AfterFunc(ctx, c.Close)()
	for range c.wake {
		if last := c.flush(); last {
			c.end(io.EOF)
			return
		}
	}
}

// flush sends what is unsent, and reports whether nothing can follow.
func (c *conn) flush() (last bool) {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.mu.Lock()
	bytes := c.unsent
	c.unsent, last = c.spare[:0], c.closing
	c.mu.Unlock()
	if len(bytes) > 0 {
		if _, err := c.socket.Write(bytes); err != nil {
			c.end(err)
		}
		c.server.charge(c, -len(bytes))
	}
	if c.spare = bytes; cap(bytes) > flushAt {
		c.spare = nil
	}
	return last
}
