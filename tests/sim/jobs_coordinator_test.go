package sim

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/tests/sim/work"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

func TestJobsOutliveTheirCoordinator(t *testing.T) {
	world.Run(t, "J1", func(w *world.World) {
		c := newJobCluster(w, 3+w.Rand.IntN(3))
		job := c.someJob("/out")
		job.NoTwins, job.MapTime = true, world.Pick(w, time.Second, 12*time.Second)
		victim, struck, away := c.firstFor(job), make(chan time.Time, 1), w.Between(11*time.Second, 16*time.Second)
		step := world.Pick(w, jobSteps...)
		disarm := victim.At(step.prefix, 1+w.Rand.IntN(step.most), func(m *world.Machine) {
			struck <- time.Now()
			world.Pick(w, m.Kill, m.PowerCut, func() { m.Pause(away) }, func() { m.Pause(away) })()
			w.After(away, m.Restart)
		})
		w.Go(func() { c.submit(job) })
		w.Eventually(5*time.Minute, "the fault strikes, or the job ends", func() error {
			if s, _, err := c.status(job); len(struck) == 0 && (err != nil || !record.Over(s)) {
				return errors.New("neither has")
			}
			return nil
		})
		if !disarm() {
			c.succeeds(job, time.Minute)
			c.settle()
			return
		}
		began := <-struck
		var successor *servicepb.Status
		w.Eventually(10*time.Second-time.Since(began), "a successor runs", func() error {
			s, live, err := c.status(job)
			if successor = s; err == nil && !record.Over(s) && (!live || c.byID[s.Coordinator] == victim) {
				return fmt.Errorf("the job has %v", s)
			}
			return err
		})
		journaled := c.journaledBefore(job, successor.Epoch)
		last := c.succeeds(job, 5*time.Minute)
		removed := w.Chance(0.5)
		if removed {
			c.must("remove the output", func(ctx context.Context) error {
				return c.files.Tree.Remove(ctx, job.Output, namespace.Removal{Recursive: true, SkipTrash: true})
			})
		}
		time.Sleep(away + 3*time.Second - time.Since(began))
		if now := c.journaledBefore(job, successor.Epoch); now != journaled || last.Epoch < successor.Epoch {
			w.Fatalf("a replaced coordinator has journaled %d batches, and the job ended at epoch %d of %d", now-journaled, last.Epoch, successor.Epoch)
		}
		checkNoReruns(w, job, victim, successor.Epoch)
		if !removed {
			c.succeeds(job, time.Minute)
		} else if c.named(job) {
			w.Fatalf("the output was named a second time")
		}
		c.settle()
	})
}

// jobSteps are where a coordinator is struck, with about how often it passes each.
var jobSteps = []struct {
	prefix string
	most   int
}{
	{"job.before-create", 1}, {"job.after-create", 1}, {"job.grant", 10}, {"job.before-journal", 6}, {"job.after-journal", 6},
	{"job.before-commit", 1}, {"job.after-commit", 1}, {"send/p2pmr.jobs.Tasks", 40}, {"receive/p2pmr.jobs.Tasks", 40}, {"sync.", 40},
}

// journaledBefore counts the batches that coordinators before an epoch have stored.
func (c *jobCluster) journaledBefore(job *work.Job, epoch uint64) (n int) {
	const journals kv.Table = 'L'
	c.must("read the journal", func(ctx context.Context) error {
		page, err := c.client.Read(ctx, kv.Range{Start: journals.Key(job.ID[:]), End: journals.Key(job.ID[:], binary.BigEndian.AppendUint64(nil, epoch)...)}, kv.MaxWrites)
		n = len(page.Entries)
		return err
	})
	return n
}

