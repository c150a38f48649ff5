package tests

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/dht/peer"
)

func ticketIn(t *testing.T, dir string) string {
	t.Helper()
	return strings.TrimSpace(textOf(t, dir, api.TicketFile))
}

// hidesTicket checks a text for the stretch of a ticket that is all secret.
func hidesTicket(t *testing.T, text, ticket string) {
	t.Helper()
	if strings.Contains(text, ticket[32:64]) {
		t.Errorf("the ticket shows in %q", text)
	}
}

func statusOf(t *testing.T, cluster string) api.ClusterStatus {
	t.Helper()
	return decodeJSON[api.ClusterStatus](t, p2pmr(t, "", "cluster", "status", "--json", "--cluster", cluster).succeeded(t))
}

func TestNodeIsTheSameAfterARestart(t *testing.T) {
	n := startNode(t, filepath.Join(t.TempDir(), "a"), "--init", "--rack", "r1")
	id, addrs := n.id, n.addrs
	for name, want := range map[string]os.FileMode{".": 0o700, api.TicketFile: 0o600} {
		if info, err := os.Stat(filepath.Join(n.dir, name)); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s should have mode %v: %v, %v", name, want, info, err)
		}
	}
	for _, step := range []struct {
		signal os.Signal
		args   []string
	}{{syscall.SIGTERM, nil}, {syscall.SIGKILL, []string{"--init"}}, {syscall.SIGINT, []string{"--join", "long-gone"}}} {
		code := n.signal(t, step.signal)
		if _, err := os.Stat(filepath.Join(n.dir, "node.json")); step.signal != syscall.SIGKILL && (code != 0 || err == nil) {
			t.Errorf("after %v: exit status %d, node.json still there: %t", step.signal, code, err == nil)
		}
		n = startNode(t, n.dir, step.args...)
		if n.id != id || !slices.Equal(n.addrs, addrs) {
			t.Fatalf("node %s at %v came back as %s at %v", id, addrs, n.id, n.addrs)
		}
	}
	if nodes := statusOf(t, n.dir).Nodes; len(nodes) != 1 || nodes[0].Rack != "r1" {
		t.Errorf("the nodes are %+v", nodes)
	}
	hidesTicket(t, n.log(), ticketIn(t, n.dir))
}

func TestNodeRefusalsLeaveTheFolderUsable(t *testing.T) {
	dir := folderWith(t, map[string]string{"papers/thesis.tex": ""})
	a := startNode(t, filepath.Join(dir, "a"), "--init")
	ticket := ticketIn(t, a.dir)

	p2pmr(t, dir, "node", "--dir", "b").refused(t, 2, "--init", "--join")
	if _, err := os.Stat(filepath.Join(dir, "b")); err == nil {
		t.Error("a node that was told neither to found nor to join made its folder")
	}
	p2pmr(t, dir, "node", "--dir", "a").refused(t, 1, a.dir, "in use by process")
	p2pmr(t, dir, "node", "--dir", "papers", "--init").refused(t, 1, "papers", "thesis.tex")
	p2pmr(t, dir, "node", "--dir", "b", "--init", "--join", "a").refused(t, 2, "--init", "--join")
	p2pmr(t, dir, "node", "--dir", "b", "--init", "--listen", a.addrs[0]).refused(t, 1, a.addrs[0], "in use", "--listen")
	p2pmr(t, dir, "node", "--dir", "b", "--init", "--scratch", "papers/thesis.tex").refused(t, 1, "thesis.tex", "--scratch")
	p2pmr(t, dir, "node", "--dir", "b", "--join", "missing").refused(t, 1, "missing", "ticket")

	right, err := peer.ParseTicket(ticket)
	if err != nil {
		t.Fatal(err)
	}
	other := peer.NewTicket()
	other.Contacts = right.Contacts
	for _, wrong := range []string{other.Encode(), ticket[:len(ticket)-9], ticket[3:]} {
		for _, args := range [][]string{{"node", "--dir", "b", "--join", wrong}, {"cluster", "status", "--cluster", wrong}} {
			r := p2pmr(t, dir, args...)
			r.refused(t, 1, "ticket")
			hidesTicket(t, r.stderr, wrong)
		}
	}
	for _, astray := range [][]string{{"node", ticket}, {"cluster", ticket}, {"node", "--listen", ticket}} {
		r := p2pmr(t, dir, astray...)
		r.refused(t, 2)
		hidesTicket(t, r.stderr, ticket)
	}

	b := startNode(t, filepath.Join(dir, "b"), "--join", ticket)
	if status := statusOf(t, ticket); len(status.Nodes) != 2 || !reaches(status, b.id) {
		t.Errorf("after the corrected command, the nodes are %+v", status.Nodes)
	}
	b.signal(t, syscall.SIGTERM)
	p2pmr(t, dir, "node", "--dir", "b", "--join", other.Encode()).refused(t, 1, "another cluster")
}

