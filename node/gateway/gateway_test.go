package gateway

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	patience = time.Minute
	request  = "PUT /?delegation=secret HTTP/1.1\r\nHost: node\r\n"
)

// start serves handler, and returns a connection to it and what stops it.
func start(t *testing.T, timeouts Timeouts, handler http.HandlerFunc) (conn net.Conn, stop func()) {
	g, err := Listen("127.0.0.1:0", timeouts)
	if err != nil {
		t.Fatal(err)
	}
	g.SetToken("secret")
	g.Handle("/", handler, func(w http.ResponseWriter, sentence string) { http.Error(w, sentence, http.StatusUnauthorized) })
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan struct{})
	go func() {
		g.Serve(ctx, slog.New(slog.DiscardHandler))
		close(ended)
	}()
	stop = func() { cancel(); <-ended }
	t.Cleanup(stop)
	if conn, err = new(net.Dialer).DialContext(ctx, "tcp", g.Addr()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return conn, stop
}

func send(t *testing.T, conn net.Conn, text string) {
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
}

func TestSilentClientsAreDropped(t *testing.T) {
	const short = 200 * time.Millisecond
	for name, c := range map[string]struct {
		timeouts Timeouts
		sent     string
	}{
		"in the header":         {Timeouts{short, time.Hour, time.Hour}, request},
		"between requests":      {Timeouts{time.Hour, short, time.Hour}, request + "\r\n"},
		"in the body":           {Timeouts{time.Hour, time.Hour, short}, request + "Content-Length: 9\r\n\r\npart"},
		"in a body not allowed": {Timeouts{time.Hour, time.Hour, short}, strings.Replace(request, "secret", "guess", 1) + "Content-Length: 9\r\n\r\npart"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn, _ := start(t, c.timeouts, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
			send(t, conn, c.sent)
			// What is sent after the server has hung up is answered with a reset.
			if _, err := io.ReadAll(conn); err != nil && !errors.Is(err, syscall.ECONNRESET) {
				t.Errorf("the connection was not closed: %v", err)
			}
		})
	}
}

func TestClientThatStopsReadingIsDropped(t *testing.T) {
	t.Parallel()
	dropped := make(chan struct{})
	conn, _ := start(t, Timeouts{time.Hour, time.Hour, 200 * time.Millisecond}, func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 1<<16))
		}
		close(dropped)
	})
	send(t, conn, request+"\r\n")
	select {
	case <-dropped:
	case <-time.After(patience):
		t.Error("the handler still writes")
	}
}

func TestStoppingWaitsForHandlers(t *testing.T) {
	t.Parallel()
	entered, returned := make(chan struct{}), false
	conn, stop := start(t, DefaultTimeouts, func(_ http.ResponseWriter, r *http.Request) {
		close(entered)
		<-r.Context().Done()
		time.Sleep(50 * time.Millisecond)
		returned = true
	})
	send(t, conn, request+"\r\n")
	<-entered
	if stop(); !returned {
		t.Error("Serve returned before the handler")
	}
}
