package lead

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/internal/outbox"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// redial is how long a node is left alone after its link has broken.
const redial = time.Second

type links struct {
	open   map[string]*link
	broken map[string]time.Time // until a node has synced again
	reach  int                  // how many are to be open, if that is more than the demand

	told      int // how many of open are
	audience  int // how many may be, if that is more than the demand
	announced int // the demand of which nodes have been told in this tick

	surveyed *ring.Ring
	usable   map[string]bool
	racks    map[string]string
}

func (ls *links) setTold(l *link, told bool) {
	if told && !l.told {
		ls.told++
	} else if l.told && !told {
		ls.told--
	}
	l.told = told
}

// link is the stream to one node. It breaks within seconds of that node's falling silent.
type link struct {
	node   string
	out    *outbox.Outbox[*servicepb.ToNode]
	synced bool
	start  uint64 // of the node, once synced
	told   bool   // the node will ask for a task when it has room
	lack   string // why it has none
}

func (c *Coordinator) connect(node string) {
	l := &link{node: node, out: outbox.New[*servicepb.ToNode]()}
	if c.links.open == nil {
		c.links.open, c.links.broken = map[string]*link{}, map[string]time.Time{}
	}
	c.links.open[node] = l
	l.out.Put(&servicepb.ToNode{Kind: &servicepb.ToNode_Hello{Hello: &servicepb.Hello{Id: c.id[:], Epoch: c.epoch, Spec: c.spec, Tasks: c.Status().Progress.Tasks(), Queues: c.queues}}})
	c.helpers.Go(func() {
		err := c.listen(l)
		c.post(func() { c.disconnected(l, err) })
	})
}

func (c *Coordinator) listen(l *link) error {
	ctx, cancel := context.WithCancel(c.ctx)
	defer cancel()
	stream, err := servicepb.NewTasksClient(c.Cluster.Conn(l.node)).Work(ctx)
	if err != nil {
		return err
	}
	c.helpers.Go(func() { _ = l.out.Drain(ctx, stream.Send) }) // Recv gives the cause
	for {
		m, err := stream.Recv()
		if err != nil {
			return err
		}
		c.post(func() { c.receive(l, m) })
	}
}

func (c *Coordinator) disconnected(l *link, err error) {
	if l.synced {
		c.Log.Warn("lost a node", "node", l.node, "error", err)
	}
	c.links.setTold(l, false)
	delete(c.links.open, l.node)
	c.links.broken[l.node] = time.Now()
	c.resurvey(l.node)
	if c.journal.last == nil {
		c.journalLosses(c.tasks.Lose(l.node, errors.Is(err, io.EOF))) // only a node that stops ends the stream in good order
	}
}

func (c *Coordinator) receive(l *link, m *servicepb.FromNode) {
	if c.journal.last != nil {
		return
	}
	switch m := m.Kind.(type) {
	case *servicepb.FromNode_Sync:
		c.sync(l, m.Sync)
	case *servicepb.FromNode_Ask:
		c.grant(l)
	case *servicepb.FromNode_Lack:
		l.lack = m.Lack
	case *servicepb.FromNode_Report:
		c.report(m.Report)
	case *servicepb.FromNode_Beat:
		c.beat(l.node, m.Beat)
	}
}

// sync takes on what a node has done or is doing for an earlier coordinator, or on an earlier link.
func (c *Coordinator) sync(l *link, s *servicepb.Sync) {
	l.synced, l.start = true, s.Start
	delete(c.links.broken, l.node)
	c.resurvey(l.node)
	c.journalLosses(c.tasks.Heard(l.node, s.Start))
	c.tasks.Holds(l.node, s.Runs)
	for _, report := range s.Reports {
		c.report(report)
	}
	useless := &servicepb.Attempts{}
	for _, id := range s.Running {
		if !c.tasks.Adopt(id, l.node) {
			useless.Ids = append(useless.Ids, id)
		}
	}
	if len(useless.Ids) > 0 {
		l.out.Put(&servicepb.ToNode{Kind: &servicepb.ToNode_Cancel{Cancel: useless}})
	}
	if c.takeUp == nil {
		c.tell(l)
	}
}

const (
	// logTail is how much of a failed attempt's log the journal holds, for the job's error.
	logTail = 4 << 10
	// lostRunsKept keeps a report within a record. A successor finds the others lost when it needs them.
	lostRunsKept = 10_000
)

func (c *Coordinator) report(r *jobpb.Report) {
	if c.takeUp != nil {
		c.takeUp.reports = append(c.takeUp.reports, r)
		return
	}
	// The scheduler keeps a winner's report, so it gets none of the bulk.
	e, log := entry{report: r, output: r.Output}, r.Log
	if r.Output, r.Log = nil, r.Log[max(0, len(r.Log)-logTail):]; r.Outcome == jobpb.Outcome_OUTCOME_DONE {
		r.Log = nil
	}
	c.snag.note(r, time.Now())
	c.tasks.Adopt(r.Id, r.Node)
	files := takeSideOutputs(r)
	if e.void = !c.tasks.Report(r); !e.void {
		stale, err := c.claim(r)
		if e.side = (sideOutputs{stale, files}); err != nil {
			// Unjournaled, the clash is found again by a successor.
			e.void, c.journal.clash = true, err
		}
	}
	r.LostRuns = r.LostRuns[:min(len(r.LostRuns), lostRunsKept)]
	c.journal.add(c.plan, e, log)
}
