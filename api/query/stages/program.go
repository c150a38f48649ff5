package stages

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/p2pmr/p2pmr/api/query/exec"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/task"
)

// WarningGroup holds the counters of what expr.Env.Warn is told.
const WarningGroup = "warnings"

// FirstOf is how the note starts that says where the first of a warning was.
func FirstOf(what string) string { return what + "; the first: " }

// program is never changed, so tasks share it.
type program struct {
	graph   *Graph
	encoded []byte
	shape   func() *jobpb.Shape
}

// lastLoaded spares the tasks of a process from each decoding a plan, which grows with their number.
var lastLoaded atomic.Pointer[program]

// Load returns the program of a job that is a query.
func Load(spec *jobpb.Spec) (task.Program, error) {
	if p := lastLoaded.Load(); p != nil && bytes.Equal(p.encoded, spec.Query) {
		return p, nil
	}
	g, err := decode(spec.Query)
	if err != nil {
		return nil, err
	}
	p := &program{g, spec.Query, sync.OnceValue(func() *jobpb.Shape { return g.shape(spec.Query) })}
	lastLoaded.Store(p)
	return p, nil
}

func (p *program) Shape() *jobpb.Shape { return p.shape() }

// Surround fills in what a session gives the operators of a task with that much memory. The
// caller gives done the outcome of those, and gets it back with that of their clean-up.
func (s Session) Surround(ctx context.Context, memory int64, env *exec.Env) (done func(error) error, _ error) {
	zone, err := time.LoadLocation(s.Zone)
	if err != nil {
		return nil, fmt.Errorf("the time zone %s is not known here; set another", s.Zone)
	}
	var cleanups []func() error
	env.Budget = memory * 3 / 8
	env.Env = &expr.Env{
		Context: ctx, Now: s.Now, Zone: zone, Seed: s.Seed, Memory: memory / 4, Timeout: s.Timeout, Alive: env.Progress,
		Defer: func(cleanup func() error) { cleanups = append(cleanups, cleanup) },
	}
	return func(err error) error {
		for _, cleanup := range slices.Backward(cleanups) {
			if failed := cleanup(); err == nil {
				err = failed
			}
		}
		return err
	}, nil
}

// running is one attempt at a task.
type running struct {
	*program
	step   *Step
	task   *task.Task
	env    *exec.Env
	warned map[string]bool
	// holds keeps what the task shares from being collected.
	holds []*sharedValue
}

func (p *program) Run(t *task.Task, step int) (err error) {
	r := &running{program: p, step: p.graph.Steps[step], task: t, warned: map[string]bool{}}
	r.env = &exec.Env{
		Scratch: func() (string, error) { return t.Scratch(), nil }, Task: int(t.Assignment().Stage.FirstPart + t.ID().Task),
		Progress: t.Progress, Stderr: os.Stderr, Scan: r.scan, Receive: r.receive, Create: r.create, Share: r.share,
	}
	done, err := p.graph.Surround(t.Context(), t.Memory(), r.env)
	if err != nil {
		return err
	}
	defer func() { err = done(err) }()
	r.env.Seed += uint64(step)<<32 + uint64(t.ID().Task) + 1
	r.env.Files, r.env.Warn, t.Keyless = t.SideFiles(), r.warn, true
	to, flush, err := r.sender()
	if err != nil {
		return err
	}
	if err := exec.Run(r.env, r.step.Root, to); err != nil {
		if _, certain := errors.AsType[*expr.Failure](err); certain {
			return task.Hopeless(err)
		}
		return err
	}
	return flush()
}

func (r *running) warn(what string, count int64, where string) {
	if r.task.Add(WarningGroup, what, count); where != "" && !r.warned[what] {
		r.warned[what] = true
		r.task.List(FirstOf(what) + where)
	}
}

// NewReader is storage.NewReader, with the fields that do not parse told to env.
func NewReader(request storage.Request, env *expr.Env) (*storage.Reader, error) {
	request.Bad = func(count int64, where string) { env.Warn(storage.BadFields, count, where) }
	return storage.NewReader(request, env)
}

func (r *running) scan(_ *plan.Scan, request storage.Request, to vec.Sink) error {
	reader, err := NewReader(request, r.env.Env)
	if err != nil {
		return err
	}
	defer func() { *r.task.Counter(jobpb.Group, jobpb.InputRecords) += reader.Rows() }()
	partOf := partFinder(r.step.Scan.Parts)
	return r.task.Pieces(func(p *jobpb.Piece, file io.ReaderAt) error {
		part := partOf(p.File.Path)
		if part == nil {
			return task.Hopeless(fmt.Errorf("%s is in no partition of %s", p.File.Path, request.Table.Name))
		}
		return reader.Read(file, format.Range{Path: p.File.Path, Size: p.File.Size, Start: p.Start, End: p.End, Head: p.Head, Plain: p.Plain}, part, to)
	})
}

func (r *running) create(name string) (io.WriteCloser, error) {
	path := filepath.Join(task.SideOutputs(r.task.Scratch()), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}
