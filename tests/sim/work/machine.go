package work

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/task"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// machine is the host.Machine of one process.
type machine struct {
	disk
	jobs    *Jobs
	process *world.Process
	offer   worker.Resources
	used    worker.Resources
	ending  map[string]*Attempt // by scratch folder: done, but for storing their parts
}

func (m *machine) Prepare(_ context.Context, dir worker.Folder, _ *jobpb.Spec) error {
	m.disk[string(dir)] = folder{}
	return nil
}

func (m *machine) Remove(dir worker.Folder, _ *jobpb.Spec) error {
	delete(m.disk, string(dir))
	return nil
}

func (m *machine) Order(dir worker.Folder, spec *jobpb.Spec, a *jobpb.Assignment) (*jobpb.Order, error) {
	order := &jobpb.Order{Spec: spec, Assignment: a, Scratch: path.Join(string(dir), worker.AttemptName(a.Id)), RunPath: dir.RunPath(a.Id)}
	if _, err := m.find(order.RunPath); err == nil || m.disk[order.Scratch] != nil {
		m.jobs.w.Fatalf("%s is given attempt %v of job %s twice", m.process.Machine.Name, a.Id, spec.Name)
	}
	m.disk[order.Scratch] = folder{}
	return order, nil
}

func (m *machine) Tidy(order *jobpb.Order, report *jobpb.Report) {
	if delete(m.disk, order.Scratch); report.Outcome != jobpb.Outcome_OUTCOME_DONE {
		delete(m.disk[path.Dir(order.RunPath)], path.Base(order.RunPath))
	} else {
		m.ending[order.Scratch].Finished = m.jobs.w.Elapsed()
		m.jobs.w.Operation()
	}
	delete(m.ending, order.Scratch)
}

func (m *machine) Run(ctx context.Context, _ worker.Folder, order *jobpb.Order, _ int64, files task.Files, onBeat func(*jobpb.Beat)) *jobpb.Report {
	w, job, given, need := m.jobs.w, m.jobs.byID[order.Spec.Name], order.Assignment, worker.Needs(order.Spec)
	if m.offer.Plus(m.used, -1).Slots(need) == 0 {
		w.Fatalf("%s starts a task of %v with %v of its %v in use", m.process.Machine.Name, need, m.used, m.offer)
	}
	m.used = m.used.Plus(need, 1)
	defer func() { m.used = m.used.Plus(need, -1) }()

	most := []time.Duration{job.MapTime, job.ReduceTime}[given.Id.Stage]
	a := &Attempt{ID: given.Id, Process: m.process, Takes: w.Between(most/2, most), Began: w.Elapsed()}
	if job.Attempts = append(job.Attempts, a); job.OnStart != nil {
		job.OnStart(a)
	}
	if !a.pass(ctx, onBeat) {
		return worker.Failed(given, context.Cause(ctx))
	}
	report := &jobpb.Report{Id: given.Id, InputDigest: given.InputDigest, Started: time.Now().Add(-a.Takes).UnixMilli(), Millis: a.Takes.Milliseconds()}
	step := m.runMap
	if given.Id.Stage > 0 {
		step = m.runReduce
	}
	if err := step(job, order, files, report); err != nil {
		return worker.Failed(given, err)
	}
	m.ending[order.Scratch] = a
	return report
}

func (m *machine) runMap(job *Job, order *jobpb.Order, files task.Files, report *jobpb.Report) error {
	input, err := readSplit(order.Assignment.Split, files)
	if err != nil {
		return err
	}
	salt, out := job.salt(input), &file{}
	for partition := range max(job.Reducers, 1) {
		out.Write(job.record(int(report.Id.Task), partition, salt))
		out.ends = append(out.ends, int64(out.Len()))
	}
	if count(report, made, out.Bytes()); job.Reducers == 0 {
		return writePart(job, out.Bytes(), files, report)
	}
	report.Digest = xxh3.Hash(out.Bytes())
	return m.add(order.RunPath, out)
}

func readSplit(split *jobpb.Split, files task.Files) ([]byte, error) {
	if split == nil {
		return nil, nil
	}
	in, err := files.Open(0)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.NewSectionReader(in, split.Pieces[0].Start, split.Pieces[0].End-split.Pieces[0].Start))
	return data, errors.Join(err, in.Close())
}

func (m *machine) runReduce(job *Job, order *jobpb.Order, files task.Files, report *jobpb.Report) error {
	var records []byte
	for _, s := range order.Segments {
		f, err := m.find(s.Path)
		if err != nil {
			return err
		}
		records = append(records, f.Bytes()[s.Offset:s.Offset+s.Length]...)
	}
	return writePart(job, records, files, report)
}

func writePart(job *Job, records []byte, files task.Files, report *jobpb.Report) error {
	count(report, written, records)
	report.NoPart = job.Lazy && len(records) == 0
	_, err := files.Write(job.part(records))
	return err
}

func count(report *jobpb.Report, counter string, records []byte) {
	report.Counters = append(report.Counters, &jobpb.Counter{Group: group, Name: counter, Value: int64(bytes.Count(records, []byte("\n")))})
}

func (*machine) SideOutputs(*jobpb.Order) ([]string, error) { return nil, nil }

func (*machine) OpenSideOutput(*jobpb.Order, string) (io.ReadCloser, error) {
	return nil, fs.ErrNotExist
}

func (*machine) Expire(time.Time) {} // there are no workers

func (m *machine) Close() error {
	clear(m.disk)
	return nil
}
