package lead

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/plan"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/kv"
)

const (
	// A batch ends at the first of these limits, well within those of a transaction.
	batchEntries = 300
	batchBytes   = 256 << 10
	// leaseCheck is how often a coordinator with nothing to write reads its lease.
	leaseCheck = 2 * time.Second
	// The loss of a coordinator does not count against its job once a task has finished, or it has
	// lived for steadyAfter with none of the job's tasks on its node.
	steadyAfter = 3 * time.Second
)

// journal queues what must be stored. One batch is in flight at a time.
type journal struct {
	queue   []entry
	last    *servicepb.Status // once the job is decided
	next    uint64            // position of the first in queue
	writing bool
	logs    logbook
	claims  plan.Claims
	clash   error // between claims, which fails the job
	began   time.Time
	checked time.Time
	outage  atomic.Pointer[string]
}

// entry is one report on its way to being acknowledged, or only a piece of a log.
type entry struct {
	report *jobpb.Report
	void   bool // the scheduler had no use for it
	piece  *servicepb.Log
	output *jobpb.File
	side   sideOutputs
	then   func() // if not nil, it is called once the entry is stored
}

// add queues a report, whose attempt has printed log.
func (j *journal) add(p *jobpb.Plan, e entry, log []byte) {
	if e.piece = j.logs.last(e.report, log); e.void {
		e.piece, e.output = nil, nil
	} else if e.piece != nil {
		e.piece.Stage = p.Stages[e.report.Id.Stage].Name
	}
	j.queue = append(j.queue, e)
}

// batch is one transaction of a coordinator.
type batch struct {
	at      uint64
	entries []entry
	last    *servicepb.Status
	steady  bool
	trace   *servicepb.Trace
	traceAt uint64
}

// flush starts the next batch, if there is a reason to and none is in flight.
func (c *Coordinator) flush() {
	j := &c.journal
	if j.writing || len(j.queue) == 0 && j.last == nil && time.Since(j.checked) < leaseCheck {
		return
	}
	b := batch{at: j.next, steady: time.Since(j.began) > steadyAfter && c.tasks != nil && !c.tasks.RunsOn(c.Cluster.Self())}
	for size := 0; len(j.queue) > 0 && size < batchBytes && len(b.entries) < batchEntries; j.queue = j.queue[1:] {
		e := j.queue[0]
		size += proto.Size(e.report) + proto.Size(e.piece) + len(e.output.GetRef()) + e.side.weight()
		b.entries, b.steady = append(b.entries, e), b.steady || !e.void && e.report.Outcome == jobpb.Outcome_OUTCOME_DONE
	}
	if b.trace, b.traceAt = c.trace.piece(), c.trace.next; len(j.queue) == 0 && len(c.trace.stints) <= pieceStints {
		b.last = j.last
	}
	j.next, j.writing, j.checked = j.next+uint64(len(b.entries)), true, time.Now()
	c.helpers.Go(func() {
		err := c.finish(b)
		c.post(func() { c.written(b, err) })
	})
}

func (c *Coordinator) store(b batch) error {
	if b.last != nil {
		crash.At("job.before-commit")
		defer crash.At("job.after-commit")
	} else if slices.ContainsFunc(b.entries, func(e entry) bool { return e.report != nil && !e.report.Presumed }) {
		crash.At("job.before-journal")
		defer crash.At("job.after-journal")
	}
	again := false
	return c.persist(func() error {
		defer func() { again = true }()
		return kv.Update(c.ctx, c.Cluster, func(tx *kv.Txn) error { return c.write(tx, b, again) })
	})
}

