package gateway

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func listen(t *testing.T) *Gateway {
	g, err := Listen("127.0.0.1:0", DefaultTimeouts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { g.Close() })
	g.SetToken("old")
	return g
}

func TestLoginsEnd(t *testing.T) {
	g := listen(t)
	logins, answer := g.Logins(), httptest.NewRecorder()
	admits := func(method, value string) bool {
		r := httptest.NewRequestWithContext(t.Context(), method, "/", nil)
		r.AddCookie(&http.Cookie{Name: cookieName(g.Token().Text), Value: value})
		return logins.Admits(r)
	}
	if !logins.LogIn(answer, httptest.NewRequestWithContext(t.Context(), "POST", "/", nil), "old") {
		t.Fatal("the token does not log in")
	}
	cookie, err := http.ParseSetCookie(answer.Header().Get("Set-Cookie"))
	if g.SetToken("old"); err != nil || !admits("GET", cookie.Value) {
		t.Fatalf("the login does not hold: %v", err)
	}
	if admits("PUT", cookie.Value) || admits("GET", "9"+cookie.Value) || admits("GET", pass("old", time.Now().Unix()-1)) {
		t.Error("a write, a lengthened login or an expired one is let in")
	}
	if g.SetToken("new"); admits("GET", cookie.Value) {
		t.Error("the login outlives its token")
	}
}

func TestOnlyANewTokenCutsRequestsOff(t *testing.T) {
	g, entered := listen(t), make(chan struct{})
	g.Handle("/", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		entered <- struct{}{}
		_, _ = io.Copy(io.Discard, r.Body) // the client sees whether it was cut off
	}), nil)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	go g.Serve(ctx, slog.New(slog.DiscardHandler))
	for _, next := range []string{"old", "new"} {
		body, sender := io.Pipe()
		r, err := http.NewRequestWithContext(ctx, http.MethodPut, "http://"+g.Addr()+"/?delegation=old", body)
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			<-entered
			if g.SetToken(next); next == "old" {
				sender.Close()
			}
			for ctx.Err() == nil {
				if _, err := sender.Write(make([]byte, 4096)); err != nil {
					return
				}
			}
			sender.Close()
		}()
		answer, err := new(http.Transport).RoundTrip(r)
		if err == nil {
			answer.Body.Close()
		}
		if (err != nil) != (next == "new") || ctx.Err() != nil {
			t.Errorf("with the %s token set during an upload, that gave %v", next, err)
		}
	}
}
