package tests

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api"
)

// awaitAcross waits for a job while a pair of nodes is cut, and reports whether it said that it waits for them.
// It says so only until a relay is found, which on a busy machine may be before the first fetch or between two looks.
func (r *trial) awaitAcross(id string, a, b int) (named bool) {
	r.t.Helper()
	client := lockMust(api.Connect(r.t.Context(), r.ticket))(r.t)
	defer client.Close()
	job := lockMust(client.Job(id))(r.t)
	eventually(r.t, "the job to end", func() bool {
		time.Sleep(100 * time.Millisecond)
		status, err := job.Status(r.t.Context())
		if !named && strings.Contains(status.Waiting, r.nodes[a].name()) && strings.Contains(status.Waiting, r.nodes[b].name()) {
			named = true
			r.within(jobMoveLimit, fmt.Sprintf("the job says %q", status.Waiting))
		}
		return err == nil && !status.Finished.IsZero()
	})
	r.within(jobMoveLimit, "the job has ended")
	return named
}

// Only two nodes have room for tasks, and the third coordinates.
func reducerCutFromMapper(t *testing.T) {
	r := startTrial(t, "--memory 64MiB", "--memory 1GiB", "--memory 1GiB")
	const mapper, reducer = `tr ' ' '\n'`, "uniq -c"
	epoch := r.look().Epoch
	id, g := r.holdJob(2, []int{0}, mapper, "--reducer", reducer, "-r", "4")
	r.cut(twoWay([]int{1}, []int{2}))
	g.open()
	if !r.awaitAcross(id, 1, 2) && *networkFull {
		t.Error("the job never named the pair")
	}
	r.wantJob(id, "--mapper", mapper, "--reducer", reducer, "-r", "4")
	r.wantChanges(epoch, 0)
	r.finish()
}

// Only one node has room for tasks.
func workerCutFromCoordinator(t *testing.T) {
	const worker = 2
	r := startTrial(t, "--memory 64MiB", "--memory 64MiB", "--memory 1GiB")
	epoch := r.look().Epoch
	id, g := r.holdJob(1, r.allBut(worker), "cat", "-r", "2")
	coordinator := r.coordinator(id)
	r.cut(twoWay([]int{coordinator}, []int{worker}))
	g.open()
	// If the worker leads the job's shard, it hands the lease on before there is anything to say.
	if named := r.awaitAcross(id, coordinator, worker); !named && *networkFull && r.coordinator(id) == coordinator {
		t.Error("the job never named the pair")
	}
	r.wantJob(id, "--mapper", "cat", "-r", "2")
	r.wantChanges(epoch, 0)
	r.finish()
}

// holdJob submits jobs until one has one of these coordinators, and waits until maps are at its gate.
func (r *trial) holdJob(maps int, coordinators []int, mapper string, flags ...string) (id string, g gate) {
	r.t.Helper()
	eventually(r.t, "a job with the right coordinator", func() bool {
		g = newGate(r.t)
		id = r.submit("/held", append([]string{"--mapper", g.before(mapper), "--split-size", "20KiB", "--no-twins"}, flags...)...)
		if slices.Contains(coordinators, r.coordinator(id)) {
			return true
		}
		r.must("job", "kill", id)
		return false
	})
	g.await(maps)
	return id, g
}
