package admit

import (
	"math"
	"time"
)

// lookAhead is how many seconds of its running tasks count against a queue or job in advance, so
// that room which comes free all at once is divided, and does not all go to whoever is just behind.
const lookAhead = 1

// account is how much of the node a queue or a job has had.
type account struct {
	spent float64 // seconds of the whole node, over its weight
	held  float64 // the fraction of the node that it has now
}

// rank is lowest for whoever is next.
func (a *account) rank(weight float64) float64 { return a.spent + lookAhead*a.held/weight }

// rival is an account among those that it shares with.
type rival struct {
	*account
	weight float64
	waits  bool
}

// floor is the least that an account counts as having spent while it waits for nothing. So idle
// time is not saved up, and a newcomer starts level with the first in line.
type floor float64

// charge books some seconds to each of the rivals.
func (f *floor) charge(rivals []rival, seconds float64) {
	least, most := math.Inf(1), float64(*f)
	var held, weights float64
	for _, r := range rivals {
		r.spent += seconds * r.held / r.weight
		if most, held = max(most, r.spent), held+r.held; r.waits {
			least = min(least, r.spent)
		}
		if r.waits || r.held > 0 {
			weights += r.weight
		}
	}
	if math.IsInf(least, 1) { // nobody is kept waiting, so nobody owes anything
		*f = floor(most)
	} else {
		// It also creeps, at half the pace of a fair share, or a stream of newcomers would hold it down for ever.
		*f = floor(max(least, float64(*f)+seconds*held/weights/2))
	}
	for _, r := range rivals {
		if !r.waits {
			r.spent = max(r.spent, float64(*f))
		}
	}
}

// advance books the time since the last call, in which nothing has changed.
func (n *Node) advance(now time.Time) {
	var passed time.Duration
	if now.After(n.now) {
		if !n.now.IsZero() {
			passed = now.Sub(n.now)
		}
		n.now = now
	}
	n.lend(passed)
	seconds := passed.Seconds()
	n.waste = max(0, n.waste-seconds*wasteRate)
	lines := make([]rival, 0, len(n.queues))
	for name, l := range n.queues {
		first := l.best(func(*claim) bool { return true }) // a slow answer costs a job its turn, and not what it is owed
		jobs := make([]rival, len(l.claims))
		for i, c := range l.claims {
			c.ran += passed * time.Duration(c.tasks)
			jobs[i] = rival{&c.account, 1, c.wants && first != nil && c.Priority == first.Priority && !l.FIFO}
		}
		l.floor.charge(jobs, seconds)
		lines = append(lines, rival{&l.account, l.Weight, first != nil && n.allows(first, nil)})
		l.excess = max(0, l.excess+seconds*(l.held-l.limit()))
		if len(l.claims) == 0 && n.settings.Index(name) < 0 && name != Default {
			delete(n.queues, name)
		}
	}
	n.floor.charge(lines, seconds)
}
