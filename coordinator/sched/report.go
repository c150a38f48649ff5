package sched

import (
	"slices"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// Adopt takes on an attempt that an earlier coordinator started, or that was given up with its
// node, and reports whether it is still of use.
func (j *Job) Adopt(id *jobpb.AttemptID, node string) bool {
	key := KeyOf(id)
	if a, ok := j.running[key]; ok {
		return a.Node == node
	}
	if !j.known(id) || j.ended[key] || j.stages[id.Stage].tasks[id.Task].done() {
		return false
	}
	j.uncount(key)
	j.start(key, node)
	return true
}

// uncount keeps an attempt that was silent, and turns up again, from being counted twice.
func (j *Job) uncount(key Key) {
	if over, counted := j.ended[key]; counted && !over {
		delete(j.ended, key)
		j.stages[key.Stage].update(key.Task, func(t *task) { t.attempts-- })
	}
}

func (j *Job) known(id *jobpb.AttemptID) bool {
	return id != nil && id.Stage >= 0 && int(id.Stage) < len(j.stages) && id.Task >= 0 && id.Task < j.stages[id.Stage].plan.Tasks
}

// Beat notes how a running attempt is doing.
func (j *Job) Beat(b *jobpb.Beat) {
	if a := j.running[KeyOf(b.Id)]; a != nil {
		a.beat = b
	}
}

// Report ends an attempt, and returns whether that must be journaled. It need not be if the
// attempt is unknown, another has won, or its input has since changed.
func (j *Job) Report(r *jobpb.Report) bool {
	key := KeyOf(r.Id)
	if j.running[key] == nil {
		return false
	}
	j.onEnd(j.running[key], r)
	j.stop(key)
	j.dropPresumed(r.Id)
	return j.apply(r, true)
}

// Replay applies a report from the journal.
func (j *Job) Replay(r *jobpb.Report) {
	if !j.known(r.Id) {
		return
	}
	j.dropPresumed(r.Id)
	switch s := j.stages[r.Id.Stage]; {
	case r.Presumed:
		s.tasks[r.Id.Task].presumed = append(s.tasks[r.Id.Task].presumed, r)
	case r.Cleared:
		j.takeBack(r.Id)
	default:
		j.uncount(KeyOf(r.Id))
		s.update(r.Id.Task, func(t *task) { t.attempts++ })
		j.apply(r, false)
	}
}

func (j *Job) apply(r *jobpb.Report, live bool) bool {
	if r.Outcome != jobpb.Outcome_OUTCOME_DONE {
		j.setBack(r, live)
		return true
	}
	s := j.stages[r.Id.Stage]
	if r.InputDigest != s.inputDigest() {
		return false
	}
	t := &s.tasks[r.Id.Task]
	changed := t.winner != nil && t.winner.Digest != r.Digest
	s.update(r.Id.Task, func(t *task) { j.acquit(t, r.Node) })
	j.setWinner(s, r.Id.Task, r)
	if t.running > 0 {
		j.cancel(func(a *Attempt) bool { return a.Stage == s.index && a.Task == r.Id.Task })
	}
	if changed {
		j.voidAfter(s)
	}
	j.checkSkipped()
	return true
}

// setWinner replaces a task's winner with r, which may be nil.
func (j *Job) setWinner(s *stage, n int32, r *jobpb.Report) {
	s.update(n, func(t *task) {
		j.tally(s, t, -1)
		t.winner, t.lost = r, false
		j.tally(s, t, 1)
	})
	if s.cached = nil; r != nil && MakesRuns(s.plan) {
		j.madeOn[r.Node] = append(j.madeOn[r.Node], KeyOf(r.Id))
	}
}

// voidAfter forgets the work of every stage that depends on first.
func (j *Job) voidAfter(first *stage) {
	void := map[*stage]bool{first: true}
	for _, s := range j.stages[first.index+1:] {
		if void[s] = slices.ContainsFunc(s.parents, func(p *stage) bool { return void[p] }); void[s] {
			for n := range s.plan.Tasks {
				j.setWinner(s, n, nil)
			}
			s.measures = measures{}
			j.cancel(func(a *Attempt) bool { return a.Stage == s.index })
		}
	}
}

// Holds says which runs a node has. A winner there whose run is not among them is lost.
func (j *Job) Holds(node string, runs []*jobpb.AttemptID) {
	held := make(map[Key]bool, len(runs))
	for _, id := range runs {
		held[KeyOf(id)] = true
	}
	for _, key := range j.madeOn[node] {
		if s := j.stages[key.Stage]; s.tasks[key.Task].wonBy(key) {
			s.update(key.Task, func(t *task) { t.lost = !held[key] })
		}
	}
	if len(runs) > 0 {
		j.cancel(func(a *Attempt) bool { return j.stages[a.Stage].tasks[a.Task].done() })
	}
}
