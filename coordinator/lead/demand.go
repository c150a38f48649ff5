package lead

import (
	"maps"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// Offer returns what a member lends to tasks.
func Offer(m ring.Member) worker.Resources {
	return worker.Resources{MilliCPUs: m.MilliCPUs, Memory: m.Memory}
}

func (c *Coordinator) hasProgram(m ring.Member) bool {
	return len(c.spec.Binaries) == 0 || c.spec.Binaries[m.Platform] != ""
}

// canRun reports whether a member could run one of the job's tasks, were it idle.
func (c *Coordinator) canRun(m ring.Member) bool {
	return c.hasProgram(m) && Offer(m).Slots(worker.Needs(c.spec)) > 0
}

// survey tells the scheduler which members can run tasks, and every member's rack, if the list has changed.
func (c *Coordinator) survey() {
	members := c.Cluster.Ring()
	if members == c.links.surveyed {
		return
	}
	c.links.surveyed, c.links.usable, c.links.racks = members, map[string]bool{}, map[string]string{}
	for _, m := range members.Members() {
		c.links.racks[m.ID] = m.Rack
		c.resurvey(m.ID)
	}
	maps.DeleteFunc(c.links.broken, func(node string, _ time.Time) bool { _, member := members.Member(node); return !member })
}

// resurvey tells the scheduler whether a node is welcome and not known to be down.
func (c *Coordinator) resurvey(node string) {
	delete(c.links.usable, node)
	m, member := c.links.surveyed.Member(node)
	if _, down := c.links.broken[node]; member && !down && c.welcomes(m) {
		c.links.usable[node] = true
	}
	c.tasks.SetNodes(c.links.usable, c.links.racks)
}

// welcomes reports whether a member is to be given tasks.
func (c *Coordinator) welcomes(m ring.Member) bool { return m.State == ring.Live && c.canRun(m) }

// fewNodes can all be told of a single task at little cost.
const fewNodes = 8

// widen lets twice as many nodes hear of tasks that have had to wait.
func (c *Coordinator) widen() {
	ls, members := &c.links, len(c.Cluster.Ring().Members())
	if ls.announced = 0; c.tasks.Demand() == 0 {
		ls.audience, c.circle.crowded = 0, time.Time{}
		return
	}
	if ls.audience = min(2*max(ls.audience, ls.told, fewNodes/2), members); ls.audience >= len(ls.open) {
		ls.reach = min(2*max(ls.reach, len(ls.open)), members)
	}
}

// announce tells nodes that tasks wait: at first as many nodes as there are tasks, nearest first.
// It goes through the nodes only once a tick and when demand rises, and not for each task.
func (c *Coordinator) announce() {
	demand, ls := c.tasks.Demand(), &c.links
	rose := demand > ls.announced
	if ls.announced = demand; !rose {
		return
	}
	c.reachOut(max(ls.reach, demand))
	for _, l := range ls.open {
		if ls.told >= max(ls.audience, demand, fewNodes) {
			break
		}
		c.tell(l)
	}
}

// reachOut opens links until there are as many as wanted.
func (c *Coordinator) reachOut(wanted int) {
	members := c.Cluster.Ring()
	enough := func() bool { return len(c.links.open) >= min(wanted, len(members.Members())) }
	if enough() {
		return
	}
	try := func(node string) {
		if m, ok := members.Member(node); ok && !enough() && c.links.open[node] == nil && c.welcomes(m) && time.Since(c.links.broken[node]) > redial {
			c.connect(node)
		}
	}
	near := c.tasks.Preferred()
	if self := c.Cluster.Self(); len(near) == 0 || slices.Contains(near, self) {
		try(self)
	}
	for _, node := range near {
		try(node)
	}
	for m := range c.around(c.width()) {
		if try(m.ID); enough() {
			return
		}
	}
	c.crowd()
}

// tell has a node ask for a task once it has room, if there is one for it.
func (c *Coordinator) tell(l *link) {
	if l.synced && !l.told && c.tasks.Has(l.node) {
		c.links.setTold(l, true)
		l.out.Put(&servicepb.ToNode{Kind: &servicepb.ToNode_Demand{}})
	}
}

// grant answers a node that has room for a task.
func (c *Coordinator) grant(l *link) {
	crash.At("job.grant")
	a := c.tasks.Next(l.node)
	if a == nil || l.node != c.Cluster.Self() || c.Status().CoordinatorsLost == 0 {
		c.answer(l, a)
		return
	}
	// The task may be what took the last coordinator down, too soon for the journal to tell.
	c.journalLosses(c.tasks.Presume())
	c.journal.queue[len(c.journal.queue)-1].then = func() {
		if !c.tasks.Runs(a.Id) { // the node has been told to stop it, and would not be again
			a = nil
		}
		c.answer(l, a)
	}
}

func (c *Coordinator) answer(l *link, a *jobpb.Assignment) {
	if c.links.open[l.node] != l {
		return
	}
	g := &servicepb.Grant{Assignment: a, More: c.tasks.Has(l.node)}
	c.links.setTold(l, g.More)
	c.links.announced = min(c.links.announced, c.tasks.Demand())
	l.out.Put(&servicepb.ToNode{Kind: &servicepb.ToNode_Grant{Grant: g}})
}

// cancel stops the attempts that the scheduler has no more use for.
func (c *Coordinator) cancel() {
	for _, a := range c.tasks.Cancelled() {
		if l := c.links.open[a.Node]; l != nil {
			l.out.Put(&servicepb.ToNode{Kind: &servicepb.ToNode_Cancel{Cancel: &servicepb.Attempts{Ids: []*jobpb.AttemptID{a.ID()}}}})
		}
	}
}
