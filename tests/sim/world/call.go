package world

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

var (
	errBroken   = status.Error(codes.Unavailable, "the connection broke")
	errCanceled = status.Error(codes.Canceled, "context canceled")
)

// call is one call or stream, with a pipe in each direction.
type call struct {
	w              *World
	id             int
	method         string
	client, server *Process
	node           string           // as the client named it
	codec          encoding.CodecV2 // the handler's
	up, down       pipe
	timeout        time.Duration      // or 0
	cancel         context.CancelFunc // of the handler, once it has begun
	watched        bool
	orphaned       bool // one end has lost power
}

// frame is a message, or if end is set, the end of a pipe. io.EOF is the orderly one.
type frame struct {
	data          []byte
	end           error
	opening, lost bool
	due           time.Duration
}

type pipe struct {
	call     *call
	from, to *Process
	flying   []frame
	arrived  [][]byte
	end      error // follows what has arrived
	held     int   // bytes in flying and arrived
	timer    *time.Timer
	// readable and writable are nudged for the one reader and the one writer.
	readable, writable chan struct{}
}

func (p *Process) newCall(to *Process, node, method string) *call {
	w := p.w
	w.Net.calls++
	c := &call{w: w, id: w.Net.calls, method: method, client: p, server: to, node: node}
	c.up = pipe{call: c, from: p, to: to, readable: make(chan struct{}, 1), writable: make(chan struct{}, 1)}
	c.down = pipe{call: c, from: to, to: p, readable: make(chan struct{}, 1), writable: make(chan struct{}, 1)}
	p.calls[c.id], to.calls[c.id] = c, c
	c.watch()
	return c
}

func (c *call) other(p *Process) *Process { return c.from(p).to }

func (c *call) from(p *Process) *pipe {
	if p == c.client {
		return &c.up
	}
	return &c.down
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// push sends a frame, which takes the usual time and some more.
func (p *pipe) push(f frame, more time.Duration) {
	w := p.call.w
	if f.due = w.Elapsed(); p.from.Machine != p.to.Machine {
		f.due += w.Between(w.Net.Latency/10, w.Net.Latency) + more
	}
	if n := len(p.flying); n > 0 {
		f.due = max(f.due, p.flying[n-1].due)
	}
	f.due += time.Microsecond + time.Duration(len(f.data))*time.Second/time.Duration(w.Net.Bandwidth)
	if p.flying, p.held = append(p.flying, f), p.held+len(f.data); len(p.flying) == 1 {
		p.wake(f.due - w.Elapsed())
	}
}

func (p *pipe) wake(after time.Duration) {
	if p.timer == nil {
		within(nil, func() { p.timer = time.AfterFunc(after, p.deliver) })
	} else {
		p.timer.Reset(after)
	}
}

func (p *pipe) deliver() {
	c, w := p.call, p.call.w
	for len(p.flying) > 0 {
		f := p.flying[0]
		if wait := f.due - w.Elapsed(); wait > 0 {
			p.wake(wait)
			return
		}
		if !w.Net.Passes(p.from.Machine, p.to.Machine) {
			if c.client.calls[c.id] != nil {
				p.wake(resend)
			}
			return
		}
		switch p.flying = p.flying[1:]; {
		case f.opening:
			c.begin()
		case f.lost:
			c.snap()
		case f.end != nil:
			p.close(f.end)
		case p.end == nil:
			p.arrived = append(p.arrived, f.data)
			nudge(p.readable)
			if to := p.to.Machine; to != p.from.Machine && p.to.Alive() {
				to.Traffic.Received, to.Traffic.ReceivedBytes = to.Traffic.Received+1, to.Traffic.ReceivedBytes+len(f.data)
			}
		}
	}
}

// close tells the pipe's reader that nothing more comes.
func (p *pipe) close(end error) {
	c := p.call
	if p.end == nil {
		p.end = end
	}
	nudge(p.readable)
	if p == &c.up && errors.Is(end, io.EOF) {
		return // the handler goes on
	}
	if p == &c.down {
		delete(c.client.calls, c.id)
		delete(c.server.calls, c.id)
		nudge(c.up.writable)
	} else if c.cancel != nil {
		c.cancel()
	}
}

// snap breaks the call at both ends, and loses what is on its way.
func (c *call) snap() {
	c.up.flying, c.down.flying = nil, nil
	c.up.close(errBroken)
	c.down.close(errBroken)
}

// watch breaks the call if its ends cannot hear each other now, nor after a while.
func (c *call) watch() {
	silent := func() bool { return c.orphaned || c.client.silent(c.server) }
	if c.watched || !silent() {
		return
	}
	c.watched = true
	c.w.After(silence, func() {
		if c.watched = false; silent() {
			if c.down.end == nil && !c.client.Paused() {
				c.client.markDown(c.node)
			}
			c.snap()
		}
	})
}

type address string

func (address) Network() string  { return "simulated" }
func (a address) String() string { return string(a) }

// begin runs the handler.
func (c *call) begin() {
	ctx := peer.NewContext(context.Background(), &peer.Peer{Addr: address(c.client.ID)})
	ctx, c.cancel = context.WithCancel(ctx)
	c.server.Go(func() {
		defer c.cancel()
		if c.timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, c.timeout)
			defer cancel()
		}
		end := io.EOF
		if err := c.handle(&serverStream{stream{c, ctx, c.codec, &c.down, &c.up}}); err != nil {
			s, ok := status.FromError(err)
			if !ok {
				s = status.FromContextError(err)
			}
			end = s.Err()
		}
		c.down.push(frame{end: end}, 0)
	})
}

func (c *call) handle(s *serverStream) error {
	switch m := c.server.methods[c.method]; {
	case m.stream != nil:
		return m.stream(m.service, s)
	case m.unary != nil:
		reply, err := m.unary(m.service, s.ctx, s.RecvMsg, nil)
		if err != nil {
			return err
		}
		return s.SendMsg(reply)
	}
	return status.Errorf(codes.Unimplemented, "unknown method %s", c.method)
}
