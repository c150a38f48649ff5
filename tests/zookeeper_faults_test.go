package tests

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/p2pmr/p2pmr/api/zookeeper/recipes"
)

var zkFaultRounds = flag.Int("zookeeper.faults", 2, "how many nodes TestCoordinationUnderFaults kills or freezes; the first two are the primary")

const zkFaultWriters, zkFaultLockers, zkFaultKeys = 4, 3, 3

// zkFaultState is a node's data and version.
type zkFaultState struct {
	value   string
	version int32
}

// zkFaultCall is a sync and a read, or else a write if the node has that version.
type zkFaultCall struct {
	key  int
	read bool
	zkFaultState
}

type zkFaultAnswer struct {
	zkFaultState
	refused, unknown bool
}

var zkFaultModel = porcupine.Model{
	Init:      func() any { return zkFaultState{} },
	Partition: partitionBy(func(in zkFaultCall) int { return in.key }),
	// A write with an unknown outcome never returned, so the checker may also place it last.
	Step: func(state, input, output any) (bool, any) {
		now, in, out := state.(zkFaultState), input.(zkFaultCall), output.(zkFaultAnswer)
		switch {
		case in.read:
			return out.zkFaultState == now, now
		case in.version != recipes.AnyVersion && in.version != now.version:
			return out.refused || out.unknown, now
		}
		return out.unknown || !out.refused && out.version == now.version+1, zkFaultState{in.value, now.version + 1}
	},
}

// zkFaultLoad is sessions that write, read and take a lock, and note what they were told.
type zkFaultLoad struct {
	t        *testing.T
	began    time.Time
	root     string // the node that holds "keys"
	stopped  atomic.Bool
	progress [zkFaultWriters + zkFaultLockers]atomic.Int64 // writes that were acknowledged, or locks granted
	holders  atomic.Int32
	token    atomic.Int64

	mu      sync.Mutex
	history []porcupine.Operation
	made    []string // nodes whose creation was acknowledged
}

