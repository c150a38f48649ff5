package peer

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"google.golang.org/grpc/credentials"

	"github.com/p2pmr/p2pmr/dht/nearby"
)

// Two processes of one user on one machine move a stream's bytes to a Unix socket, which needs
// neither encryption nor a muxer. They agree on it inside the stream, so after the proofs:
//
//	dialler   stay(1), or move(1) offer
//	listener  stay(1), or move(1), to an offer
//
// The salt is the dialler's TCP address, on which the two differ if a proxy is between them. The
// stream stays open and empty, and the socket ends with it. So a peer that falls silent or is
// admitted no more is cut off as any other is.
const stay, move = 0, 1

// carried is a libp2p stream as a net.Conn.
type carried interface {
	net.Conn
	Conn() network.Conn
}

// offerSocket returns what the dialler of a new stream is to use.
func (h *Host) offerSocket(ctx context.Context, stream carried) (net.Conn, error) {
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	var listener *nearby.Listener
	if c := stream.Conn(); !h.far && c.LocalMultiaddr()[0].Equal(&c.RemoteMultiaddr()[0]) {
		listener = nearby.Listen(c.LocalMultiaddr().Bytes())
	}
	if listener == nil {
		_, err := stream.Write([]byte{stay})
		return stream, err
	}
	defer listener.Close()
	if _, err := stream.Write(append([]byte{move}, listener.Offer...)); err != nil {
		return nil, err
	}
	var answer [1]byte
	if _, err := io.ReadFull(stream, answer[:]); err != nil || answer[0] != move {
		return stream, err
	}
	socket, err := listener.Accept()
	if err != nil {
		return nil, err
	}
	return newNear(socket, stream, h.pass(stream.Conn().RemotePeer())), nil
}

// answering hooks the listener's side into gRPC, which shakes hands with each caller on a goroutine of its own.
type answering struct {
	credentials.TransportCredentials
	host *Host
}

func (a answering) ServerHandshake(conn net.Conn) (_ net.Conn, _ credentials.AuthInfo, err error) {
	if stream, ok := conn.(carried); ok {
		if conn, err = a.host.answerOffer(stream); err != nil {
			return nil, nil, err
		}
	}
	return a.TransportCredentials.ServerHandshake(conn)
}

func (h *Host) answerOffer(stream carried) (net.Conn, error) {
	admitted := h.pass(stream.Conn().RemotePeer()).wary() // before the reads, which fail if it has lapsed
	offer := make([]byte, nearby.OfferSize)
	if _, err := io.ReadFull(stream, offer[:1]); err != nil || offer[0] == stay {
		return stream, err
	}
	if _, err := io.ReadFull(stream, offer); err != nil {
		return nil, err
	}
	socket := nearby.Dial(stream.Conn().RemoteMultiaddr().Bytes(), offer)
	if socket == nil {
		_, err := stream.Write([]byte{stay})
		return stream, err
	}
	_, err := stream.Write([]byte{move})
	if err = errors.Join(err, stream.SetDeadline(time.Time{})); err != nil { // gRPC set one for the handshake
		return nil, errors.Join(err, socket.Close())
	}
	return newNear(socket, stream, admitted), nil
}

// near is a socket that lives as long as a stream does.
type near struct {
	net.Conn
	stream net.Conn
	pass   pass
}

func newNear(socket, stream net.Conn, p pass) net.Conn {
	n := &near{socket, stream, p}
	go func() {
		_, _ = stream.Read(make([]byte, 1)) // nothing comes but its end
		_ = n.Close()
	}()
	return n
}

func (n *near) Read(p []byte) (int, error) { return n.pass.read(n.Conn, p) }

func (n *near) Close() error { return errors.Join(n.Conn.Close(), n.stream.Close()) }
