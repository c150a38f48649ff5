package task

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"

	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

const maxErrorText = 4 << 10

// Describe returns the shape of a job's program.
func Describe(load Loader, spec *jobpb.Spec) (shape *jobpb.Shape, err error) {
	defer catch(&err)
	program, err := load(spec)
	if err != nil {
		return nil, err
	}
	return program.Shape(), nil
}

// Run carries out an order in this process. files may be nil if the order has an output path.
func Run(ctx context.Context, load Loader, order *jobpb.Order, files Files, onPulse func(*jobpb.Pulse)) *jobpb.Report {
	t := &Task{ctx: ctx, order: order, files: files, onPulse: onPulse}
	report := &jobpb.Report{Id: order.Assignment.Id, InputDigest: order.Assignment.InputDigest}
	defer t.beat(onPulse)()
	if err := t.attempt(load, report); err != nil {
		t.explain(err, report)
	} else if !t.Sampling() {
		report.Counters, report.Skipped = t.counters, t.skipped
	}
	return report
}

func (t *Task) attempt(load Loader, report *jobpb.Report) (err error) {
	defer catch(&err)
	a := t.order.Assignment
	program, err := load(t.order.Spec)
	if err != nil {
		return err
	}
	if program.Shape().Signature != a.Signature {
		return errors.New("the program built another job than at submit; build it from its arguments and parameters alone")
	}
	defer func() {
		if err == nil {
			report.HotKey = t.hotKey()
		}
	}()
	if t.inputFormat, err = format.ParseInput(a.Stage.InputFormat); err != nil {
		return err
	}
	for _, s := range t.order.Segments {
		t.Holding(int(s.Widest))
	}
	local := t.localFiles()
	if t.order.OutputPath != "" {
		t.files = local
	}
	if a.Stage.Shuffle != jobpb.Shuffle_SHUFFLE_NONE {
		return t.writeRun(program, report)
	}
	if t.order.OutputPath != "" {
		if local.part, err = os.Create(t.order.OutputPath); err != nil {
			return err
		}
		defer func() {
			if err = errors.Join(err, local.part.Close()); err == nil && report.NoPart {
				err = os.Remove(t.order.OutputPath)
			}
		}()
	}
	if err := t.output.open(t.order.Spec, t.files); err != nil {
		return err
	}
	if err := program.Run(t, int(a.Stage.Step)); err != nil {
		return err
	}
	err, report.NoPart = t.output.close(), t.output.noPart()
	*t.Counter(jobpb.Group, jobpb.OutputRecords) += t.output.records
	*t.Counter(jobpb.Group, jobpb.OutputBytes) += t.output.part.bytes
	return err
}

func (t *Task) writeRun(program Program, report *jobpb.Report) error {
	stage := t.order.Assignment.Stage
	if err := t.openSorter(); err != nil {
		return err
	}
	defer t.sorter.Close()
	if err := t.fillSorter(program); err != nil {
		return err
	}
	defer t.Busy()()
	summary, records, err := t.sorter.Finish()
	if err != nil {
		return err
	}
	report.Digest = summary.Digest
	*t.Counter(jobpb.Group, jobpb.ShuffleRecords) += records
	*t.Counter(jobpb.Group, jobpb.ShuffleBytes) += summary.Bytes
	*t.Counter(jobpb.Group, jobpb.Spills) += int64(summary.Spills)
	if stage.Shuffle == jobpb.Shuffle_SHUFFLE_SAMPLE {
		report.Bounds, report.Digest, err = t.bounds(uint64(stage.Partitions))
	}
	return err
}

// explain sorts a fault by whether another attempt could help, and words it.
func (t *Task) explain(err error, report *jobpb.Report) {
	report.Outcome, report.Error = jobpb.Outcome_OUTCOME_FAILED, err.Error()
	lost := RunOf(err, t.order.Segments)
	_, tooMany := errors.AsType[*tooManyBad](err)
	switch _, badData := errors.AsType[*format.DataError](err); {
	case badData || tooMany || OutcomeOf(err) == jobpb.Outcome_OUTCOME_HOPELESS:
		report.Outcome = jobpb.Outcome_OUTCOME_HOPELESS
	case lost != nil:
		report.Outcome, report.LostRuns = jobpb.Outcome_OUTCOME_LOST, []*jobpb.AttemptID{lost}
	case errors.Is(err, syscall.ENOSPC) && t.order.Spec.Output != "" && errors.Is(err, errOutput):
		report.Error += "; free some space, or put --output on another disk"
	case errors.Is(err, syscall.ENOSPC):
		report.Error += "; free some space, or give --scratch another disk"
	case t.Path() != "":
		report.Error = t.place() + ", " + report.Error
	}
	report.Error = clip(report.Error, maxErrorText)
}

// catch turns Abort or a panic into an error. A panic is placed in the program's own code.
func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case aborted:
		*err = cause.err
	default:
		*err = fmt.Errorf("the job panicked at %s: %v; fix it and rerun", Site(notStandard), cause)
	}
}

// notStandard reports whether a function is of none of Go's own packages.
func notStandard(function string) bool {
	root, _, nested := strings.Cut(function, "/")
	return strings.HasPrefix(root, "main.") || nested && strings.Contains(root, ".")
}

// Site returns the file and line of the innermost wanted function that led to Site's caller.
func Site(wanted func(function string) bool) string {
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers)])
	for {
		if frame, more := frames.Next(); wanted(frame.Function) || !more {
			return fmt.Sprintf("%s:%d", frame.File, frame.Line)
		}
	}
}
