package peer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	p2p "github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/p2pmr/p2pmr/dht/ring"
)

// A node joins a stream from an admitted peer to a new TCP connection to a member.
//
//	client  length(1) memberID
//	node    joined(1), or the end of the stream
//
// The client names no address, so it can reach nothing but members. It then shakes hands with that
// member itself, so the node can neither read what passes nor get anybody in.
const (
	relayProtocol = "/p2pmr/relay/1"
	joined        = 1
)

// relayed is the way through a node that is connected already.
func (h *Host) relayed(relay, to p2p.ID) way {
	return func(ctx context.Context) (manet.Conn, error) {
		stream, err := h.p2p.NewStream(network.WithNoDial(ctx, "relay"), relay, relayProtocol)
		if err != nil {
			return nil, err
		}
		defer context.AfterFunc(ctx, func() { _ = stream.Reset() })()
		if _, err = stream.Write(append([]byte{byte(len(to))}, to...)); err == nil {
			_, err = io.ReadFull(stream, make([]byte, 1))
		}
		if err != nil {
			_ = stream.Reset() // the first error is the one to act on
			return nil, fmt.Errorf("node %s does not reach it either: %w", ring.Short(relay.String()), err)
		}
		return pipe{stream}, nil
	}
}

// pipe is a stream in the place of a TCP connection.
type pipe struct{ network.Stream }

// Close does not wait for the relay, which may be silent.
func (p pipe) Close() error { return p.Reset() }

func (pipe) LocalAddr() net.Addr { return &net.TCPAddr{} }

func (pipe) RemoteAddr() net.Addr { return &net.TCPAddr{} }

func (p pipe) LocalMultiaddr() ma.Multiaddr { return p.Conn().LocalMultiaddr() }

func (p pipe) RemoteMultiaddr() ma.Multiaddr { return p.Conn().RemoteMultiaddr() }

// serveRelay passes bytes both ways until either side ends.
func (h *Host) serveRelay(stream network.Stream) {
	defer stream.Close()
	member, err := readID(stream)
	if err != nil || !h.isMember(member.String()) {
		return
	}
	conn, err := h.link(member.String()).dialPort(h.ctx)
	if err != nil {
		return
	}
	defer conn.Close()
	if _, err := stream.Write([]byte{joined}); err != nil {
		return
	}
	// The ends see for themselves how their connection broke.
	go func() {
		_, _ = io.Copy(conn, stream)
		_ = conn.Close()
	}()
	_, _ = io.CopyBuffer(stream, struct{ io.Reader }{conn}, make([]byte, bufferSize))
}

func readID(stream network.Stream) (p2p.ID, error) {
	var length [1]byte
	if err := stream.SetReadDeadline(time.Now().Add(dialTimeout)); err != nil {
		return "", err
	}
	if _, err := io.ReadFull(stream, length[:]); err != nil {
		return "", err
	}
	id := make([]byte, length[0])
	_, err := io.ReadFull(stream, id)
	return p2p.ID(id), errors.Join(err, stream.SetReadDeadline(time.Time{}))
}

// dialPort opens a bare connection to the node, at the first of its addresses to accept.
func (l *link) dialPort(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	addrs, results := l.ports(), make(chan net.Conn)
	for _, addr := range addrs {
		go func() {
			conn, _ := new(net.Dialer).DialContext(ctx, "tcp", addr) // nil says enough
			select {
			case results <- conn:
			case <-ctx.Done():
				if conn != nil {
					_ = conn.Close() // nothing was said on it
				}
			}
		}()
	}
	for range addrs {
		select {
		case conn := <-results:
			if conn != nil {
				return conn, nil
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, errors.New("no address accepts")
}

// ports returns where this host has reached the node, or else where it is listed. Addresses that
// this host has too, as many machines have that of a container bridge, would lead back here.
func (l *link) ports() []string {
	h := l.host
	for _, c := range h.swarm.ConnsToPeer(l.id) {
		if addr, err := manet.ToNetAddr(c.RemoteMultiaddr()); err == nil && c.Stat().Direction == network.DirOutbound {
			return []string{addr.String()}
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.addrs), func(addr string) bool { return slices.Contains(h.addrs, addr) })
}
