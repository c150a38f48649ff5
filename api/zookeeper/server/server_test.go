package server

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api/zookeeper/wire"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

// echo is a service that answers every request at once with its own data.
type echo struct{ outlets chan znode.Outlet }

type echoSession struct{ out znode.Outlet }

func (e echo) Connect(_ context.Context, hello znode.Hello, out znode.Outlet) (znode.Session, error) {
	if hello.ID != 0 {
		return nil, znode.ErrExpired
	}
	e.outlets <- out
	return echoSession{out}, nil
}

func (echo) Stats() znode.Stats          { return znode.Stats{} }
func (echoSession) Granted() znode.Hello { return znode.Hello{ID: 7, Timeout: time.Minute} }
func (echoSession) Detach()              {}

func (s echoSession) Submit(_ context.Context, r *znode.Request) error {
	s.out.Reply(&znode.Reply{Xid: r.Xid, Op: znode.GetData, Data: r.Data})
	return nil
}

// client is the far end of a pipe, which has no buffer: what it does not read stays with the server.
type client struct {
	net.Conn
	t     *testing.T
	out   znode.Outlet
	ended chan struct{}
}

func newServer() *Server { return New(echo{make(chan znode.Outlet, 1)}, slog.New(slog.DiscardHandler)) }

func dial(t *testing.T, s *Server) *client {
	near, far := net.Pipe()
	return join(t, s, near, far)
}

func join(t *testing.T, s *Server, near, far net.Conn) *client {
	c := &client{Conn: near, t: t, ended: make(chan struct{})}
	_ = near.SetDeadline(time.Now().Add(time.Minute))
	go func() {
		s.ServeConn(t.Context(), far)
		close(c.ended)
	}()
	return c
}

func open(t *testing.T, s *Server) *client { return dial(t, s).greet(s) }

func (c *client) greet(s *Server) *client {
	c.send(wire.AppendHandshake(nil, wire.Handshake{}, true))
	if h, err := wire.ReadHandshake(c.receive(), false); err != nil || h.ID != 7 || h.Flagged {
		c.t.Fatalf("the handshake gave %+v, %v", h, err)
	}
	c.out = <-s.service.(echo).outlets
	return c
}

func (c *client) send(frames []byte) { _, _ = c.Write(frames) } // the server may hang up part way

func (c *client) receive() []byte {
	c.t.Helper()
	var size uint32
	err := binary.Read(c, binary.BigEndian, &size)
	body := make([]byte, size)
	if _, short := io.ReadFull(c, body); err != nil || short != nil {
		c.t.Fatal(err, short)
	}
	return body
}

func (c *client) wantEcho(size int) {
	c.t.Helper()
	data := bytes.Repeat([]byte("abc"), size/3)
	c.send(wire.AppendRequest(nil, &znode.Request{Op: znode.SetData, Data: data}))
	if r, err := wire.ReadReply(c.receive(), znode.GetData); err != nil || !bytes.Equal(r.Data, data) {
		c.t.Fatalf("%d bytes came back as %d, %v", len(data), len(r.Data), err)
	}
}

func (c *client) wantEnded() {
	c.t.Helper()
	select {
	case <-c.ended:
	case <-time.After(time.Minute):
		c.t.Fatal("the connection is still served")
	}
	if _, err := io.ReadAll(c); errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatal("the connection is still open")
	}
}

// flood gives the client about that many KiB of events.
func (c *client) flood(kib int) {
	for range kib {
		c.out.Event(znode.Event{Type: znode.Created, Path: string(make([]byte, 992))})
	}
}

func TestBadFrameEndsOnlyItsConnection(t *testing.T) {
	s := newServer()
	bystander := open(t, s)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for _, frame := range []string{"\x7f\xff\xff\xff", "\xff\xff\xff\xff", "\x00\x10\x00\x00", "\x00\x00\x00\x00", "GET / HTTP/1.1\r\n",
		"\x00\x00\x00\x0c\x00\x00\x00\x01\x00\x00\x00\x04\x7f\xff\xff\xff"} {
		for _, c := range []*client{dial(t, s), open(t, s)} {
			c.send([]byte(frame))
			c.wantEnded()
		}
	}
	for range 10 {
		c := open(t, s)
		c.send([]byte("\x00\x0f\xff\xff"))
		c.send([]byte("all that comes of a megabyte"))
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 2<<20 {
		t.Errorf("bad frames took %d bytes", after.TotalAlloc-before.TotalAlloc)
	}
	for _, size := range []int{3, readBuffer - 21, readBuffer, wire.MaxRequest - 20} {
		bystander.wantEcho(size)
	}
}

func TestPipelinedRepliesShareAWrite(t *testing.T) {
	c := open(t, newServer())
	var requests, want []byte
	for xid := range int32(50) {
		requests = wire.AppendRequest(requests, &znode.Request{Xid: xid, Op: znode.GetData})
		want = wire.AppendReply(want, &znode.Reply{Xid: xid, Op: znode.GetData})
	}
	c.send(requests)
	got := make([]byte, 2*len(want))
	if n, err := c.Read(got); err != nil || !bytes.Equal(got[:n], want) {
		t.Errorf("one write held %d bytes of %d, %v", n, len(want), err)
	}
}

func TestSlowWatchersAreClosed(t *testing.T) {
	s := newServer()
	s.Backlog, s.AllBacklogs = 100<<10, 150<<10
	alone := open(t, s)
	alone.flood(101)
	alone.wantEnded()

	worst, other := open(t, s), open(t, s)
	worst.flood(90)
	other.flood(70)
	worst.wantEnded()
	other.out.Close()
	for range 70 {
		if _, ok := wire.ReadEvent(other.receive()); !ok {
			t.Fatal("that was no event")
		}
	}
	other.wantEnded()
	if held := s.backlog.Load(); held != 0 {
		t.Errorf("%d bytes are still counted", held)
	}
}

func TestSilentClientsAreClosed(t *testing.T) {
	s := newServer()
	s.Linger = time.Millisecond
	deaf := open(t, s)
	deaf.flood(1)
	deaf.out.Close()
	deaf.wantEnded()
	s.Handshake = time.Millisecond
	dial(t, s).wantEnded()
}

func TestConnectionsAreLimited(t *testing.T) {
	s := newServer()
	s.Connections = 1
	first := open(t, s)
	dial(t, s).wantEnded()
	_ = first.Close()
	first.wantEnded()
	open(t, s).wantEcho(3)
}

func TestExpiredSessionIsToldSo(t *testing.T) {
	c := dial(t, newServer())
	c.send(wire.AppendHandshake(nil, wire.Handshake{Hello: znode.Hello{ID: 1, Timeout: time.Second}, Flagged: true}, true))
	if h, err := wire.ReadHandshake(c.receive(), false); err != nil || h.ID != 0 || h.Timeout != 0 || !h.Flagged {
		t.Errorf("the handshake gave %+v, %v", h, err)
	}
	c.wantEnded()
}
