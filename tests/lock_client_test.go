package tests

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/zookeeper/recipes"
)

// lockMust takes the results of a call that has to succeed.
func lockMust[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func lockServers(t *testing.T, c *testCluster) recipes.Servers {
	t.Helper()
	return c.sub(t).client().CoordinationServers()
}

func lockSession(t *testing.T, servers recipes.Servers, timeout time.Duration) *recipes.Session {
	t.Helper()
	s := lockMust(recipes.Open(t.Context(), servers, timeout))(t)
	t.Cleanup(s.Close)
	return s
}

// lockFaulty is a connection that breaks when its test says so of the bytes that have just arrived.
type lockFaulty struct {
	net.Conn
	breaks func(arrived []byte) bool
}

func (f lockFaulty) Read(p []byte) (int, error) {
	n, err := f.Conn.Read(p)
	if f.breaks(p[:n]) {
		return 0, errors.Join(net.ErrClosed, f.Close())
	}
	return n, err
}

func lockBreaking(servers recipes.Servers, breaks func([]byte) bool) recipes.Servers {
	return recipes.Servers{List: servers.List, Dial: func(ctx context.Context, node string) (net.Conn, error) {
		conn, err := servers.Dial(ctx, node)
		return lockFaulty{conn, breaks}, err
	}}
}

// lockFollow returns a function that waits for a watch's next value.
func lockFollow[T any](t *testing.T, watch iter.Seq2[T, error]) func() T {
	next, stop := iter.Pull2(watch)
	t.Cleanup(stop)
	return func() T {
		t.Helper()
		value, err, _ := next()
		return lockMust(value, err)(t)
	}
}

func lockNodes(t *testing.T, c *testCluster) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	servers := lockServers(t, c)
	s, other := lockSession(t, servers, 0), lockSession(t, servers, 0)
	node, children := lockFollow(t, other.Watch(ctx, "/app/x/n")), lockFollow(t, other.WatchChildren(ctx, "/app/x"))
	if node() != nil || children() != nil {
		t.Error("nodes are seen before they are made")
	}
	wantNoError(t, s.Ensure(ctx, "/app/x"))
	large := bytes.Repeat([]byte("0123456789"), 90_000)
	lockMust(s.Create(ctx, "/app/x/n", large, recipes.Ephemeral))(t)
	if n, names := node(), children(); !bytes.Equal(n.Data, large) || n.EphemeralOwner != s.ID() || !slices.Equal(names, []string{"n"}) {
		t.Errorf("the watches see %+v and %q", n.Stat, names)
	}
	if _, err := s.Set(ctx, "/app/x/n", nil, 5); !errors.Is(err, recipes.ErrBadVersion) {
		t.Errorf("a wrong version gives %v", err)
	}
	if _, err := s.Set(ctx, "/app/x/n", make([]byte, 2<<20), 0); err == nil || errors.Is(err, api.ErrUnknown) {
		t.Errorf("too much data gives %v", err)
	}
	lockMust(s.Set(ctx, "/app/x/n", []byte("new"), 0))(t)
	if n := node(); string(n.Data) != "new" {
		t.Errorf("the watch sees %+v", n.Stat)
	}
	s.Close()
	if node() != nil || len(children()) > 0 {
		t.Error("an ephemeral node outlives its session")
	}
	if _, err := s.Get(ctx, "/app"); !errors.Is(err, recipes.ErrClosed) {
		t.Errorf("a closed session gives %v", err)
	}
}

func lockElection(t *testing.T, c *testCluster) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	s := lockSession(t, lockServers(t, c), 0)
	leader := lockFollow(t, s.WatchLeader(ctx, "/vote"))
	if got := leader(); got != nil {
		t.Errorf("%v leads before any campaign", got)
	}
	first := lockMust(s.Campaign(ctx, "/vote", "a"))(t)
	if got := leader(); *got != first.Holder || got.Label != "a" {
		t.Errorf("%v leads, not %v", got, first.Holder)
	}
	impatient, giveUp := context.WithCancel(ctx)
	if _, err := s.Lock(impatient, "/vote", recipes.LockOptions{Waiting: func(recipes.Holder) { giveUp() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("one who gives up gets %v", err)
	}
	second := lockMust(s.Lock(ctx, "/vote", recipes.LockOptions{Label: "b", Waiting: func(recipes.Holder) { wantNoError(t, first.Unlock(ctx)) }}))(t)
	if got := leader(); *got != second.Holder || got.Token <= first.Token || !errors.Is(first.Err(), recipes.ErrReleased) {
		t.Errorf("%v leads after %v, whose lock gives %v", got, first.Holder, first.Err())
	}
	wantNoError(t, second.Unlock(ctx))
	if got := lockMust(s.Leader(ctx, "/vote"))(t); got != nil {
		t.Errorf("%v leads after all have resigned", got)
	}
}

func lockLostReplies(t *testing.T, c *testCluster) {
	var lost atomic.Bool
	// Only the reply to the create holds the whole path of a contender's node.
	s := lockSession(t, lockBreaking(lockServers(t, c), func(arrived []byte) bool {
		return bytes.Contains(arrived, []byte("/unanswered/_c_")) && lost.CompareAndSwap(false, true)
	}), 0)
	lock := lockMust(s.Lock(t.Context(), "/unanswered", recipes.LockOptions{NoWait: true}))(t)
	if names := lockMust(s.Children(t.Context(), "/unanswered"))(t); !lost.Load() || len(names) != 2 {
		t.Errorf("a reply was lost: %v; the lock has the nodes %q, where a contender has two", lost.Load(), names)
	}
	wantNoError(t, lock.Unlock(t.Context()))
	if names := lockMust(s.Children(t.Context(), "/unanswered"))(t); len(names) > 0 {
		t.Errorf("%q are left", names)
	}
}

func lockCutOff(t *testing.T, c *testCluster) {
	var cut atomic.Bool
	servers := lockServers(t, c)
	dial := servers.Dial
	fragile := lockBreaking(recipes.Servers{List: servers.List, Dial: func(ctx context.Context, node string) (net.Conn, error) {
		if cut.Load() {
			return nil, net.ErrClosed
		}
		return dial(ctx, node)
	}}, func([]byte) bool { return cut.Load() })
	s := lockSession(t, fragile, recipes.MinTimeout)
	first := lockMust(s.Lock(t.Context(), "/cut", recipes.LockOptions{}))(t)
	cut.Store(true)
	lockMust(lockSession(t, servers, 0).Lock(t.Context(), "/cut", recipes.LockOptions{}))(t)
	if cause, early := context.Cause(first.Context()), time.Until(s.Expiry()); !errors.Is(cause, recipes.ErrSessionLost) || early > 0 {
		t.Errorf("another has the lock %v before the holder's expiry, and the holder knows only: %v", early, cause)
	}
}
