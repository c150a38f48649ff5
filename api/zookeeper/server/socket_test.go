package server

import (
	"bytes"
	"math/rand/v2"
	"net"
	"testing"

	"github.com/p2pmr/p2pmr/api/zookeeper/wire"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

func openTCP(t *testing.T, s *Server) *client {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	near, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = near.Close() })
	far, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	_ = far.(*net.TCPConn).SetWriteBuffer(64 << 10) // so that long replies leave in parts
	return join(t, s, near, far).greet(s)
}

// However the bytes are cut, no request is missed, and none waits for a later one.
func TestSocketTakesFramesInAnyPieces(t *testing.T) {
	s, random := newServer(), rand.New(rand.NewPCG(1, 2))
	c := openTCP(t, s)
	for range 200 {
		var stream []byte
		sent := make([][]byte, 1+random.IntN(4))
		for i := range sent {
			sent[i] = bytes.Repeat([]byte{byte(random.Uint32())}, 1+random.IntN(1<<random.IntN(20)))
			stream = wire.AppendRequest(stream, &znode.Request{Op: znode.SetData, Data: sent[i]})
		}
		done := make(chan struct{})
		go func() {
			defer close(done)
			for len(stream) > 0 {
				n := min(len(stream), 1+random.IntN(1<<random.IntN(18)))
				c.send(stream[:n])
				stream = stream[n:]
			}
		}()
		for _, data := range sent {
			if r, err := wire.ReadReply(c.receive(), znode.GetData); err != nil || !bytes.Equal(r.Data, data) {
				t.Fatalf("%d bytes came back as %d, %v", len(data), len(r.Data), err)
			}
		}
		<-done
	}
	_ = c.Conn.(*net.TCPConn).CloseWrite()
	c.wantEnded()
	if held := s.backlog.Load(); held != 0 {
		t.Errorf("%d bytes are still counted", held)
	}
}

func TestIdleSocketCanBeClosed(t *testing.T) {
	c := openTCP(t, newServer())
	c.wantEcho(3)
	c.out.Close()
	c.wantEnded()
}
