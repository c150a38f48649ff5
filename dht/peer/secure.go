package peer

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"net"
	"time"

	p2p "github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/sec"
)

// securityID is the only security protocol that a host speaks: libp2p's TLS, then a proof from
// each side, the dialler's first. No other protocol starts before both have passed.
//
//	proof  = generation(8) HMAC-SHA256(secret, cluster generation senderID receiverID)
//	notice = rotation(8) HMAC-SHA256("rotated" or "removed", cluster rotation senderID receiverID)
//
// TLS has shown that each side holds the key of its ID, so a proof is of no use to anyone else, and
// a member needs no other: it gets in with a secret that has been replaced, and then learns the new one.
// A stranger is answered with zeros, which tells a wrong ticket from a broken connection, or with a
// notice once the secret has been replaced. A peer of another generation gets a true answer before
// it is refused, and so learns where it stands.
const (
	securityID = "/p2pmr/tls/1"
	proofSize  = 8 + sha256.Size

	noticeRotated, noticeRemoved = "rotated", "removed"
)

// ErrWrongTicket says that a node answered, and belongs to another cluster or generation.
var ErrWrongTicket = errors.New("the ticket was refused")

type guard struct {
	sec.SecureTransport
	host *Host
}

func (g guard) SecureInbound(ctx context.Context, raw net.Conn, from p2p.ID) (sec.SecureConn, error) {
	return withDeadline(ctx, raw, func(raw net.Conn) (sec.SecureConn, error) {
		conn, err := g.SecureTransport.SecureInbound(ctx, raw, from)
		if err != nil {
			return nil, err
		}
		got, err := readProof(conn)
		if err != nil {
			return nil, err
		}
		answer, theirs, refusal := g.host.answer(conn.RemotePeer(), got)
		_, err = conn.Write(answer)
		return fenced{conn, theirs}, errors.Join(refusal, err)
	})
}

func (g guard) SecureOutbound(ctx context.Context, raw net.Conn, to p2p.ID) (sec.SecureConn, error) {
	l := g.host.link(to.String())
	l.shaking.Add(1)
	defer l.shaking.Add(-1)
	return withDeadline(ctx, raw, func(raw net.Conn) (sec.SecureConn, error) {
		conn, err := g.SecureTransport.SecureOutbound(ctx, raw, to)
		if err != nil {
			return nil, err
		}
		proof, accept := g.host.knock(conn.RemotePeer())
		if _, err := conn.Write(proof); err != nil {
			return nil, err
		}
		got, err := readProof(conn)
		if err != nil {
			return nil, err
		}
		theirs, err := accept(got)
		return fenced{conn, theirs}, err
	})
}

// withDeadline closes raw if a handshake fails, takes too long or is no longer wanted.
func withDeadline(ctx context.Context, raw net.Conn, handshake func(net.Conn) (sec.SecureConn, error)) (sec.SecureConn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout+time.Second) // the dialler gives up first
	defer cancel()
	spare := context.AfterFunc(ctx, func() { _ = raw.Close() })
	below := &gathering{Conn: raw}
	conn, err := handshake(below)
	if err != nil {
		return nil, err
	}
	if !spare() {
		return nil, ctx.Err()
	}
	return gathered{conn, below}, nil
}

func readProof(conn io.Reader) ([]byte, error) {
	got := make([]byte, proofSize)
	_, err := io.ReadFull(conn, got)
	return got, err
}

// fenced is a connection that ends with its pass, even if Enter or Rotate came during its handshake.
type fenced struct {
	sec.SecureConn
	pass pass
}

func (f fenced) Read(p []byte) (int, error) { return f.pass.read(f.SecureConn, p) }

// read drops what arrives once the pass has lapsed.
func (p pass) read(from io.Reader, into []byte) (int, error) {
	n, err := from.Read(into)
	if lapsed := p.lapsed(); lapsed != nil {
		return 0, lapsed
	}
	return n, err
}