// checkNoReruns fails if a task has started again after it had finished on another machine than the
// victim. What a replaced coordinator starts before it learns of that is wasted, and does not count.
func checkNoReruns(w *world.World, job *work.Job, victim *world.Machine, epoch uint64) {
	for _, done := range job.Attempts {
		if done.Finished == 0 || done.Process.Machine == victim || job.Random && done.ID.Stage > 0 { // a new salt voids what has read the old
			continue
		}
		for _, a := range job.Attempts {
			if a.ID.Stage == done.ID.Stage && a.ID.Task == done.ID.Task && a.Began > done.Finished && a.ID.Epoch >= epoch {
				w.Fatalf("%v had finished on %s at %v, yet %v began at %v", done.ID, done.Process.Machine.Name, done.Finished, a.ID, a.Began)
			}
		}
	}
}

func TestJobsCommitOrLoseToARival(t *testing.T) {
	world.Run(t, "J3", func(w *world.World) {
		c := newJobCluster(w, 3+w.Rand.IntN(2))
		c.must("make the output's parent", func(ctx context.Context) error { return c.files.Tree.Mkdir(ctx, "/parent") })
		moment := w.Elapsed() + 3*time.Second
		racer := func(maps int) *work.Job {
			job := &work.Job{Output: "/parent/out", Maps: maps, Reducers: 2, MapTime: 200 * time.Millisecond, Padding: world.Pick(w, 0, jobPadding)}
			job.OnStart = func(a *work.Attempt) {
				if a.ID.Stage > 0 {
					a.Takes = moment - a.Began + w.Between(0, 5*time.Millisecond)
				}
			}
			c.submit(job)
			return job
		}
		job := racer(3)
		if w.Chance(0.3) {
			w.At(world.Pick(w, "job.before-commit", "job.after-commit"), 1, func(m *world.Machine) {
				w.After(w.Between(0, 5*time.Millisecond), m.Kill)
				w.After(5*time.Second, m.Restart)
			})
		}
		committing := make(chan bool)
		w.At("job.before-commit", 1, func(*world.Machine) { close(committing) })
		awaitCommit := func() {
			<-committing
			time.Sleep(w.Between(0, world.Pick(w, 10*time.Millisecond, 60*time.Millisecond)))
		}
		switch w.Rand.IntN(3) {
		case 0:
			awaitCommit()
			c.killRacesCommit(job)
		case 1:
			c.jobsRace(job, racer(4))
		default:
			awaitCommit()
			c.removalRacesCommit(job)
		}
		c.settle()
	})
}

func (c *jobCluster) killRacesCommit(job *work.Job) {
	told := c.kill(job)
	time.Sleep(10 * time.Second) // for a commit that is late
	last := c.wait(job, time.Minute)
	c.w.Count("kill against commit: "+last.State.String(), 1)
	if last.State != told.State || last.State == servicepb.State_STATE_FAILED || c.named(job) != (last.State == servicepb.State_STATE_SUCCEEDED) {
		c.w.Fatalf("kill said %v, the job is %v, and that its output is named is %v", told.State, last.State, c.named(job))
	}
	if c.named(job) {
		c.succeeds(job, time.Minute)
	}
}

func (c *jobCluster) jobsRace(winner, loser *work.Job) {
	if c.wait(winner, time.Minute).State != servicepb.State_STATE_SUCCEEDED {
		winner, loser = loser, winner
	}
	if last := c.wait(loser, time.Minute); last.State != servicepb.State_STATE_FAILED || !strings.Contains(last.Error, loser.Output+" already exists") {
		c.w.Fatalf("the loser is %v: %s", last.State, last.Error)
	}
	c.succeeds(winner, time.Minute)
}

