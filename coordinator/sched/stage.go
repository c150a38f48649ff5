package sched

import (
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

type task struct {
	winner   *jobpb.Report
	lost     bool // the winner's run is out of reach
	running  int32
	attempts int32
	near     []string

	// Since it last had a winner:
	failedOn  []string // a node for each failure
	losses    int
	silenced  []loss
	presumed  []*jobpb.Report // replayed, with no later report of their attempts
	notBefore time.Time       // zero unless it is held back
	unsaved   int             // how many of silenced the journal lacks
}

func (t *task) done() bool         { return t.winner != nil && !t.lost }
func (t *task) wonBy(key Key) bool { return t.winner != nil && KeyOf(t.winner.Id) == key }
func (t *task) troubled() bool     { return len(t.failedOn)+len(t.silenced) > 0 }
func (t *task) waits() bool        { return !t.done() && t.running == 0 && t.notBefore.IsZero() }

type stage struct {
	index             int32
	plan, brief       *jobpb.Stage // brief has no splits
	parents, children []*stage
	tasks             []task

	waiting, running, done, attempts int
	wanted                           bool   // as ready last found
	digest                           uint64 // of all winners, lost ones included
	cached                           []*jobpb.Run
	measures

	// Together the queues hold every waiting task, and others that are dropped when they come to the front.
	retries, anywhere queue
	nearTo            map[string]queue
	holding           []string         // the keys of nearTo, in order
	far               map[string]int32 // what pickFar has found for each rack, until anything changes
	lastLocal         time.Time        // when a task last started near its input

	heldBack   []int32
	stragglers []*Attempt
}

type queue []int32

func newStage(index int32, plan *jobpb.Stage, near Near) *stage {
	s := &stage{index: index, plan: plan, tasks: make([]task, plan.Tasks), waiting: int(plan.Tasks), nearTo: map[string]queue{}, far: map[string]int32{}}
	s.brief = &jobpb.Stage{}
	for field, value := range plan.ProtoReflect().Range {
		s.brief.ProtoReflect().Set(field, value)
	}
	s.brief.Splits = nil
	for n := range plan.Tasks {
		if near != nil && len(plan.Splits) > 0 {
			s.tasks[n].near = near(plan.Splits[n])
		}
		s.enqueue(n)
	}
	return s
}

func (s *stage) complete() bool { return s.done == len(s.tasks) }

func (s *stage) hasInput() bool {
	return !slices.ContainsFunc(s.parents, func(p *stage) bool { return !p.complete() })
}

// MakesRuns reports whether the output of a stage's tasks stays on their nodes, and so can be lost.
func MakesRuns(s *jobpb.Stage) bool {
	return s.Shuffle != jobpb.Shuffle_SHUFFLE_NONE && s.Shuffle != jobpb.Shuffle_SHUFFLE_SAMPLE
}

func (s *stage) enqueue(n int32) {
	switch t := &s.tasks[n]; {
	case t.troubled(): // first, so that a broken job or node shows soon
		s.retries = append(s.retries, n)
	case len(t.near) == 0:
		s.anywhere = append(s.anywhere, n)
	default:
		for _, node := range t.near {
			if _, known := s.nearTo[node]; !known {
				at, _ := slices.BinarySearch(s.holding, node)
				s.holding = slices.Insert(s.holding, at, node)
			}
			s.nearTo[node] = append(s.nearTo[node], n)
		}
	}
}

// update is the one way to change a task's state, so that the counts and queues follow.
func (s *stage) update(n int32, change func(*task)) {
	t := &s.tasks[n]
	was := *t
	change(t)
	clear(s.far)
	s.waiting += count(t.waits()) - count(was.waits())
	s.done += count(t.done()) - count(was.done())
	s.running += int(t.running - was.running)
	s.attempts += int(t.attempts - was.attempts)
	if t.waits() && !was.waits() {
		s.enqueue(n)
	}
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

// trim drops from the front of a queue what does not wait, or has become a retry.
func (s *stage) trim(q queue) queue {
	for len(q) > 0 && (!s.tasks[q[0]].waits() || s.tasks[q[0]].troubled()) {
		q = q[1:]
	}
	return q
}

// firstNear returns the first waiting task whose input node holds, or -1.
func (s *stage) firstNear(node string) int32 {
	q, known := s.nearTo[node]
	if q = s.trim(q); len(q) > 0 {
		s.nearTo[node] = q
		return q[0]
	}
	if known {
		delete(s.nearTo, node)
		at, _ := slices.BinarySearch(s.holding, node)
		s.holding = slices.Delete(s.holding, at, at+1)
	}
	return -1
}

// holders ranges in order over the nodes that hold the input of waiting tasks, each with the first of those.
func (s *stage) holders(yield func(string, int32) bool) {
	for i := 0; i < len(s.holding); {
		node := s.holding[i]
		if n := s.firstNear(node); n >= 0 { // or else the next has taken its place
			if i++; !yield(node, n) {
				return
			}
		}
	}
}

// wake ends the waits that are over.
func (s *stage) wake(now time.Time) {
	clear(s.far)
	s.heldBack = slices.DeleteFunc(s.heldBack, func(n int32) bool {
		over := s.tasks[n].unsaved == 0 && !now.Before(s.tasks[n].notBefore)
		if over {
			s.update(n, func(t *task) { t.notBefore = time.Time{} })
		}
		return over
	})
}

func mix(x uint64) uint64 {
	x *= 0x9e3779b97f4a7c15
	return (x ^ x>>29) * 0xbf58476d1ce4e5b9
}

func (s *stage) inputDigest() (digest uint64) {
	for _, p := range s.parents {
		digest = mix(digest + p.digest)
	}
	return digest
}

// runs lists the winners' runs of a complete stage.
func (s *stage) runs() []*jobpb.Run {
	if s.cached == nil {
		for i := range s.tasks {
			s.cached = append(s.cached, &jobpb.Run{Attempt: s.tasks[i].winner.Id, Node: s.tasks[i].winner.Node})
		}
	}
	return s.cached
}
