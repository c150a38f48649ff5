package tests

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/dht/kv"
)

// cutOff returns the links between some nodes and all else.
func (r *trial) cutOff(nodes ...int) []link {
	return twoWay(nodes, append(r.allBut(nodes...), clientSide))
}

// terms returns the Raft term of the root shard and of each bucket's.
func (r *trial) terms() (terms []uint64) {
	for first := kv.FirstBucket - 1; first < kv.FirstBucket+kv.Buckets; first++ {
		terms = append(terms, lockMust(r.observer.Locate(r.t.Context(), []byte{byte(first)}))(r.t).Term)
	}
	return terms
}

func splitOfFive(t *testing.T) {
	r, minority := startTrial(t, "", "", "", "", ""), []int{0, 1}
	r.cut(r.cutOff(minority...))
	var refusals sync.WaitGroup
	defer refusals.Wait()
	for i, command := range [][]string{{"fs", "mkdir", "/refused"}, {"fs", "cat", "/in/f0"}} {
		refusals.Go(func() {
			time.Sleep(3 * time.Second) // a leader takes two to notice, and until then cannot say what became of a write
			answer := r.on(minority[i]).run(command...)
			if answer.code == 3 && !*networkFull { // on a busy machine it may not have noticed yet
				answer = r.on(minority[i]).run(command...)
			}
			answer.refused(t, 1, "needs 3 of the nodes", r.nodes[2].name())
			r.within(refusalLimit, "the minority refuses")
		})
	}
	r.carriesOn()
	r.await(minority...)
	refusals.Wait()
	time.Sleep(3*r.deadAfter - time.Since(r.since))
	eventually(t, "the leads to come to rest", func() bool { return r.look().Spread })

	// Once the two are live they are handed leads, so terms are compared before that.
	before := r.terms()
	r.cut(nil)
	eventually(t, "the minority to have heard of every leader", func() bool {
		return !slices.ContainsFunc(minority, func(i int) bool { return r.replicasWithoutLeader(i) > 0 })
	})
	after, elections := r.terms(), 0
	for i := range after {
		elections += int(min(1, after[i]-before[i]))
	}
	// A busy machine has some elections of its own. Nodes that disrupt would cause one in each shard.
	if !slices.Equal(r.deadIn(r.look()), minority) {
		t.Log("the two were live before the terms could be compared")
	} else if elections > len(after)/2 || *networkFull && elections > 0 {
		t.Errorf("healing took the terms from %v to %v", before, after)
	}
	r.await()
	r.within(returnLimit, "all are members")
	r.run("fs", "stat", "/refused").refused(t, 1, "/refused")
	r.finish()
}

func (r *trial) replicasWithoutLeader(node int) int {
	r.t.Helper()
	time.Sleep(200 * time.Millisecond)
	return numberAfter("p2pmr_shard_replicas_leaderless", lockMust(r.metrics(r.t.Context(), node))(r.t))
}

func deafAndMuteNodes(t *testing.T) {
	const deaf, mute = 0, 1
	r := startTrial(t, "", "", "", "", "")
	epoch := r.look().Epoch
	r.cut(append(oneWay(append(r.allBut(deaf), clientSide), []int{deaf}), oneWay([]int{mute}, append(r.allBut(mute), clientSide))...))
	r.carriesOn()
	r.await(deaf, mute)
	time.Sleep(3*r.deadAfter - time.Since(r.since))
	r.wantChanges(epoch, 2)
	r.finishAfter(func() { r.wantChanges(epoch, 4) })
}

// finishAfter heals the network, and makes a check once all nodes are live.
func (r *trial) finishAfter(check func()) {
	r.t.Helper()
	r.cut(nil)
	r.await()
	check()
	r.finish()
}

// flap cuts links and heals them in turn, 5 s each, for three times dead-after. Writes go on meanwhile.
func (r *trial) flap(links []link) {
	r.t.Helper()
	for began := time.Now(); time.Since(began) < 3*r.deadAfter; {
		var before [loadClients]int64
		for i := range before {
			before[i] = r.load.writes[i].Load()
		}
		r.cut(links)
		time.Sleep(5 * time.Second)
		r.cut(nil)
		time.Sleep(5 * time.Second)
		for i := range before {
			if *networkFull && r.load.writes[i].Load() == before[i] {
				r.t.Errorf("client %d wrote nothing in a whole turn", i)
			}
		}
	}
}

