package ensemble

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

type request = znode.Request

const patience = time.Minute

var (
	open  = []znode.ACL{{Perms: 31, Identity: znode.Identity{Scheme: "world", ID: "anyone"}}}
	quiet = slog.New(slog.DiscardHandler)
)

func create(path string, flags int32) request {
	return request{Op: znode.Create, Path: path, ACL: open, Flags: flags}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func background(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() { cancel(); running.Wait() }
}

// start runs a node's part until the test ends, or stop is called.
func start(t testing.TB, member Member) (e *Ensemble, stop func()) {
	e = New(member, quiet)
	stop = background(e.Run)
	t.Cleanup(stop)
	return e, stop
}

// unlisted is a node that calls others, and is never called.
type unlisted struct{ Member }

func (unlisted) RegisterService(*grpc.ServiceDesc, any) {}

// client is a connection. What it is sent is a znode.Reply or a znode.Event.
type client struct {
	znode.Session
	t    testing.TB
	sent chan any
}

func (c *client) Reply(r *znode.Reply) { c.sent <- *r }
func (c *client) Event(e znode.Event)  { c.sent <- e }
func (c *client) Close()               { close(c.sent) }

func dial(t testing.TB, e *Ensemble, hello znode.Hello) (c *client, err error) {
	c = &client{t: t, sent: make(chan any, 2*maxQueue)}
	for end, again := time.Now().Add(patience), true; again; again = errors.Is(err, ErrUnavailable) && time.Now().Before(end) {
		c.Session, err = e.Connect(t.Context(), hello, c)
	}
	return c, err
}

func connect(t testing.TB, e *Ensemble, hello znode.Hello) *client {
	t.Helper()
	c, err := dial(t, e, hello)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func (c *client) send(requests ...request) {
	c.t.Helper()
	for _, r := range requests {
		if err := c.Submit(c.t.Context(), &r); err != nil {
			c.t.Fatal(err)
		}
	}
}

// next is nil once the connection is closed.
func (c *client) next() any {
	select {
	case sent := <-c.sent:
		return sent
	case <-time.After(patience):
		c.t.Fatal("nothing came")
		return nil
	}
}

func (c *client) reply() znode.Reply {
	c.t.Helper()
	sent := c.next()
	reply, ok := sent.(znode.Reply)
	if !ok {
		c.t.Fatalf("got %+v in place of a reply", sent)
	}
	return reply
}

func (c *client) do(r request) znode.Reply {
	c.t.Helper()
	c.send(r)
	return c.reply()
}

// current answers a read that no earlier write escapes.
func (c *client) current(r request) znode.Reply {
	c.t.Helper()
	c.do(request{Op: znode.Sync, Path: "/"})
	return c.do(r)
}

func (c *client) expect(kind znode.EventType, path string) {
	c.t.Helper()
	sent := c.next()
	if e, _ := sent.(znode.Event); e.Type != kind || e.Path != path {
		c.t.Fatalf("got %+v, want event %d of %s", sent, kind, path)
	}
}
