package shard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

// testCluster is hosts with real stores, on plain gRPC over loopback.
type testCluster struct {
	t         testing.TB
	nodes     []*testNode
	addrs     sync.Map // by node
	splitSize int64
}

type testNode struct {
	id, dir string
	host    *Host // nil while it is down
	server  *grpc.Server
	peers   *testPeers
}

// testPeers implements dht.Peers.
type testPeers struct {
	self  string
	conns map[string]*grpc.ClientConn
	// intercept, if set, sees each request to a shard, and sends it by calling send.
	intercept atomic.Pointer[func(req *pb.Request, send func() error) error]
}

func (p *testPeers) Self() string                              { return p.self }
func (p *testPeers) Conn(node string) grpc.ClientConnInterface { return p.conns[node] }
func (p *testPeers) Bulk(node string) grpc.ClientConnInterface { return p.conns[node] }
func (p *testPeers) Reachable(node string) bool {
	return p.conns[node].GetState() != connectivity.TransientFailure
}

func (p *testPeers) close() {
	for _, conn := range p.conns {
		_ = conn.Close()
	}
}

var allNodes = []string{"n0", "n1", "n2", "n3", "n4"}

func (c *testCluster) newPeers(self string) *testPeers {
	p := &testPeers{self: self, conns: map[string]*grpc.ClientConn{}}
	for _, node := range allNodes {
		conn, err := grpc.NewClient("passthrough:///"+node, grpc.WithTransportCredentials(insecure.NewCredentials()),
			grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(dht.MaxMessage)),
			grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.Config{BaseDelay: tick / 2, Multiplier: 1, MaxDelay: tick}, MinConnectTimeout: 10 * time.Second}),
			grpc.WithContextDialer(func(ctx context.Context, node string) (net.Conn, error) {
				if addr, up := c.addrs.Load(node); up {
					return new(net.Dialer).DialContext(ctx, "tcp", addr.(string))
				}
				return nil, errors.New("down")
			}),
			grpc.WithUnaryInterceptor(func(ctx context.Context, method string, req, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
				send := func() error { return invoke(ctx, method, req, reply, cc, opts...) }
				if intercept := p.intercept.Load(); intercept != nil {
					return (*intercept)(req.(*pb.Request), send)
				}
				return send()
			}))
		must(c.t, err)
		p.conns[node] = conn
	}
	c.t.Cleanup(p.close)
	return p
}

func newTestRouter(p *testPeers) *Router {
	r := NewRouter(p, func(ID) []string { return allNodes })
	r.patience = time.Minute
	return r
}

func (c *testCluster) client() (*Router, *testPeers) {
	p := c.newPeers("client")
	return newTestRouter(p), p
}

// startCluster founds a cluster, and spreads it over n nodes.
func startCluster(t testing.TB, n int) *testCluster {
	c := &testCluster{t: t}
	for _, id := range allNodes {
		c.nodes = append(c.nodes, &testNode{id: id, dir: t.TempDir()})
	}
	t.Cleanup(func() {
		for i := range c.nodes {
			c.stop(i, errClosed)
		}
	})
	for i := range n {
		c.start(i)
	}
	must(t, c.nodes[0].host.Found(t.Context()))
	c.place(allNodes[:n]...)
	return c
}

func (c *testCluster) start(i int) {
	n := c.nodes[i]
	n.peers = c.newPeers(n.id)
	var err error
	n.host, err = Open(n.dir, n.peers, slog.New(slog.DiscardHandler))
	must(c.t, err)
	listener, err := new(net.ListenConfig).Listen(c.t.Context(), "tcp", "127.0.0.1:0")
	must(c.t, err)
	server := grpc.NewServer(grpc.MaxRecvMsgSize(dht.MaxMessage))
	n.server = server
	n.host.Register(server)
	n.host.Route(newTestRouter(n.peers))
	go func() { _ = server.Serve(listener) }()
	c.addrs.Store(n.id, listener.Addr().String())
	n.host.SplitAt(c.splitSize)
	n.host.Start()
}

// kill stops a node without the flush of a clean stop.
func (c *testCluster) kill(i int) { c.stop(i, errors.New("killed")) }

