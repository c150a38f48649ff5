package shard

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

func TestGrowingAndShrinkingUnderLoad(t *testing.T) {
	c := startCluster(t, 1)
	router, _ := c.client()
	bank := openBank(t, router)
	for i := 1; i < 5; i++ {
		c.start(i)
	}
	for _, voters := range [][]string{{"n0", "n1", "n2"}, allNodes, {"n2", "n3", "n4"}, {"n0", "n3", "n4"}, {"n1"}} {
		bank.carriesOn()
		c.place(voters...)
	}
	bank.carriesOn()
	bank.close()
	c.waitTidy()
	c.waitSame(router, 1)
	for _, i := range []int{0, 2, 3, 4} {
		h := c.nodes[i].host
		eventually(t, "removed replicas to free their space", func() bool {
			spaces, err := h.db.Spaces()
			must(t, err)
			return len(spaces) == 0
		})
	}
	c.kill(0)
	c.start(0)
	must(t, c.nodes[0].host.Found(t.Context()))
	if shards := c.nodes[0].host.Shards(); shards != nil {
		t.Errorf("a node with only tombstones has %v", shards)
	}
}

func TestReplicaLearnsOfItsRemovalThoughAllItsPeersHaveGone(t *testing.T) {
	c := startCluster(t, 3)
	c.kill(0)
	c.start(3)
	c.place("n1", "n2", "n3")
	c.place("n3")
	c.start(0)
	eventually(t, "the node to learn of it", func() bool { return c.nodes[0].host.Shards() == nil })
}

func TestReplacingADeadVoter(t *testing.T) {
	c := startCluster(t, 3)
	router, _ := c.client()
	bank := openBank(t, router)
	c.kill(0)
	c.start(3)
	c.place("n1", "n2", "n3")
	c.kill(1)
	bank.carriesOn()
	c.start(0)
	eventually(t, "the replaced node to learn of it", func() bool { return c.nodes[0].host.Shards() == nil })
	bank.close()
	c.waitSame(router, 2, 3)
}

func TestTransfersSurviveKills(t *testing.T) {
	c := startCluster(t, 3)
	router, _ := c.client()
	bank := openBank(t, router)
	for i := range 3 {
		bank.carriesOn()
		c.kill(i)
		bank.carriesOn()
		c.start(i)
	}
	for i := range 3 {
		c.kill(i)
	}
	c.start(2)
	c.start(1)
	bank.carriesOn()
	c.start(0)
	bank.close()
	c.waitTidy()
	c.waitSame(router, 0, 1, 2)
}

func TestCleanStopsUnderLoad(t *testing.T) {
	c := startCluster(t, 1)
	router, _ := c.client()
	var stop atomic.Bool
	var writers sync.WaitGroup
	for id := range ID(8) {
		writers.Go(func() {
			for n := 0; !stop.Load() && !t.Failed(); n++ {
				key := keyIn(id, fmt.Sprint(n))
				err := router.Commit(t.Context(), put("v", key))
				if page, readErr := router.Read(t.Context(), kv.Only(key), 1); err != nil || len(page.Entries) != 1 {
					t.Errorf("wrote with %v, and read %q with %v", err, page.Entries, readErr)
				}
			}
		})
	}
	t.Cleanup(writers.Wait)
	for range 8 {
		valueOf(t, router, keyIn(1, "0"))
		time.Sleep(tick)
		c.stop(0, errClosed)
		c.start(0)
	}
	stop.Store(true)
	writers.Wait()
}

// The batches are as large as kv allows, in each way that counts toward Badger's limits.
func TestLargestBatchesAndCatchingUpBySnapshot(t *testing.T) {
	c := startCluster(t, 3)
	router, _ := c.client()
	must(t, router.Commit(t.Context(), put("old", keyIn(1, "doomed"))))
	c.waitSame(router, 2)
	c.kill(2)
	must(t, router.Commit(t.Context(), kv.Batch{Writes: []kv.Write{{Key: keyIn(1, "doomed"), Delete: true}}}))
	for n, shape := range []struct{ writes, key, value int }{
		{1, 8, 500 << 10}, // leaves the state just short of a flush
		{kv.MaxWrites, 8, kv.MaxBatch/kv.MaxWrites - 8},
		{kv.MaxBatch / kv.MaxKey, kv.MaxKey, 0},
		{3, 8, kv.MaxValue - 20},
		{2, 8, kv.MaxValue},
	} {
		var b kv.Batch
		for i := range shape.writes {
			b.Writes = append(b.Writes, kv.Write{Key: keyIn(1, fmt.Sprintf("%d%0*d", n, shape.key-2, i)), Value: make([]byte, shape.value)})
		}
		if shape.writes == 2 { // to be prepared, not committed
			b.Writes = append(b.Writes, put("x", keyIn(2, "a"), keyIn(2, "b"), keyIn(2, "c")).Writes...)
		}
		must(t, router.Commit(t.Context(), b))
	}
	spaceOf := func() (space uint64) {
		h := c.nodes[2].host
		must(t, h.do(func() { space = h.replicas[1].log.Space }))
		return space
	}
	c.kill(0)
	c.kill(1)
	c.start(2)
	before := spaceOf()
	c.start(0)
	c.start(1)
	c.waitSame(router, 0, 1, 2)
	if spaceOf() == before {
		t.Error("the node caught up without a snapshot, so the log was not compacted")
	}
	c.kill(2)
	c.start(2)
	c.waitSame(router, 2)
	eventually(t, "the old state to go", func() bool {
		spaces, err := c.nodes[2].host.db.Spaces()
		return err == nil && len(spaces) == Count
	})
}

