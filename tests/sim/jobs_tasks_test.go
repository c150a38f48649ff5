package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/tests/sim/work"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

func TestJobsCountEachRecordOnce(t *testing.T) {
	world.Run(t, "J5", func(w *world.World) {
		c := newJobCluster(w, 3+w.Rand.IntN(2))
		job := &work.Job{
			Output: "/out", Maps: 4 + w.Rand.IntN(4), Reducers: 10 + w.Rand.IntN(6), MapTime: 200 * time.Millisecond, ReduceTime: time.Second,
			Random: true, Lazy: w.Chance(0.5), Padding: world.Pick(w, 0, jobPadding),
		}
		var slow *work.Attempt
		reducers, loseAt := 0, 1+w.Rand.IntN(job.Reducers-1)
		job.OnStart = func(a *work.Attempt) {
			switch {
			case a.ID.Stage > 0:
				if reducers++; reducers == loseAt {
					c.loseRuns(job, world.Pick(w, job.Attempts[:job.Maps]...).Process)
				}
			case a.ID.Task == 0 && slow == nil:
				slow, a.Takes = a, 6*time.Second
			case a.ID.Task == 0 && reducers == 0: // its twin ends with it
				a.Takes = slow.Began + slow.Takes - a.Began + w.Between(0, time.Millisecond) - time.Millisecond/2
			}
		}
		c.submit(job)
		c.succeeds(job, 2*time.Minute)
		finished := map[string]int{}
		for _, a := range job.Attempts {
			if a.Finished > 0 && a.ID.Stage > 0 {
				finished["reducers"]++
			} else if a.Finished > 0 && a.ID.Task == 0 && a.Began < slow.Began+slow.Takes {
				finished["twins"]++
			}
		}
		w.Count("twins that both finished", finished["twins"]/2)
		w.Count("finished reducers that were voided", finished["reducers"]-job.Reducers)
		c.settle()
	})
}

// loseRuns takes a process's runs away, with the process or behind its back.
func (c *jobCluster) loseRuns(job *work.Job, p *world.Process) {
	if c.w.Chance(0.5) {
		c.jobs.LoseRuns(p, job)
		return
	}
	c.w.Go(world.Pick(c.w, p.Machine.Kill, p.Machine.PowerCut))
	c.w.After(c.w.Between(time.Second, 10*time.Second), p.Machine.Restart)
}

func TestJobsGetTheRoomTheyNeedOrSayWhyNot(t *testing.T) {
	world.Run(t, "J7", func(w *world.World) {
		c := newJobCluster(w, 3)
		large := c.add(worker.Resources{MilliCPUs: 4000, Memory: 4 * work.TaskMemory})
		const slots = 3*2 + 4
		full := &work.Job{Output: "/full", Maps: slots, Reducers: 2 * slots, MapTime: time.Second, ReduceTime: 2 * time.Second}
		full.OnStart = func(*work.Attempt) {
			if len(full.Attempts) == full.Maps+slots { // reducers hold all there is
				c.loseRuns(full, world.Pick(w, full.Attempts[:full.Maps]...).Process)
			}
		}
		c.submit(full)

		time.Sleep(w.Between(0, 500*time.Millisecond))
		huge := world.Pick(w, &work.Job{Output: "/huge", Maps: 2, CPUs: 5}, &work.Job{Output: "/huge", Maps: 2, Memory: 5 * work.TaskMemory})
		needs := map[bool]string{true: "5 CPU and 512 MiB", false: "1 CPU and 2.5 GiB"}[huge.CPUs > 0]
		began := time.Now()
		c.submit(huge)
		limit := 5 * time.Second
		w.Eventually(2*limit, "the job says what it lacks", func() error {
			s, _, err := c.status(huge)
			if s.GetCoordinatorsLost() > 0 { // with the node whose runs were to be lost
				limit = 10 * time.Second
			}
			if err == nil && !strings.Contains(s.Waiting, "each task needs "+needs+", and the largest nodes offer 4 CPU and 2.0 GiB") {
				return fmt.Errorf("it waits with %q", s.Waiting)
			}
			return err
		})
		if took := time.Since(began); took > limit {
			w.Fatalf("the job said what it lacks only after %v", took)
		}
		c.succeeds(full, time.Minute)

		wide := &work.Job{Output: "/wide", Maps: 2, Reducers: 2, MapTime: time.Second, ReduceTime: time.Second, Memory: 3 * work.TaskMemory}
		c.submit(wide)
		c.succeeds(wide, time.Minute)
		if len(huge.Attempts) > 0 || slices.ContainsFunc(wide.Attempts, func(a *work.Attempt) bool { return a.Process.Machine != large }) {
			w.Fatalf("a task has started on a node that is too small")
		}
		c.kill(huge)
		c.settle()
	})
}

