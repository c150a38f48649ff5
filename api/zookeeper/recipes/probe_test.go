package recipes

import (
	"context"
	"io"
	"net"
	"testing"
)

func TestMovingSessionPassesOverSilentServers(t *testing.T) {
	s := &Session{life: t.Context()}
	s.timeout.Store(int64(MaxTimeout))
	r := &route{session: s, turn: -1, Servers: Servers{
		List: func() []string { return []string{"frozen", "down", "awake"} },
		Dial: func(_ context.Context, server string) (net.Conn, error) {
			near, far := net.Pipe()
			switch server {
			case "down":
				return nil, net.ErrClosed
			case "awake":
				go func() { _, _ = io.Copy(far, far) }()
			}
			return near, nil
		},
	}}
	r.Connected()
	if server, _ := r.Next(); server != "awake" {
		t.Errorf("it went to the server that is %s", server)
	}
}
