package tests

import (
	"bufio"
	"errors"
	"os"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/p2pmr/p2pmr/api/zookeeper/recipes"
	"github.com/p2pmr/p2pmr/node"
)

// lockKazoo says whether it could take the lock at once, then waits for it, and holds it until its input ends.
const lockKazoo = `
import sys
from kazoo.client import KazooClient
client = KazooClient(sys.argv[1])
client.start(60)
lock = client.Lock("/kazoo", "python")
print(lock.acquire(blocking=False), flush=True)
print(lock.acquire(), flush=True)
sys.stdin.read()
client.stop()
`

func lockAddress(c *testCluster) string {
	info, _ := node.Serving(c.nodes[0].dir, c.nodes[0].cmd.Process.Pid) // no address fails the test
	return info.ZooKeeper
}

func lockWithKazoo(t *testing.T, c *testCluster) {
	python := os.Getenv("TABLES_PYTHON")
	if python == "" {
		t.Skip("TABLES_PYTHON does not name a Python that has kazoo")
	}
	ctx, s := t.Context(), lockSession(t, lockServers(t, c), 0)
	ours := lockMust(s.Lock(ctx, "/kazoo", recipes.LockOptions{}))(t)
	c.program = []string{python, "-c", lockKazoo}
	cmd := c.command(lockAddress(c))
	in, out := lockMust(cmd.StdinPipe())(t), bufio.NewReader(lockMust(cmd.StdoutPipe())(t))
	wantNoError(t, cmd.Start())
	if got := lockLine(t, out); got != "False" {
		t.Fatalf("kazoo's try at a lock that is held gives %s", got)
	}
	wantNoError(t, ours.Unlock(ctx))
	lockLine(t, out)
	var holder recipes.Holder
	lockMust(s.Lock(ctx, "/kazoo", recipes.LockOptions{Waiting: func(h recipes.Holder) { holder, _ = h, in.Close() }}))(t)
	if err := errors.Join(cmd.Process.Kill(), cmd.Wait()); holder.Label != "python" {
		t.Errorf("the lock was had after waiting for %v (%v)", holder, err)
	}
}

// lockWithGoZooKeeper uses that library's recipe, whose nodes are named as Curator's.
func lockWithGoZooKeeper(t *testing.T, c *testCluster) {
	ctx, s := t.Context(), lockSession(t, lockServers(t, c), 0)
	conn, _, err := zk.Connect([]string{lockAddress(c)}, recipes.MaxTimeout, zk.WithLogInfo(false))
	defer lockMust(conn, err)(t).Close()
	theirs := zk.NewLock(conn, "/go", zk.WorldACL(zk.PermAll))
	wantNoError(t, theirs.Lock())
	if _, err := s.Lock(ctx, "/go", recipes.LockOptions{NoWait: true}); !errors.Is(err, recipes.ErrHeld) {
		t.Fatalf("a lock that is held gives %v", err)
	}
	wantNoError(t, theirs.Unlock())
	ours, got := lockMust(s.Lock(ctx, "/go", recipes.LockOptions{}))(t), make(chan error)
	go func() { got <- errors.Join(theirs.Lock(), ours.Err()) }()
	eventually(t, "the other to queue", func() bool { return len(lockMust(s.Children(ctx, "/go"))(t)) == 3 })
	wantNoError(t, ours.Unlock(ctx))
	if err := <-got; !errors.Is(err, recipes.ErrReleased) {
		t.Errorf("the other had the lock while ours gave %v", err)
	}
}
