// Package server serves a znode.Service to ZooKeeper's clients.
package server

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/p2pmr/p2pmr/api/ingress"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

// Limits bound what clients can take of a node.
type Limits struct {
	// Connections counts all, and PerHost those from one IP address.
	Connections, PerHost int
	// Backlog is the bytes that a connection may have unsent, or received of an unfinished frame. Past
	// AllBacklogs over all connections, the one that has most is closed.
	Backlog, AllBacklogs int64
	// Handshake is the time in which a connection must get its session, and Linger that in which it must take its last replies.
	Handshake, Linger time.Duration
}

// Server holds the connections of one node.
type Server struct {
	// Limits may be changed before the first connection.
	Limits
	service znode.Service
	log     *slog.Logger
	began   time.Time
	backlog atomic.Int64

	mu      sync.Mutex // never held while a connection's is taken
	conns   map[*conn]struct{}
	perHost map[netip.Addr]int
	past    traffic // of the connections that have ended
}

// New returns a server with the default limits.
func New(service znode.Service, log *slog.Logger) *Server {
	return &Server{
		Limits:  Limits{Connections: 4096, PerHost: 1024, Backlog: 32 << 20, AllBacklogs: 128 << 20, Handshake: 10 * time.Second, Linger: 2 * time.Second},
		service: service, log: log, began: time.Now(), conns: map[*conn]struct{}{}, perHost: map[netip.Addr]int{},
	}
}

// Serve takes connections until ctx ends. It then closes the listener, and waits until they have ended.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	ingress.Each(ctx, listener, s.Connections, s.log, func(raw net.Conn) { s.ServeConn(ctx, raw) })
}

// ServeConn serves one client until either side or ctx ends, and closes raw. It sets no deadlines, so Close must end a Read or a Write.
func (s *Server) ServeConn(ctx context.Context, raw net.Conn) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	context.AfterFunc(ctx, func() { _ = raw.Close() }) // nothing more can be done for the client
	c := &conn{server: s, raw: raw, end: end, wake: make(chan struct{}, 1), began: time.Now()}
	if tcp, ok := raw.RemoteAddr().(*net.TCPAddr); ok {
		c.from = netip.AddrPortFrom(tcp.AddrPort().Addr().Unmap(), uint16(tcp.Port))
	}
	if !s.admit(c) {
		s.log.Debug("too many ZooKeeper connections", "from", c.from)
		return
	}
	defer s.dismiss(c)
	c.serve(ctx)
	if err := context.Cause(ctx); errors.Is(err, errBehind) {
		s.log.Warn("closed a ZooKeeper connection", "from", c.from, "error", err)
	} else if !errors.Is(err, io.EOF) {
		s.log.Debug("a ZooKeeper connection has ended", "from", c.from, "error", err)
	}
}

func (s *Server) admit(c *conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	host := c.from.Addr()
	if len(s.conns) >= s.Connections || host.IsValid() && s.perHost[host] >= s.PerHost {
		return false
	}
	s.conns[c] = struct{}{}
	s.perHost[host]++
	return true
}

func (s *Server) dismiss(c *conn) {
	c.mu.Lock()
	c.closing = true
	last := c.traffic
	c.mu.Unlock()
	s.backlog.Add(-c.backlog.Swap(0))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.past.add(last)
	delete(s.conns, c)
	if s.perHost[c.from.Addr()]--; s.perHost[c.from.Addr()] == 0 {
		delete(s.perHost, c.from.Addr())
	}
}

var errBehind = errors.New("the client is too far behind")

// charge counts bytes that c has come to hold, or if negative has let go.
func (s *Server) charge(c *conn, bytes int) {
	own, all := c.backlog.Add(int64(bytes)), s.backlog.Add(int64(bytes))
	switch {
	case bytes <= 0:
	case own > s.Backlog:
		c.evict()
	case all > s.AllBacklogs:
		s.evictWorst()
	}
}

// evictWorst leaves out of its sum those that are on their way out, so that one excess costs one connection.
func (s *Server) evictWorst() {
	s.mu.Lock()
	defer s.mu.Unlock()
	var worst *conn
	var most, sum int64
	for c := range s.conns {
		if held := c.backlog.Load(); !c.evicted.Load() {
			if sum += held; held > most {
				worst, most = c, held
			}
		}
	}
	if sum > s.AllBacklogs {
		worst.evict()
	}
}
