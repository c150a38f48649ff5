package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/s3"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/plan"
	"github.com/p2pmr/p2pmr/coordinator/task"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/shuffle/exchange"
)

// outageWait keeps an outage of some seconds from using up a task's tries.
const outageWait = 2 * time.Second

// attempt runs one task from start to end.
func (h *Host) attempt(ctx context.Context, j *job, a *jobpb.Assignment) (report *jobpb.Report) {
	files := &attemptFiles{ctx: ctx, host: h}
	defer func() {
		if report.Outcome == jobpb.Outcome_OUTCOME_FAILED && files.outage.Load() {
			report.Outcome = jobpb.Outcome_OUTCOME_LOST
			delay.For(ctx, outageWait)
		}
	}()
	if err := h.prepare(ctx, j); err != nil {
		return worker.Failed(a, files.note(err))
	}
	order, err := h.Machine.Order(j.folder, j.spec, a)
	if err != nil {
		return worker.Failed(a, err)
	}
	defer func() { h.Machine.Tidy(order, report) }()
	files.split = a.Split
	if report := h.fetchRuns(ctx, j, order); report != nil {
		return report
	}
	if a.Stage.Shuffle == jobpb.Shuffle_SHUFFLE_NONE && fsys.IsTable(j.spec.Output) {
		if files.table, err = h.Tables.Create(ctx, j.spec.Output); err != nil {
			return worker.Failed(a, err)
		}
	} else if a.Stage.Shuffle == jobpb.Shuffle_SHUFFLE_NONE {
		files.output = h.Files.Write(ctx, namespace.ID(j.id), client.Options{Replicas: int(j.spec.Replicas), Owner: j.spec.Owner})
	}
	onBeat, stop := h.pulses(j)
	report = h.Machine.Run(ctx, j.folder, order, h.freeMemory(), task.ServeBatches(files, files.split), onBeat)
	stop()
	if report.Outcome == jobpb.Outcome_OUTCOME_DONE {
		if report.SideOutputs, err = h.storeSideOutputs(ctx, j, order); err != nil {
			report.Outcome, report.Error = task.OutcomeOf(err), files.note(err).Error()
		}
	}
	if files.table != nil && report.Outcome == jobpb.Outcome_OUTCOME_DONE {
		if report.NoPart, err = true, files.table.Close(); err != nil {
			return worker.Failed(a, fmt.Errorf("write the output: %w", files.note(err)))
		}
	}
	if files.output == nil {
		return report
	}
	if report.Outcome != jobpb.Outcome_OUTCOME_DONE || report.NoPart {
		files.output.Abort()
		return report
	}
	part, err := files.output.Finish()
	if err != nil {
		return worker.Failed(a, fmt.Errorf("write the output: %w", files.note(err)))
	}
	report.Output = plan.FileOf(part)
	return report
}

// prepare makes the job's folder with its side files, once.
func (h *Host) prepare(ctx context.Context, j *job) error {
	j.preparing.Lock()
	defer j.preparing.Unlock()
	if j.prepared {
		return nil
	}
	err := h.Machine.Prepare(ctx, j.folder, j.spec)
	j.prepared = err == nil
	return err
}

// fetchRuns gives the order its segments, or returns the report of why it cannot.
func (h *Host) fetchRuns(ctx context.Context, j *job, order *jobpb.Order) *jobpb.Report {
	a := order.Assignment
	runs := make([]exchange.Run, len(a.Runs))
	for i, r := range a.Runs {
		runs[i] = exchange.Run{Node: r.Node, Name: worker.Folder(j.id.String()).RunPath(r.Attempt)}
	}
	for from, to := 0, 0; from < len(runs); from = to { // its own partition, and then what is broadcast
		partition := a.Partition(a.Runs[from])
		for to < len(runs) && a.Partition(a.Runs[to]) == partition {
			to++
		}
		if err := h.exchange.Fetch(ctx, runs[from:to], partition, order.Scratch); err != nil {
			return worker.Failed(a, fmt.Errorf("fetch its runs: %w", err))
		}
	}
	var lost []*jobpb.AttemptID
	var why error
	for i, r := range runs {
		if r.Lost != nil {
			lost, why = append(lost, a.Runs[i].Attempt), r.Lost
		}
		order.Segments = append(order.Segments, worker.Segments(a.Runs[i].Attempt, r.Segments)...)
	}
	if why != nil {
		return worker.Lost(a, lost, why)
	}
	return nil
}

// attemptFiles is the cluster's files as one attempt sees them.
type attemptFiles struct {
	ctx    context.Context
	host   *Host
	split  *jobpb.Split
	output *client.Writer
	table  io.WriteCloser // stands in for output
	outage atomic.Bool    // an error was the cluster's, and not the task's
}

func (f *attemptFiles) note(err error) error {
	if client.Unreachable(err) {
		f.outage.Store(true)
	}
	return err
}

func (f *attemptFiles) Open(piece int) (fsys.File, error) {
	info, open := plan.InfoOf(f.split.Pieces[piece].File), s3.Beside(f.host.Files).Open
	if fsys.IsTable(info.Path) {
		open = f.host.Tables.Open
	}
	file, err := open(f.ctx, info)
	return notedFile{file, f}, f.note(err)
}

func (f *attemptFiles) Write(p []byte) (int, error) {
	if f.table != nil {
		n, err := f.table.Write(p)
		return n, f.note(err)
	}
	if f.output == nil {
		return 0, errors.New("the worker wrote output in a stage that has none")
	}
	n, err := f.output.Write(p)
	return n, f.note(err)
}

type notedFile struct {
	fsys.File
	files *attemptFiles
}

func (f notedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	return n, f.files.note(err)
}
