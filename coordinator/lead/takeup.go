package lead

import (
	"cmp"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// takeUpWait is how long a successor waits for a silent node.
const takeUpWait = 1500 * time.Millisecond

// takeUp is a successor's first round, in which it hears from every node that may have had a task before
// it starts any. Otherwise it would start again what has finished, but was not journaled.
type takeUp struct {
	deadline time.Time
	reports  []*jobpb.Report
}

func (c *Coordinator) beginTakeUp() {
	c.takeUp = &takeUp{deadline: time.Now().Add(takeUpWait)}
	hear := func(m ring.Member) {
		if c.canRun(m) && c.links.open[m.ID] == nil {
			c.connect(m.ID)
		}
	}
	for m := range c.around(2 * c.width()) { // members may have joined since
		hear(m)
	}
	for _, node := range c.tasks.Holders() {
		if m, ok := c.Cluster.Ring().Member(node); ok {
			hear(m)
		}
	}
}

// takingUp reports whether that round goes on, and ends it when it can.
func (c *Coordinator) takingUp() bool {
	t := c.takeUp
	if t == nil {
		return false
	}
	for node, l := range c.links.open {
		if !l.synced && c.Cluster.Reachable(node) && time.Now().Before(t.deadline) {
			return true
		}
	}
	c.takeUp = nil
	// A report counts only once those whose output it read have.
	slices.SortStableFunc(t.reports, func(a, b *jobpb.Report) int { return cmp.Compare(a.Id.Stage, b.Id.Stage) })
	for _, report := range t.reports {
		c.report(report)
	}
	c.journalLosses(c.tasks.LoseOrphans(c.Status().CoordinatorsLost == 0))
	c.Log.Info("took over", "unjournaled_reports", len(t.reports))
	return false
}
