// Package gateway is a node's HTTP server. A route on it asks for the cluster's token unless it is added as open.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/api/ingress"
)

// Timeouts bound how long a silent client keeps a connection. None bounds a transfer that moves.
type Timeouts struct {
	// Header is for a request's line and headers, and Idle for the next request to begin.
	Header, Idle time.Duration
	// Stall is for each piece of a body, in either direction.
	Stall time.Duration
}

// DefaultTimeouts leave time for a client that computes what it uploads as it goes.
var DefaultTimeouts = Timeouts{Header: 10 * time.Second, Idle: 2 * time.Minute, Stall: 5 * time.Minute}

// grace is how long requests may go on once the node is stopping.
const grace = 2 * time.Second

// Refusal answers a request that lacks the token, with status 401 in its route's own format.
type Refusal func(w http.ResponseWriter, sentence string)

// Gateway is a bound port and its routes.
type Gateway struct {
	// A new token cuts off the requests that the old one let in.
	ingress.Keeper

	listener net.Listener
	timeouts Timeouts
	mux      http.ServeMux
	wrapped  http.Handler // the mux, inside whatever Wrap has put round it
	// serving is read-locked by each request, so that Serve can wait for the last one.
	serving sync.RWMutex
}

// Listen binds HOST:PORT. Requests wait until Serve, and all are refused until SetToken.
func Listen(address string, timeouts Timeouts) (*Gateway, error) {
	listener, err := Bind("HTTP", address, 9870)
	if err != nil {
		return nil, err
	}
	g := &Gateway{listener: listener, timeouts: timeouts}
	g.wrapped = &g.mux
	return g, nil
}

// Bind opens the port of a protocol whose flag is its name in lower case.
func Bind(protocol, address string, usualPort int) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
	if flag := "--" + strings.ToLower(protocol); errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("the address %s is in use; stop the program that has it, or choose another port with %s", address, flag)
	} else if err != nil {
		return nil, fmt.Errorf("cannot serve %s on %s (%w); give %s an address of this machine, such as 127.0.0.1:%d", protocol, address, errors.Unwrap(err), flag, usualPort)
	}
	return listener, nil
}

// Addr returns the HOST:PORT that is bound.
func (g *Gateway) Addr() string { return g.listener.Addr().String() }

// Handle adds a route, by a pattern of http.ServeMux.
func (g *Gateway) Handle(pattern string, handler http.Handler, refuse Refusal) {
	g.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		if token := g.Token(); shows(r, token) {
			serveUnder(token, handler, w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer realm="p2pmr"`)
		refuse(w, "the token is missing or wrong; send what the file named token in a node's data folder holds, as a bearer header or as delegation=TOKEN")
	})
}

// HandleOpen adds a route that asks for no token, and so must give away nothing.
func (g *Gateway) HandleOpen(pattern string, handler http.Handler) { g.mux.Handle(pattern, handler) }

// Wrap puts a handler round all routes. It must precede Serve.
func (g *Gateway) Wrap(wrap func(http.Handler) http.Handler) { g.wrapped = wrap(g.wrapped) }

var slashes = regexp.MustCompile(`//+`)

func (g *Gateway) route(w http.ResponseWriter, r *http.Request) {
	if !g.serving.TryRLock() {
		panic(http.ErrAbortHandler)
	}
	defer g.serving.RUnlock()
	// A URL may hold the token, and an answer whatever a user has stored.
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("X-Content-Type-Options", "nosniff")

	r = r.WithContext(r.Context()) // a copy, since the server looks at its own Body afterwards
	if r.ContentLength != 0 {
		r.Body = watchBody(w, r.Body, g.timeouts.Stall)
	}
	// The mux would answer with a redirect, which an uploading client takes for that of WebHDFS.
	if strings.Contains(r.URL.Path, "//") {
		r.URL.Path, r.URL.RawPath = slashes.ReplaceAllString(r.URL.Path, "/"), ""
	}
	g.wrapped.ServeHTTP(w, r)
}

// Serve answers requests until ctx ends. When it returns, no handler runs.
func (g *Gateway) Serve(ctx context.Context, log *slog.Logger) {
	requests, cutOff := context.WithCancel(context.WithoutCancel(ctx))
	server := &http.Server{
		Handler:           http.HandlerFunc(g.route),
		BaseContext:       func(net.Listener) context.Context { return requests },
		ConnContext:       withConn,
		ReadHeaderTimeout: g.timeouts.Header,
		IdleTimeout:       g.timeouts.Idle,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(watchedListener{g.listener, g.timeouts.Stall}) }()
	select {
	case err := <-ended:
		log.Error("the HTTP gateway has stopped; restart the node", "error", err)
	case <-ctx.Done():
	}
	waiting, cancel := context.WithTimeout(requests, grace)
	defer cancel()
	_ = server.Shutdown(waiting) // what outlasts the grace is cut off next
	cutOff()
	_ = server.Close() // can fail only for the listener, which is closed
	g.serving.Lock()
}

// Close frees the port, whether or not Serve has run.
func (g *Gateway) Close() error {
	if err := g.listener.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