func (l *zkFaultLoad) do(s *recipes.Session, in zkFaultCall) (out zkFaultAnswer, err error) {
	ctx, path, start := l.t.Context(), fmt.Sprint(l.root, "/keys/", in.key), time.Since(l.began)
	var node recipes.Node
	if !in.read {
		node.Stat, err = s.Set(ctx, path, []byte(in.value), in.version)
	} else if err = s.Sync(ctx); err == nil {
		node, err = s.Get(ctx, path)
	}
	end := time.Since(l.began)
	out = zkFaultAnswer{zkFaultState{string(node.Data), node.Version}, errors.Is(err, recipes.ErrBadVersion), errors.Is(err, recipes.ErrUnknown)}
	if out.unknown {
		end = math.MaxInt64
	} else if err != nil && !out.refused {
		return out, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.history = append(l.history, porcupine.Operation{Input: in, Output: out, Call: int64(start), Return: int64(end)})
	return out, nil
}

// write reads a key, writes it, and makes a node of its own.
func (l *zkFaultLoad) write(s *recipes.Session, rng *rand.Rand, name string) (done bool, err error) {
	key := rng.IntN(zkFaultKeys)
	seen, err := l.do(s, zkFaultCall{key: key, read: true})
	if err != nil {
		return false, err
	}
	if rng.IntN(2) == 0 {
		seen.version = recipes.AnyVersion
	}
	if _, err := l.do(s, zkFaultCall{key, false, zkFaultState{name, seen.version}}); err != nil {
		return false, err
	}
	if _, err := s.Create(l.t.Context(), "/made/"+name, nil, recipes.Persistent); errors.Is(err, recipes.ErrUnknown) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.made = append(l.made, name)
	return true, nil
}

// hold takes the lock, and keeps it for the length of a call.
func (l *zkFaultLoad) hold(s *recipes.Session, _ *rand.Rand, _ string) (done bool, err error) {
	ctx := l.t.Context()
	lock, err := s.Lock(ctx, "/lock", recipes.LockOptions{})
	if err != nil {
		return false, err
	}
	if holders, last := l.holders.Add(1), l.token.Swap(lock.Token); holders != 1 || last >= lock.Token {
		l.t.Errorf("the lock has %d holders, and the token %d after %d", holders, lock.Token, last)
	}
	err = s.Sync(ctx)
	l.holders.Add(-1)
	return true, errors.Join(err, lock.Err(), lock.Unlock(ctx))
}

// carriesOn waits until every session has both begun and finished some work, and says how long that took.
func (l *zkFaultLoad) carriesOn() time.Duration {
	began := time.Now()
	var goals []int64
	for i := range l.progress {
		goals = append(goals, l.progress[i].Load()+2)
	}
	for i, goal := range goals {
		eventually(l.t, "every session to carry on", func() bool { return l.t.Failed() || l.progress[i].Load() >= goal })
	}
	if l.t.Failed() {
		l.t.FailNow()
	}
	return time.Since(began)
}

// zkFaultPrimary returns the index of the node that says that it leads.
func zkFaultPrimary(c *testCluster, servers recipes.Servers) (primary int) {
	eventually(c.t, "a primary", func() bool {
		primary = slices.IndexFunc(c.nodes, func(n *testNode) bool {
			conn, err := servers.Dial(c.t.Context(), n.id)
			if err != nil {
				return false
			}
			defer conn.Close()
			_, _ = io.WriteString(conn, "srvr") // a failure leaves no answer
			answer, _ := io.ReadAll(conn)
			return strings.Contains(string(answer), "Mode: leader")
		})
		return primary >= 0
	})
	return primary
}

// zkFaultStarting makes a session start on one node, and counts its connections.
func zkFaultStarting(servers recipes.Servers, first string, dials *atomic.Int64) recipes.Servers {
	return recipes.Servers{List: servers.List, Dial: func(ctx context.Context, node string) (net.Conn, error) {
		if dials.Add(1); first != "" {
			node, first = first, ""
		}
		return servers.Dial(ctx, node)
	}}
}

func TestCoordinationUnderFaults(t *testing.T) {
	t.Parallel()
	c, ctx := startCluster(t, 3), t.Context()
	l, servers := &zkFaultLoad{t: t, began: time.Now()}, lockServers(t, c)
	judge := lockSession(t, servers, recipes.MaxTimeout)
	wantNoError(t, errors.Join(judge.Ensure(ctx, "/made"), judge.Ensure(ctx, "/members")))
	for key := range zkFaultKeys {
		wantNoError(t, judge.Ensure(ctx, fmt.Sprint("/keys/", key)))
	}
	var clients sync.WaitGroup
	var dials atomic.Int64
	var ids []int64
	t.Cleanup(clients.Wait)
	for i := range l.progress {
		s := lockSession(t, zkFaultStarting(servers, c.nodes[i%len(c.nodes)].id, &dials), recipes.MaxTimeout)
		lockMust(s.Create(ctx, fmt.Sprint("/members/", i), nil, recipes.Ephemeral))(t)
		work, rng := l.write, rand.New(rand.NewPCG(uint64(i), 0))
		if ids = append(ids, s.ID()); i >= zkFaultWriters {
			work = l.hold
		}
		clients.Go(func() {
			for n := 0; !l.stopped.Load() && ctx.Err() == nil; n++ {
				if done, err := work(s, rng, fmt.Sprint(i, ".", n)); err != nil && ctx.Err() == nil {
					t.Errorf("session %d: %v", i, err)
					return
				} else if done {
					l.progress[i].Add(1)
				}
				time.Sleep(5 * time.Millisecond)
			}
		})
	}
	l.carriesOn()
	dials.Store(0)
	rng := rand.New(rand.NewPCG(1, 0))
	for round := range *zkFaultRounds {
		primary := zkFaultPrimary(c, servers)
		victim, signal := primary, []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP}[round%2]
		if round >= 2 && rng.IntN(2) == 0 {
			victim = rng.IntN(len(c.nodes))
		}
		wantNoError(t, c.nodes[victim].cmd.Process.Signal(signal))
		outage := l.carriesOn()
		t.Logf("node %d (primary: %v) %v: every session works again after %v", victim, victim == primary, signal, outage.Round(time.Millisecond))
		carriedOn(t, "every session worked", outage)
		if signal == syscall.SIGKILL {
			c.restart(victim)
		} else {
			wantNoError(t, c.nodes[victim].cmd.Process.Signal(syscall.SIGCONT))
		}
		l.carriesOn()
	}
	l.stopped.Store(true)
	clients.Wait()
	if dials.Load() == 0 {
		t.Error("no session had to move")
	}
	l.judge(ctx, judge, ids)
}

// judge checks the tree and the history, once the load has stopped.
func (l *zkFaultLoad) judge(ctx context.Context, s *recipes.Session, ids []int64) {
	t := l.t
	for key := range zkFaultKeys {
		lockMust(l.do(s, zkFaultCall{key: key, read: true}))(t)
	}
	if verdict := porcupine.CheckOperationsTimeout(zkFaultModel, l.history, patience); verdict != porcupine.Ok {
		t.Errorf("the history of %d operations is not linearizable: %s", len(l.history), verdict)
	}
	kept := lockMust(s.Children(ctx, "/made"))(t)
	for _, name := range l.made {
		if _, found := slices.BinarySearch(kept, name); !found {
			t.Errorf("the acknowledged node %s is lost", name)
		}
	}
	for i, id := range ids {
		if node, err := s.Get(ctx, fmt.Sprint("/members/", i)); err != nil || node.EphemeralOwner != id {
			t.Errorf("the ephemeral node of session %d gives %+v, %v", i, node, err)
		}
	}
	if left := lockMust(s.Children(ctx, "/lock"))(t); len(left) > 0 {
		t.Errorf("the lock has the orphans %q", left)
	}
	t.Logf("%d operations, %d creates", len(l.history), len(l.made))
}
