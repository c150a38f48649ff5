package admit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/worker"
)

func TestQueuesGetTimeByWeight(t *testing.T) {
	for seed := range uint64(24) {
		rng := rand.New(rand.NewPCG(seed, 0))
		s := newSim(t, 1, cores([]int64{1, 2, 3, 8}[seed%4]), Queue{"a", 3, NoLimit, false}, Queue{"b", 1, NoLimit, true})
		var jobs []*simJob
		for _, queue := range []string{"b", "a"} {
			j, most := s.submit(Job{Queue: queue}, endless, 0), []time.Duration{time.Second / 4, 2 * time.Second, 12 * time.Second}[rng.IntN(3)]
			j.length = func() time.Duration { return step + time.Duration(rng.Int64N(int64(most))) }
			s.run(time.Minute) // what the first has alone is not held against it
			jobs = append(jobs, j)
		}
		jobs[0].had, jobs[1].had = 0, 0
		s.run(10 * time.Minute)
		if ratio := jobs[1].had.Seconds() / jobs[0].had.Seconds(); math.Abs(ratio/3-1) > 0.1 {
			t.Errorf("seed %d: the ratio is %.2f", seed, ratio)
		}
		if all := jobs[0].had + jobs[1].had; s.wasted > all/20 {
			t.Errorf("seed %d: %d evictions wasted %v of %v", seed, s.yields, s.wasted, all)
		}
	}
}

// A window of time may open while one queue is owed what the other's slow tasks took. So what holds
// is not the ratio within any window, but a bound on the debt, however long the queues run.
func TestWhatAQueueIsOwedIsRepaid(t *testing.T) {
	const slowest = 1900 * time.Millisecond
	for seed := range uint64(3) {
		rng, queues := rand.New(rand.NewPCG(seed, 2)), Queues{{"heavy", 3, NoLimit, false}}
		s := newSim(t, 2, cores(2), queues...)
		s.nodes = append(s.nodes, newSim(t, 1, cores(1), queues...).nodes...)
		light := s.submit(Job{Queue: Default}, endless, slowest)
		s.run(step)
		heavy := s.submit(Job{Queue: "heavy"}, endless, 0)
		for j, usual := range map[*simJob]time.Duration{light: 600 * time.Millisecond, heavy: 300 * time.Millisecond} {
			j.length = func() time.Duration {
				if rng.IntN(20) == 0 {
					return slowest
				}
				return usual
			}
		}
		for range 600 {
			if s.run(time.Second); (light.had - heavy.had/3).Abs() > 5*(slowest+lookAhead*time.Second) {
				t.Fatalf("seed %d: the queues have had %v and %v", seed, heavy.had, light.had)
			}
		}
		if ratio := heavy.had.Seconds() / light.had.Seconds(); math.Abs(ratio/3-1) > 0.01 {
			t.Errorf("seed %d: the ratio is %.3f", seed, ratio)
		}
	}
}

func TestAnyMixOfJobsFinishes(t *testing.T) {
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 1))
		size := 1 + rng.Int64N(4)
		queues := Queues{{"a", 5, NoLimit, false}, {"b", 1, NoLimit, true}, {"c", 2, 40, false}}
		s := newSim(t, 1+rng.IntN(3), cores(size), queues...)
		var work time.Duration
		for range 12 {
			need := worker.Resources{MilliCPUs: 500 * (1 + rng.Int64N(2*size)), Memory: gib / 4 * (1 + rng.Int64N(4*size))}
			tasks, length := 1+rng.IntN(5), step+time.Duration(rng.Int64N(int64(15*time.Second)))
			s.submit(Job{Queue: queues[rng.IntN(3)].Name, Priority: rng.Int32N(2), Need: need}, tasks, length)
			s.run(time.Duration(rng.Int64N(int64(6 * time.Second))))
			work += time.Duration(tasks) * length
		}
		s.run(3 * work)
		for _, n := range s.nodes {
			if len(n.claims) > 0 || n.used != (worker.Resources{}) {
				t.Errorf("seed %d: %v is in use, and these wait: %v", seed, n.used, n.Lacks(s.now))
			}
		}
		if s.wasted > work/4 {
			t.Errorf("seed %d: %d evictions wasted %v beside %v of work", seed, s.yields, s.wasted, work)
		}
	}
}

func TestSmallJobEvictsOneTaskInTheWholeCluster(t *testing.T) {
	for _, queue := range []string{Default, "other"} {
		s := newSim(t, 5, cores(1))
		s.submit(Job{Queue: Default}, endless, time.Hour)
		s.run(time.Minute)
		small := s.submit(Job{Queue: queue}, 3, time.Second/4)
		small.serial = true
		if s.run(patience + time.Second); small.done != 3 || s.yields != 1 {
			t.Errorf("in queue %s, %d tasks are done after %d evictions", queue, small.done, s.yields)
		}
	}
}

