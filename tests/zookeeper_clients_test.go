package tests

import (
	"errors"
	"flag"
	"io"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/p2pmr/p2pmr/node"
)

var wholeKazoo = flag.Bool("kazoo", false, "run all of kazoo's own tests, which takes minutes")

// Where Debian's package zookeeper puts its client and its server.
const (
	zkwireCli = "/usr/share/zookeeper/bin/zkCli.sh"
	zkwireJar = "/usr/share/java/zookeeper.jar"
)

func TestZooKeeperClients(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--zookeeper", "127.0.0.1:0")
	var addrs []string
	for _, n := range c.nodes {
		info, _ := node.Serving(n.dir, n.cmd.Process.Pid)
		addrs = append(addrs, info.ZooKeeper)
	}
	c.run("node", "--dir", t.TempDir(), "--init", "--zookeeper", addrs[0]).refused(t, 1, "is in use", "--zookeeper")
	// The address is one kept for documentation, which no machine could bind.
	c.run("node", "--dir", t.TempDir(), "--init", "--zookeeper", "192.0.2.1:2181").refused(t, 2, "no login", "--allow")
	c.run("node", "--dir", t.TempDir(), "--init", "--allow", "10.0.0/8").refused(t, 2, "list of networks")
	for name, test := range map[string]func(*testing.T, []string){"go-zookeeper": zkwireGoClient, "zkCli": zkwireShell, "twin": zkwireTwin} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, addrs)
		})
	}
}

func zkwireGoClient(t *testing.T, addrs []string) {
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	sockets := make(chan net.Conn, 100)
	dial := func(network, addr string, _ time.Duration) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(t.Context(), network, addr)
		if err == nil {
			sockets <- conn
		}
		return conn, err
	}
	quiet, acl := zk.WithLogger(log.New(io.Discard, "", 0)), zk.WorldACL(zk.PermAll)
	mover, _, err := zk.Connect(addrs, 30*time.Second, quiet, zk.WithDialer(dial))
	must(nil, err)
	defer mover.Close()
	must(mover.Create("/go", nil, 0, acl))
	must(mover.Create("/go/mine", []byte("a"), zk.FlagEphemeral, acl))
	_, _, changed, err := mover.GetW("/go/mine")
	must(nil, err)
	must(nil, zk.NewLock(mover, "/go/lock", acl).Lock())
	other, _, err := zk.Connect(addrs[2:], 30*time.Second, quiet)
	must(nil, err)
	defer other.Close()

	// The session goes to the next node, with its ephemeral and its watch.
	session := mover.SessionID()
	_ = (<-sockets).Close()
	must(other.Multi(&zk.CheckVersionRequest{Path: "/go", Version: 0}, &zk.SetDataRequest{Path: "/go/mine", Data: []byte("b"), Version: 0}))
	eventually(t, "the watch to fire", func() bool { return len(changed) > 0 })
	data, stat, err := mover.Get("/go/mine")
	if event := <-changed; err != nil || event.Type != zk.EventNodeDataChanged || string(data) != "b" || stat.EphemeralOwner != session || mover.SessionID() != session {
		t.Fatalf("after the move: %+v, %q, %+v, %v", event, data, stat, err)
	}

	must(nil, mover.AddAuth("digest", []byte("ann:secret")))
	must(mover.Create("/go/private", nil, 0, zk.AuthACL(zk.PermAll)))
	must(other.Sync("/go"))
	if _, _, err := other.Get("/go/private"); !errors.Is(err, zk.ErrNoAuth) {
		t.Errorf("a stranger's read gave %v", err)
	}
	mover.Close()
	must(nil, zk.NewLock(other, "/go/lock", acl).Lock())

	stats, ok := zk.FLWSrvr(addrs[2:], time.Minute)
	if !ok || stats[0].NodeCount < 6 || stats[0].Received == 0 || !zk.FLWRuok(addrs, time.Minute)[1] {
		t.Errorf("srvr gave %+v", stats[0])
	}
}

func zkwireShell(t *testing.T, addrs []string) {
	if _, err := os.Stat(zkwireCli); err != nil {
		t.Skip("Debian's package zookeeper is not installed")
	}
	cli := exec.CommandContext(t.Context(), zkwireCli, "-server", strings.Join(addrs, ","))
	cli.Stdin = strings.NewReader(strings.Join([]string{
		"create /cli first", "create -s -e /cli/n-", "create -c /cli/box", "create -t 600000 /cli/brief", "addWatch /cli", "set /cli second", "get -s /cli",
		"ls /cli", "delete /cli", "addauth digest ann:secret", "whoami", "setAcl /cli/box auth::cdrwa", "getAcl /cli/box", "deleteall /cli", "get /cli", "quit\n",
	}, "\n"))
	said, _ := cli.CombinedOutput() // its status is that of the last command
	for _, want := range []string{"Created /cli/n-0000000000", "type:NodeDataChanged path:/cli", "second\n", "numChildren = 3", "[box, brief, n-0000000000]",
		"Node not empty: /cli", "digest: ann", "'digest,'ann:", "Node does not exist: /cli"} {
		if !strings.Contains(string(said), want) {
			t.Fatalf("%q is not in:\n%s", want, said)
		}
	}
}

// TestKazoo runs tests that come with kazoo. It leaves out those of what docs/zookeeper.md lists as absent.
func TestKazoo(t *testing.T) {
	t.Parallel()
	python := os.Getenv("TABLES_PYTHON")
	if python == "" {
		t.Skip("TABLES_PYTHON does not name a Python that has kazoo and pytest")
	}
	chosen := "TestClientTransactions or KazooCounterTests or KazooPartyTests or test_connect_auth or test_async_auth or test_watch or test_create_sequence"
	chosen = "(" + chosen + ") and not test_watchers"
	if *wholeKazoo {
		chosen = "not (test_sasl or TestSSLClient or TestReconfig)"
	}
	plugins, err := filepath.Abs("zookeeper")
	if err != nil {
		t.Fatal(err)
	}
	pytest := exec.CommandContext(t.Context(), python, "-B", "-m", "pytest", "-q", "-rsf", "--tb=short", "-p", "no:cacheprovider", "-p", "kazoo_on_p2pmr", "--pyargs", "kazoo.tests", "-k", chosen)
	pytest.Dir, pytest.Env = t.TempDir(), append(os.Environ(), "PYTHONPATH="+plugins, "P2PMR_BINARY="+binary, "CI=")
	said, err := pytest.CombinedOutput()
	if t.Logf("%s", said); err != nil {
		t.Fatal(err)
	}
}