func cutPair(t *testing.T) {
	r := startTrial(t, "", "", "")
	epoch, pair := r.look().Epoch, twoWay([]int{0}, []int{1})
	r.cut(pair)
	r.carriesOn()
	for node := range 2 { // each needs shards that the other leads
		r.on(node).wantFiles(r.files)
	}
	time.Sleep(3*r.deadAfter - time.Since(r.since))
	r.flap(pair)
	r.finishAfter(func() { r.wantChanges(epoch, 0) })
}

// A node that is away for longer than dead-after each time dies once, and stays dead while it flaps.
func flappingNode(t *testing.T) {
	r := startTrial(t, "", "", "")
	epoch, deaths := r.look().Epoch, uint64(1)
	if r.deadAfter > 10*time.Second {
		deaths = 0
	}
	r.flap(r.cutOff(0))
	r.cut(r.cutOff(0))
	r.wantChanges(epoch, deaths)
	r.carriesOn()
	r.finish()
}

func rackOfThreeOff(t *testing.T) {
	r := startTrial(t, "--rack a", "--rack a", "--rack b", "--rack b", "--rack c")
	if critical := r.look().CriticalRacks; len(critical) > 0 {
		t.Errorf("the racks %q hold a majority", critical)
	}
	for _, doomed := range []string{"/purged", "/trashed"} {
		r.must("fs", "cp", "/in", doomed)
	}
	r.cut(r.cutOff(0, 1))
	var deaths sync.WaitGroup
	defer deaths.Wait()
	deaths.Go(func() {
		r.await(0, 1)
		r.within(2*r.deadAfter, "the rack is dead")
	})
	r.carriesOn()
	deaths.Wait()
	r.must("fs", "rm", "-r", "--skip-trash", "/purged")
	r.must("fs", "rm", "-r", "/trashed")
	r.must("fs", "put", "in", "/written")
	r.wantHealthy() // the three that are left have every block
	r.finishAfter(func() {
		for _, doomed := range []string{"/purged", "/trashed"} {
			r.on(0).run("fs", "ls", doomed).refused(t, 1, doomed)
		}
		if got := r.on(1).must("fs", "cat", "/written/f1"); got != r.files["f1"] {
			t.Errorf("a file that was written meanwhile has %d bytes that differ", len(got))
		}
	})
}

func rackOfTwoOff(t *testing.T) {
	r := startTrial(t, "--rack a", "--rack a", "--rack b", "--rack b")
	critical, said := r.look().CriticalRacks, r.must("cluster", "status")
	if len(critical) == 0 || !strings.Contains(said, "It stops if it loses rack "+critical[0]) {
		t.Fatalf("the critical racks are %q, and status says:\n%s", critical, said)
	}
	off := map[string][]int{"a": {0, 1}, "b": {2, 3}}[critical[0]]
	r.cut(r.cutOff(off...))
	eventually(t, "status to say that the cluster does not serve", func() bool { return !r.look().Serving })
	// These fall in different shards. Some of those may have their majority.
	var puts sync.WaitGroup
	var results [12]result
	for i := range results {
		puts.Go(func() { results[i] = r.run("fs", "put", "in/f0", fmt.Sprint("/new", i, "/file")) })
	}
	puts.Wait()
	r.within(refusalLimit, "the rest refuse")
	if !slices.ContainsFunc(results[:], func(put result) bool { return put.code == 1 }) {
		t.Errorf("no write was refused: %+v", results)
	}
	r.cut(nil)
	r.carriesOn()
	for i, put := range results {
		switch read := r.run("fs", "cat", fmt.Sprint("/new", i, "/file")); put.code {
		case 0:
			if read.stdout != r.files["f0"] {
				t.Errorf("an acknowledged file gives %d bytes and %q", len(read.stdout), read.stderr)
			}
		case 3:
			put.refused(t, 3, "may", "needs 2 of the nodes")
		default:
			put.refused(t, 1, "needs 2 of the nodes")
			read.refused(t, 1, fmt.Sprint("/new", i))
		}
	}
	r.finish()
}
