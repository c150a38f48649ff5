package admit

import (
	"testing"
	"time"
)

func TestSmallJobGoesAheadOfAHundredLongOnes(t *testing.T) {
	s := newSim(t, 1, cores(2))
	for range 100 {
		s.submit(Job{Tasks: 100}, 100, time.Second)
	}
	s.run(3 * time.Second)
	small := s.submit(Job{Tasks: 3}, 3, 200*time.Millisecond)
	if s.run(2 * time.Second); small.done != 3 {
		t.Fatalf("%d of its 3 tasks are done", small.done)
	}
}

func TestJobsThatGoAheadLeaveTheOthersTheirTime(t *testing.T) {
	for _, need := range []int64{1, 4} {
		s := newSim(t, 1, cores(4))
		large := s.submit(Job{Tasks: 1000, Need: cores(need)}, 1000, time.Second)
		// Each on its own would take a core, so that four are never free at once.
		for range 240 {
			s.submit(Job{Tasks: 1}, 1, 300*time.Millisecond)
			s.run(250 * time.Millisecond)
		}
		if large.had*time.Duration(need) < time.Minute {
			t.Errorf("with tasks of %d cores, the large job has had %v of a minute", need, large.had)
		}
	}
}
