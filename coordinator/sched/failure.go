package sched

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/dht/ring"
)

const (
	// maxLosses stops a task that never gets its input.
	maxLosses = 20
	// barAfter is how many failures of a node in a row, of tasks that then succeed elsewhere, bar it.
	barAfter = 3
	// TailLines is how much of a log a Failure shows.
	TailLines = 10
)

// Failure is why a job cannot finish.
type Failure struct {
	Stage    string
	Attempts int           // that ended this way
	Last     *jobpb.Report // the last of them
}

// Error gives one sentence, and under it the end of what the task wrote to stderr.
func (f *Failure) Error() string {
	var b strings.Builder
	verb, cause := "failed", f.Last.Error
	switch f.Last.Outcome {
	case jobpb.Outcome_OUTCOME_SILENT:
		verb, cause = "was lost", "each time its node went down while it ran, so it may be the cause; see those nodes' logs before you submit it again"
	case jobpb.Outcome_OUTCOME_LOST:
		verb = "was lost"
	default:
	}
	fmt.Fprintf(&b, "%s task %d %s", f.Stage, f.Last.Id.Task, verb)
	switch node := ring.Short(f.Last.Node); {
	case f.Attempts > 1 && node != "":
		fmt.Fprintf(&b, " %d times (last on node %s)", f.Attempts, node)
	case f.Attempts > 1:
		fmt.Fprintf(&b, " %d times", f.Attempts)
	case node != "":
		fmt.Fprintf(&b, " on node %s", node)
	}
	b.WriteString(": " + cause)
	if log := strings.TrimSpace(string(f.Last.Log)); log != "" {
		lines := strings.Split(log, "\n")
		for _, line := range lines[max(0, len(lines)-TailLines):] {
			fmt.Fprintf(&b, "\n  | %.300s", line)
		}
	}
	return b.String()
}

// Err returns why the job cannot finish, or nil while it still can.
func (j *Job) Err() error { return j.failure }

// setBack counts an attempt that did not finish against its task. Whether that fails the job is
// decided once, while live, and journaled in the report.
func (j *Job) setBack(r *jobpb.Report, live bool) {
	s := j.stages[r.Id.Stage]
	t := &s.tasks[r.Id.Task]
	j.ended[KeyOf(r.Id)] = r.Outcome != jobpb.Outcome_OUTCOME_SILENT
	times, most, pause := 0, 1, time.Duration(0)
	switch r.Outcome {
	case jobpb.Outcome_OUTCOME_SILENT:
		pause = j.suspect(r, live)
	case jobpb.Outcome_OUTCOME_LOST:
		t.losses++
		times, most = t.losses, maxLosses
		pause = time.Duration(times-2) * lossPause / 2 // or a cut of some seconds would use up its tries
	case jobpb.Outcome_OUTCOME_FAILED:
		t.failedOn = append(t.failedOn, r.Node)
		s.enqueue(r.Id.Task)
		times, most = len(slices.DeleteFunc(slices.Clone(t.failedOn), j.isBarred)), int(j.spec.Attempts)
		if !j.nodes.anyFit(nil) { // barred nodes are all that is left
			times = len(t.failedOn)
		}
	case jobpb.Outcome_OUTCOME_HOPELESS:
		times = 1
	default:
	}
	if live {
		r.Fatal = times >= most
	}
	if live && (pause > 0 || t.unsaved > 0) && !j.now.IsZero() {
		s.update(r.Id.Task, func(t *task) { t.notBefore = j.now.Add(pause) })
		s.heldBack = append(s.heldBack, r.Id.Task)
	}
	if r.Fatal && j.failure == nil {
		j.failure = &Failure{s.plan.Name, times, r}
	}
	for _, id := range r.LostRuns {
		if j.known(id) {
			j.stages[id.Stage].update(id.Task, func(t *task) {
				t.lost = t.lost || t.wonBy(KeyOf(id))
			})
		}
	}
}

func (j *Job) isBarred(node string) bool { return slices.Contains(j.nodes.barred, node) }

// acquit clears a task that has succeeded on node, and blames its failures on their nodes.
func (j *Job) acquit(t *task, node string) {
	for _, failed := range t.failedOn {
		if j.nodes.blame[failed]++; failed != node && j.nodes.blame[failed] >= barAfter && !j.isBarred(failed) {
			j.nodes.barred = append(j.nodes.barred, failed)
		}
	}
	delete(j.nodes.blame, node)
	t.failedOn, t.losses, t.silenced, t.presumed = nil, 0, nil, nil
}

// checkSkipped fails a job whose tasks together have passed over too much.
func (j *Job) checkSkipped() {
	for _, limit := range []struct {
		counter, what string
		most          int64
	}{{jobpb.BadRecords, "records", j.spec.MaxBadRecords}, {jobpb.BadFiles, "files", j.spec.MaxBadFiles}} {
		if n := j.totals.sums[counterName{jobpb.Group, limit.counter}].GetValue(); n > limit.most && j.failure == nil {
			j.failure = fmt.Errorf("the input has at least %d bad %s, and --max-bad-%[2]s allows %d; mend it, or raise that:\n  | %s",
				n, limit.what, limit.most, strings.Join(j.totals.skipped[:min(len(j.totals.skipped), TailLines)], "\n  | "))
		}
	}
}
