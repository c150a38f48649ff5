package tests

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// hubVariable names the namespace that this process runs in, if inHub has started it.
const hubVariable = "TESTS_HUB"

// inHub reports whether this process is in a hub's namespace, where its own clients reach the
// machines. If not, it runs the test again in a process that is, and takes over its result.
func inHub(t *testing.T) bool {
	t.Helper()
	if os.Getenv(hubVariable) != "" {
		return true
	}
	m := newMachines(t)
	if err := m.drop(nil); err != nil {
		t.Skipf("cutting a network needs nftables: %v", err)
	}
	run := "-test.run=^" + t.Name() + "$"
	if _, subtests, found := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); found {
		run += "/" + subtests
	}
	args := []string{run, "-test.v", "-test.parallel=16"}
	flag.Visit(func(f *flag.Flag) {
		if !strings.HasPrefix(f.Name, "test.") {
			args = append(args, fmt.Sprintf("-%s=%s", f.Name, f.Value))
		}
	})
	self, err := os.Executable()
	wantNoError(t, err)
	cmd, began := commandOf(t.Context(), append(inNamespace(m.hub), self), args), time.Now()
	cmd.Env = append(os.Environ(), hubVariable+"="+m.hub, binaryVariable+"="+binary)
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	wantNoError(t, cmd.Start())
	dismiss := atExit(t, `kill -9 "$0"`, fmt.Sprint(cmd.Process.Pid))
	err = cmd.Wait()
	dismiss()
	used := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	t.Logf("nodes and clients used %.2f of a core", used.Seconds()/time.Since(began).Seconds())
	wantNoError(t, err)
	return false
}

// link is one direction between two nodes, or a node and the clientSide.
type link struct{ from, to int }

// oneWay returns the links from each of some nodes to each of others.
func oneWay(from, to []int) (links []link) {
	for _, a := range from {
		for _, b := range to {
			links = append(links, link{a, b})
		}
	}
	return links
}

func twoWay(a, b []int) []link { return append(oneWay(a, b), oneWay(b, a)...) }

// drop has the bridge lose every packet on these links, and on no others, in one step.
func (m machines) drop(links []link) error {
	var rules strings.Builder
	for _, l := range links {
		fmt.Fprintf(&rules, "ip saddr %s ip daddr %s drop\n", m.address(l.from), m.address(l.to))
	}
	cmd := commandOf(m.t.Context(), inNamespace(m.hub), []string{"nft", "-f", "-"})
	cmd.Stdin = strings.NewReader(fmt.Sprintf(`table bridge %[1]s
		delete table bridge %[1]s
		table bridge %[1]s {
			chain from_nodes { type filter hook prerouting priority 0; %[2]s }
			chain from_clients { type filter hook output priority 0; %[2]s }
		}
		`, m.bridge(), &rules))
	if printed, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("nft: %w: %s", err, printed)
	}
	return nil
}

// wiredCluster has a machine for each node, and links that a test can cut.
type wiredCluster struct {
	*testCluster
	network machines
}

var subnetsUsed atomic.Int32

// startWired starts n nodes in dir, each with its own flags. It needs inHub.
func startWired(t *testing.T, dir string, n int, flags func(node int) []string) wiredCluster {
	t.Helper()
	m := machines{t, os.Getenv(hubVariable), subnetsUsed.Add(1)}
	m.addBridge()
	return wiredCluster{startClusterIn(t, dir, n, func(i int, each *testNode) {
		// Linux shares out CPU by session, so on a busy machine all nodes in one would get the share of one program.
		each.program = slices.Concat([]string{"setsid"}, m.add(fmt.Sprint(m.subnet, "-", i), m.address(i)), []string{binary})
		each.args = slices.Concat(each.args, []string{"--listen", m.address(i) + ":7700", "--http", m.address(i) + ":9870"}, flags(i))
	}), m}
}

// cut replaces the links that are cut.
func (c wiredCluster) cut(links []link) {
	c.t.Helper()
	wantNoError(c.t, c.network.drop(links))
}

func (c wiredCluster) heal() { c.t.Helper(); c.cut(nil) }

// allBut returns the indexes of the other nodes.
func (c wiredCluster) allBut(nodes ...int) (others []int) {
	for i := range c.nodes {
		if !slices.Contains(nodes, i) {
			others = append(others, i)
		}
	}
	return others
}

// wantNoProcess kills the nodes, and waits until nothing at all runs on their machines.
func (c wiredCluster) wantNoProcess() {
	c.t.Helper()
	for _, n := range c.nodes {
		n.signal(c.t, syscall.SIGKILL)
	}
	for i, n := range c.nodes {
		namespace := n.program[len(n.program)-2]
		eventually(c.t, fmt.Sprint("the processes of node ", i, " to end"), func() bool {
			return resultOf(c.t, exec.CommandContext(c.t.Context(), "ip", "netns", "pids", namespace)).succeeded(c.t) == ""
		})
	}
}
