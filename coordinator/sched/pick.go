package sched

import (
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

const (
	// A task is kept for a node near its input for about as long as tasks take, within these bounds.
	minLocalWait = 200 * time.Millisecond
	maxLocalWait = 3 * time.Second
	// An attempt is a straggler past both of these: a time, and a multiple of its stage's mean.
	stragglerTime  = 3 * time.Second
	stragglerRatio = 2
)

// Near names the nodes that hold a split.
type Near func(*jobpb.Split) []string

type nodes struct {
	usable map[string]bool
	racks  map[string]string
	blame  map[string]int // failures in a row that were not the tasks' fault
	barred []string
	own    string            // the coordinator's
	starts map[string]uint64 // as last Heard
}

// SetNodes says which nodes can run the job's tasks now, and in which rack every member is.
func (j *Job) SetNodes(usable map[string]bool, racks map[string]string) {
	j.nodes.usable, j.nodes.racks = usable, racks
	for _, s := range j.stages {
		clear(s.far)
	}
}

// CoordinatedFrom names the node that journals the job. A task that may have taken a node down is kept from it.
func (j *Job) CoordinatedFrom(node string) { j.nodes.own = node }

// spares reports whether node is the coordinator's, and there is a fit one besides it and the others given.
func (n *nodes) spares(node string, others ...string) bool {
	return node == n.own && n.anyFit(append(slices.Clip(others), node))
}

// fit reports whether a node is usable and not barred.
func (n *nodes) fit(node string) bool { return n.usable[node] && !slices.Contains(n.barred, node) }

// anyFit reports whether some fit node is not among but.
func (n *nodes) anyFit(but []string) bool {
	for node := range n.usable {
		if n.fit(node) && !slices.Contains(but, node) {
			return true
		}
	}
	return false
}

// Has reports whether Next would start an attempt on node.
func (j *Job) Has(node string) bool {
	s, _ := j.pick(node)
	return s != nil
}

// Preferred returns the nodes that hold the input of some task that could start now.
func (j *Job) Preferred() (near []string) {
	for _, s := range j.ready() {
		for node := range s.holders {
			near = append(near, node)
		}
	}
	return near
}

// pick chooses a task for node: one that waits, or else a straggler that runs elsewhere.
func (j *Job) pick(node string) (*stage, int32) {
	if slices.Contains(j.nodes.barred, node) && j.nodes.anyFit(nil) {
		return nil, 0
	}
	ready := j.ready()
	for _, s := range ready {
		if n := j.pickWaiting(s, node); s.wanted && n >= 0 {
			return s, n
		}
	}
	for _, s := range ready {
		for _, a := range s.stragglers {
			// A straggler may be on a node that it has just taken down.
			if t := &s.tasks[a.Task]; a.Node != node && !slices.Contains(t.failedOn, node) && !j.nodes.spares(node, append([]string{a.Node}, t.failedOn...)...) {
				return s, a.Task
			}
		}
	}
	return nil, 0
}

func (j *Job) pickWaiting(s *stage, node string) int32 {
	s.retries, s.anywhere = slices.DeleteFunc(s.retries, func(n int32) bool { return !s.tasks[n].waits() }), s.trim(s.anywhere)
	for _, n := range s.retries {
		t := &s.tasks[n]
		if len(t.silenced) > 0 && j.nodes.spares(node, t.failedOn...) {
			continue
		}
		if !slices.Contains(t.failedOn, node) || !j.nodes.anyFit(t.failedOn) { // it goes back to a node that failed it only if all have
			return n
		}
	}
	if n := s.firstNear(node); n >= 0 {
		return n
	}
	if len(s.anywhere) > 0 {
		return s.anywhere[0]
	}
	rack := j.nodes.racks[node]
	if _, known := s.far[rack]; !known {
		s.far[rack] = j.pickFar(s, rack)
	}
	return s.far[rack]
}

// pickFar gives a node of rack a task whose input it lacks: at once if no holder can run it, and otherwise
// only after the holders have started nothing for a while. Another rack waits twice as long.
func (j *Job) pickFar(s *stage, rack string) int32 {
	if s.lastLocal.IsZero() {
		s.lastLocal = j.now
	}
	wait, idle := maxLocalWait/3, j.now.Sub(s.lastLocal)
	if s.won > 0 {
		wait = min(max(3*s.mean()/2, minLocalWait), maxLocalWait)
	}
	other := int32(-1)
	for holder, n := range s.holders {
		orphan := !slices.ContainsFunc(s.tasks[n].near, j.nodes.fit)
		if j.nodes.racks[holder] == rack && (orphan || idle >= wait) {
			return n
		}
		if other < 0 && (orphan || idle >= 2*wait) {
			other = n
		}
	}
	return other
}

// findStragglers lists the attempts that deserve a twin: lone ones that have run far longer than
// the half of their stage that is done. A tenth of a stage's tasks may have one at a time.
// A task that has lost a node gets none, as it may be the cause.
func (j *Job) findStragglers() {
	room := make([]int, len(j.stages))
	for i, s := range j.stages {
		if s.stragglers = nil; !j.spec.NoTwins && s.waiting == 0 && 2*s.done >= len(s.tasks) {
			room[i] = 1 + len(s.tasks)/10 - max(0, s.running+s.done-len(s.tasks))
		}
	}
	for _, a := range j.attempts(func(a *Attempt) bool { return room[a.Stage] > 0 }) {
		s, took := j.stages[a.Stage], j.now.Sub(a.began)
		nearlyDone := a.beat.GetFraction() < 1 && time.Duration(float32(took)*(1-a.beat.GetFraction())) < s.mean()
		slow := took > max(stragglerTime, stragglerRatio*s.mean()) && !nearlyDone
		t := &s.tasks[a.Task]
		if slow && t.running == 1 && len(t.silenced) == 0 && len(s.stragglers) < room[a.Stage] && j.nodes.anyFit(append([]string{a.Node}, t.failedOn...)) {
			s.stragglers = append(s.stragglers, a)
		}
	}
}
