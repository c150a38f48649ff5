package tests

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/dht/cluster"
)

var networkFull = flag.Bool("network.full", false, "run TestNetworkFaults with --dead-after 20s, hold it to its time limits, and wait for stray blocks to go")

const (
	carryOnLimit, refusalLimit, returnLimit = 10 * time.Second, 30 * time.Second, 30 * time.Second
	jobMoveLimit, settleLimit               = time.Minute, 2 * time.Minute
)

func TestNetworkFaults(t *testing.T) {
	t.Parallel()
	if !inHub(t) {
		return
	}
	for name, row := range map[string]func(*testing.T){
		"M3 a split": splitOfFive, "M4 one way": deafAndMuteNodes, "M4 a pair": cutPair, "M4 a node flaps": flappingNode,
		"M5 a rack of three": rackOfThreeOff, "M6 a rack of two": rackOfTwoOff,
		"J6 reducer and mapper": reducerCutFromMapper, "J6 worker and coordinator": workerCutFromCoordinator,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			row(t)
		})
	}
}

// trial is a cluster with files in it and under a light load, whose network a test cuts.
type trial struct {
	wiredCluster
	deadAfter time.Duration
	observer  *cluster.Client
	load      *load
	files     map[string]string
	// since is when the network last changed.
	since time.Time
}

// startTrial starts a node for each element of flags.
func startTrial(t *testing.T, flags ...string) *trial {
	r := &trial{deadAfter: 4 * time.Second, files: someFiles(3)}
	if *networkFull {
		r.deadAfter = 20 * time.Second
	}
	r.wiredCluster = startWired(t, t.TempDir(), len(flags), func(i int) []string {
		return append(strings.Fields(flags[i]), "--cpus", "1", "--dead-after", r.deadAfter.String())
	})
	r.store(r.files)
	r.observer = r.dialShards()
	r.load = startPacedLoad(r.testCluster, 100*time.Millisecond)
	return r
}

func (r *trial) cut(links []link) {
	r.t.Helper()
	r.wiredCluster.cut(links)
	r.since = time.Now()
}

// within logs how long ago the network changed. Only an idle machine can be held to the limit.
func (r *trial) within(limit time.Duration, what string) {
	r.t.Helper()
	took := time.Since(r.since).Round(100 * time.Millisecond)
	if r.t.Logf("%s after %v", what, took); *networkFull && took > limit {
		r.t.Errorf("that is over %v", limit)
	}
}

func (r *trial) look() (status api.ClusterStatus) {
	r.t.Helper()
	eventually(r.t, "a node to give its status", func() bool {
		time.Sleep(200 * time.Millisecond)
		var err error
		status, err = r.observer.Status(r.t.Context())
		return err == nil
	})
	return status
}

// await waits until these nodes are dead, and all others live.
func (r *trial) await(dead ...int) {
	r.t.Helper()
	eventually(r.t, fmt.Sprint("just the nodes ", dead, " to be dead"), func() bool { return slices.Equal(r.deadIn(r.look()), dead) })
}

func (r *trial) deadIn(status api.ClusterStatus) []int {
	return slices.DeleteFunc(r.allBut(), func(i int) bool { return stateIn(status, r.nodes[i]) == "live" })
}

// wantChanges checks how often the list of members has changed since it had that epoch.
func (r *trial) wantChanges(epoch, most uint64) {
	r.t.Helper()
	if now := r.look(); now.Epoch-epoch > most {
		r.t.Errorf("the list changed %d times, want at most %d; it is now %+v", now.Epoch-epoch, most, now.Nodes)
	}
}

// carriesOn checks that reads, writes and tasks succeed.
func (r *trial) carriesOn() {
	r.t.Helper()
	for i := range r.load.writes {
		before := r.load.writes[i].Load() // one write may be from before the fault
		eventually(r.t, "writes to carry on", func() bool { return r.load.writes[i].Load() > before+1 })
	}
	r.within(carryOnLimit, "writes carry on")
	r.wantFiles(r.files)
	r.wantJob(r.submit(fmt.Sprint("/out", time.Now().UnixNano()), "wordcount"), "wordcount")
}

// wantJob compares a job's output and count of records with those of a calm run.
func (r *trial) wantJob(id string, calm ...string) {
	r.t.Helper()
	r.wantOutput(id, r.calm(calm...))
	lines := 0
	for _, text := range r.files {
		lines += strings.Count(text, "\n")
	}
	if got := r.status(id).Counters["p2pmr"]["input_records"]; got != int64(lines) {
		r.t.Errorf("the job counts %d of %d records", got, lines)
	}
}

// on returns the cluster as it is for commands on a node's machine.
func (r *trial) on(node int) *testCluster {
	c := *r.testCluster
	c.program = r.nodes[node].program
	return &c
}

// finish heals the network, and makes the checks that follow every fault.
func (r *trial) finish() {
	r.t.Helper()
	r.heal()
	r.since = time.Now()
	r.await()
	r.load.finish()
	r.wantFiles(r.files)
	r.wantHealthy()
	r.wantNoScratch()
	r.within(settleLimit, "all is healthy")
	if *networkFull {
		r.wantNoBlocks(stormPatience)
	}
	r.wantNoProcess()
}
