// Package mr is the SDK for writing p2pmr jobs in Go.
//
//	func main() { mr.Main(WordCount) }
//
//	func WordCount(j *mr.Job) {
//		words := mr.Map(mr.Lines(j.Input()), func(_ int64, line []byte, out *mr.Out[[]byte, int64]) {
//			for word := range mr.Words(line) {
//				out.Emit(word, 1)
//			}
//		})
//		mr.Sum(words).Write(j.Output())
//	}
//
// The build function only describes the job. It runs once at submit and again for each task, so
// it must build the same job from the same arguments and parameters. Variables that it declares
// belong to one task.
//
// Keys and values may be booleans, numbers, strings, []byte, and structs, arrays and slices of
// these. Keys sort field by field. A []byte that a function receives is borrowed until it returns
// or, for a value in Reduce, until the next value; Emit copies what it needs.
package mr

import (
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api/mr/internal/trial"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/task"
)

// Job is a job that is being built or run.
type Job struct {
	spec      *jobpb.Spec
	trial     trial.Mode
	inputs    []string
	written   []*step
	counters  []*Counter
	sideFiles int

	// While a task runs:
	task *task.Task
	step *step
	// repeating means that the function at hand also runs, and counts, in another step.
	repeating bool
}

// Main makes the program a job that `p2pmr run` and `p2pmr job submit` can run. It never returns.
func Main(build func(*Job)) {
	if !task.IsWorker() {
		fmt.Fprintf(os.Stderr, "%s is a p2pmr job; start it with: p2pmr run %[1]s -i INPUT -o OUTPUT\n", os.Args[0])
		os.Exit(2)
	}
	task.Serve(Loader(build))
}

// Loader adapts a build function for programs that host jobs. Jobs themselves call Main.
func Loader(build func(*Job)) task.Loader { return TrialLoader(build, trial.Mode{}) }

// TrialLoader is Loader for package mrtest.
func TrialLoader(build func(*Job), mode trial.Mode) task.Loader {
	return func(spec *jobpb.Spec) (task.Program, error) {
		j := &Job{spec: spec, trial: mode}
		build(j)
		return newProgram(j)
	}
}

// Args returns the words that follow the job on its command line.
func (j *Job) Args() []string { return j.spec.Args }

// Fail ends the task with err or, in the build function, refuses the job. It does not return.
// Call it from the goroutine that called your function.
func (j *Job) Fail(err error) { failAt(err) }

// failAt refuses the job or ends the task, at the line that called the SDK. That of a built-in would tell its user nothing.
func failAt(err error) {
	if place, builtin := caller(); !builtin {
		err = fmt.Errorf("%s: %w", place, err)
	}
	task.Abort(err)
}

// site returns the file and line that called the SDK.
func site() string {
	place, _ := caller()
	return place
}

// caller is site, and says too whether that is in a built-in job.
func caller() (place string, builtin bool) {
	sdk := reflect.TypeFor[Job]().PkgPath()
	place = task.Site(func(function string) bool {
		builtin = strings.HasPrefix(function, strings.TrimSuffix(sdk, "mr")+"jobs")
		return !strings.HasPrefix(function, sdk+".")
	})
	return place, builtin
}

func must(err error) {
	if err != nil {
		task.Abort(err)
	}
}

// Param returns the value given as -D name=value, or fallback. One that does not parse refuses the job.
func Param[T string | bool | int | int64 | float64 | time.Duration](j *Job, name string, fallback T) T {
	text, ok := j.spec.Params[name]
	if !ok {
		return fallback
	}
	var value T
	var err error
	switch v := any(&value).(type) {
	case *string:
		*v = text
	case *bool:
		*v, err = strconv.ParseBool(text)
	case *int:
		*v, err = strconv.Atoi(text)
	case *int64:
		*v, err = strconv.ParseInt(text, 10, 64)
	case *float64:
		*v, err = strconv.ParseFloat(text, 64)
	case *time.Duration:
		*v, err = time.ParseDuration(text)
	}
	if err != nil {
		j.Fail(fmt.Errorf("parameter %s is %q, which is not a valid %T; write it like -D %[1]s=%[3]v", name, text, fallback))
	}
	return value
}
