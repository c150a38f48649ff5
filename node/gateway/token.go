package gateway

import (
	"context"
	"net"
	"net/http"
	"strings"

	"github.com/p2pmr/p2pmr/api/ingress"
)

func shows(r *http.Request, token *ingress.Token) bool {
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token.Is(bearer)
	}
	return token.Is(r.URL.Query().Get("delegation"))
}

type connKey struct{}

func withConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, connKey{}, conn)
}

// serveUnder runs a handler for as long as the token holds.
func serveUnder(token *ingress.Token, handler http.Handler, w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(token.Replaced, func() {
		if conn, ok := ctx.Value(connKey{}).(net.Conn); ok {
			_ = conn.Close() // the client may have been first
		}
		cancel()
	})()
	handler.ServeHTTP(w, r.WithContext(ctx))
}