func (c *testCluster) stop(i int, cause error) {
	n := c.nodes[i]
	if n.host == nil {
		return
	}
	select {
	case err := <-n.host.Failed():
		c.t.Errorf("%s failed: %v", n.id, err)
	default:
	}
	c.addrs.Delete(n.id)
	n.host.cancel(cause)
	n.server.Stop()
	n.peers.close()
	must(c.t, n.host.Close())
	n.host = nil
}

// leader waits for a node that leads a shard.
func (c *testCluster) leader(id ID) (at int, info Info) {
	eventually(c.t, fmt.Sprint("a leader of shard ", id), func() bool {
		at = slices.IndexFunc(c.nodes, func(n *testNode) bool {
			return n.host != nil && slices.ContainsFunc(n.host.Shards(), func(s Info) bool { info = s; return s.ID == id && s.Leader == n.id })
		})
		return at >= 0
	})
	return at, info
}

// shards returns each shard that a running node leads, once their ranges tile the keys.
func (c *testCluster) shards() (all []Info) {
	eventually(c.t, "each key to have one leader", func() bool {
		all = nil
		for _, n := range c.nodes {
			if n.host != nil {
				all = append(all, slices.DeleteFunc(n.host.Shards(), func(s Info) bool { return s.Leader != n.id })...)
			}
		}
		slices.SortFunc(all, func(a, b Info) int { return bytes.Compare(a.Range.Start, b.Range.Start) })
		var end []byte
		for _, s := range all {
			if !bytes.Equal(s.Range.Start, end) {
				return false
			}
			end = s.Range.End
		}
		return bytes.Equal(end, AllKeys.End)
	})
	return all
}

// place moves all shards to voters, and spreads their leaders.
func (c *testCluster) place(voters ...string) {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	var ids []ID
	for _, info := range c.shards() {
		ids = append(ids, info.ID)
	}
	must(c.t, errors.Join(each(ids, func(id ID) error {
		first := int(id) % len(voters)
		goal := slices.Concat(voters[first:], voters[:first])
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			at, info := c.leader(id)
			if slices.Sort(info.Voters); info.Leader == goal[0] && slices.Equal(info.Voters, voters) && info.Learners == nil {
				return nil
			}
			if err := c.nodes[at].host.Reconfigure(ctx, id, goal); err != nil && !errors.Is(err, ErrNotLeader) {
				return fmt.Errorf("shard %+v: %w", info, err)
			}
		}
		return ctx.Err()
	})...))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

// keyIn returns a key of a shard.
func keyIn(id ID, name string) []byte { return append([]byte{kv.FirstBucket + byte(id) - 1}, name...) }

var everything = AllKeys

func put(value string, keys ...[]byte) (b kv.Batch) {
	for _, key := range keys {
		b.Writes = append(b.Writes, kv.Write{Key: key, Value: []byte(value)})
	}
	return b
}

func valueOf(t testing.TB, s kv.Store, key []byte) string {
	t.Helper()
	page, err := s.Read(t.Context(), kv.Only(key), 1)
	must(t, err)
	if len(page.Entries) == 0 {
		return ""
	}
	return string(page.Entries[0].Value)
}

// waitTidy waits until no replica has a part of an unfinished transaction.
func (c *testCluster) waitTidy() {
	eventually(c.t, "all transactions to be finished", func() bool {
		left := 0
		for _, n := range c.nodes {
			if n.host != nil {
				must(c.t, n.host.do(func() {
					for _, r := range n.host.members() {
						left += len(r.machine.Held()) + len(r.machine.Committed())
					}
				}))
			}
		}
		return left == 0
	})
}

// waitSame waits until each of the nodes holds just what the leaders do.
func (c *testCluster) waitSame(s kv.Store, nodes ...int) {
	var want []kv.Entry
	for e, err := range kv.All(c.t.Context(), s, everything) {
		must(c.t, err)
		want = append(want, e)
	}
	for _, i := range nodes {
		eventually(c.t, c.nodes[i].id+" to catch up", func() bool {
			got, err := c.nodes[i].host.Peek(everything)
			must(c.t, err)
			return sameEntries(got, want)
		})
	}
}

func sameEntries(a, b []kv.Entry) bool {
	return slices.EqualFunc(a, b, func(a, b kv.Entry) bool { return string(a.Key) == string(b.Key) && string(a.Value) == string(b.Value) })
}
