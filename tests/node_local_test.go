package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/node"
	"github.com/p2pmr/p2pmr/node/datadir"
)

// localPIDs returns the processes that hold the node folders of a local cluster.
func localPIDs(t *testing.T, dir string) []int {
	t.Helper()
	var pids []int
	folders, _ := filepath.Glob(filepath.Join(dir, "node[0-9]"))
	for _, folder := range folders {
		if pid, held, _ := datadir.Holder(folder); held {
			pids = append(pids, pid)
		}
	}
	return pids
}

func stopAtExit(t *testing.T, dir string) {
	t.Helper()
	atExit(t, `"$0" cluster down --dir "$1"`, binary, dir)
	t.Cleanup(func() {
		if logs, _ := filepath.Glob(filepath.Join(dir, "*.log")); t.Failed() {
			for _, path := range logs {
				text, _ := os.ReadFile(path)
				t.Logf("%s:\n%s", path, text)
			}
		}
	})
}

func TestLocalClusterGoesUpDownAndUpAgain(t *testing.T) {
	t.Setenv("XDG_DATA_HOME", t.TempDir())
	dir := filepath.Join(os.Getenv("XDG_DATA_HOME"), "p2pmr")
	stopAtExit(t, dir)
	up := func(nodes int, args ...string) (ids []string, racks string) {
		t.Helper()
		p2pmr(t, "", append([]string{"cluster", "up"}, args...)...).succeeded(t)
		status := decodeJSON[api.ClusterStatus](t, p2pmr(t, "", "cluster", "status", "--json").succeeded(t))
		var names []string
		for _, n := range status.Nodes {
			if n.Reachable {
				ids, names = append(ids, n.ID), append(names, n.Rack)
			}
		}
		if !status.Settled || len(ids) != nodes || len(status.Nodes) != nodes {
			t.Fatalf("after `cluster up` with %q, the status is %+v", args, status)
		}
		return ids, strings.Join(slices.Sorted(slices.Values(names)), " ")
	}
	p2pmr(t, "", "cluster", "status").refused(t, 3, "`p2pmr cluster up`")
	p2pmr(t, "", "cluster", "down").refused(t, 1, dir)

	t.Setenv("P2PMR_LISTEN", "127.0.0.1:1") // not for these nodes
	ids, racks := up(3, "--racks", "2")
	if racks != "r1 r1 r2" {
		t.Errorf("the racks are %s", racks)
	}
	if text := p2pmr(t, "", "cluster", "status", "--cluster", dir).succeeded(t); !strings.Contains(text, "stops if it loses rack r1.") {
		t.Errorf("the status is:\n%s", text)
	}
	pids := localPIDs(t, dir)
	for i, pid := range pids {
		for _, path := range []string{procPath(pid, "cmdline"), procPath(pid, "environ"), fmt.Sprintf("%s/node%d.log", dir, i+1)} {
			text, _ := os.ReadFile(path)
			hidesTicket(t, string(text), ticketIn(t, dir))
		}
	}

	if err := syscall.Kill(pids[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the founder to end", func() bool { return len(localPIDs(t, dir)) == 2 })
	if again, _ := up(3); !slices.Equal(again, ids) || !slices.Equal(localPIDs(t, dir)[1:], pids[1:]) {
		t.Errorf("nodes %v in processes %v became %v in %v", ids, pids, again, localPIDs(t, dir))
	}

	if err := syscall.Kill(pids[1], syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	p2pmr(t, "", "cluster", "down").succeeded(t)
	if left := localPIDs(t, dir); len(left) != 0 {
		t.Errorf("processes %v are left", left)
	}
	p2pmr(t, "", "cluster", "status").refused(t, 3, "`p2pmr cluster up --dir "+dir)

	more, racks := up(4, "--nodes", "4")
	if racks != "r1 r1 r2 r2" || slices.ContainsFunc(ids, func(id string) bool { return !slices.Contains(more, id) }) {
		t.Errorf("nodes %v grew to %v, in racks %s", ids, more, racks)
	}
}

func TestLocalClusterReplacesALostFounder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "c")
	stopAtExit(t, dir)
	p2pmr(t, "", "cluster", "up", "--dir", dir).succeeded(t)
	before := statusOf(t, dir)
	p2pmr(t, "", "cluster", "down", "--dir", dir).succeeded(t)
	if err := os.RemoveAll(filepath.Join(dir, "node1")); err != nil {
		t.Fatal(err)
	}
	r := p2pmr(t, "", "cluster", "up", "--dir", dir, "--replicas", "2")
	r.succeeded(t)
	if !strings.Contains(r.stderr, "1 node out of reach") || !strings.Contains(r.stderr, "--replicas changed nothing") {
		t.Errorf("`cluster up` said:\n%s", r.stderr)
	}
	if after := statusOf(t, dir); len(after.Nodes) != len(before.Nodes)+1 || !after.Serving {
		t.Errorf("the status went from %+v to %+v", before, after)
	}
}

func TestLocalClusterOutlivesItsBinary(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can run a program whose file is gone")
	}
	dir := folderWith(t, map[string]string{"in": "a b a\n"})
	t.Setenv("P2PMR_DIR", filepath.Join(dir, "c"))
	stopAtExit(t, os.Getenv("P2PMR_DIR"))
	passing := filepath.Join(dir, "p2pmr") // as under `go run`
	if err := os.Link(binary, passing); err != nil {
		t.Fatal(err)
	}
	resultOf(t, exec.CommandContext(t.Context(), passing, "cluster", "up", "--nodes", "1")).succeeded(t)
	if err := os.Remove(passing); err != nil {
		t.Fatal(err)
	}
	p2pmr(t, dir, "fs", "put", "in", "/in").succeeded(t)
	p2pmr(t, dir, "job", "submit", "wordcount", "-i", "/in", "-o", "/out").succeeded(t)
	if got := p2pmr(t, dir, "fs", "cat", "/out/part-00000").succeeded(t); got != "a\t2\nb\t1\n" {
		t.Errorf("the job wrote %q", got)
	}
}

