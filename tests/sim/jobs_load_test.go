package sim

import (
	"context"
	"flag"
	"fmt"
	"math"
	"runtime"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/admit"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/tests/sim/nodes"
	"github.com/p2pmr/p2pmr/tests/sim/work"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

const usualTasks = 2000

var (
	smallJobs = flag.Int("jobs", 130, "how many small jobs arrive at once; three nodes have 96 seats")
	manyTasks = flag.Int("tasks", usualTasks, "how many tasks the large job has; another number has their cost printed")
)

func TestJobsThatArriveAtOnceAllFinish(t *testing.T) {
	world.Run(t, "L6", func(w *world.World) {
		c := newJobCluster(w, 3)
		large := &work.Job{Output: "/large", Maps: 60, Reducers: 4, MapTime: 2 * time.Second, ReduceTime: time.Second}
		c.submit(large)
		jobs, submitted := []*work.Job{large}, make(chan bool)
		for n := range *smallJobs {
			job := &work.Job{Output: fmt.Sprint("/small", n), Maps: 1, Reducers: n % 2, MapTime: 400 * time.Millisecond, ReduceTime: 100 * time.Millisecond}
			jobs = append(jobs, job)
			w.Go(func() {
				c.submit(job)
				submitted <- true
			})
		}
		for range *smallJobs {
			<-submitted
		}
		victim := world.Pick(w, c.machines...)
		w.After(w.Between(0, 5*time.Second), victim.Kill)
		defer c.watchLoad(jobs)()
		// The two nodes that are left have four slots.
		busy := time.Duration(len(jobs))*500*time.Millisecond + 2*time.Minute
		deadline := time.Now().Add(busy/4 + 15*time.Second)
		w.Limit(time.Until(deadline) + nodes.SettleTime)
		for _, job := range jobs {
			c.succeeds(job, time.Until(deadline))
		}
		victim.Restart()
		c.settle()
	})
}

// watchLoad checks the time that a status takes, and the number of coordinators, until it is stopped.
func (c *jobCluster) watchLoad(jobs []*work.Job) (stop func()) {
	stopped := false
	c.w.Go(func() {
		for ; !stopped; time.Sleep(250 * time.Millisecond) {
			began := time.Now()
			if _, _, err := c.status(world.Pick(c.w, jobs...)); err != nil || time.Since(began) > 2*time.Second {
				c.w.Fatalf("a status took %v: %v", time.Since(began), err)
			}
			for _, m := range c.machines {
				if n := c.coordinators(m); n > 2*admit.Seats { // each may be about to give its seat to another
					c.w.Fatalf("%s coordinates %d jobs", m.Name, n)
				}
			}
		}
	})
	return func() { stopped = true }
}

func TestJobsThatAreSmallPassLongOnes(t *testing.T) {
	world.Run(t, "L6", func(w *world.World) {
		c := newJobCluster(w, 3)
		var long []*work.Job
		takes := world.Pick(w, time.Second, 4*time.Second, time.Minute)
		for n := range 100 {
			long = append(long, &work.Job{Output: fmt.Sprint("/long", n), Maps: 100, MapTime: takes})
			c.submit(long[n])
		}
		time.Sleep(w.Between(time.Second, 30*time.Second))
		small, began := &work.Job{Output: "/small", Maps: 2, Reducers: 1, MapTime: 200 * time.Millisecond, ReduceTime: 200 * time.Millisecond}, time.Now()
		c.submit(small)
		// Its maps, and then its reducer, may each wait for one task to end.
		c.succeeds(small, 5*time.Second+2*takes)
		w.Count(fmt.Sprintf("small jobs behind tasks of %v, done within %03d s", takes, 5+time.Since(began)/(5*time.Second)*5), 1)
		for _, job := range long {
			c.kill(job)
		}
		c.settle()
	})
}

func TestJobsShareTimeByTheWeightsOfTheirQueues(t *testing.T) {
	world.Run(t, "L6", func(w *world.World) {
		c := newJobCluster(w, 2)
		c.add(worker.Resources{MilliCPUs: 1000, Memory: work.TaskMemory})
		c.must("set a queue", func(ctx context.Context) error {
			return record.ChangeQueues(ctx, c.client, func(admit.Queues) (admit.Queues, error) {
				return admit.Queues{{Name: "heavy", Weight: 3, Limit: admit.NoLimit}}, nil
			})
		})
		times := []time.Duration{500 * time.Millisecond, time.Second}
		light := &work.Job{Output: "/light", Maps: 2000, MapTime: world.Pick(w, times...)}
		heavy := &work.Job{Output: "/heavy", Maps: 2000, MapTime: world.Pick(w, times...), Queue: "heavy"}
		c.submit(heavy)
		c.submit(light)
		time.Sleep(time.Minute)
		had := func(job *work.Job) (seconds float64) {
			for _, a := range job.Attempts {
				seconds += min(a.Takes, w.Elapsed()-a.Began).Seconds()
			}
			return seconds
		}
		if a, b := had(heavy), had(light); math.Abs(a/b/3-1) > 0.1 {
			w.Fatalf("the queues had %.1f s and %.1f s", a, b)
		}
		c.kill(light)
		c.kill(heavy)
		c.settle()
	})
}

// Allocations stand for work here, since they do not depend on the machine's load.
func TestJobsCostTheSameForEachTask(t *testing.T) {
	world.Run(t, "L6", func(w *world.World) {
		c := newJobCluster(w, 4)
		w.Limit(24 * time.Hour)
		cost := func(tasks int) (messages, allocated float64) {
			job := &work.Job{Output: fmt.Sprint("/out", tasks), Maps: tasks, Reducers: 2, MapTime: 5 * time.Millisecond, CPUs: 0.25, Memory: work.TaskMemory / 4}
			c.giveInput(job)
			spent := func() (messages, allocated float64) {
				var memory runtime.MemStats
				runtime.ReadMemStats(&memory)
				for _, m := range c.machines {
					messages += float64(m.Traffic.Sent)
				}
				return messages / float64(tasks), float64(memory.TotalAlloc) / float64(tasks)
			}
			messagesBefore, allocatedBefore := spent()
			c.submit(job)
			c.succeeds(job, time.Hour)
			messages, allocated = spent()
			return messages - messagesBefore, allocated - allocatedBefore
		}
		fewMessages, fewBytes := cost(*manyTasks / 10)
		messages, bytes := cost(*manyTasks)
		figures := fmt.Sprintf("each of %d tasks takes %.1f messages and allocates %.0f bytes; with a tenth as many, %.1f and %.0f", *manyTasks, messages, bytes, fewMessages, fewBytes)
		if *manyTasks != usualTasks {
			fmt.Println(figures) // and not logged, since the trace must replay
		}
		if messages > 1.5*fewMessages || bytes > 1.5*fewBytes {
			w.Fatalf("%s", figures)
		}
		c.settle()
	})
}
