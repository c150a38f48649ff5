package admit

import (
	"cmp"
	"slices"
	"time"
)

const (
	// Seats is how many jobs one node coordinates at once. Others wait as records.
	Seats = 32
	// seatTurn is how long a job that has started keeps its seat against its equals.
	seatTurn = 10 * time.Second
)

// Seated is a job that a node coordinates.
type Seated struct {
	Job
	Since time.Time
	// Started says that it has had a task, and Busy that it has one running.
	Started, Busy bool
}

// Unseat returns the place of the job that is to give its seat on a full node to a newcomer, or
// -1. It loses no work by that. Queues get equal numbers of seats. Within one, priority and the
// queue's order decide, and in a fair one long jobs take turns once they have most of its seats.
// So do jobs with far more tasks than the newcomer, at once.
func Unseat(now time.Time, seated []Seated, newcomer Job, fifo bool) int {
	long := func(s Seated) bool { return s.Started && now.Sub(s.Since) >= seatTurn }
	seats, longs, larger := map[string]int{}, 0, 0
	for _, s := range seated {
		if seats[s.Queue]++; s.Queue == newcomer.Queue && long(s) {
			longs++
		}
		if s.Queue == newcomer.Queue && newcomer.dwarfedBy(s.Job) {
			larger++
		}
	}
	var able []int
	for i, s := range seated {
		var yields bool
		switch {
		case s.Queue != newcomer.Queue:
			yields = seats[s.Queue] > seats[newcomer.Queue]+1 || seats[newcomer.Queue] == 0 && now.Sub(s.Since) >= seatTurn
		case s.Priority != newcomer.Priority:
			yields = s.Priority < newcomer.Priority
		case fifo:
			yields = s.ID > newcomer.ID
		default:
			yields = long(s) && 2*longs > seats[s.Queue] || newcomer.dwarfedBy(s.Job) && 2*larger > seats[s.Queue]
		}
		if yields {
			able = append(able, i)
		}
	}
	if len(able) == 0 {
		return -1
	}
	return slices.MinFunc(able, func(i, j int) int {
		a, b := seated[i], seated[j]
		return cmp.Or(cmp.Compare(seats[b.Queue], seats[a.Queue]), cmp.Compare(a.Priority, b.Priority), falseFirst(a.Busy, b.Busy), cmp.Compare(b.ID, a.ID))
	})
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
