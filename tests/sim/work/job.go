// Package work puts the real job service on simulated nodes. Only the operating system is a model:
// scratch files are in memory, and a task takes virtual time instead of running a program. It still
// reads its input, makes or fetches runs and writes its part through the real code.
package work

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/plan"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// TaskMemory is what a task takes unless its job says otherwise.
const TaskMemory = 512 << 20

// The counter of the records that maps have made, and that of those in the output.
const (
	group   = "work"
	made    = "made"
	written = "written"
)

// Job is a model job. Each map gives each reducer one record, which names both and has the map's salt.
type Job struct {
	Output string
	// With no Reducers, each map writes a part.
	Maps, Reducers int
	// A task takes from half to all of its time.
	MapTime, ReduceTime time.Duration
	// Input, if it has a size, is shared out among the maps, and their salts come of what they read.
	Input []byte
	// InputFile is where Input is stored.
	InputFile fsys.Info
	// Random gives each attempt at a map a salt of its own.
	Random bool
	// Lazy has a map's salt pick the one reducer that gets a record, and leaves out empty parts.
	Lazy bool
	// Padding is added to each record of the output, so that parts can have blocks.
	Padding int
	// Stored keeps the definition in a file, as is done anyway for a large one.
	Stored  bool
	NoTwins bool
	// Queue may be left out.
	Queue string
	// CPUs defaults to 1, and Memory to TaskMemory.
	CPUs   float64
	Memory int64
	// OnStart, if not nil, is called in each attempt once it has its runs. It may change Takes.
	OnStart func(*Attempt)

	// ID is set by Name or Submit.
	ID record.ID
	// Attempts has all that have started, in that order.
	Attempts []*Attempt
}

// Attempt is one try at a task, as its machine saw it.
type Attempt struct {
	ID      *jobpb.AttemptID
	Process *world.Process
	Takes   time.Duration
	// Began and Finished are as World.Elapsed. Finished is 0 unless it has run to its end.
	Began, Finished time.Duration
}

func (j *Job) spec() *jobpb.Spec {
	spec := &jobpb.Spec{Name: j.ID.String(), Output: j.Output, Cpus: 1, Memory: TaskMemory, Attempts: 4, Queue: cmp.Or(j.Queue, "default"), LazyOutput: j.Lazy, NoTwins: j.NoTwins}
	if j.CPUs > 0 {
		spec.Cpus = j.CPUs
	}
	if j.Memory > 0 {
		spec.Memory = j.Memory
	}
	return spec
}

func (j *Job) plan() *jobpb.Plan {
	maps := &jobpb.Stage{Name: "map", Tasks: int32(j.Maps)}
	for n := 0; len(j.Input) > 0 && n < j.Maps; n++ {
		start, end := j.share(n)
		maps.Splits = append(maps.Splits, &jobpb.Split{Pieces: []*jobpb.Piece{{File: plan.FileOf(j.InputFile), Start: start, End: end}}})
	}
	if j.Reducers == 0 {
		return &jobpb.Plan{Stages: []*jobpb.Stage{maps}}
	}
	maps.Shuffle, maps.Partitions = jobpb.Shuffle_SHUFFLE_HASH, int32(j.Reducers)
	return &jobpb.Plan{Stages: []*jobpb.Stage{maps, {Name: "reduce", Step: 1, Tasks: int32(j.Reducers), From: []int32{0}}}}
}

// share returns the stretch of the input that a map reads.
func (j *Job) share(task int) (start, end int64) {
	return int64(task * len(j.Input) / j.Maps), int64((task + 1) * len(j.Input) / j.Maps)
}

func (j *Job) salt(input []byte) (salt uint32) {
	if j.Random {
		return rand.Uint32()
	}
	for _, b := range input {
		salt = salt*31 + uint32(b)
	}
	return salt
}

// record returns what a map has for a partition, which may be nothing.
func (j *Job) record(task, partition int, salt uint32) []byte {
	if j.Lazy && int(salt)%j.Reducers != partition {
		return nil
	}
	return fmt.Appendf(nil, "%d %d %d\n", task, partition, salt)
}

// part returns the output that is made of some records.
func (j *Job) part(records []byte) []byte {
	return bytes.ReplaceAll(records, []byte("\n"), append(bytes.Repeat([]byte(" "), j.Padding), '\n'))
}

// pass lets an attempt's time go by with a beat each second, and reports whether all of it has.
func (a *Attempt) pass(ctx context.Context, onBeat func(*jobpb.Beat)) bool {
	for left := a.Takes; left > 0; left -= time.Second {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(min(left, time.Second)):
		}
		if left > time.Second {
			onBeat(&jobpb.Beat{Id: a.ID, Fraction: 1 - float32(left-time.Second)/float32(a.Takes)})
		}
	}
	return true
}
