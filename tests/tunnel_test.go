package tests

import (
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/p2pmr/p2pmr/api"
)

// forwarder does what `ssh -L` does, and counts the bytes that pass.
type forwarder struct {
	addr     string
	up, down atomic.Int64
}

type counting struct {
	io.Writer
	count *atomic.Int64
}

func (c counting) Write(p []byte) (int, error) {
	c.count.Add(int64(len(p)))
	return c.Writer.Write(p)
}

func forward(t *testing.T, listener net.Listener, to string) *forwarder {
	t.Cleanup(func() { _ = listener.Close() })
	f := &forwarder{addr: listener.Addr().String()}
	pass := func(into, from net.Conn, count *atomic.Int64) {
		_, _ = io.Copy(counting{into, count}, from) // either end may break off
		_ = into.Close()
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := new(net.Dialer).DialContext(t.Context(), "tcp", to)
			if err != nil {
				_ = near.Close()
				continue
			}
			go pass(far, near, &f.up)
			go pass(near, far, &f.down)
		}
	}()
	return f
}

// tunnelled runs commands that can use only a forwarder.
type tunnelled struct {
	*testCluster
	forwarder *forwarder
	named     bool
}

func (c tunnelled) must(args ...string) string {
	c.t.Helper()
	cmd := c.command(args...)
	if c.named {
		cmd.Env = append(cmd.Env, "P2PMR_VIA="+c.forwarder.addr)
	}
	return resultOf(c.t, cmd).succeeded(c.t)
}

// wantEverything uses files, jobs, logs, status and fsck, in a folder of its own.
func (c tunnelled) wantEverything(folder string) {
	t := c.t
	files := map[string]string{"text": prose(1, 3<<20)}
	back := filepath.Join(t.TempDir(), "back")
	// With one copy of each block, most are on nodes that only the relay reaches.
	c.must("fs", "put", "--block-size", "128KiB", "--replicas", "1", folderWith(t, files), folder)
	c.must("fs", "get", folder, back)
	if !maps.Equal(filesIn(t, back), files) {
		t.Error("the file came back changed")
	}
	if up, down := c.forwarder.up.Load(), c.forwarder.down.Load(); min(up, down) < 3<<20 {
		t.Errorf("only %d bytes went up the tunnel and %d came down, so some took another way", up, down)
	}
	id := strings.TrimSpace(c.must("job", "submit", "--detach", "--mapper", "echo tunnel-log >&2; cat", "-r", "0", "--split-size", "1MiB", "-i", folder, "-o", folder+"-out"))
	c.must("job", "wait", id)
	if logs := c.must("job", "logs", id); !strings.Contains(logs, "tunnel-log") {
		t.Errorf("the logs are %q", logs)
	}
	status := decodeJSON[api.ClusterStatus](t, c.must("cluster", "status", "--json"))
	for _, n := range c.nodes {
		if !reaches(status, n.id) {
			t.Errorf("status does not reach node %s", n.name())
		}
	}
	if r := c.must("cluster", "fsck", "--verify", "--json", folder); !decodeJSON[struct{ Healthy bool }](t, r).Healthy {
		t.Errorf("fsck gives %.2000s", r)
	}
}

func TestAClientThatReachesOneNode(t *testing.T) {
	t.Parallel()
	shared := startCluster(t, 3)
	door := shared.nodes[1].addrs[0]
	via := func(t *testing.T, listener net.Listener) tunnelled {
		return tunnelled{shared.sub(t), forward(t, listener, door), listener.Addr().String() != door}
	}
	// On the node's own port the tunnel needs no name, since the ticket leads there.
	for name, address := range map[string]string{"named": "127.0.0.1:0", "unnamed": door} {
		t.Run("from a network of its own, "+name, func(t *testing.T) { via(t, isolated(t, address)).wantEverything("/" + name) })
	}

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	c := via(t, listener)
	c.wantEverything("/anywhere")
	c.must("cluster", "ticket", "--rotate")
	config := filepath.Join(t.TempDir(), "config.yaml")
	if err := os.WriteFile(config, []byte("via: "+c.forwarder.addr+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	shared.kill(2)
	status := decodeJSON[api.ClusterStatus](t, shared.must("cluster", "status", "--json", "--config", config))
	if !reaches(status, shared.nodes[0].id) || reaches(status, shared.nodes[2].id) {
		t.Errorf("with one node killed, status is %+v", status)
	}
	_ = listener.Close() // the cleanup's Close may fail
	shared.run("fs", "ls", "/", "--config", config).refused(t, 3, "through "+c.forwarder.addr, "tunnel")
	shared.run("fs", "ls", "/", "--via", "7700").refused(t, 2, "HOST:PORT")
}
