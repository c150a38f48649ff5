// Package admit shares one node's CPU and memory among the jobs that want it. There are no slots
// of a kind and no manager: each node decides for itself. It owns no clock or network.
//
// Queues share a node by weight, and the jobs of a queue by priority and then fairly or in order.
// What is shared is time: counting running tasks instead would favour long ones, and could not
// divide a single core.
//
// What stays true:
//   - The tasks that may run never take more than the node offers.
//   - Only small jobs overtake the job whose turn it is, and not for long, so a large task is saved up for.
//   - A task is evicted only for one that a coordinator has really handed over.
package admit

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/worker"
)

// Job is what a node needs to know of one.
type Job struct {
	// ID is higher for later jobs.
	ID       string
	Queue    string
	Priority int32
	// Need is what each task takes.
	Need worker.Resources
	// Tasks is how many it has in all its stages, or 0 if that is not known.
	Tasks int32
}

// Node is what one node offers, and who has it.
type Node struct {
	offer, used worker.Resources
	settings    Queues
	queues      map[string]*line
	floor       floor
	claims      map[string]*claim
	tasks       []*Task // oldest first
	waste       float64 // seconds of the whole node that evictions have cost, less what is forgiven
	now         time.Time
}

// line is a queue's state on this node.
type line struct {
	Queue
	account
	claims []*claim
	floor  floor
	used   worker.Resources
	excess float64       // seconds of the whole node that it has had beyond its limit
	lent   time.Duration // for how much longer tasks that went ahead have run than the others
}

// claim is a job's state on this node.
type claim struct {
	Job
	account
	line    *line
	tasks   int64
	wants   bool
	asking  bool          // room is set aside, and its coordinator has yet to answer
	since   time.Time     // when it began to want, or last got room
	ran     time.Duration // all its tasks together
	typical time.Duration // how long its last finished task took
	guest   bool          // it has evicted a task, or gone ahead
	ended   time.Time     // of its last task
}

// Task is room for one task, from when it is set aside until it is released.
type Task struct {
	// Job is the ID of its job.
	Job       string
	claim     *claim
	began     time.Time // zero until it starts
	protected bool
	ahead     bool    // of the job whose turn it was
	victims   []*Task // whose room it is to get
	doomed    bool    // it is among another's victims
}

// New returns a node with nothing in use.
func New(offer worker.Resources) *Node {
	return &Node{offer: offer, queues: map[string]*line{}, claims: map[string]*claim{}}
}

// SetQueues replaces the settings of the queues.
func (n *Node) SetQueues(queues Queues) {
	n.settings = queues
	for name, l := range n.queues {
		l.Queue = queues.Get(name)
	}
}

// Add makes a job known.
func (n *Node) Add(job Job) {
	l := n.queues[job.Queue]
	if l == nil {
		l = &line{Queue: n.settings.Get(job.Queue)}
		n.queues[job.Queue] = l
	}
	c := &claim{Job: job, line: l}
	n.claims[job.ID], l.claims = c, append(l.claims, c)
}

// Remove forgets a job that has released all that it took.
func (n *Node) Remove(job string) {
	c := n.claims[job]
	delete(n.claims, job)
	c.line.claims = slices.DeleteFunc(c.line.claims, func(o *claim) bool { return o == c })
}

// Want says whether a job has a task to start.
func (n *Node) Want(now time.Time, job string, wants bool) {
	n.advance(now)
	c := n.claims[job]
	if wants = wants && n.offer.Slots(c.Need) > 0; wants && !c.wants {
		c.since = now
	}
	c.wants = wants
}

// Next sets aside room for a task of the job whose turn it is, or returns nil. The caller asks
// the job for a task, and then calls Start or Release.
func (n *Node) Next(now time.Time) *Task {
	n.advance(now)
	if slices.ContainsFunc(n.tasks, func(t *Task) bool { return t.doomed }) { // their room is spoken for
		return nil
	}
	lines := n.order()
	for _, l := range lines {
		for _, c := range l.claims {
			if c.wants && c.lingers(now) && n.fits(c, nil) && n.allows(c, nil) {
				return n.reserve(c, nil)
			}
		}
	}
	for _, l := range lines {
		c := l.first(now)
		if c.asking { // its answer may be that it wants more
			return nil
		}
		allowed := n.allows(c, nil)
		if allowed && n.fits(c, nil) {
			return n.reserve(c, nil)
		}
		if victims := n.victims(c); victims != nil {
			return n.reserve(c, victims)
		}
		if allowed {
			break
		}
	}
	return nil
}

