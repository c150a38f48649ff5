package sched

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

var dawn = time.Unix(1000, 0)

func counter(job *Job, name string) int64 {
	return job.totals.sums[counterName{jobpb.Group, name}].GetValue()
}

func TestNodeThenRackThenAnywhere(t *testing.T) {
	job := on(New(chain(4), tries(1), 1, func(*jobpb.Split) []string { return []string{"a1"} }), "a1", "a2", "b1")
	var started []*jobpb.Report
	for _, step := range []struct {
		at        time.Duration
		gets, not []string
	}{{0, []string{"a1"}, []string{"a2", "b1"}}, {time.Second, []string{"a2"}, []string{"b1"}}, {2 * time.Second, []string{"b1"}, nil}} {
		if job.Tick(dawn.Add(step.at)); slices.ContainsFunc(step.not, job.Has) || !job.Has(step.gets[0]) {
			t.Fatalf("after %v, a task is not for %v alone", step.at, step.gets)
		}
		started = append(started, done(job.Next(step.gets[0]), step.gets[0], 0))
	}
	for _, r := range started {
		job.Report(r)
	}
	if a, b, c := counter(job, jobpb.NodeLocalMaps), counter(job, jobpb.RackLocalMaps), counter(job, jobpb.OffRackMaps); a != 1 || b != 1 || c != 1 {
		t.Errorf("the counters are %d, %d and %d", a, b, c)
	}
}

func TestNobodyWaitsForAHolderThatIsDown(t *testing.T) {
	job := on(New(chain(1), tries(1), 1, func(*jobpb.Split) []string { return []string{"a1"} }), "b1")
	if job.Tick(dawn); !job.Has("b1") {
		t.Error("the task is kept for a node that cannot run it")
	}
}

func TestStragglerGetsOneTwinElsewhere(t *testing.T) {
	job := on(New(chain(2), tries(1), 1, nil), "x", "y", "z")
	job.Tick(dawn)
	slow, quick := job.Next("x"), done(job.Next("y"), "y", 0)
	quick.Millis = 1000
	job.Report(quick)
	if job.Tick(dawn.Add(2 * time.Second)); job.Has("y") {
		t.Fatal("a twin came too soon")
	}
	job.Tick(dawn.Add(4 * time.Second))
	if job.Has("x") {
		t.Fatal("a twin is offered to the straggler's own node")
	}
	twin := job.Next("y")
	if job.Tick(dawn.Add(time.Minute)); job.Has("z") {
		t.Fatal("a second twin is offered")
	}
	job.Report(done(twin, "y", 0))
	if useless := job.Cancelled(); len(useless) != 1 || useless[0].Key != KeyOf(slow.Id) || job.Report(done(slow, "x", 0)) || !job.Done() {
		t.Fatalf("the loser was not dropped: %v", useless)
	}
	if got := job.Progress().Counters[0].Value; got != 2 {
		t.Errorf("two tasks counted %d", got)
	}
}

func TestNodeThatAloneFailsIsBarred(t *testing.T) {
	job := on(New(chain(10), tries(2), 1, nil), "bad", "good")
	for range barAfter {
		job.Report(failed(job.Next("bad"), "bad"))
		job.Report(done(job.Next("good"), "good", 0))
	}
	if barred := job.Progress().Barred; job.Has("bad") || !slices.Equal(barred, []string{"bad"}) {
		t.Fatalf("barred nodes are %v", barred)
	}
	if !on(job, "bad").Has("bad") {
		t.Error("the job waits for ever though a barred node is left")
	}
}

func TestJobThatFailsEverywhereEndsSoonAndBarsNobody(t *testing.T) {
	job := on(New(chain(1000), tries(4), 1, nil), "x", "y", "z")
	for i := 0; job.Err() == nil; i++ {
		node := []string{"x", "y", "z"}[i%3]
		job.Report(failed(job.Next(node), node))
	}
	if p := job.Progress(); p.Stages[0].Attempts != 4 || len(p.Barred) > 0 {
		t.Errorf("it ended with %v", p)
	}
}

func TestBadRecordsCountOverAllTasks(t *testing.T) {
	job := New(chain(2), &jobpb.Spec{Attempts: 1, MaxBadRecords: 3}, 1, nil)
	for _, where := range []string{"here", "there"} {
		r := done(job.Next(""), "", 0)
		r.Counters, r.Skipped = []*jobpb.Counter{{Group: jobpb.Group, Name: jobpb.BadRecords, Value: 2}}, []string{where}
		job.Report(r)
	}
	if err := job.Err(); job.Done() || err == nil || !strings.Contains(err.Error(), "4 bad records") || !strings.Contains(err.Error(), "| there") {
		t.Errorf("got %v", err)
	}
}
