package sched

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// loseThree returns a job of two tasks, of which the first has lost three nodes of start 1, and its journal.
func loseThree(t *testing.T) (job *Job, journal []*jobpb.Report) {
	job = on(New(chain(2), tries(1), 1, nil), "x", "y", "z", "spare")
	job.Tick(dawn)
	job.Next("x")
	journal = job.Lose("x", true)
	for losses, node := range []string{"x", "y", "z"} {
		if held := job.Demand() < 2; held != (losses > 1) {
			t.Fatalf("after %d losses, held back is %v", losses, held)
		}
		job.Tick(dawn.Add(time.Duration(losses) * time.Minute))
		job.Heard(node, 1)
		job.Next(node)
		journal = append(journal, job.Lose(node, false)...)
	}
	if job.Tick(dawn.Add(time.Hour)); job.Has("spare") || job.Err() != nil || len(job.Missing(true)) != 3 {
		t.Fatalf("both tasks should wait for word of three nodes, and waits for %v with %v", job.Missing(true), job.Err())
	}
	return job, journal
}

func successor(journal []*jobpb.Report, epoch uint64) *Job {
	job := on(New(chain(2), tries(1), epoch, nil), "spare")
	for _, r := range journal {
		job.Replay(r)
	}
	return job
}

func TestTaskWhoseThreeNodesWentDownFailsTheJob(t *testing.T) {
	first, journal := loseThree(t)
	for _, job := range []*Job{first, successor(journal, 2)} {
		job.Heard("x", 2)
		if job.Heard("y", 0); job.Err() != nil || !slices.Equal(job.Missing(true), []string{"z"}) {
			t.Fatalf("with one node missing, it waits for %v with %v", job.Missing(true), job.Err())
		}
		if job.Heard("z", 2); job.Err() == nil || !strings.Contains(job.Err().Error(), "its node went down") {
			t.Errorf("the job has %v", job.Err())
		}
	}
}

func TestNodeThatWasOnlyCutOffDoesNotCount(t *testing.T) {
	first, journal := loseThree(t)
	journal = append(journal, first.Heard("y", 1)...)
	for _, job := range []*Job{first, successor(journal, 2)} {
		for _, node := range []string{"x", "y", "z"} {
			job.Heard(node, 2)
		}
		if job.Err() != nil || !job.Has("spare") {
			t.Errorf("the task does not go on, with %v", job.Err())
		}
	}
}

func TestLinkThatFlapsCountsForNothing(t *testing.T) {
	job := on(New(chain(1), tries(1), 1, nil), "x")
	job.Heard("x", 1)
	a := job.Next("x")
	var journal []*jobpb.Report
	for range 2 * maxNodesLost {
		journal = slices.Concat(journal, job.Lose("x", false), job.Heard("x", 1))
		job.Adopt(a.Id, "x")
	}
	next := successor(journal, 2)
	if attempts := next.Progress().Stages[0].Attempts; attempts != 1 || !next.Has("spare") || next.Missing(false) != nil {
		t.Errorf("a successor counts %d attempts, and misses %v", attempts, next.Missing(false))
	}
}

func TestTaskThatTakesCoordinatorsDownCostsThree(t *testing.T) {
	var journal []*jobpb.Report
	for epoch := uint64(1); ; epoch++ {
		job := successor(journal, epoch)
		job.CoordinatedFrom("spare")
		orphans := job.LoseOrphans(false)
		for _, r := range orphans {
			job.Journaled(r)
		}
		if job.Heard("spare", epoch); (job.Err() != nil) != (epoch > maxNodesLost) {
			t.Fatalf("at epoch %d the job has %v", epoch, job.Err())
		} else if job.Err() != nil {
			return
		}
		job.Next("spare")
		journal = slices.Concat(journal, orphans, job.Presume())
		if next := successor(journal, 9); !next.LoseOrphans(true)[0].Cleared || next.Err() != nil {
			t.Fatal("a coordinator that stopped in good order counts against its task")
		}
	}
}

func TestTaskThatLostANodeIsKeptFromTheCoordinator(t *testing.T) {
	job := on(New(chain(1), tries(1), 1, nil), "own", "a", "b")
	job.CoordinatedFrom("own")
	job.Next("a")
	if job.Lose("a", false); job.Has("own") || !job.Has("b") {
		t.Fatalf("the coordinator's node may have it: %v, and another: %v", job.Has("own"), job.Has("b"))
	}
	if !on(job, "own").Has("own") {
		t.Fatal("the last node may not have it")
	}
}
