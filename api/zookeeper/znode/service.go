package znode

import (
	"context"
	"errors"
	"net/netip"
	"time"
)

// Hello opens a session, or with an ID resumes one.
type Hello struct {
	LastZxid int64
	Timeout  time.Duration
	ID       int64
	Password []byte
	// From is the client's address, for ACLs of the scheme ip.
	From netip.Addr
	// ReadOnly, from a client, accepts a node that is cut off. From a node it says that this is one.
	ReadOnly bool
}

// ErrExpired says that a session is over, or that the password is not its own.
var ErrExpired = errors.New("the session has expired")

// Service is one node's view of the tree.
type Service interface {
	// Connect returns once the node has seen LastZxid. Nothing but Close goes to out before the first Submit.
	Connect(ctx context.Context, hello Hello, out Outlet) (Session, error)
	Stats() Stats
}

// Session is a session as one connection holds it.
type Session interface {
	// Granted returns the session's ID, password and timeout.
	Granted() Hello
	// Submit is for one goroutine. It keeps what the request holds, but not the request. It waits only while the session has too much under way.
	Submit(ctx context.Context, request *Request) error
	// Detach says that the connection is gone, and with it the watches. The session lives until it expires.
	Detach()
}

// Outlet takes a connection's replies, in the order of their requests, and its events among them.
// Its calls come one at a time, never wait, and only borrow what they are given. If its client falls
// too far behind, it closes the connection itself.
type Outlet interface {
	Reply(*Reply)
	Event(Event)
	// Close ends the connection after what has been given: the session is over or has moved, or
	// this node cannot serve it for now.
	Close()
}

// Stats is for the four-letter commands, metrics and the dashboard.
type Stats struct {
	// ReadOnly says that the node is not Serving, but answers reads for clients that accept that.
	Serving, ReadOnly, Leading           bool
	Zxid                                 int64
	Nodes, Ephemerals, Sessions, Watches int
	DataBytes                            int64
}
