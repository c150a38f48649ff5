package host

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/admit"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/sched"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/coordinator/worker"
)

const (
	// A job's record is read this often while it has no coordinator, and while it has one.
	orphanCheck = time.Second
	linkedCheck = 15 * time.Second
)

// job is what this node has of one job.
type job struct {
	id       record.ID
	name     string // id as text
	spec     *jobpb.Spec
	folder   worker.Folder
	ctx      context.Context // ends with the job
	unlinked chan struct{}
	attempts sync.WaitGroup

	preparing sync.Mutex
	prepared  bool

	epoch   uint64 // the highest that has said hello
	link    *link
	running map[sched.Key]context.CancelFunc
	reports map[sched.Key]*jobpb.Report // not acknowledged yet
	runs    []*jobpb.AttemptID
	pulses  map[*pulse]bool
}

// newJob adds a job. The caller holds mu.
func (h *Host) newJob(id record.ID, spec *jobpb.Spec, tasks int32) *job {
	ctx, end := context.WithCancel(h.ctx)
	j := &job{
		id: id, name: id.String(), spec: spec, folder: worker.Folder(filepath.Join(h.jobsDir(), id.String())), ctx: ctx, unlinked: make(chan struct{}, 1),
		running: map[sched.Key]context.CancelFunc{}, reports: map[sched.Key]*jobpb.Report{},
	}
	h.jobs[id] = j
	h.admit.Add(admit.Job{ID: j.name, Queue: spec.Queue, Priority: spec.Priority, Need: worker.Needs(spec), Tasks: tasks})
	h.tending.Go(func() {
		h.awaitEnd(j)
		h.mu.Lock()
		end()
		h.unlink(j, j.link)
		h.mu.Unlock()
		h.remove(j)
	})
	return j
}

// awaitEnd returns when the job's record says that it has ended, or the host closes.
func (h *Host) awaitEnd(j *job) {
	for pause := linkedCheck; ; {
		select {
		case <-j.ctx.Done():
			return
		case <-j.unlinked:
		case <-time.After(pause):
		}
		if active, err := record.Active(j.ctx, h.Cluster, j.id); err == nil && !active {
			return
		}
		h.mu.Lock()
		if pause = linkedCheck; j.link == nil {
			pause = orphanCheck
		}
		h.mu.Unlock()
	}
}

func (h *Host) remove(j *job) {
	j.attempts.Wait()
	if err := h.Machine.Remove(j.folder, j.spec); err != nil {
		h.Log.Warn("cannot remove a job's scratch folder", "job", j.id.String(), "error", err)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.jobs, j.id)
	h.admit.Remove(j.name)
}

// start runs an attempt whose room has been set aside. The caller holds mu.
func (h *Host) start(j *job, room *admit.Task, a *jobpb.Assignment) {
	key := sched.KeyOf(a.Id)
	ctx, cancel := context.WithCancel(j.ctx)
	j.running[key] = cancel
	tenancy, evict := context.WithCancel(ctx)
	awaitRoom := h.moveIn(room, a.Id.Number, evict)
	j.attempts.Go(func() {
		defer cancel()
		awaitRoom()
		report := h.attempt(tenancy, j, a)
		if tenancy.Err() != nil && report.Outcome != jobpb.Outcome_OUTCOME_DONE {
			report.Outcome, report.Error, report.LostRuns = jobpb.Outcome_OUTCOME_YIELDED, "it made room for another job, and runs again later", nil
		}
		report.Node = h.Cluster.Self()
		h.mu.Lock()
		defer h.mu.Unlock()
		h.outcomes[report.Outcome]++
		delete(j.running, key)
		if ctx.Err() == nil { // else nobody waits for it
			j.reports[key] = report
			if report.Outcome == jobpb.Outcome_OUTCOME_DONE && sched.MakesRuns(a.Stage) {
				j.runs = append(j.runs, a.Id)
			}
			if j.link != nil {
				j.link.out.Put(&servicepb.FromNode{Kind: &servicepb.FromNode_Report{Report: report}})
			}
		}
		h.moveOut(room)
	})
}