// removalRacesCommit expects the output in the trash if it came first, and else under a new parent.
func (c *jobCluster) removalRacesCommit(job *work.Job) {
	var trashed []namespace.Trashed
	tried := false
	c.must("remove the output's parent", func(ctx context.Context) (err error) {
		for len(trashed) == 0 && err == nil {
			if tried { // which may have done it, whatever it said
				for item, err := range c.files.Tree.Trash(ctx) {
					if err == nil {
						trashed = append(trashed, item)
					}
					return err
				}
			}
			tried, err = true, c.files.Tree.Remove(ctx, "/parent", namespace.Removal{Recursive: true})
		}
		return err
	})
	c.wait(job, time.Minute)
	inPlace := c.named(job)
	c.must("restore it", func(ctx context.Context) error { return c.files.Tree.Restore(ctx, trashed[0], "/restored") })
	if job.Output = "/restored/out"; c.named(job) == inPlace {
		c.w.Fatalf("that the output is in its place, and that it was in the trash, are both %v", inPlace)
	}
	if c.w.Count(fmt.Sprint("removal before commit: ", inPlace), 1); inPlace {
		job.Output = "/parent/out"
	}
	c.succeeds(job, time.Minute)
}

func TestJobsThatKillNodesAreStopped(t *testing.T) {
	world.Run(t, "J9", func(w *world.World) {
		c := newJobCluster(w, 5)
		job, losses, most, cause := c.someJob("/out"), 0, 3, "went down"
		fell := func(m *world.Machine) {
			losses++
			w.Go(world.Pick(w, m.Kill, m.PowerCut))
			w.After(w.Between(time.Second, 8*time.Second), m.Restart)
		}
		if w.Chance(0.5) {
			poison := int32(w.Rand.IntN(job.Maps))
			job.OnStart = func(a *work.Attempt) {
				if a.ID.Stage == 0 && a.ID.Task == poison {
					a.Takes = time.Minute
					after := w.Between(0, world.Pick(w, 10*time.Millisecond, 2*time.Second))
					time.AfterFunc(after, func() {
						// The first coordinator journals its own node's tasks only once they run.
						if a.ID.Epoch == 1 && after < 200*time.Millisecond && c.coordinators(a.Process.Machine) > 0 {
							most = 4
						}
						fell(a.Process.Machine)
					})
				}
			}
		} else {
			cause = "went down soon after they began to coordinate"
			var lurk func(*world.Machine)
			lurk = func(m *world.Machine) {
				fell(m)
				m.Pause(time.Second) // until it has fallen
				w.At("job.grant", 1, lurk)
			}
			w.At("job.grant", 1, lurk)
		}
		c.submit(job)
		last := c.wait(job, 3*time.Minute)
		w.Count(fmt.Sprintf("jobs stopped after %d losses", losses), 1)
		if last.State != servicepb.State_STATE_FAILED || !strings.Contains(last.Error, cause) || c.named(job) || losses > most {
			w.Fatalf("after %d losses the job is %v: %s", losses, last.State, last.Error)
		}
		ended := w.Elapsed()
		time.Sleep(20 * time.Second)
		if a := job.Attempts; len(a) > 0 && a[len(a)-1].Began > ended || losses > most {
			w.Fatalf("the job has gone on after it failed, to %d losses", losses)
		}
		c.settle()
	})
}

func TestJobsOutlastNodesThatOnlyFallSilent(t *testing.T) {
	world.Run(t, "J9", func(w *world.World) {
		c := newJobCluster(w, 5)
		job, losses := &work.Job{Output: "/out", Maps: 1, MapTime: 10 * time.Millisecond}, 0
		silence := func(m *world.Machine) {
			away := w.Between(14*time.Second, 18*time.Second)
			if losses++; w.Chance(0.5) {
				m.Pause(away)
			} else {
				w.After(away, w.Net.Isolate(m))
			}
		}
		if w.Chance(0.5) {
			job.OnStart = func(a *work.Attempt) {
				if losses < 4 {
					a.Takes = 40 * time.Second
					w.Go(func() { silence(a.Process.Machine) })
				}
			}
		} else {
			var lurk func(*world.Machine)
			lurk = func(m *world.Machine) {
				if silence(m); losses < 4 {
					w.At("job.grant", 1, lurk)
				}
			}
			w.At("job.grant", 1, lurk)
		}
		c.submit(job)
		c.succeeds(job, 3*time.Minute)
		w.Count(fmt.Sprintf("jobs that outlasted %d silent nodes", losses), 1)
		time.Sleep(20 * time.Second)
		c.settle()
	})
}
