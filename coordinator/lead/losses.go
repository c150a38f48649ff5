package lead

import (
	"fmt"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// journalLosses queues what the scheduler has to say of nodes that are lost, may be, or were not.
func (c *Coordinator) journalLosses(reports []*jobpb.Report) {
	for _, r := range reports {
		if r.Presumed || r.Cleared {
			c.journal.queue = append(c.journal.queue, entry{report: r})
		} else {
			c.journal.add(c.plan, entry{report: r}, nil)
		}
	}
}

// inquire seeks the nodes that tasks have lost, and journals which tasks are on this one.
func (c *Coordinator) inquire() {
	if c.journal.last != nil || c.takeUp != nil {
		return
	}
	c.journalLosses(c.tasks.Presume())
	for _, node := range c.tasks.Missing(false) {
		m, member := c.Cluster.Ring().Member(node)
		switch l := c.links.open[node]; {
		case l != nil && l.synced:
			c.journalLosses(c.tasks.Heard(node, l.start))
		case !member || m.State != ring.Live:
			c.journalLosses(c.tasks.Heard(node, 0))
		case l == nil && time.Since(c.links.broken[node]) > redial:
			c.connect(node)
		}
	}
}

// accusation says why a task is held for the nodes that it has lost, or is "".
func (c *Coordinator) accusation() string {
	missing := c.tasks.Missing(true)
	if len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf("a task has lost three nodes and may be the cause; it goes on if one of them was only cut off or paused, so bring back %s", someNames(missing))
}
