package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/dht/dhttest"
	"github.com/p2pmr/p2pmr/node"
)

// patience bounds every wait. It is generous, since only a failing test waits it out.
const patience = 2 * time.Minute

// eventually waits until holds does.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > patience {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// atExit runs a shell command, with args as $0 and on, when the test ends or its process dies.
// dismiss cancels that.
func atExit(t *testing.T, command string, args ...string) (dismiss func()) {
	t.Helper()
	guard := exec.Command("/bin/sh", append([]string{"-c", "read -r _; " + command}, args...)...) //nolint:noctx // It must outlive the test.
	guard.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := guard.StdinPipe()
	if err == nil {
		err = guard.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	release := sync.OnceFunc(func() {
		_ = pipe.Close()
		_ = guard.Wait() // fails if it was dismissed
	})
	t.Cleanup(release)
	return func() {
		_ = guard.Process.Kill()
		release() // or each restart of a node would leave two files open
	}
}

// testNode is a `p2pmr node` process, and its data folder.
type testNode struct {
	id, dir string
	addrs   []string
	args    []string
	program []string // as in testCluster
	cmd     *exec.Cmd
	ended   chan struct{}
}

// startNode runs a node in dir, and waits until it serves. Its log is shown if the test fails.
func startNode(t *testing.T, dir string, args ...string) *testNode {
	t.Helper()
	n := newNode(t, dir, args)
	n.start(t)
	n.waitServing(t)
	return n
}

func newNode(t *testing.T, dir string, args []string) *testNode {
	n := &testNode{dir: dir, args: args}
	t.Cleanup(func() {
		if t.Failed() {
			log := n.log()
			t.Logf("the log of node %s in %s ends:\n%s", n.id, dir, log[max(0, len(log)-16<<10):])
		}
	})
	return n
}

func (n *testNode) log() string {
	text, _ := os.ReadFile(n.dir + ".log")
	return string(text)
}

func (n *testNode) start(t *testing.T) {
	t.Helper()
	log, err := os.OpenFile(n.dir+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd, ended := commandOf(t.Context(), n.program, append([]string{"node", "--dir", n.dir}, n.args...)), make(chan struct{})
	cmd.Stdout, cmd.Stderr, cmd.Env = log, log, append(os.Environ(), "CRASH_DIR="+n.dir+".crash")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { <-ended })
	dismiss := atExit(t, `kill -9 "$0"`, fmt.Sprint(cmd.Process.Pid))
	go func() {
		_ = cmd.Wait() // signal returns the status
		dismiss()
		close(ended)
	}()
	n.cmd, n.ended = cmd, ended
}

func (n *testNode) waitServing(t *testing.T) {
	t.Helper()
	eventually(t, "the node in "+n.dir+" to serve", func() bool {
		if !n.running() {
			t.Fatalf("the node in %s ended with %s", n.dir, n.cmd.ProcessState)
		}
		info, serving := node.Serving(n.dir, n.cmd.Process.Pid)
		if serving {
			n.id, n.addrs = info.ID, info.Addrs
		}
		return serving
	})
}

func (n *testNode) running() bool {
	select {
	case <-n.ended:
		return false
	default:
		return true
	}
}

// signal ends the node, and returns its exit status.
func (n *testNode) signal(t *testing.T, s os.Signal) int {
	t.Helper()
	_ = n.cmd.Process.Signal(s) // fails if it has ended
	eventually(t, "the node in "+n.dir+" to end", func() bool { return !n.running() })
	if n.program == nil && len(n.addrs) > 0 {
		dhttest.HoldPort(t, n.addrs[0]) // or another test's node might answer there
	}
	return n.cmd.ProcessState.ExitCode()
}

// testCluster is node processes on loopback. nodes[0] founded it.
type testCluster struct {
	t     *testing.T
	nodes []*testNode
	// ticket is a ticket file that names every node.
	ticket string
	// workDir is where commands run. It starts empty, and a test may change it.
	workDir string
	// program, if set, is the words that stand in for the p2pmr binary.
	program []string
}

// startCluster starts n nodes, each with the given flags, and waits until they are settled.
func startCluster(t *testing.T, n int, flags ...string) *testCluster {
	t.Helper()
	return startClusterIn(t, t.TempDir(), n, func(_ int, each *testNode) { each.args = append(each.args, flags...) })
}

// startClusterIn is startCluster with its nodes in dir. prepare may change each before it starts.
func startClusterIn(t *testing.T, dir string, n int, prepare func(int, *testNode)) *testCluster {
	t.Helper()
	c := &testCluster{t: t, ticket: filepath.Join(dir, "node0", api.TicketFile), workDir: t.TempDir()}
	for i := range n {
		entry := []string{"--join", c.ticket}
		if i == 0 {
			entry = []string{"--init"}
		}
		c.nodes = append(c.nodes, newNode(t, filepath.Join(dir, fmt.Sprint("node", i)), entry))
		prepare(i, c.nodes[i])
		if c.nodes[i].start(t); i == 0 {
			c.nodes[i].waitServing(t)
		}
	}
	for _, joiner := range c.nodes[1:] {
		joiner.waitServing(t)
	}
	c.waitSettled()
	ticket := c.must("cluster", "ticket")
	c.ticket = filepath.Join(dir, api.TicketFile)
	if err := os.WriteFile(c.ticket, []byte(ticket), 0o600); err != nil {
		t.Fatal(err)
	}
	return c
}

// sub returns the cluster for a subtest.
func (c *testCluster) sub(t *testing.T) *testCluster {
	own := *c
	own.t = t
	return &own
}

// command returns a p2pmr command, not yet started, that uses the cluster.
func (c *testCluster) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	c.t.Cleanup(cancel)
	cmd := commandOf(ctx, c.program, args)
	cmd.Dir, cmd.Env = c.workDir, append(os.Environ(), "P2PMR_CLUSTER="+c.ticket)
	return cmd
}

func commandOf(ctx context.Context, program, args []string) *exec.Cmd {
	if program == nil {
		program = []string{binary}
	}
	return exec.CommandContext(ctx, program[0], slices.Concat(program[1:], args)...)
}

func (c *testCluster) run(args ...string) result {
	c.t.Helper()
	return resultOf(c.t, c.command(args...))
}

// must returns the stdout of a command that has to succeed.
func (c *testCluster) must(args ...string) string {
	c.t.Helper()
	return c.run(args...).succeeded(c.t)
}

// kill sends SIGKILL to a node, and waits for its end.
func (c *testCluster) kill(i int) {
	c.t.Helper()
	c.nodes[i].signal(c.t, syscall.SIGKILL)
}

// restart runs a node again, after killing it if need be, and waits until it serves.
func (c *testCluster) restart(i int) {
	c.t.Helper()
	c.kill(i)
	c.nodes[i].start(c.t)
	c.nodes[i].waitServing(c.t)
}

// waitSettled waits until the cluster is settled and reaches every node that runs.
func (c *testCluster) waitSettled() {
	c.t.Helper()
	eventually(c.t, "the cluster to settle", func() bool {
		r := c.run("cluster", "status", "--json")
		if r.code != 0 {
			return false
		}
		status := decodeJSON[api.ClusterStatus](c.t, r.stdout)
		return status.Settled && !slices.ContainsFunc(c.nodes, func(n *testNode) bool { return n.running() && !reaches(status, n.id) })
	})
}

func reaches(status api.ClusterStatus, id string) bool {
	return slices.ContainsFunc(status.Nodes, func(n api.NodeStatus) bool { return n.ID == id && n.Reachable })
}

func decodeJSON[T any](t *testing.T, text string) T {
	t.Helper()
	var v T
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return v
}
