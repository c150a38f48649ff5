// Package sched decides which task of a job runs next, and which attempts count.
//
// It owns no clock, disk or network. The embedded run and a cluster's coordinator both drive it:
// they tell it the time, ask Next for work, pass every attempt's end to Report, and stop what
// Cancelled returns. The reports that it accepts, given in order to Replay, rebuild it in another process.
//
// What stays true:
//   - A task has at most one winner, and only winners' output and counters count.
//   - All winners read the same output of each stage. Each report names a digest of what it read.
//     If a task runs again and its digest differs, all stages that depend on it start over.
package sched

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// Key identifies an attempt in maps.
type Key struct {
	Stage, Task, Number int32
	Epoch               uint64
}

// KeyOf returns the Key of an attempt.
func KeyOf(id *jobpb.AttemptID) Key { return Key{id.Stage, id.Task, id.Number, id.Epoch} }

// ID undoes KeyOf.
func (k Key) ID() *jobpb.AttemptID {
	return &jobpb.AttemptID{Stage: k.Stage, Task: k.Task, Number: k.Number, Epoch: k.Epoch}
}

func (k Key) compare(o Key) int {
	return cmp.Or(cmp.Compare(k.Stage, o.Stage), cmp.Compare(k.Task, o.Task), cmp.Compare(k.Epoch, o.Epoch), cmp.Compare(k.Number, o.Number))
}

// Attempt is one that runs, or ran, on a node.
type Attempt struct {
	Key
	Node     string
	Twin     bool // it began beside another attempt at its task
	began    time.Time
	beat     *jobpb.Beat
	presumed bool // see Presume
}

// Job is the state of one job's tasks.
type Job struct {
	spec      *jobpb.Spec
	signature string
	epoch     uint64
	stages    []*stage
	now       time.Time
	nodes     nodes
	running   map[Key]*Attempt
	ended     map[Key]bool     // attempts whose end, other than done, has been counted; false if they may yet report
	madeOn    map[string][]Key // attempts that have won with a run on each node, though some may since have been replaced
	suspects  []taskID         // tasks that have lost nodes, though some may since be cleared
	cancelled []Attempt
	totals    totals
	failure   error
	onEnd     func(*Attempt, *jobpb.Report)
}

// New returns a job with nothing done. epoch marks the attempts that it makes.
func New(plan *jobpb.Plan, spec *jobpb.Spec, epoch uint64, near Near) *Job {
	j := &Job{spec: spec, signature: plan.Signature, epoch: epoch, running: map[Key]*Attempt{}, ended: map[Key]bool{}, madeOn: map[string][]Key{}}
	j.onEnd = func(*Attempt, *jobpb.Report) {}
	j.nodes.blame, j.nodes.starts, j.totals.sums = map[string]int{}, map[string]uint64{}, map[counterName]*jobpb.Counter{}
	for i, p := range plan.Stages {
		s := newStage(int32(i), p, near)
		for _, parent := range slices.Concat(p.From, p.Broadcast, p.Sample) {
			s.parents = append(s.parents, j.stages[parent])
			j.stages[parent].children = append(j.stages[parent].children, s)
		}
		j.stages = append(j.stages, s)
	}
	return j
}

// Tick tells the job the time. Without it, no task is ever twinned or made to wait.
func (j *Job) Tick(now time.Time) {
	j.now = now
	for _, s := range j.stages {
		s.wake(now)
	}
	j.findStragglers()
}

// ready returns the stages whose waiting tasks can start, the latest first. A lost run is made
// again only when a task waits for it: those that are running may have their copy already.
func (j *Job) ready() (ready []*stage) {
	halted := j.failure != nil || j.accusing()
	for _, s := range slices.Backward(j.stages) {
		s.wanted = s.waiting > 0 && (len(s.children) == 0 || slices.ContainsFunc(s.children, func(c *stage) bool { return c.wanted }))
		if !halted && (s.wanted || len(s.stragglers) > 0) && s.hasInput() {
			ready = append(ready, s)
		}
	}
	return ready
}

// Demand returns how many attempts could start now.
func (j *Job) Demand() (n int) {
	for _, s := range j.ready() {
		n += count(s.wanted)*s.waiting + len(s.stragglers)
	}
	return n
}

// Next starts an attempt on node, or returns nil.
func (j *Job) Next(node string) *jobpb.Assignment {
	s, n := j.pick(node)
	if s == nil {
		return nil
	}
	if s.lastLocal.IsZero() || slices.Contains(s.tasks[n].near, node) {
		s.lastLocal = j.now
	}
	key := Key{s.index, n, s.tasks[n].attempts, j.epoch}
	j.start(key, node)
	a := &jobpb.Assignment{Id: key.ID(), Stage: s.brief, Signature: j.signature, InputDigest: s.inputDigest()}
	if len(s.plan.Splits) > 0 {
		a.Split = s.plan.Splits[n]
	}
	for _, i := range s.plan.Sample {
		a.Bounds = j.stages[i].tasks[0].winner.Bounds
	}
	for _, i := range slices.Concat(s.plan.From, s.plan.Broadcast) {
		a.Runs = append(a.Runs, j.stages[i].runs()...)
	}
	return a
}

func (j *Job) start(key Key, node string) {
	s := j.stages[key.Stage]
	j.running[key] = &Attempt{Key: key, Node: node, Twin: s.tasks[key.Task].running > 0, began: j.now}
	s.update(key.Task, func(t *task) { t.running++; t.attempts++ })
	s.stragglers = slices.DeleteFunc(s.stragglers, func(a *Attempt) bool { return a.Task == key.Task })
}

func (j *Job) stop(key Key) {
	delete(j.running, key)
	s := j.stages[key.Stage]
	s.update(key.Task, func(t *task) { t.running-- })
	s.stragglers = slices.DeleteFunc(s.stragglers, func(a *Attempt) bool { return a.Key == key })
}

// attempts returns the running attempts that wanted picks, in a fixed order.
func (j *Job) attempts(wanted func(*Attempt) bool) []*Attempt {
	found := slices.DeleteFunc(slices.Collect(maps.Values(j.running)), func(a *Attempt) bool { return !wanted(a) })
	slices.SortFunc(found, func(a, b *Attempt) int { return a.compare(b.Key) })
	return found
}

// Runs reports whether an attempt is running, and still of use.
func (j *Job) Runs(id *jobpb.AttemptID) bool { return j.running[KeyOf(id)] != nil }

// RunsOn reports whether some attempt is running on node.
func (j *Job) RunsOn(node string) bool {
	for _, a := range j.running {
		if a.Node == node {
			return true
		}
	}
	return false
}

func (j *Job) cancel(useless func(*Attempt) bool) {
	for _, a := range j.attempts(useless) {
		j.onEnd(a, nil)
		j.stop(a.Key)
		j.cancelled = append(j.cancelled, *a)
	}
}

// Cancelled returns the attempts that have become useless since it was last called.
func (j *Job) Cancelled() (useless []Attempt) {
	useless, j.cancelled = j.cancelled, nil
	return useless
}

// Done reports whether every part of the output has been written.
func (j *Job) Done() bool {
	return j.failure == nil && !slices.ContainsFunc(j.stages, func(s *stage) bool { return len(s.children) == 0 && !s.complete() })
}