// answerWait is how long a job keeps its turn while its coordinator is asked for a task.
const answerWait = 200 * time.Millisecond

// order returns the queues that want room, the most deserving first.
func (n *Node) order() []*line {
	lines := slices.DeleteFunc(slices.Collect(maps.Values(n.queues)), func(l *line) bool { return l.first(n.now) == nil })
	slices.SortFunc(lines, func(a, b *line) int {
		return cmp.Or(cmp.Compare(a.rank(a.Weight), b.rank(b.Weight)), cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.Name, b.Name))
	})
	return lines
}

func (l *line) best(among func(*claim) bool) (first *claim) {
	for _, c := range l.claims {
		if c.wants && among(c) && (first == nil || l.compare(c, first) < 0) {
			first = c
		}
	}
	return first
}

func (l *line) compare(a, b *claim) int {
	fair := 0
	if !l.FIFO {
		fair = cmp.Compare(a.rank(1), b.rank(1))
	}
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), fair, cmp.Compare(a.ID, b.ID))
}

// free returns the room that c could have if victims were gone.
func (n *Node) free(c *claim, victims []*Task) worker.Resources {
	free := n.offer.Plus(n.used, -1)
	for _, t := range victims {
		free = free.Plus(t.claim.Need, 1)
	}
	for _, other := range n.claims {
		if other.lingers(n.now) && !c.lingers(n.now) {
			free = free.Plus(other.Need, -1)
		}
	}
	return free
}

func (n *Node) fits(c *claim, victims []*Task) bool { return n.free(c, victims).Slots(c.Need) > 0 }

// allows reports whether its queue's limit would let c start a task if victims were gone. A task
// that is larger than the limit runs alone, and its queue then rests to make up for it.
func (n *Node) allows(c *claim, victims []*Task) bool {
	l := c.line
	used := l.used
	for _, t := range victims {
		if t.claim.line == l {
			used = used.Plus(t.claim.Need, -1)
		}
	}
	if l.Limit == NoLimit || n.share(used.Plus(c.Need, 1)) <= l.limit() {
		return true
	}
	return used == worker.Resources{} && l.excess == 0
}

// share is the larger of an amount's fractions of the node's CPU and memory.
func (n *Node) share(r worker.Resources) float64 {
	return max(float64(r.MilliCPUs)/float64(max(n.offer.MilliCPUs, 1)), float64(r.Memory)/float64(max(n.offer.Memory, 1)))
}

func (n *Node) reserve(c *claim, victims []*Task) *Task {
	t := &Task{Job: c.ID, claim: c, victims: victims}
	if turn := c.line.inTurn(n.now); turn != nil {
		t.ahead = c.dwarfedBy(turn.Job)
	}
	for _, v := range victims {
		v.doomed = true
	}
	c.asking, c.since, n.tasks = true, n.now, append(n.tasks, t)
	n.hold(c, 1)
	return t
}

func (n *Node) hold(c *claim, tasks int64) {
	n.used, c.line.used = n.used.Plus(c.Need, tasks), c.line.used.Plus(c.Need, tasks)
	c.tasks += tasks
	c.held, c.line.held = float64(c.tasks)*n.share(c.Need), n.share(c.line.used)
}

// Start says that the job has filled the room, with a task that has had that many attempts before.
// It returns the tasks to evict, which must have been released before this one runs.
func (n *Node) Start(now time.Time, t *Task, attempts int32) (evict []*Task) {
	n.advance(now)
	t.claim.asking, t.began, t.protected = false, now, attempts >= maxYields
	t.claim.guest = t.claim.guest || t.ahead
	evict, t.victims = slices.DeleteFunc(t.victims, func(v *Task) bool { return !slices.Contains(n.tasks, v) }), nil
	for _, v := range evict {
		n.waste += now.Sub(v.began).Seconds() * n.share(v.claim.Need)
		t.claim.guest = true
	}
	return evict
}

// Release gives back a task's room, whether or not it has started.
func (n *Node) Release(now time.Time, t *Task) {
	n.advance(now)
	c := t.claim
	if t.began.IsZero() {
		c.asking = false
	} else if c.ended = now; !t.doomed {
		c.typical = now.Sub(t.began)
	}
	for _, v := range t.victims {
		v.doomed = false
	}
	n.tasks = slices.DeleteFunc(n.tasks, func(o *Task) bool { return o == t })
	n.hold(c, -1)
}

// FreeMemory is what no task has been given.
func (n *Node) FreeMemory() int64 { return n.offer.Memory - n.used.Memory }
