package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/cluster/clustertest"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/peer"
)

var _ dht.Member = (*cluster.Node)(nil)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// count adds one to a counter in every shard, and checks what they then hold.
func count(t *testing.T, store kv.Store, want int) {
	t.Helper()
	must(t, kv.Update(t.Context(), store, func(tx *kv.Txn) error {
		for _, r := range kv.Table('t').Ranges() {
			value, _, err := tx.Get(r.Start)
			if err != nil {
				return err
			}
			if len(value)+1 != want {
				return fmt.Errorf("%x is at %d, want %d", r.Start, len(value), want-1)
			}
			tx.Put(r.Start, make([]byte, want))
		}
		return nil
	}))
}

func status(t *testing.T, c *cluster.Client) cluster.Status {
	t.Helper()
	s, err := c.Status(t.Context())
	must(t, err)
	return s
}

// wholeStatus waits for one that falls in no election, and to which every node has answered in time.
func wholeStatus(t *testing.T, c *cluster.Client) (s cluster.Status) {
	t.Helper()
	eventually(t, "the cluster is settled and within reach", func() bool {
		s = status(t, c)
		return s.Settled && s.Spread && !slices.ContainsFunc(s.Nodes, func(n cluster.NodeStatus) bool { return !n.Reachable })
	})
	return s
}

func nodeIn(s cluster.Status, n *cluster.Node) cluster.NodeStatus {
	return s.Nodes[slices.IndexFunc(s.Nodes, func(m cluster.NodeStatus) bool { return m.ID == n.Self() })]
}

// start returns a running node, or the error of Open or Start.
func start(ctx context.Context, t *testing.T, config cluster.Config) (*cluster.Node, error) {
	n, err := cluster.Open(config)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { must(t, n.Close()) })
	if err := n.Start(ctx); err != nil {
		must(t, n.Close())
		return nil, err
	}
	return n, nil
}

// warnings counts the lines about two nodes.
type warnings struct{ atomic.Int32 }

func (w *warnings) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "two nodes") {
		w.Add(1)
	}
	return len(line), nil
}

func TestGrowthKeepsTheDataAndTellsEveryone(t *testing.T) {
	var warned warnings
	c := clustertest.Start(t, 1, nil, func(i int, config *cluster.Config) {
		config.Rack, config.Log = fmt.Sprint("rack", i%3), slog.New(slog.NewTextHandler(&warned, nil))
		config.Settings.Replicas, config.UsedBytes = 2+i, func() int64 { return int64(100 + i) }
	})
	first := c.Client()
	count(t, first, 1)
	for n := 2; n <= 7; n++ {
		changed := c.Nodes[0].Changed()
		c.Add()
		<-changed
		if n <= 3 || n == 7 { // the others join while shards are still moving
			c.Settle()
		}
		count(t, first, n)
		if warned.Load() != 1 {
			t.Errorf("at %d nodes there have been %d warnings, want one", n, warned.Load())
		}
	}
	eventually(t, "the first client knows all members", func() bool { return len(first.Ring().Members()) == 7 })
	s := wholeStatus(t, first)
	if len(s.CriticalNodes)+len(s.CriticalRacks) > 0 {
		t.Errorf("the status is %+v", s)
	}
	for i, n := range c.Nodes {
		eventually(t, "each node knows all members", func() bool { return len(n.Ring().Members()) == 7 })
		got := nodeIn(s, n)
		if !got.Reachable || got.State != "live" || got.Rack != fmt.Sprint("rack", i%3) || got.UsedBytes != int64(100+i) || n.Settings().Replicas != 2 {
			t.Errorf("node %d is %+v with the settings %+v", i, got, n.Settings())
		}
	}
}

func TestTheFounderIsNotNeeded(t *testing.T) {
	c := clustertest.Start(t, 3, nil)
	ticket := c.Nodes[0].Ticket()
	count(t, c.Nodes[0], 1)
	c.Stop(0)

	// Before the dead founder comes an address that accepts and then says nothing.
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, silent.Close()) }()
	ticket.Contacts[0].Addrs = []string{silent.Addr().String(), ticket.Contacts[0].Addrs[0]}
	client, err := cluster.Dial(t.Context(), ticket)
	must(t, err)
	defer func() { must(t, client.Close()) }()
	count(t, client, 2)
	c.Settle()
	s := status(t, c.Client())
	if nodeIn(s, c.Nodes[0]).Reachable || len(s.CriticalNodes) != 2 || slices.Contains(s.CriticalNodes, c.Nodes[0].Self()) {
		t.Errorf("without the founder the status is %+v", s)
	}

	// The founder misses a join, and learns of it when it is back.
	c.Add()
	c.Restart(0)
	eventually(t, "the founder knows the new member", func() bool { return len(c.Nodes[0].Ring().Members()) == 4 })
	c.Settle()
	count(t, c.Nodes[0], 3)
}

