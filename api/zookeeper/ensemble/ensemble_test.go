package ensemble

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/cluster/clustertest"
	"github.com/p2pmr/p2pmr/dht/dhttest"
	"github.com/p2pmr/p2pmr/dht/kv"
)

var lasting = znode.Hello{Timeout: znode.MaxTimeout}

func TestSessions(t *testing.T) {
	t.Parallel()
	nodes := make([]*Ensemble, 3)
	dhttest.Start(t, len(nodes), func(i int, n *dhttest.Node) { nodes[i], _ = start(t, n) })
	var tests sync.WaitGroup
	for name, test := range map[string]func(*testing.T, []*Ensemble){
		"order": testOrder, "watches": testWatches, "move": testMove, "expiry": testExpiry, "auth": testAuth, "return": testReturn,
	} {
		tests.Go(func() { t.Run(name, func(t *testing.T) { test(t, nodes) }) })
	}
	tests.Wait()
}

// Each read of a pipeline sees the write before it, and not the one after.
func testOrder(t *testing.T, nodes []*Ensemble) {
	c := connect(t, nodes[1], lasting)
	c.do(create("/order", 0))
	for i := range int32(maxQueue) {
		c.send(request{Xid: 2 * i, Op: znode.SetData, Path: "/order", Version: i}, request{Xid: 2*i + 1, Op: znode.GetData, Path: "/order"})
	}
	for i := range int32(2 * maxQueue) {
		reply := c.reply()
		equal(t, [2]int32{reply.Xid, reply.Stat.Version}, [2]int32{i, i/2 + 1})
	}
}

func testWatches(t *testing.T, nodes []*Ensemble) {
	a, b := connect(t, nodes[1], lasting), connect(t, nodes[2], lasting)
	equal(t, a.do(request{Op: znode.Exists, Path: "/w", Watch: true}).Err, znode.NoNode)
	a.send(create("/w", 4))
	a.expect(znode.Created, "/w")
	a.reply()
	a.do(request{Op: znode.AddWatch, Path: "/w", Flags: 1})
	b.do(create("/w/e", 1))
	b.do(request{Op: znode.CloseSession})
	equal(t, b.next(), nil)
	a.expect(znode.Created, "/w/e")
	a.expect(znode.Deleted, "/w/e")
	a.expect(znode.Deleted, "/w") // a container
	equal(t, a.do(request{Op: znode.RemoveWatches, Path: "/w", Flags: 3}).Err, 0)
	equal(t, a.do(request{Op: znode.CheckWatches, Path: "/w", Flags: 3}).Err, znode.NoWatcher)
}

func testMove(t *testing.T, nodes []*Ensemble) {
	old := connect(t, nodes[1], lasting)
	since := old.do(create("/moved", 1)).Zxid
	old.do(request{Op: znode.SetData, Path: "/moved"})
	wrong := old.Granted()
	wrong.Password = make([]byte, 16)
	_, err := dial(t, nodes[2], wrong)
	equal(t, err, znode.ErrExpired)
	if _, err := dial(t, nodes[2], znode.Hello{LastZxid: 1 << 40}); err == nil || errors.Is(err, ErrUnavailable) {
		t.Fatalf("a client from the future got %v", err)
	}

	c := connect(t, nodes[2], old.Granted())
	equal(t, old.next(), nil)
	c.send(request{Op: znode.SetWatches, Since: since, Watches: [5][]string{{"/moved", "/gone"}, {"/moved"}, {"/moved"}}})
	c.expect(znode.DataChanged, "/moved")
	c.expect(znode.Deleted, "/gone")
	c.expect(znode.Created, "/moved")
	c.reply()
	c.send(request{Op: znode.Delete, Path: "/moved", Version: -1})
	c.expect(znode.Deleted, "/moved")
}

// A session that pings outlives a younger one that does not.
func testExpiry(t *testing.T, nodes []*Ensemble) {
	lively, silent, mute := connect(t, nodes[1], znode.Hello{}), connect(t, nodes[2], znode.Hello{}), connect(t, nodes[2], znode.Hello{})
	began := time.Now()
	silent.do(create("/silent", 1))
	for lively.current(request{Op: znode.Exists, Path: "/silent"}).Err == 0 && time.Since(began) < patience {
		<-time.After(beatEvery / 2)
	}
	equal(t, silent.next(), nil)
	equal(t, time.Since(began) >= znode.MinTimeout, true)
	equal(t, mute.next(), nil) // it has never made a request
	_, err := dial(t, nodes[0], silent.Granted())
	equal(t, err, znode.ErrExpired)
}

func testAuth(t *testing.T, nodes []*Ensemble) {
	owner, mine := connect(t, nodes[0], lasting), create("/mine", 0)
	mine.ACL = []znode.ACL{{Perms: 31, Identity: znode.Identity{Scheme: "auth"}}}
	owner.send(mine, request{Op: znode.Auth, Path: "digest", Data: []byte("me:secret")}, mine)
	equal(t, []znode.Code{owner.reply().Err, owner.reply().Err, owner.reply().Err}, []znode.Code{znode.InvalidACL, 0, 0})
	other := connect(t, nodes[1], lasting)
	equal(t, other.do(request{Op: znode.GetData, Path: "/mine"}).Err, znode.NoAuth)
	equal(t, other.do(request{Op: znode.Auth, Path: "unknown"}).Err, znode.AuthFailed)
	equal(t, other.next(), nil)
}

