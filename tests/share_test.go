package tests

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api"
)

const sharedInput = 100_000

// startShared starts a cluster whose input divides into as many tasks as a test asks for.
func startShared(t *testing.T, nodes int, flags ...string) *testCluster {
	c := startCluster(t, nodes, flags...)
	c.storeShared()
	return c
}

func (c *testCluster) storeShared() {
	c.store(map[string]string{"text": strings.Repeat("123456789\n", sharedInput/10)})
}

// submitMaps starts a map-only job of that many tasks.
func (c *testCluster) submitMaps(output string, tasks int, mapper string, flags ...string) string {
	c.t.Helper()
	return c.submit(output, slices.Concat([]string{"--mapper", mapper, "-r", "0", "--split-size", fmt.Sprint(sharedInput / tasks)}, flags)...)
}

func (c *testCluster) awaitWaiting(id string, phrases ...string) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("job %s to say that it waits for %q", id, phrases), func() bool {
		waiting := c.status(id).Waiting
		return !slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(waiting, p) })
	})
}

func (c *testCluster) client() *api.Client {
	c.t.Helper()
	client, err := api.Connect(c.t.Context(), c.ticket)
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestQueuesAreSetListedAndRemoved(t *testing.T) {
	t.Parallel()
	c := startShared(t, 1)
	c.must("queue", "set", "reports", "--weight", "3", "--order", "fifo")
	c.must("queue", "set", "reports", "--limit", "50%")
	c.run("queue", "set", "reports", "--weight", "0").refused(t, 2, "--weight")
	c.run("queue", "set", "reports", "--limit", "8").refused(t, 2, "50%")
	c.run("queue", "set", "reports", "--order", "lifo").refused(t, 2, "fair or fifo")
	c.run("queue", "set", "a b").refused(t, 2, "cannot name")
	c.run("queue", "rm", "default").refused(t, 2, "cannot be removed")
	c.run("queue", "rm", "report").refused(t, 2, `"reports"`)
	c.run("job", "submit", "cat", "-i", "/in", "-o", "/out", "--queue", "reprots").refused(t, 2, `nearest is "reports"`)
	c.run("job", "submit", "cat", "-i", "/in", "-o", "/out", "--priority", "5000").refused(t, 2, "--priority")

	id := c.submitMaps("/out", 1, newGate(t).before("cat"), "--queue", "reports", "--priority", "-2")
	c.restart(0)
	want := []api.QueueStatus{{Queue: api.Queue{Name: "default", Weight: 1, Limit: 100}}, {Queue: api.Queue{Name: "reports", Weight: 3, Limit: 50, FIFO: true}, Jobs: 1}}
	if got := decodeJSON[[]api.QueueStatus](t, c.must("queue", "list", "--json")); !slices.Equal(got, want) {
		t.Errorf("after a restart the queues are %+v", got)
	}
	if s := c.status(id); s.Queue != "reports" || s.Priority != -2 || !strings.Contains(c.must("job", "status", id), "reports, priority -2") {
		t.Errorf("the job's status is %+v", s)
	}
	c.run("queue", "rm", "reports").refused(t, 1, "have not ended")
	c.must("job", "kill", id)
	c.must("queue", "rm", "reports")
	if list := c.must("queue", "list"); strings.Contains(list, "reports") {
		t.Errorf("a removed queue is listed:\n%s", list)
	}
}

// The tasks never end, so the split does not depend on how long anything takes. The simulator and
// package admit hold the ratio of time.
func TestQueuesWeightedThreeToOne(t *testing.T) {
	t.Parallel()
	c := startShared(t, 1, "--cpus", "4", "--memory", "4GiB")
	c.must("queue", "set", "heavy", "--weight", "3")
	client := c.client()
	var jobs []*api.JobHandle
	for _, step := range []struct {
		queue   string
		running []int
	}{{"default", []int{4}}, {"heavy", []int{1, 3}}} {
		job, err := client.Submit(t.Context(), api.Job{
			Mapper: "sleep 1000", Inputs: []string{"/in"}, Output: "/" + step.queue, SplitSize: sharedInput / 10, Queue: step.queue,
		}, api.SubmitOptions{})
		if err != nil {
			t.Fatal(err)
		}
		jobs = append(jobs, job)
		eventually(t, fmt.Sprint("the jobs to have ", step.running, " of four cores"), func() bool {
			return slices.EqualFunc(jobs, step.running, func(job *api.JobHandle, want int) bool {
				s, err := job.Status(t.Context())
				return err == nil && s.Stages[0].Running == want
			})
		})
	}
}

func TestSmallJobPassesAHugeOneByEvictingLittle(t *testing.T) {
	t.Parallel()
	c := startShared(t, 3, "--cpus", "1")
	g := newGate(t)
	huge := c.submitMaps("/huge", 10, g.before("wc -l"), "--attempts", "1")
	g.await(3)
	small := c.submitMaps("/small", 1, "wc -l")
	c.must("job", "wait", small)
	s := c.status(small)
	t.Log("the small job took", s.Finished.Sub(s.Submitted))
	g.open()
	c.must("job", "wait", huge)
	if got := c.status(huge).Stages[0]; strings.Count(c.must("job", "logs", huge), "made room") != 1 {
		t.Errorf("one task should have been evicted, and the stage is %+v", got)
	}
	if got := strings.Fields(c.must("fs", "cat", "/huge/part-*")); len(got) != 10 {
		t.Errorf("the huge job wrote %v", got)
	}
}

func TestPriorityThenOrderThenLimit(t *testing.T) {
	t.Parallel()
	c := startShared(t, 1, "--cpus", "4")
	c.must("queue", "set", "default", "--order", "fifo", "--limit", "25%")
	g := newGate(t)
	first := c.submitMaps("/first", 2, g.before("cat"), "--priority", "9")
	g.await(1)
	var ids []string
	turns := filepath.Join(t.TempDir(), "turns")
	for i, priority := range []string{"0", "0", "5", "0"} {
		ids = append(ids, c.submitMaps(fmt.Sprint("/out", i), 2, fmt.Sprintf("echo %d >> %s; cat", i, turns), "--priority", priority))
		c.awaitWaiting(ids[i], "queue default", "limit of 25%")
	}
	if got := len(g.arrivals()); got != 1 {
		t.Errorf("%d tasks ran at once in a quarter of four cores", got)
	}
	g.open()
	for _, id := range append(ids, first) {
		c.must("job", "wait", id)
	}
	// By their last tasks, since the commits of two jobs overlap.
	order := textOf(t, turns)
	if !slices.IsSortedFunc([]string{"2", "0", "1", "3"}, func(a, b string) int { return strings.LastIndex(order, a) - strings.LastIndex(order, b) }) {
		t.Errorf("the jobs' tasks ran in the order %q", strings.Fields(order))
	}

	g = newGate(t)
	first = c.submitMaps("/again", 5, g.before("cat"))
	g.await(1)
	c.must("queue", "set", "default", "--limit", "100%")
	g.await(4)
	c.awaitWaiting(c.submitMaps("/behind", 1, "cat"), "ahead of it", first)
	c.must("job", "wait", c.submitMaps("/urgent", 1, "cat", "--priority", "1"))
}

// The reducers that are left find their input gone, while they hold every core.
func TestReducersMakeRoomForAMapThatMustRerun(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--cpus", "1", "--memory", "1GiB")
	c.store(map[string]string{"text": prose(1, 60_000)})
	want, mappers, g := c.calm("--reducer", "uniq -c", "-r", "7"), newGate(t), newGate(t)
	id := c.submit("/out", "--mapper", mappers.before("cat"), "--reducer", g.before("uniq -c"), "-r", "7", "--split-size", "5000")
	mappers.await(3) // so that every node has a map to lose
	mappers.open()
	g.await(3)
	c.awaitWaiting(c.submit("/vast", "cat", "--cpus", "2", "--memory", "2GiB"), "needs 2 CPU and 2.0 GiB", "offer 1 CPU and 1.0 GiB")
	c.kill((c.coordinator(id) + 1) % 3)
	g.open()
	c.wantOutput(id, want)
	if maps := c.status(id).Stages[0]; maps.Attempts <= maps.Tasks {
		t.Errorf("no map ran again: %+v", maps)
	}
}