// write is a batch's transaction. again says that an earlier try may have committed.
func (c *Coordinator) write(tx *kv.Txn, b batch, again bool) error {
	lease, err := record.Hold(tx, c.id, c.epoch)
	if err != nil {
		return err
	}
	if again && b.last == nil {
		if done, err := record.Journaled(tx, c.id, record.Position{Epoch: c.epoch, Entry: b.at}); done || err != nil {
			return err
		}
	}
	reports := &servicepb.Batch{}
	for i, e := range b.entries {
		if e.piece != nil {
			record.PutLog(tx, c.id, record.Position{Epoch: c.epoch, Entry: b.at + uint64(i)}, e.piece)
		}
		r := e.report
		if e.void {
			continue
		}
		reports.Reports = append(reports.Reports, r)
		if err := e.side.write(tx, namespace.ID(c.id)); err != nil {
			return err
		}
		if e.output != nil {
			stage := c.plan.Stages[r.Id.Stage]
			if err := namespace.AttachIn(tx, namespace.ID(c.id), stage.Output, plan.PartName(stage, r.Id.Task), e.output.Ref); err != nil {
				return err
			}
		}
	}
	if len(reports.Reports) > 0 {
		record.PutBatch(tx, c.id, record.Position{Epoch: c.epoch, Entry: b.at}, reports)
	}
	if b.trace != nil {
		record.PutTrace(tx, c.id, record.Position{Epoch: c.epoch, Entry: b.traceAt}, b.trace)
	}
	if b.steady {
		record.Steady(tx, c.id, lease)
	}
	if b.last == nil {
		return nil
	}
	if b.last.State == servicepb.State_STATE_SUCCEEDED {
		if err := c.publish(tx); err != nil {
			return err
		}
	}
	return record.End(tx, lease, b.last)
}

// publish names the output. The job may have run for long, so the path is checked again.
func (c *Coordinator) publish(tx *kv.Txn) error {
	if record.Local(c.spec.Output) { // its submitter fetches it from the draft
		return nil
	}
	if fsys.IsObject(c.spec.Output) || fsys.IsTable(c.spec.Output) { // it has been sent there
		return namespace.Abandon(tx, namespace.ID(c.id))
	}
	err := plan.CheckOutput(c.ctx, namespace.Within(tx), c.spec.Output, c.spec.Overwrite, nil, path.Clean)
	if err == nil {
		err = namespace.Attach(tx, namespace.ID(c.id), plan.SuccessName, client.Empty())
	}
	if err == nil {
		err = namespace.PublishFolder(tx, namespace.ID(c.id), c.spec.Output, c.spec.Overwrite)
	}
	for _, name := range []string{".", plan.SuccessName} {
		if err == nil {
			err = namespace.Alter(tx, path.Join(c.spec.Output, name), namespace.Attributes{Owner: c.spec.Owner})
		}
	}
	if errors.Is(err, fs.ErrExist) {
		return plan.OutputExists(c.spec.Output)
	}
	return err
}

func (c *Coordinator) written(b batch, err error) {
	if c.journal.writing = false; err == nil {
		c.trace.stored(b.trace)
	}
	switch {
	case err == nil && b.last != nil:
		c.setStatus(b.last)
		c.stop(errors.New(cmp.Or(b.last.Error, "the job has succeeded")))
	case err == nil:
		c.acknowledge(b.entries)
	case errors.Is(err, record.ErrFenced) || b.last.GetState() == servicepb.State_STATE_FAILED:
		c.stop(err) // in the second case, a successor tries again
	default:
		c.end(fmt.Errorf("the result could not be stored: %w", err))
	}
}

func (c *Coordinator) acknowledge(entries []entry) {
	byNode := map[string][]*jobpb.AttemptID{}
	for _, e := range entries {
		if e.report != nil && !e.void {
			c.tasks.Journaled(e.report)
		}
		if e.report != nil && e.report.Outcome != jobpb.Outcome_OUTCOME_SILENT { // or else the node's own report may be yet to come
			byNode[e.report.Node] = append(byNode[e.report.Node], e.report.Id)
		}
		if e.then != nil {
			e.then()
		}
	}
	for node, ids := range byNode {
		if l := c.links.open[node]; l != nil {
			l.out.Put(&servicepb.ToNode{Kind: &servicepb.ToNode_Acknowledge{Acknowledge: &servicepb.Attempts{Ids: ids}}})
		}
	}
}
