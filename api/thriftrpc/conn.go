package thriftrpc

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"runtime/debug"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/p2pmr/p2pmr/api/ingress"
)

// Limits bound one connection. A handler may change them, as when a client has logged in.
type Limits struct {
	// MaxMessage is in bytes, and bounds a frame too.
	MaxMessage int32
	// Idle is the time for the next call to come whole, and for an answer to be taken.
	Idle time.Duration
}

// Capacity bounds all the connections of a listener.
type Capacity struct {
	Connections int
	// Receiving is the memory, in bytes, of the requests that have come in part or wait. Past it, they are read one
	// at a time. Those that are being handled may have as much again. One request may need twice its MaxMessage.
	Receiving int64
}

// Conn is a client's connection.
type Conn struct {
	Limits
	// Last, once a handler sets it, ends the connection after the answer.
	Last bool
	// Sent, if set, is called once the client has taken an answer.
	Sent func()

	raw       net.Conn
	in        *bufio.Reader
	protocol  protocol
	framed    bool
	frameLeft int
	// ownFrames says that each message fills one frame, and inFrame that this one's has begun.
	ownFrames, inFrame bool
	share              *share
}

// Handler answers a call with a result, whose field 0 is the returned value. Its context ends if the client leaves.
type Handler func(context.Context, Call) (Struct, error)

// Accept runs serve for as many connections as it has room for, and closes any more. It closes the listener when ctx ends,
// and returns once every serve has. A panic ends only its own connection.
func Accept(ctx context.Context, listener net.Listener, most Capacity, limits Limits, log *slog.Logger, serve func(context.Context, *Conn) error) {
	receiving := newBudget(most.Receiving)
	ingress.Each(ctx, listener, most.Connections, log, func(raw net.Conn) {
		_ = raw.SetDeadline(time.Now().Add(limits.Idle)) // fails only if it is closed, as reads then do
		conn := &Conn{Limits: limits, raw: raw, in: bufio.NewReader(raw), share: &share{budget: receiving, conn: raw}}
		if err := Guard(log, func() error { return serve(ctx, conn) }); err != nil && !errors.Is(err, io.EOF) {
			log.Debug("a Thrift connection has ended", "from", raw.RemoteAddr(), "error", err)
		}
	})
}

// Guard runs do, and turns its panic into an error. The stack goes to the log alone.
func Guard(log *slog.Logger, do func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			log.Error("a request has met a bug", "panic", r, "stack", string(debug.Stack()))
			err = fmt.Errorf("this has met a bug in p2pmr (%v); please report it, with the node's log", r)
		}
	}()
	return do()
}

// Close ends the connection. Any goroutine may call it.
func (c *Conn) Close() { _ = c.raw.Close() } // the client may have been first

// Serve answers calls in turn, until the client leaves, is silent for too long, or sends what is not a call.
func (c *Conn) Serve(ctx context.Context, handle Handler) error {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	_ = c.raw.SetReadDeadline(time.Now().Add(c.Idle)) // deadlines fail only if it is closed, as reads then do
	for {
		call, err := c.receive(ctx)
		if err != nil {
			return err
		}
		_ = c.raw.SetReadDeadline(time.Time{})
		next := make(chan error, 1)
		go func() { // only a read notices that the client has gone
			_, err := c.in.Peek(1)
			if next <- err; err != nil {
				leave()
			}
		}()
		answer, err := c.answer(ctx, call, handle)
		if err != nil {
			return err
		} else if err := c.reply(answer); err != nil || c.Last {
			return err
		}
		if c.Sent != nil {
			c.Sent()
		}
		_ = c.raw.SetReadDeadline(time.Now().Add(c.Idle))
		if err := <-next; err != nil {
			return err
		}
	}
}

// answer handles a call once the budget has room for it.
func (c *Conn) answer(ctx context.Context, call Call, handle Handler) ([]byte, error) {
	done, err := c.share.admit(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	result, err := handle(ctx, call)
	return c.protocol.answer(ctx, call, result, err), nil
}

// receive reads a call. One that comes whole stays in the budget, for answer.
func (c *Conn) receive(ctx context.Context) (call Call, err error) {
	defer func() {
		if err != nil {
			err = cmp.Or(c.share.release(0), err)
		}
	}()
	var from io.Reader = c.in
	if c.framed {
		from, c.inFrame = frames{c}, false
	}
	if call, err = c.protocol.read(ctx, from, thrift.CALL, c.MaxMessage, c.share); err == nil && c.ownFrames && c.frameLeft > 0 {
		err = errMisframed
	}
	return call, err
}

func (c *Conn) reply(message []byte) error {
	if c.framed {
		return c.send(nil, message)
	}
	return c.write(message)
}

// send writes a payload after a prefix and its size.
func (c *Conn) send(prefix, payload []byte) error {
	return c.write(binary.BigEndian.AppendUint32(prefix, uint32(len(payload))), payload)
}

func (c *Conn) write(pieces ...[]byte) error {
	_ = c.raw.SetWriteDeadline(time.Now().Add(c.Idle)) // fails only if it is closed, as the write then does
	_, err := (*net.Buffers)(&pieces).WriteTo(c.raw)
	return err
}
