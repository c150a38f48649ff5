// Package stages cuts a plan into the steps of an ordinary job, and runs those as its tasks.
package stages

import (
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// Graph is a statement as its tasks see it.
type Graph struct {
	// Steps come after those that they read.
	Steps []*Step
	// Exchanges lists the steps that send to each plan.Receive.
	Exchanges [][]int32
	Session
}

// Session is what all tasks of a statement must agree on.
type Session struct {
	Now  time.Time
	Zone string
	Seed uint64
	// Timeout is as in expr.Env.
	Timeout time.Duration
}

// Step is what tasks do between two exchanges.
type Step struct {
	Root plan.Node
	// Its tasks share out the files of Scan, or else the partitions of From. With neither there is one task.
	Scan      *plan.Scan
	From      []int32
	Broadcast []int32
	Send      Send
}

// Route is how rows find their partition.
type Route uint8

// The routes.
const (
	// Out ends the job: rows are its result, or Root has written them.
	Out Route = iota
	Hashed
	// Even deals out batches in turn, and Straight keeps to the task's own number.
	Even
	Straight
	// Sorted goes by ranges of Keys, and each partition is in order.
	Sorted
)

// Send is what becomes of a step's rows.
type Send struct {
	Route      Route
	Partitions int
	By         []*expr.Expr
	Keys       []plan.SortKey
}

// inputName names the files of a step's scan among the job's inputs. Stages are named after it.
func (g *Graph) inputName(step int) string {
	name := []byte(g.Steps[step].Scan.Table.Name)
	for i, c := range name {
		if lower := c | 0x20; (lower < 'a' || lower > 'z') && (c < '0' || c > '9') {
			name[i] = '_'
		}
	}
	return fmt.Sprintf("%.40s-%d", name, step)
}

// Inputs returns the job's inputs, as NAME=PATH.
func (g *Graph) Inputs() (inputs []string) {
	for i, s := range g.Steps {
		if s.Scan != nil {
			for _, part := range s.Scan.Parts {
				inputs = append(inputs, g.inputName(i)+"="+part.Path)
			}
		}
	}
	return inputs
}

func (g *Graph) shape(encoded []byte) *jobpb.Shape {
	shape := &jobpb.Shape{Signature: fmt.Sprintf("%016x", xxh3.Hash(encoded))}
	for i, s := range g.Steps {
		step := &jobpb.Step{From: s.From, Broadcast: s.Broadcast, Shuffle: jobpb.Shuffle_SHUFFLE_HASH, Partitions: int32(s.Send.Partitions)}
		switch s.Send.Route {
		case Out:
			step.Shuffle = jobpb.Shuffle_SHUFFLE_NONE
		case Sorted:
			step.Shuffle = jobpb.Shuffle_SHUFFLE_RANGE
		}
		switch {
		case s.Scan != nil:
			step.Source = &jobpb.Source{Input: g.inputName(i)}
			step.Source.Cut, step.Source.Format = storage.Splitting(s.Scan.Table.FormatOf(&s.Scan.Parts[0]))
			shape.Inputs = append(shape.Inputs, step.Source.Input)
		case len(s.From) == 0:
			step.Source = &jobpb.Source{Numbers: &jobpb.Numbers{Count: 1, Weight: 1}}
		}
		shape.Steps = append(shape.Steps, step)
	}
	return shape
}