func TestJobsKeepUnnamedFilesUntilTheyEnd(t *testing.T) {
	world.Run(t, "F2", func(w *world.World) {
		c := newJobCluster(w, 4)
		job := c.someJob("/out")
		job.Reducers, job.Padding, job.Stored, job.NoTwins = 3, jobPadding, true, true
		const stall = 40 * time.Second // collection runs twice
		stalled := make(chan bool, 1)
		job.OnStart = func(a *work.Attempt) {
			if a.ID.Stage > 0 && a.ID.Task == 0 && stalled != nil {
				a.Takes = stall
				close(stalled)
				stalled = nil
			}
		}
		reducing := stalled
		// One node stalls with blocks that it has yet to report.
		w.At("write.after-seal", 1+w.Rand.IntN(3), func(m *world.Machine) { m.Pause(stall) })
		c.submit(job)
		<-reducing
		for range 4 { // far past the time for which a writer's draft is left alone
			time.Sleep(stall / 5)
			for _, m := range c.machines {
				m.Process().Skipped += 10 * time.Minute
			}
		}
		if s, live, _ := c.status(job); live && w.Chance(0.5) { // its successor needs the stored definition
			c.byID[s.Coordinator].Kill()
			w.After(time.Second, c.byID[s.Coordinator].Restart)
		}
		if w.Chance(0.7) || c.kill(job).State == servicepb.State_STATE_SUCCEEDED {
			c.succeeds(job, 3*time.Minute)
		}
		time.Sleep(stall / 2)
		c.settle()
	})
}

func TestJobsResumeAfterAPowerCut(t *testing.T) {
	world.Run(t, "F10", func(w *world.World) {
		c := newJobCluster(w, 3+w.Rand.IntN(3))
		jobs := []*work.Job{c.someJob("/a"), c.someJob("/b"), c.someJob("/c")}
		for _, job := range jobs {
			c.submit(job)
		}
		dark := make(chan bool)
		blackout := func(*world.Machine) {
			for _, m := range c.machines {
				m.PowerCut()
			}
			close(dark)
		}
		disarm := w.At(world.Pick(w, "job.", "job.after-commit", "job.after-journal", "write.", "sync."), 1+w.Rand.IntN(world.Pick(w, 3, 30)), blackout)
		select {
		case <-dark:
		case <-time.After(10 * time.Second):
			if !disarm() {
				blackout(nil)
			}
		}
		for _, i := range w.Rand.Perm(len(c.machines)) {
			time.Sleep(w.Between(0, 8*time.Second))
			c.machines[i].Restart()
		}
		w.Eventually(10*time.Second, "every job has resumed", func() error {
			for _, job := range jobs {
				if s, live, err := c.status(job); err != nil || !live && s.State != servicepb.State_STATE_SUCCEEDED {
					return fmt.Errorf("job %s has %v: %w", job.ID, s, err)
				}
			}
			return nil
		})
		for _, job := range jobs {
			c.succeeds(job, 2*time.Minute)
		}
		c.settle()
	})
}

func TestJobsUnderTheNemesis(t *testing.T) {
	world.Run(t, "J1 J5 F2 F10", func(w *world.World) {
		c := newJobCluster(w, 3+w.Rand.IntN(3))
		var jobs []*work.Job
		for n := range 4 {
			jobs = append(jobs, c.someJob(fmt.Sprint("/out", n)))
		}
		heal, submitted := w.Nemesis(c.machines, world.Pick(w, 2*time.Second, 5*time.Second)), make(chan bool)
		for _, job := range jobs {
			w.After(w.Between(0, 25*time.Second), func() {
				c.submit(job)
				submitted <- true
			})
		}
		time.Sleep(30 * time.Second)
		heal()
		for range jobs {
			<-submitted
		}
		for _, job := range jobs {
			// A job cannot tell three nodes that happen to die under one task from three that it kills.
			if last := c.wait(job, 2*time.Minute); strings.Contains(last.Error, "went down") && !c.named(job) {
				w.Count("jobs stopped for three losses", 1)
				w.Logf("%s", last.Error)
			} else {
				c.succeeds(job, time.Minute)
			}
		}
		c.settle()
	})
}
