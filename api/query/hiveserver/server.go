// Package hiveserver serves HiveQL over HiveServer2's protocol, the Thrift service TCLIService.
package hiveserver

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/p2pmr/p2pmr/api/ingress"
	"github.com/p2pmr/p2pmr/api/query/engine"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/thriftrpc"
)

// message is a struct of TCLIService.
type message = thriftrpc.Struct

// Limits bound what clients can take of the server.
type Limits struct {
	Connections, Sessions int
	// Operations are those that are open in all, and SessionOperations in one session.
	Operations, SessionOperations int
	// Running is how many statements work in this process at once. One that waits for its job does not count.
	Running int
	// Spool is the bytes of all the results that are open.
	Spool int64
	// Login is the time for each step of logging in, and Idle that between calls afterwards.
	Login, Idle time.Duration
	// Poll is the longest that a call waits for a statement that runs in the background.
	Poll time.Duration
}

// DefaultLimits are those of a node.
var DefaultLimits = Limits{
	Connections: 512, Sessions: 256, Operations: 1024, SessionOperations: 64, Running: 4, Spool: 8 << 30,
	Login: 10 * time.Second, Idle: 4 * time.Hour, Poll: time.Second,
}

// The sizes of messages, before a client has shown the token and after.
const (
	maxGreeting = 64 << 10
	maxMessage  = source.MaxBytes + 1<<20
)

// maxReceiving bounds the memory of all the messages that have come in part. Clients without the token cannot fill it.
const maxReceiving = 128 << 20

// Config says what a server serves.
type Config struct {
	Site site.Site
	// Settings are those that sessions start with. Results wait in their Scratch.
	Settings engine.Settings
	Limits
	// Version is p2pmr's.
	Version string
	Log     *slog.Logger
}

// Server is the sessions of all clients.
type Server struct {
	Config
	// The token is the password. A new one ends all connections, and with them their statements.
	ingress.Keeper
	running chan struct{}
	spooled atomic.Int64

	mu         sync.Mutex
	sessions   map[handle]*session
	operations map[handle]*operation
}

var errToken = errors.New("the token is missing or wrong; give as the password what the file named token in a node's data folder holds")

// New returns a server that admits nobody until SetToken.
func New(c Config) *Server {
	return &Server{Config: c, running: make(chan struct{}, c.Running), sessions: map[handle]*session{}, operations: map[handle]*operation{}}
}

// Serve serves a listener until ctx ends. When it returns, no statement runs.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	most := thriftrpc.Capacity{Connections: s.Connections, Receiving: maxReceiving}
	thriftrpc.Accept(ctx, listener, most, thriftrpc.Limits{MaxMessage: maxGreeting, Idle: s.Login}, s.Log, s.serve)
}

// client is one connection.
type client struct {
	*Server
	conn     *thriftrpc.Conn
	password *ingress.Token
	user     string
	admitted bool
}

func (s *Server) serve(ctx context.Context, conn *thriftrpc.Conn) error {
	c := &client{Server: s, conn: conn, password: s.Token()}
	if c.password == nil {
		return errToken
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.password.Replaced, cancel)()
	context.AfterFunc(ctx, conn.Close)
	defer c.closeSessions(ctx)
	if err := conn.Login(c.admit); err != nil {
		return err
	}
	return conn.Serve(ctx, c.answer)
}

func (c *client) admit(user, password string) error {
	if !c.password.Is(password) {
		return errToken
	}
	c.user, c.admitted, c.conn.Limits = user, true, thriftrpc.Limits{MaxMessage: maxMessage, Idle: c.Idle}
	return nil
}
