package thriftrpc

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
)

// server answers every call, and tells why each of its connections has ended.
type server struct {
	t     *testing.T
	addr  string
	ended chan error
}

func startServer(t *testing.T, receiving int64) server {
	return startHandler(t, receiving, func(context.Context, Call) (Struct, error) { return Struct{}, nil })
}

func startHandler(t *testing.T, receiving int64, handle Handler) server {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := server{t, listener.Addr().String(), make(chan error, 16)}
	go Accept(t.Context(), listener, Capacity{cap(s.ended), receiving}, Limits{testLimit, time.Minute}, slog.Default(), func(ctx context.Context, c *Conn) error {
		err := c.Detect()
		if err == nil {
			err = c.Serve(ctx, handle)
		}
		s.ended <- err
		return err
	})
	return s
}

func (s server) send(data []byte) net.Conn {
	conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", s.addr)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = conn.Close() }) // the server may have been first
	_, _ = conn.Write(data)                  // and so it may here
	return conn
}

func (s server) wantEnd(want error) {
	s.t.Helper()
	if err := <-s.ended; !errors.Is(err, want) {
		s.t.Fatalf("a connection ended with %v, want %v", err, want)
	}
}

// Together they are many times the limit, and each alone is above it.
func TestLargeWritersWaitForEachOther(t *testing.T) {
	const limit = 256 << 10
	s := startServer(t, limit)
	var writers sync.WaitGroup
	for i := range 12 {
		conn, args := s.send(nil), []Struct{{1: strings.Repeat("x", 3*limit)}, {1: make([]bool, 2*limit/bytesForValue)}}[i%2]
		writers.Go(func() {
			for range 3 {
				if _, err := Ask(t.Context(), conn, "m", args); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
}

func TestWholeRequestsShareABudget(t *testing.T) {
	const limit = 1 << 20
	entered, leave := make(chan struct{}, 3), make(chan struct{})
	s := startHandler(t, limit, func(_ context.Context, call Call) (Struct, error) {
		if call.Method == "large" {
			entered <- struct{}{}
			<-leave
		}
		return Struct{}, nil
	})
	large := binaryProtocol.encode(t.Context(), Call{Method: "large"}, thrift.CALL, Struct{1: strings.Repeat("x", limit*7/10)})
	conns := []net.Conn{s.send(large)}
	<-entered
	conns = append(conns, s.send(large)) // there is room for one to wait
	if _, err := Ask(t.Context(), s.send(nil), "small", Struct{}); err != nil || len(entered) > 0 {
		t.Fatalf("a small request gave %v, and %d more large ones are being handled", err, len(entered))
	}
	close(leave)
	answered := 0
	for _, conn := range conns {
		if _, err := binaryProtocol.read(t.Context(), conn, thrift.REPLY, testLimit, nil); err == nil {
			answered++
		}
	}
	if answered != 2 {
		t.Errorf("%d were answered, want the one that was handled and the one that waited", answered)
	}
}

func TestAMessageMustFillItsFrame(t *testing.T) {
	s := startServer(t, testLimit)
	frame := func(data []byte) []byte {
		return append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
	}
	for _, p := range []protocol{binaryProtocol, compactProtocol} {
		whole := sampleIn(p)
		for _, wrong := range [][]byte{whole[:len(whole)-1], append(whole, 0)} {
			conn := s.send(append(frame(whole), frame(wrong)...))
			s.wantEnd(errMisframed)
			want := frame(p.answer(t.Context(), Call{Method: "m", sequence: 7}, Struct{}, nil))
			if got, _ := io.ReadAll(conn); string(got) != string(want) { // the end may be a reset
				t.Errorf("got %q, want only the first call's answer", got)
			}
		}
	}
}