func TestNodesResumeInAnyOrderAndAnswerWithoutAMajority(t *testing.T) {
	c := clustertest.Start(t, 3, nil)
	count(t, c.Client(), 1)
	before, ticket := wholeStatus(t, c.Client()), c.Nodes[0].Ticket()
	for i := range c.Nodes {
		c.Stop(i)
	}
	if _, err := cluster.Dial(t.Context(), ticket); !errors.Is(err, cluster.ErrUnreachable) {
		t.Errorf("with all nodes down, Dial gives %v", err)
	}

	c.Restart(2)
	s := status(t, c.Client())
	if s.Settled || s.Serving || len(s.Nodes) != 3 || nodeIn(s, c.Nodes[1]).Reachable || !nodeIn(s, c.Nodes[2]).Reachable {
		t.Errorf("with one node of three the status is %+v", s)
	}
	c.Restart(1)
	count(t, c.Client(), 2)
	c.Restart(0)
	c.Settle()
	if after := wholeStatus(t, c.Client()); fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("the status was %+v, and is %+v", before, after)
	}
}

func TestANodeWhosePortIsTakenMovesAndKeepsItsRack(t *testing.T) {
	rack := "first"
	c := clustertest.Start(t, 3, nil, func(_ int, config *cluster.Config) { config.Rack = rack })
	client, old := c.Client(), c.Nodes[1].Addrs()
	c.Stop(1)
	squatter, err := new(net.ListenConfig).Listen(t.Context(), "tcp", old[0])
	must(t, err)
	defer func() { must(t, squatter.Close()) }()
	if _, err := cluster.Open(cluster.Config{Dir: c.Dir(1), Listen: old[0]}); !errors.Is(err, peer.ErrPortInUse) {
		t.Errorf("asking for the port gives %v", err)
	}
	rack = ""
	c.Restart(1)
	eventually(t, "the client reaches the node at its new address", func() bool {
		got := nodeIn(status(t, client), c.Nodes[1])
		return got.Reachable && got.Rack == "first" && slices.Equal(got.Addrs, c.Nodes[1].Addrs()) && !slices.Equal(got.Addrs, old)
	})
}

func TestAFoundingOrJoinThatWasCutShortIsFinished(t *testing.T) {
	// The founder is interrupted once it has saved its record.
	dir := t.TempDir()
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := start(ended, t, cluster.Config{Dir: dir, Found: true, Settings: dht.Settings{Replicas: 2}}); err == nil || !cluster.Exists(dir) {
		t.Fatalf("an interrupted founding gives %v", err)
	}
	founder, err := start(t.Context(), t, cluster.Config{Dir: dir})
	must(t, err)
	must(t, founder.Refresh(t.Context()))
	count(t, founder, 1)
	if founder.Settings().Replicas != 2 {
		t.Errorf("the settings are %+v", founder.Settings())
	}

	// A third node is interrupted while it waits for a majority.
	second := cluster.Config{Dir: t.TempDir(), Join: new(founder.Ticket())}
	node, err := start(t.Context(), t, second)
	must(t, err)
	eventually(t, "two nodes have settled", func() bool { return status(t, founder.Client).Settled })
	must(t, node.Close())
	third := cluster.Config{Dir: t.TempDir(), Join: second.Join}
	joining, cancel := context.WithCancel(t.Context())
	go func() {
		for !cluster.Exists(third.Dir) && joining.Err() == nil {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	if _, err := start(joining, t, third); err == nil {
		t.Fatal("it joined without a majority")
	}
	_, err = start(t.Context(), t, second)
	must(t, err)
	node, err = start(t.Context(), t, cluster.Config{Dir: third.Dir})
	must(t, err)
	eventually(t, "three nodes have settled", func() bool { s := status(t, node.Client); return s.Settled && len(s.Nodes) == 3 })
	count(t, node, 2)
}

func TestWrongTicketsAndFoldersAreRefused(t *testing.T) {
	c := clustertest.Start(t, 1, nil)
	right, wrong := c.Nodes[0].Ticket(), peer.NewTicket()
	wrong.Contacts = right.Contacts
	if _, err := cluster.Dial(t.Context(), wrong); !errors.Is(err, cluster.ErrWrongTicket) || errors.Is(err, cluster.ErrUnreachable) {
		t.Errorf("a wrong ticket gives %v", err)
	}
	dir := t.TempDir()
	refused := func(config cluster.Config, want string) {
		t.Helper()
		config.Dir = dir
		if _, err := start(t.Context(), t, config); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, want)
		}
	}
	refused(cluster.Config{}, "--init")
	refused(cluster.Config{Join: &wrong}, "refused")
	refused(cluster.Config{Join: &right, Listen: c.Nodes[0].Addrs()[0]}, "in use")
	if cluster.Exists(dir) {
		t.Fatal("a start that failed left a member behind")
	}

	n, err := start(t.Context(), t, cluster.Config{Dir: dir, Join: &right})
	must(t, err)
	c.Nodes = append(c.Nodes, n)
	c.Settle()
	must(t, n.Close())
	refused(cluster.Config{Join: &wrong}, "another cluster")
	for _, name := range []string{"raft", "member"} {
		path := filepath.Join(dir, name)
		must(t, os.Rename(path, path+".away"))
		refused(cluster.Config{Join: &right}, name+" is missing")
		must(t, os.Rename(path+".away", path))
	}
	must(t, os.Truncate(filepath.Join(dir, "member"), 100))
	refused(cluster.Config{}, "damaged")
}
