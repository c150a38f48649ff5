package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/plan"
)

// Objects is what a job needs of an object store. It is an interface so that the tests of users'
// jobs do not link the store's client.
type Objects interface {
	// Beside adds the store's files to the local ones.
	Beside(fsys.FS) fsys.FS
	CheckOutput(ctx context.Context, spec *jobpb.Spec, inputs plan.Listing) error
	// Deliver makes a local folder the job's output.
	Deliver(ctx context.Context, spec *jobpb.Spec, result string) error
}

func (j *Job) withObjects(files fsys.FS) fsys.FS {
	if j.Objects == nil {
		return files
	}
	return j.Objects.Beside(files)
}

func (j *Job) writesObjects() bool { return j.Objects != nil && fsys.IsObject(j.Spec.Output) }

func (j *Job) checkOutput(ctx context.Context, inputs plan.Listing) error {
	if j.writesObjects() {
		return j.Objects.CheckOutput(ctx, j.Spec, inputs)
	}
	return CheckOutput(ctx, j.Spec.Output, j.Spec.Overwrite, inputs)
}

// deliver has fill write the result to a folder, which then becomes the output.
func (j *Job) deliver(ctx context.Context, fill func(staging string) error) error {
	if !j.writesObjects() {
		return Deliver(ctx, j.Spec.Output, j.Spec.Overwrite, fill)
	}
	staging := filepath.Join(string(j.Folder), "result")
	if err := os.Mkdir(staging, 0o700); err != nil {
		return err
	}
	if err := fill(staging); err != nil {
		return err
	}
	return j.Objects.Deliver(ctx, j.Spec, staging)
}

// splitFiles opens the pieces that a task cannot open itself, as it has no credentials.
type splitFiles struct {
	ctx   context.Context
	files fsys.FS
	split *jobpb.Split
}

func (s splitFiles) Open(piece int) (fsys.File, error) {
	return s.files.Open(s.ctx, plan.InfoOf(s.split.Pieces[piece].File))
}

func (splitFiles) Write([]byte) (int, error) {
	return 0, errors.New("the worker sent output that it should have written itself")
}