func TestLocalClusterDownSparesStrangers(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "c")
	stopAtExit(t, dir)
	p2pmr(t, "", "cluster", "up", "--nodes", "1", "--dir", dir).succeeded(t)
	p2pmr(t, "", "cluster", "down", "--cluster", dir).succeeded(t)

	// As after a reboot: the recorded process ID now belongs to something else.
	stranger := exec.CommandContext(t.Context(), "sleep", "120")
	if err := stranger.Start(); err != nil {
		t.Fatal(err)
	}
	folder := filepath.Join(dir, "node1")
	err := os.WriteFile(filepath.Join(folder, "node.json"), fmt.Appendf(nil, `{"pid": %d}`, stranger.Process.Pid), 0o600)
	if _, planted := node.Serving(folder, stranger.Process.Pid); !planted {
		t.Fatal(err)
	}
	p2pmr(t, "", "cluster", "down", "--dir", dir).succeeded(t)
	_ = stranger.Process.Signal(syscall.SIGUSR1)
	if err := stranger.Wait(); !strings.Contains(fmt.Sprint(err), syscall.SIGUSR1.String()) {
		t.Errorf("the stranger ended with %v", err)
	}
}

func TestLocalClusterThatFailsLeavesNoProcess(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "c")
	stopAtExit(t, dir)
	p2pmr(t, "", "cluster", "up", "--nodes", "0", "--dir", dir).refused(t, 2, "--nodes")
	p2pmr(t, "", "cluster", "up", "--dir", dir, "--scratch", binary).refused(t, 1, "node1", "--scratch")

	// The founder starts, and the log of the third node cannot be opened.
	if err := os.Mkdir(filepath.Join(dir, "node3.log"), 0o700); err != nil {
		t.Fatal(err)
	}
	p2pmr(t, "", "cluster", "up", "--dir", dir).refused(t, 1, "node3.log")
	if left := localPIDs(t, dir); len(left) != 0 {
		t.Errorf("processes %v are left", left)
	}
	p2pmr(t, "", "cluster", "up", "--nodes", "2", "--dir", dir).succeeded(t)
	if status := statusOf(t, dir); len(status.Nodes) != 2 {
		t.Errorf("the nodes are %+v", status.Nodes)
	}
}
