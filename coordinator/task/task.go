// Package task runs one attempt of one task: it gives a Program its input, and takes its records
// into a run or a part of the output. It is the same code in a worker process and in the
// embedded run, and it also holds the worker's side of the protocol with its host.
package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/shuffle/sorter"
)

// Program is a job's code, built for one attempt.
type Program interface {
	Shape() *jobpb.Shape
	// Run reads the task's Text, Pieces or Records, and writes to its Sorter or, in a step with
	// no shuffle, its Output.
	Run(t *Task, step int) error
}

// Loader builds the Program of a job. Its errors are the job's own, and reach the user as they are.
type Loader func(*jobpb.Spec) (Program, error)

// Files is how an attempt reaches the job's input and output.
type Files interface {
	// Open opens the file of a piece of the attempt's split.
	Open(piece int) (fsys.File, error)
	// Write appends to the attempt's part of the output.
	io.Writer
}

// Task is what a Program works with.
type Task struct {
	ctx     context.Context
	order   *jobpb.Order
	files   Files
	sorter  *sorter.Sorter
	output  Output
	sampler sampler

	inputFormat format.Input
	piece       *jobpb.Piece
	long        atomic.Bool // see Holding
	onPulse     func(*jobpb.Pulse)
	state
	merges
}

// Abort ends the attempt with err, from any depth of the goroutine that called Program.Run.
// It spares the path of each record an error result.
func Abort(err error) { panic(aborted{err}) }

type aborted struct{ err error }

// Hopeless marks an error that no other attempt would avoid, so that the job fails at once.
func Hopeless(err error) error { return hopeless{err} }

type hopeless struct{ error }

func (h hopeless) Unwrap() error { return h.error }

// OutcomeOf returns that of an attempt that err has ended.
func OutcomeOf(err error) jobpb.Outcome {
	if _, certain := errors.AsType[hopeless](err); certain {
		return jobpb.Outcome_OUTCOME_HOPELESS
	}
	return jobpb.Outcome_OUTCOME_FAILED
}

// Context ends when the attempt should stop.
func (t *Task) Context() context.Context { return t.ctx }

// ID names the attempt.
func (t *Task) ID() *jobpb.AttemptID { return t.order.Assignment.Id }

// Memory is what the task may take in all.
func (t *Task) Memory() int64 { return t.order.Spec.Memory }

// Scratch is a folder that is removed after the attempt.
func (t *Task) Scratch() string { return t.order.Scratch }

// SideFiles is the folder with the job's side files.
func (t *Task) SideFiles() string { return t.order.Files }

// CombineBudget is the memory for a table or combiner before the Sorter. With the sorter's
// quarter it leaves over a third of the task's memory to the program.
func (t *Task) CombineBudget() int64 { return t.order.Spec.Memory * 3 / 8 }

// Sorter takes the records of a step that ends in a shuffle.
func (t *Task) Sorter() *sorter.Sorter { return t.sorter }

// Output takes the records of the last step.
func (t *Task) Output() *Output { return &t.output }

func (t *Task) openSorter() (err error) {
	a := t.order.Assignment
	partitions := sorter.Partitions{Count: int(a.Stage.Partitions), Ranged: a.Stage.Shuffle == jobpb.Shuffle_SHUFFLE_RANGE, Bounds: a.Bounds}
	if a.Stage.Shuffle == jobpb.Shuffle_SHUFFLE_SAMPLE {
		partitions.Count = 1
	}
	if t.sorter, err = sorter.New(t.order.RunPath, partitions, t.order.Spec.Memory/4); err != nil {
		return fmt.Errorf("start a scratch file: %w", err)
	}
	t.sorter.Limit(t.LongestLine())
	return nil
}
