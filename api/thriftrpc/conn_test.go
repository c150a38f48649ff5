package thriftrpc

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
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

func TestHalfReceivedRequestsShareABudget(t *testing.T) {
	const limit = 1 << 20
	text := func(size int) Struct { return Struct{1: strings.Repeat("x", size)} }
	for name, large := range map[string]Struct{"bytes": text(limit * 7 / 10), "values": {1: make([]bool, limit*7/10/bytesForValue)}} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t, limit)
			stall := func(args Struct) net.Conn { // all but the last byte, which is 0
				message := binaryProtocol.encode(t.Context(), Call{}, thrift.CALL, args)
				return s.send(message[:len(message)-1])
			}
			// In whatever order their bytes are read, the large one holds most when the sum is too much.
			worst, others := stall(large), []net.Conn{stall(text(limit / 4)), stall(text(limit / 4))}
			s.wantEnd(errEvicted)
			if answer, _ := io.ReadAll(worst); len(answer) > 0 { // the end may be a reset
				t.Errorf("the largest request got %q", answer)
			}
			for _, conn := range others {
				if _, err := conn.Write([]byte{0}); err != nil {
					t.Fatal(err)
				} else if _, err := binaryProtocol.read(t.Context(), conn, thrift.REPLY, testLimit, nil); err != nil {
					t.Fatalf("a smaller request gave %v", err)
				}
			}
			// What was answered, closed or left half-way no longer counts.
			_ = stall(large).Close() // the server tells
			if err := <-s.ended; errors.Is(err, errEvicted) {
				t.Fatal(err)
			}
			for range 3 {
				if _, err := Ask(t.Context(), others[0], "m", text(limit*9/10)); err != nil {
					t.Fatalf("a request within the budget gave %v", err)
				}
			}
		})
	}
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