func TestShortTasksAreNotEvicted(t *testing.T) {
	s := newSim(t, 1, cores(1))
	s.submit(Job{}, endless, 3*time.Second)
	s.run(time.Minute + step)
	small := s.submit(Job{}, 1, step)
	if s.run(4 * time.Second); small.done != 1 || s.yields != 0 {
		t.Errorf("%d tasks are done after %d evictions", small.done, s.yields)
	}
}

func TestLongAndLargeTasksFinishUnderAStreamOfSmallJobs(t *testing.T) {
	for _, size := range []int64{1, 4} {
		s := newSim(t, 1, cores(size))
		s.submit(Job{Need: cores(1)}, 1, time.Second)
		large := s.submit(Job{Need: cores(size)}, 2, 20*time.Second)
		for range 300 {
			s.submit(Job{}, 1, time.Duration(size)*time.Second*7/10)
			s.run(time.Second)
		}
		if large.done != 2 {
			t.Errorf("on %d cores, %d tasks are done after %d evictions", size, large.done, s.yields)
		}
	}
}

func TestLimitHoldsOnAnIdleNode(t *testing.T) {
	for _, size := range []int64{1, 2, 8} {
		s := newSim(t, 1, cores(size), Queue{"q", 1, 25, false})
		j := s.submit(Job{Queue: "q"}, endless, time.Second)
		s.run(100 * time.Second)
		if part := j.had.Seconds() / 100 / float64(size); part < 0.23 || part > 0.26 {
			t.Errorf("on %d cores it had %.2f of the node", size, part)
		}
	}
}

func TestOrderWithinAQueueAndWhatEachLacks(t *testing.T) {
	s := newSim(t, 1, worker.Resources{MilliCPUs: 4000, Memory: gib}, Queue{"q", 1, NoLimit, true})
	first := s.submit(Job{Queue: "q"}, 2, 10*time.Second)
	second := s.submit(Job{Queue: "q"}, 1, time.Second)
	s.run(5 * time.Second)
	wantLack := func(j *simJob, phrase string) {
		t.Helper()
		if lack := s.nodes[0].Lacks(s.now)[j.ID]; !strings.Contains(lack, phrase) || j.had > 0 {
			t.Errorf("%s has had %v and lacks %q, not %q", j.ID, j.had, lack, phrase)
		}
	}
	wantLack(second, "first-in-first-out queue q, first "+first.ID)
	urgent := s.submit(Job{Queue: "q", Priority: 1}, 1, time.Second)
	s.run(step)
	wantLack(urgent, "hold the memory")
	wantLack(second, "higher priority")
	if s.run(3 * time.Second); urgent.done != 1 || first.done != 0 {
		t.Errorf("the urgent job has %d tasks done, and the first %d", urgent.done, first.done)
	}
	if s.run(21 * time.Second); first.done != 2 || second.done != 1 {
		t.Errorf("the first job has %d tasks done, and the second %d", first.done, second.done)
	}
}

func TestWhoGivesUpASeat(t *testing.T) {
	start := time.Unix(1e9, 0)
	seated := make([]Seated, Seats)
	for i := range seated {
		seated[i] = Seated{Job: Job{ID: fmt.Sprintf("%02d", i+10), Queue: "q"}, Since: start, Started: true, Busy: i != 5}
	}
	for name, c := range map[string]struct {
		newcomer Job
		after    time.Duration
		fifo     bool
		want     int
	}{
		"an equal, at first":    {Job{ID: "99", Queue: "q"}, 0, false, -1},
		"an equal, in its turn": {Job{ID: "99", Queue: "q"}, seatTurn, false, 5},
		"another queue":         {Job{ID: "99", Queue: "r"}, 0, false, 5},
		"a higher priority":     {Job{ID: "99", Queue: "q", Priority: 1}, 0, false, 5},
		"a lower priority":      {Job{ID: "00", Queue: "q", Priority: -1}, seatTurn, false, -1},
		"later in line":         {Job{ID: "99", Queue: "q"}, seatTurn, true, -1},
		"earlier in line":       {Job{ID: "30x", Queue: "q"}, 0, true, Seats - 1},
	} {
		if got := Unseat(start.Add(c.after), seated, c.newcomer, c.fifo); got != c.want {
			t.Errorf("%s unseats %d, not %d", name, got, c.want)
		}
	}
}
