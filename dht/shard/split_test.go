package shard

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

const testSplitSize = 8 << 10

func (c *testCluster) splitAt(size int64) {
	c.splitSize = size
	for _, n := range c.nodes {
		if n.host != nil {
			n.host.SplitAt(size)
		}
	}
}

// fill writes 20 KiB under a prefix.
func fill(t *testing.T, s kv.Store, prefix []byte) {
	var keys [][]byte
	for i := range 20 {
		keys = append(keys, fmt.Appendf(slices.Clip(prefix), "%02d", i))
	}
	must(t, s.Commit(t.Context(), put(strings.Repeat("v", 1<<10), keys...)))
}

// waitSplit waits until no replica is too large, or stores a key that it does not own.
func (c *testCluster) waitSplit() {
	eventually(c.t, "the splits to end", func() bool {
		busy := false
		for _, n := range c.nodes {
			if n.host != nil {
				must(c.t, n.host.do(func() {
					for _, r := range n.host.members() {
						middle, err := r.machine.Middle(c.splitSize)
						busy = busy || err != nil || middle != nil && r.id != Root || r.machine.Layout.Surplus != nil
					}
				}))
			}
		}
		return !busy
	})
}

func TestShardsSplitUnderLoadAndKillsAndThenMove(t *testing.T) {
	t.Parallel() // it mostly waits
	c := startCluster(t, 3)
	c.splitAt(testSplitSize)
	router, _ := c.client()
	bank := openBank(t, router)
	for i := range 3 {
		before := len(c.shards())
		// The accounts of these shards lie on both sides of the new keys.
		fill(t, router, keyIn(ID(1+i), "account1/"))
		eventually(t, "a split", func() bool { return len(c.shards()) > before })
		c.kill(i)
		bank.carriesOn()
		c.start(i)
	}
	c.waitSplit()
	c.start(3)
	c.place("n1", "n2", "n3")
	bank.carriesOn()
	bank.close()
	c.waitTidy()
	fresh, _ := c.client()
	c.waitSame(fresh, 1, 2, 3)
	var led []kv.Entry
	for _, n := range c.nodes[:4] {
		some, err := n.host.Led(kv.Prefix(keyIn(1, "account1/")))
		must(t, err)
		led = append(led, some...)
	}
	if shards := c.shards(); len(led) != 20 || len(shards) < Count+6 {
		t.Errorf("%d shards lead %d keys of 20", len(shards), len(led))
	}
}

func TestLateRequestsAndStaleRoutersAfterASplit(t *testing.T) {
	t.Parallel() // it mostly waits
	c := startCluster(t, 1)
	router, peers := c.client()
	last := keyIn(1, "z")
	var sent *pb.Request
	peers.intercept.Store(new(func(req *pb.Request, send func() error) error { sent = req; return send() }))
	must(t, router.Commit(t.Context(), put("first", last)))
	peers.intercept.Store(nil)
	fill(t, router, keyIn(1, "k"))
	whole, err := router.Read(t.Context(), kv.Prefix(keyIn(1, "k")), 100)
	must(t, err)
	one, err := router.Read(t.Context(), kv.Only(last), 1)
	must(t, err)
	c.splitAt(testSplitSize)
	fill(t, router, keyIn(1, "a"))
	c.waitSplit()

	valueOf(t, router, last)                                                     // teaches it the new map
	must(t, router.Commit(t.Context(), kv.Batch{Checks: []kv.Check{one.Check}})) // a key keeps its version when it moves
	must(t, router.Commit(t.Context(), put("second", last)))
	for _, check := range []kv.Check{whole.Check, one.Check} {
		if err := router.Commit(t.Context(), kv.Batch{Checks: []kv.Check{check}}); err == nil {
			t.Errorf("the check of %q still holds", check.Range)
		}
	}
	if reply, err := router.call(t.Context(), sent); err != nil || reply.Outcome != pb.Outcome_DONE {
		t.Errorf("a copy of a commit from before the split got %v, %v", reply, err)
	}
	sent.GetCommand().GetCommit().Ref.Txn = []byte("another")
	if reply, err := router.call(t.Context(), sent); err != nil || reply.Outcome != pb.Outcome_MOVED {
		t.Errorf("a late commit got %v, %v", reply.GetOutcome(), err)
	}
	fresh, _ := c.client()
	if got := valueOf(t, fresh, last); got != "second" {
		t.Errorf("the key holds %q", got)
	}
}

func TestAReplicaThatMissedSplitsCatchesUpBySnapshot(t *testing.T) {
	t.Parallel() // it mostly waits
	c := startCluster(t, 3)
	router, _ := c.client()
	fill(t, router, keyIn(1, "k"))
	c.waitSame(router, 2)
	c.kill(2)
	c.splitAt(testSplitSize)
	fill(t, router, keyIn(1, "m"))
	c.waitSplit()
	for range 3 { // more than the log keeps
		must(t, router.Commit(t.Context(), put(strings.Repeat("v", 900<<10), keyIn(1, ""))))
	}
	must(t, router.Commit(t.Context(), kv.Batch{Writes: []kv.Write{{Key: keyIn(1, ""), Delete: true}, {Key: keyIn(1, "k19"), Delete: true}}}))
	c.waitSplit()
	c.start(2)
	c.waitSame(router, 0, 1, 2)
	c.kill(0)
	fill(t, router, keyIn(1, "k")) // needs n2 in the new shards
	c.waitSame(router, 1, 2)
}
