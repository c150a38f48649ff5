package recipes

import (
	"context"
	"io"
	"time"
)

// headStart is how long a server has to show that it runs, before the next one is asked too.
const headStart = 200 * time.Millisecond

// firstAwake returns the place of the first server, from r.turn on, that answers at all. A frozen one
// takes connections, and to wait there for a session would cost all of a session's patience.
func (r *route) firstAwake(servers []string) (turn int) {
	ctx, cancel := context.WithTimeout(r.session.life, r.session.patience())
	defer cancel()
	awake, failed := make(chan int, len(servers)), make(chan struct{}, len(servers))
	for asked, failures := 0, 0; failures < len(servers); {
		if asked < len(servers) {
			go func(turn int) {
				if r.answers(ctx, servers[turn%len(servers)]) {
					awake <- turn
				} else {
					failed <- struct{}{}
				}
			}(r.turn + asked)
			asked++
		}
		select {
		case turn := <-awake:
			return turn
		case <-failed:
			failures++
		case <-time.After(headStart):
		}
	}
	return r.turn
}

func (r *route) answers(ctx context.Context, server string) bool {
	conn, err := r.Dial(ctx, server)
	if err != nil {
		return false
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })() // which ends the calls below
	if _, err = io.WriteString(conn, "ruok"); err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	return err == nil
}