// A node that comes back soon is sent what it has missed, and keeps its copy.
func testReturn(t *testing.T, nodes []*Ensemble) {
	writer, late := connect(t, nodes[0], lasting), New(unlisted{nodes[2].member}, quiet)
	stop := background(late.Run)
	c := connect(t, late, lasting)
	c.do(request{Op: znode.Ping})
	stop()
	equal(t, c.next(), nil)
	kept := late.tree
	writer.do(create("/missed", 0))
	defer background(late.Run)()
	equal(t, connect(t, late, c.Granted()).do(request{Op: znode.Exists, Path: "/missed"}).Err, 0)
	equal(t, late.tree == kept, true)
}

func startReal(t testing.TB, adjust ...func(int, *cluster.Config)) (c *clustertest.Cluster, nodes []*Ensemble, stops []func()) {
	nodes, stops = make([]*Ensemble, 3), make([]func(), 3)
	c = clustertest.Start(t, 3, func(i int, n *cluster.Node) { nodes[i], stops[i] = start(t, n) }, adjust...)
	return c, nodes, stops
}

func TestPrimaryStopsUnderLoad(t *testing.T) {
	t.Parallel()
	c, nodes, stops := startReal(t)
	first := connect(t, nodes[0], lasting)
	first.Detach()
	primary := slices.IndexFunc(nodes, func(e *Ensemble) bool { return e.Stats().Leading })
	writer := connect(t, nodes[(primary+1)%3], first.Granted())
	writer.do(create("/held", 1))
	writer.do(create("/log", 0))
	for range 100 {
		writer.send(create("/log/", 2))
	}
	acknowledged := []string{writer.reply().Path}
	stops[primary]()
	c.Stop(primary)
	for sent := writer.next(); sent != nil; sent = writer.next() {
		acknowledged = append(acknowledged, sent.(znode.Reply).Path)
	}

	writer = connect(t, nodes[(primary+2)%3], first.Granted())
	equal(t, writer.do(request{Op: znode.GetEphemerals, Path: "/"}).Names, []string{"/held"})
	names := writer.do(request{Op: znode.GetChildren, Path: "/log"}).Names
	for _, path := range acknowledged {
		equal(t, slices.Contains(names, path[len("/log/"):]), true)
	}
	equal(t, writer.do(create("/log/", 2)).Path, fmt.Sprintf("/log/%010d", len(names)))
	equal(t, connect(t, nodes[(primary+1)%3], lasting).do(request{Op: znode.CountChildren, Path: "/log"}).Count, int32(len(names)+1))
}

// A tree that outgrows its shard goes on serving, and is loaded from all its shards.
func TestShardSplitsUnderLoad(t *testing.T) {
	t.Parallel()
	c, nodes, stops := startReal(t, func(_ int, config *cluster.Config) { config.ShardSize = 256 << 10 })
	writer, entry := connect(t, nodes[0], lasting), create("/log/", 2)
	entry.Data = make([]byte, 1000)
	writer.do(create("/log", 0))
	written := int32(0)
	for split, end := 0, time.Now().Add(patience); split < 20; { // rounds after the split
		if written < 500 || split > 0 {
			written++
			equal(t, writer.do(entry).Err, 0)
		} else {
			equal(t, writer.do(request{Op: znode.SetData, Path: "/log", Version: -1}).Err, 0)
		}
		all := kv.Range{Start: records.Key(nil), End: kv.After(headKey())}
		if written >= 500 {
			page, err := c.Nodes[0].Read(t.Context(), all, 1000)
			if err == nil && !page.Check.Range.Contains(headKey()) {
				split++
			}
		}
		equal(t, time.Now().Before(end), true)
	}
	primary := slices.IndexFunc(nodes, func(e *Ensemble) bool { return e.Stats().Leading })
	stops[primary]()
	c.Stop(primary)
	equal(t, connect(t, nodes[(primary+1)%3], lasting).do(request{Op: znode.CountChildren, Path: "/log"}).Count, written)
}

// BenchmarkWrites has 64 sessions on three real nodes, each with one write under way.
func BenchmarkWrites(b *testing.B) {
	_, nodes, _ := startReal(b)
	clients, paths := make([]*client, 64), make([]string, 64)
	for i := range clients {
		clients[i] = connect(b, nodes[i%3], lasting)
		paths[i] = clients[i].do(create("/n", 2)).Path
	}
	b.ReportAllocs()
	b.ResetTimer()
	var writers sync.WaitGroup
	for i, c := range clients {
		writers.Go(func() {
			write := request{Op: znode.SetData, Path: paths[i], Data: make([]byte, 100), Version: -1}
			for n := i; n < b.N; n += len(clients) {
				if c.Submit(b.Context(), &write) != nil || <-c.sent == nil {
					b.Error("the connection was closed")
					return
				}
			}
		})
	}
	writers.Wait()
}
