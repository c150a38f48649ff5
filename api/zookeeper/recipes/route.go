package recipes

import (
	"context"
	"encoding/binary"
	"math/rand/v2"
	"net"
	"time"

	"github.com/p2pmr/p2pmr/dht/delay"
)

// redialPause keeps a session from spinning while every node refuses it.
const redialPause = 50 * time.Millisecond

// Servers says where a session may connect.
type Servers struct {
	// List names the servers to try now.
	List func() []string
	// Dial connects to one of them. Its context bounds only the dialling. Calls may overlap.
	Dial func(ctx context.Context, server string) (net.Conn, error)
}

// route is the library's HostProvider and Dialer, which it calls from one goroutine.
type route struct {
	Servers
	session *Session
	turn    int
	failed  bool // the last server did not take the session
	moving  bool // some server has
}

func (r *route) Init([]string) error {
	r.turn = rand.IntN(1 << 20)
	return nil
}

func (r *route) Len() int { return len(r.List()) }

func (r *route) Connected() { r.failed, r.moving = false, true }

// Next asks the library to rest only when the session is over, as that is where it notices a Close.
func (r *route) Next() (server string, rest bool) {
	if r.failed {
		delay.For(r.session.life, redialPause)
	}
	r.turn, r.failed = r.turn+1, true
	servers := r.List()
	if len(servers) == 0 || r.session.life.Err() != nil {
		return "", true
	}
	if r.moving && len(servers) > 1 {
		r.turn = r.firstAwake(servers)
	}
	return servers[r.turn%len(servers)], false
}

func (r *route) dial(_, server string, _ time.Duration) (net.Conn, error) {
	if server == "" {
		return nil, ErrNoService
	}
	ctx, cancel := context.WithTimeout(r.session.life, r.session.patience())
	defer cancel()
	conn, err := r.Dial(ctx, server)
	if err != nil {
		return nil, err
	}
	return &link{Conn: conn, session: r.session}, nil
}

// patience is how long a server may be silent. Heartbeats are more frequent than that.
func (s *Session) patience() time.Duration { return min(s.Timeout()/4, 3*time.Second) }

// link is a connection that gives up on a silent server in time to save the session on another.
type link struct {
	net.Conn
	session *Session
	// start is the first bytes that the server sent: a length, a version and the timeout that it
	// granted, which the library keeps to itself.
	start [12]byte
	seen  int
}

// SetReadDeadline ignores the library's deadlines, which leave too little of the lease.
func (*link) SetReadDeadline(time.Time) error { return nil }

func (l *link) Read(p []byte) (int, error) {
	if err := l.Conn.SetReadDeadline(time.Now().Add(l.session.patience())); err != nil {
		return 0, err
	}
	n, err := l.Conn.Read(p)
	if l.seen < len(l.start) {
		l.seen += copy(l.start[l.seen:], p[:n])
		if granted := int32(binary.BigEndian.Uint32(l.start[8:])); l.seen == len(l.start) && granted > 0 {
			l.session.timeout.Store(int64(granted) * int64(time.Millisecond))
		}
	}
	return n, err
}
