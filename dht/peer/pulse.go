package peer

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/p2p/muxer/yamux"
)

// Yamux's own keepalive waits for the answer to its ping, which on a slow link is queued behind
// data. So it is off, and any bytes that arrive count as a sign of life.

const (
	// beat is how often a connection is looked at. It is pinged unless it has both brought and taken
	// something since the last look, so a side that only receives is heard too.
	beat = 500 * time.Millisecond
	// A ping is a frame of yamux: version, type, the flag SYN, stream 0, and a number that yamux does not await.
	ping = "\x00\x02\x00\x01\x00\x00\x00\x00\xff\xff\xff\xff"
	// writeTimeout is for a peer that talks and never reads. It must let a whole send buffer drain at any useful rate.
	writeTimeout = 30 * time.Minute
)

// muxer is yamux on a pulsed connection.
type muxer struct{ *yamux.Transport }

func newMuxer() muxer {
	t := *yamux.DefaultTransport
	t.MaxMessageSize, t.EnableKeepAlive, t.ConnectionWriteTimeout = bufferSize, false, writeTimeout
	return muxer{&t}
}

func (m muxer) NewConn(conn net.Conn, server bool, scope network.PeerScope) (network.MuxedConn, error) {
	p := &pulsed{Conn: conn, writing: make(chan struct{}, 1), closed: make(chan struct{})}
	muxed, err := m.Transport.NewConn(p, server, scope)
	if err == nil {
		go p.watch()
	}
	return muxed, err
}

// pulsed is a connection that closes after silence. Each write to it is whole frames.
type pulsed struct {
	net.Conn
	heard, said atomic.Bool   // since the last look
	writing     chan struct{} // holds a token during a write
	closing     sync.Once
	closed      chan struct{}
}

func (p *pulsed) Read(b []byte) (int, error) {
	n, err := p.Conn.Read(b)
	if n > 0 {
		p.heard.Store(true)
	}
	return n, err
}

func (p *pulsed) Write(b []byte) (int, error) {
	p.writing <- struct{}{}
	return p.send(b)
}

// send makes a write whose token has been put in.
func (p *pulsed) send(b []byte) (int, error) {
	defer func() { <-p.writing }()
	p.said.Store(true)
	return p.Conn.Write(b)
}

func (p *pulsed) Close() error {
	p.closing.Do(func() { close(p.closed) })
	return p.Conn.Close()
}

// watch counts looks and not time, so a pause of this process is not held against the peer.
func (p *pulsed) watch() {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for quiet := beat; quiet < silence; quiet += beat {
		select {
		case <-p.closed:
			return
		case <-ticker.C:
		}
		heard, said := p.heard.Swap(false), p.said.Swap(false)
		if heard {
			quiet = 0
		}
		if !heard || !said {
			p.ping()
		}
	}
	_ = p.Close() // yamux sees its read fail
}

// ping does nothing during a write, which says as much.
func (p *pulsed) ping() {
	select {
	case p.writing <- struct{}{}:
		go func() { _, _ = p.send([]byte(ping)) }() // a failure shows as silence
	default:
	}
}