func TestAMinorityRefusesAndNamesWhatItNeeds(t *testing.T) {
	t.Parallel() // it mostly waits
	c := startCluster(t, 3)
	router, _ := c.client()
	key := keyIn(3, "k")
	must(t, router.Commit(t.Context(), put("1", key)))
	c.kill(1)
	c.kill(2)
	router.patience = time.Second
	_, err := router.Read(t.Context(), kv.Only(key), 1) // n0 still thinks that it leads
	if !errors.Is(err, kv.ErrUnavailable) || !strings.Contains(err.Error(), "shard 3 needs 2 of the nodes n0, n1, n2; start or reconnect n1, n2") {
		t.Errorf("a read gave %v", err)
	}
	eventually(t, "n0 to step down", func() bool { return c.nodes[0].host.Shards()[3].Leader == "" })
	if err := router.Commit(t.Context(), put("2", key)); !errors.Is(err, kv.ErrUnavailable) {
		t.Errorf("a write gave %v", err)
	}
	c.start(2)
	router.patience = time.Minute
	if got := valueOf(t, router, key); got != "1" {
		t.Errorf("the key holds %q", got)
	}
}

func TestAFrozenLeaderIsReplacedAndWakesHarmless(t *testing.T) {
	t.Parallel() // it mostly waits
	c := startCluster(t, 3)
	router, _ := c.client()
	key := keyIn(3, "k")
	must(t, router.Commit(t.Context(), put("old", key)))
	at, _ := c.leader(3)
	frozen := c.nodes[at].host
	ctx, wake := context.WithCancel(t.Context())
	defer wake()
	frozen.post(func() { <-ctx.Done() })
	stale := make(chan *pb.Reply, 1)
	go func() { // is ahead of the news of the election in the frozen node's queue
		reply, _ := service{host: frozen}.Call(t.Context(), &pb.Request{Shard: 3, Op: &pb.Request_Read{Read: &pb.Read{Range: pb.NewRange(kv.Only(key)), Limit: 1}}})
		stale <- reply
	}()
	must(t, router.Commit(t.Context(), put("new", key)))
	must(t, router.Commit(t.Context(), put("newest", key)))
	wake()
	if reply := <-stale; reply.GetOutcome() != pb.Outcome_NOT_LEADER {
		t.Errorf("the old leader answered %v", reply)
	}
	c.waitSame(router, 0, 1, 2)
	if got := valueOf(t, router, key); got != "newest" {
		t.Errorf("the key holds %q", got)
	}
}

func TestAnOldCopyOfAFolderStopsItsNode(t *testing.T) {
	c := startCluster(t, 3)
	router, _ := c.client()
	old := t.TempDir()
	c.stop(2, errClosed)
	must(t, os.CopyFS(old, os.DirFS(c.nodes[2].dir)))
	c.start(2)
	must(t, router.Commit(t.Context(), put("new", keyIn(3, "k"))))
	c.kill(1) // so that n0 has n2's word for the next write
	must(t, router.Commit(t.Context(), put("newer", keyIn(3, "k"))))
	c.start(1)
	c.waitSame(router, 1)
	c.kill(2)
	c.nodes[2].dir = old
	c.start(2)
	wantFailure(t, c.nodes[2].host, ErrStale)
}

func TestLedPeekAndChanged(t *testing.T) {
	c := startCluster(t, 2)
	router, _ := c.client()
	follower := c.nodes[1].host
	changed := follower.Changed()
	must(t, router.Commit(t.Context(), put("v", []byte{1}, keyIn(1, "k"))))
	c.waitSame(router, 0, 1)
	select {
	case <-changed:
	default:
		t.Error("a write to the root shard was not announced")
	}
	led, err := follower.Led(everything)
	if err != nil || !sameEntries(led, []kv.Entry{{Key: keyIn(1, "k"), Value: []byte("v")}}) {
		t.Errorf("Led gave %q, %v", led, err)
	}
	if err := follower.Reconfigure(t.Context(), Root, []string{"n1"}); !errors.Is(err, ErrNotLeader) {
		t.Errorf("a follower's Reconfigure gave %v", err)
	}
	eventually(t, "a node that is down to become a learner", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 5*tick)
		defer cancel()
		at, _ := c.leader(1)
		if err := c.nodes[at].host.Reconfigure(ctx, 1, []string{"n1", "n4"}); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("moving to a node that is down gave %v", err)
		}
		_, info := c.leader(1)
		return len(info.Learners) > 0
	})
	if _, info := c.leader(1); len(info.Voters) != 2 || fmt.Sprint(info.Learners) != "[n4]" {
		t.Errorf("it left %+v", info)
	}
	c.place("n0", "n1")
}

func BenchmarkCommit(b *testing.B) {
	router, _ := startCluster(b, 3).client()
	for _, shards := range []ID{1, 2} {
		b.Run(fmt.Sprint(shards, " shards"), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				must(b, router.Commit(b.Context(), put("v", [][]byte{keyIn(1, fmt.Sprint(i)), keyIn(2, fmt.Sprint(i))}[:shards]...)))
			}
		})
	}
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			valueOf(b, router, keyIn(1, "0"))
		}
	})
}

func BenchmarkFailover(b *testing.B) {
	c := startCluster(b, 3)
	router, _ := c.client()
	for b.Loop() {
		c.kill(0)
		must(b, router.Commit(b.Context(), put("v", keyIn(3, "k"))))
		b.StopTimer()
		c.start(0)
		c.place(allNodes[:3]...)
		b.StartTimer()
	}
}

func BenchmarkFoundOnThreeNodes(b *testing.B) {
	for b.Loop() {
		c := startCluster(b, 3)
		for i := range 3 {
			c.kill(i)
		}
	}
}
