package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// name is the node's ID as `cluster status` prints it.
func (n *testNode) name() string { return ring.Short(n.id) }

func (c *testCluster) members() api.ClusterStatus {
	c.t.Helper()
	return statusOf(c.t, c.ticket)
}

// stateIn is "" for a node that is no member.
func stateIn(status api.ClusterStatus, n *testNode) string {
	if at := slices.IndexFunc(status.Nodes, func(s api.NodeStatus) bool { return s.ID == n.id }); at >= 0 {
		return status.Nodes[at].State
	}
	return ""
}

func (c *testCluster) awaitState(i int, state string) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("node %d to be %s", i, state), func() bool {
		time.Sleep(200 * time.Millisecond) // each look costs a process
		return stateIn(c.members(), c.nodes[i]) == state
	})
}

// newcomer returns a node that will join, and has not started.
func (c *testCluster) newcomer() *testNode {
	n := newNode(c.t, filepath.Join(c.t.TempDir(), "node"), []string{"--join", c.ticket})
	c.nodes = append(c.nodes, n)
	return n
}

func (c *testCluster) join() {
	c.t.Helper()
	n := c.newcomer()
	n.start(c.t)
	n.waitServing(c.t)
}

// follow has commands use the ticket that node i keeps.
func (c *testCluster) follow(i int) { c.ticket = filepath.Join(c.nodes[i].dir, api.TicketFile) }

// awaitDeath waits until a trap has killed the node.
func (n *testNode) awaitDeath(t *testing.T, p trap) {
	t.Helper()
	eventually(t, "the node to die at "+filepath.Base(p.path), func() bool { return p.sprung() && !n.running() })
}

// wantRefused waits until the node has ended by itself, with last words that hold all phrases.
func (n *testNode) wantRefused(t *testing.T, phrases ...string) {
	t.Helper()
	eventually(t, "the node in "+n.dir+" to be refused", func() bool { return !n.running() })
	log := strings.TrimSpace(n.log())
	result{code: n.cmd.ProcessState.ExitCode(), stderr: log[strings.LastIndex(log, "\n")+1:] + "\n"}.refused(t, 1, phrases...)
}

func (n *testNode) send(t *testing.T, s syscall.Signal) {
	t.Helper()
	if err := n.cmd.Process.Signal(s); err != nil {
		t.Fatal(err)
	}
}

// copied returns a node, not started, in a copy of the folder. cp leaves the holes in Badger's files as they are.
func (n *testNode) copied(t *testing.T) *testNode {
	t.Helper()
	twin := newNode(t, filepath.Join(t.TempDir(), "twin"), nil)
	resultOf(t, exec.CommandContext(t.Context(), "cp", "-a", n.dir, twin.dir)).succeeded(t)
	return twin
}

func wipe(t *testing.T, dir string) {
	t.Helper()
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
}

// someFiles are each large enough to have a block.
func someFiles(n int) map[string]string {
	files := map[string]string{}
	for i := range n {
		files[fmt.Sprint("f", i)] = prose(uint64(i), 40<<10)
	}
	return files
}

func (c *testCluster) wantFiles(files map[string]string) {
	c.t.Helper()
	got := c.fetch("/in")
	for name, text := range files {
		if got[name] != text {
			c.t.Errorf("/in/%s has %d bytes that are not the %d that were stored", name, len(got[name]), len(text))
		}
	}
}