func TestNodeSettingsComeByFlagVariableAndFile(t *testing.T) {
	dir := folderWith(t, map[string]string{
		"node.yaml": "\ufeffrack: file\r\nscratch: fast\r\ndir: a\r\ncpus: 3\r\nmemory: 3GiB\r\n",
		"typo.yaml": "scrach: fast\n",
		"bad.yaml":  "scratch: nowhere\n",
	})
	t.Setenv("P2PMR_CONFIG", filepath.Join(dir, "node.yaml"))
	t.Setenv("P2PMR_RACK", "variable")
	t.Setenv("P2PMR_CPUS", "5")
	n := startNode(t, filepath.Join(dir, "a"), "--init", "--rack", "flag")
	eventually(t, "the offer in the log", func() bool { return strings.Contains(n.log(), `cpus=5 memory="3.0 GiB"`) })
	status := decodeJSON[api.ClusterStatus](t, p2pmr(t, "", "cluster", "status", "--json").succeeded(t))
	if status.Nodes[0].Rack != "flag" {
		t.Errorf("the rack is %q", status.Nodes[0].Rack)
	}
	if _, err := os.Stat(filepath.Join(dir, "fast", "p2pmr-"+n.id)); err != nil {
		t.Errorf("the node has no scratch folder of its own: %v", err)
	}

	for _, command := range []string{"node", "cluster up", "cluster status", "run cat -i node.yaml"} {
		p2pmr(t, dir, append(strings.Fields(command), "--config", "typo.yaml")...).refused(t, 2, "typo.yaml", `"scrach"`, `"scratch"`)
	}
	p2pmr(t, dir, "run", "cat", "-i", "node.yaml", "--config", "bad.yaml").refused(t, 1, "nowhere")
	t.Setenv("P2PMR_MEMORY", "lots")
	p2pmr(t, dir, "node").refused(t, 2, "P2PMR_MEMORY", "lots")
}

func TestNodeListensOnlyOnLoopback(t *testing.T) {
	if _, err := os.Stat("/proc/net/tcp"); err != nil {
		t.Skip("there is no /proc to list a process's sockets")
	}
	n := startNode(t, filepath.Join(t.TempDir(), "a"), "--init")
	if host, _, _ := net.SplitHostPort(n.addrs[0]); host != "127.0.0.1" || len(n.addrs) != 1 {
		t.Errorf("the node is at %v", n.addrs)
	}
	own := map[string]bool{}
	descriptors, _ := filepath.Glob(procPath(n.cmd.Process.Pid, "fd/*"))
	for _, path := range descriptors {
		target, _ := os.Readlink(path)
		own[target] = true
	}
	var bound []string
	for _, protocol := range []string{"tcp", "tcp6", "udp", "udp6"} {
		table, _ := os.ReadFile("/proc/net/" + protocol)
		for line := range strings.Lines(string(table)) {
			if fields := strings.Fields(line); own["socket:["+fields[9]+"]"] {
				bound = append(bound, protocol+" "+strings.Split(fields[1], ":")[0])
			}
		}
	}
	if want := []string{"tcp 0100007F"}; !slices.Equal(slices.Compact(bound), want) {
		t.Errorf("the node's sockets are %q, want %q", bound, want)
	}
}

func TestNodeFoundsUnaskedOnATerminal(t *testing.T) {
	if err := exec.CommandContext(t.Context(), "script", "-qec", "true", os.DevNull).Run(); err != nil {
		t.Skip("there is no `script` to provide a terminal")
	}
	dir := t.TempDir()
	terminal := exec.CommandContext(t.Context(), "script", "-qec", `exec "$BINARY" node --dir .`, os.DevNull)
	terminal.Dir, terminal.Env = dir, append(os.Environ(), "BINARY="+binary)
	keys, err := terminal.StdinPipe()
	if err == nil {
		err = terminal.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	eventually(t, "the node to serve", func() bool { return p2pmr(t, dir, "cluster", "status", "--cluster", ".").code == 0 })
	if _, err := keys.Write([]byte{'C' & 0x1f}); err != nil {
		t.Fatal(err)
	}
	if err := terminal.Wait(); err != nil {
		t.Errorf("after Ctrl-C: %v", err)
	}
}

func TestNodesAnswerWithoutTheFounder(t *testing.T) {
	c := startCluster(t, 3)
	founder := c.nodes[0]
	eventually(t, "the founder's ticket to name all nodes", func() bool {
		ticket, err := api.ReadTicket(founder.dir)
		return err == nil && len(ticket.Contacts) == 3
	})
	if text := c.must("cluster", "status"); !strings.Contains(text, "survives the loss of any one node") {
		t.Errorf("the status is:\n%s", text)
	}

	c.kill(0)
	c.waitSettled()
	if status := statusOf(t, founder.dir); reaches(status, founder.id) || len(status.Nodes) != 3 || len(status.CriticalNodes) != 2 {
		t.Errorf("without the founder, the status is %+v", status)
	}
	c.kill(1)
	if text := c.must("cluster", "status"); !strings.Contains(text, "not serving") {
		t.Errorf("with one node of three, the status is:\n%s", text)
	}
	c.kill(2)
	c.run("cluster", "status").refused(t, 3, founder.addrs[0])

	c.restart(2)
	c.restart(0)
	c.waitSettled()
}
