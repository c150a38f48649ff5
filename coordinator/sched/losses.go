package sched

import (
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// A task may be what takes its nodes down, so once one has lost maxNodesLost the job starts no task.
// But a node that falls silent may only be cut off or paused. That shows when it answers again
// with the same start, which takes the loss back. The job fails once all are known to have gone down.

const (
	maxNodesLost = 3
	// lossPause is how much longer a task waits after each node that it loses, from the second.
	lossPause = time.Second
)

// loss is a node that fell silent under an attempt.
type loss struct {
	*jobpb.Report
	down bool // the node has since started anew, or been given up
}

// taskID is a stage and a task of it.
type taskID struct{ stage, task int32 }

func (j *Job) task(id taskID) *task { return &j.stages[id.stage].tasks[id.task] }

func (t *task) accused() bool { return len(t.silenced) >= maxNodesLost }

func (j *Job) accusing() bool {
	return slices.ContainsFunc(j.suspects, func(id taskID) bool { return j.task(id).accused() })
}

// Lose gives up a node's attempts and runs, and returns the reports to journal. orderly means
// that the node said that it was stopping, so none of its tasks can have been the cause.
func (j *Job) Lose(node string, orderly bool) []*jobpb.Report {
	var lost []*jobpb.Report
	for _, a := range j.attempts(func(a *Attempt) bool { return a.Node == node }) {
		r := silent(a.ID(), node, j.nodes.starts[node])
		if orderly {
			r.Outcome, r.Error = jobpb.Outcome_OUTCOME_YIELDED, "its node was stopped"
		}
		j.Report(r)
		lost = append(lost, r)
	}
	j.Holds(node, nil)
	return lost
}

func silent(id *jobpb.AttemptID, node string, start uint64) *jobpb.Report {
	return &jobpb.Report{Id: id, Node: node, NodeStart: start, Outcome: jobpb.Outcome_OUTCOME_SILENT, Error: "its node stopped answering"}
}

func cleared(r *jobpb.Report) *jobpb.Report {
	return &jobpb.Report{Id: r.Id, Outcome: jobpb.Outcome_OUTCOME_SILENT, Cleared: true}
}

// suspect counts a loss against its task, and returns how long that is to wait.
func (j *Job) suspect(r *jobpb.Report, live bool) time.Duration {
	s, id := j.stages[r.Id.Stage], taskID{r.Id.Stage, r.Id.Task}
	s.update(id.task, func(t *task) {
		t.silenced = append(t.silenced, loss{Report: r})
		if live && j.nodes.own != "" { // or it could take down a majority while its losses wait to be stored
			t.unsaved++
		}
	})
	if s.enqueue(id.task); len(j.task(id).silenced) == 1 {
		j.suspects = append(j.suspects, id)
	}
	return time.Duration(len(j.task(id).silenced)-1) * lossPause
}

// takeBack forgets the loss of an attempt.
func (j *Job) takeBack(id *jobpb.AttemptID) {
	j.stages[id.Stage].update(id.Task, func(t *task) {
		t.silenced = slices.DeleteFunc(slices.Clone(t.silenced), func(l loss) bool { return KeyOf(l.Id) == KeyOf(id) })
	})
}

// Journaled says that a report which the job gave or took has been stored. A task that lost its node waits for that.
func (j *Job) Journaled(r *jobpb.Report) {
	s := j.stages[r.Id.Stage]
	if t := &s.tasks[r.Id.Task]; r.Outcome == jobpb.Outcome_OUTCOME_SILENT && !r.Presumed && !r.Cleared && t.unsaved > 0 {
		t.unsaved--
		s.wake(j.now)
	}
}

// Missing returns the nodes whose losses are neither taken back nor confirmed. With accusing, it
// returns only those on whose fate a task waits.
func (j *Job) Missing(accusing bool) (nodes []string) {
	j.suspects = slices.DeleteFunc(j.suspects, func(id taskID) bool { return len(j.task(id).silenced) == 0 })
	for _, id := range j.suspects {
		for _, l := range j.task(id).silenced {
			if !l.down && (!accusing || j.task(id).accused()) && !slices.Contains(nodes, l.Node) {
				nodes = append(nodes, l.Node)
			}
		}
	}
	return nodes
}

// Heard says with which start a node answers, or with 0 that the cluster has given it up. It
// returns the reports to journal.
func (j *Job) Heard(node string, start uint64) (reports []*jobpb.Report) {
	j.nodes.starts[node] = start
	for _, id := range j.suspects {
		t := j.task(id)
		for i := range t.silenced {
			t.silenced[i].down = t.silenced[i].down || t.silenced[i].Node == node
		}
		for _, l := range t.silenced {
			if l.Node == node && l.NodeStart == start && start != 0 {
				j.takeBack(l.Id)
				reports = append(reports, cleared(l.Report))
			}
		}
		if j.failure == nil && t.accused() && !slices.ContainsFunc(t.silenced, func(l loss) bool { return !l.down }) {
			j.failure = &Failure{j.stages[id.stage].plan.Name, len(t.silenced), t.silenced[len(t.silenced)-1].Report}
		}
	}
	return reports
}

// Presume returns a report to journal for each attempt on the coordinator's own node that has had
// none. Should that node go down, they tell a successor which tasks were there.
func (j *Job) Presume() (reports []*jobpb.Report) {
	for _, a := range j.attempts(func(a *Attempt) bool { return a.Node == j.nodes.own && !a.presumed }) {
		a.presumed = true
		reports = append(reports, &jobpb.Report{
			Id: a.ID(), Node: a.Node, NodeStart: j.nodes.starts[a.Node], Outcome: jobpb.Outcome_OUTCOME_SILENT, Presumed: true, Started: a.began.UnixMilli(),
		})
	}
	return reports
}

// dropPresumed forgets what was presumed of an attempt, whose end is now known.
func (j *Job) dropPresumed(id *jobpb.AttemptID) {
	t := &j.stages[id.Stage].tasks[id.Task]
	t.presumed = slices.DeleteFunc(t.presumed, func(r *jobpb.Report) bool { return KeyOf(r.Id) == KeyOf(id) })
}

// LoseOrphans is Lose for the attempts that were on earlier coordinators' nodes, and of which a
// successor has heard nothing. orderly means that those gave up the job of their own accord.
func (j *Job) LoseOrphans(orderly bool) (reports []*jobpb.Report) {
	var presumed []*jobpb.Report
	for _, s := range j.stages {
		for i := range s.tasks {
			presumed, s.tasks[i].presumed = append(presumed, s.tasks[i].presumed...), nil
		}
	}
	for _, p := range presumed {
		switch {
		case j.running[KeyOf(p.Id)] != nil:
		case orderly:
			reports = append(reports, cleared(p))
		case j.Adopt(p.Id, p.Node):
			r := silent(p.Id, p.Node, p.NodeStart)
			r.Started = p.Started
			j.Report(r)
			reports = append(reports, r)
		}
	}
	return reports
}
