package api

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api/jobs"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/units"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/plan"
	"github.com/p2pmr/p2pmr/coordinator/task"
)

// Defaults and limits of a job's settings.
const (
	DefaultMemory   = 512 << 20
	DefaultAttempts = 4
	DefaultTimeout  = 10 * time.Minute
	// MinMemory leaves room for the runtime of the worker, which counts.
	MinMemory = 64 << 20
	// NoTimeout lets a task stall for ever.
	NoTimeout time.Duration = -1
)

// ProfileFolder is where Job.Profile leaves its files, within the output.
const ProfileFolder = task.ProfileFolder

// Job describes a job, for Run or Client.Submit. Settings left at zero take their defaults.
type Job struct {
	// Name is shown in listings. It defaults to that of the program.
	Name string
	// Program is a built-in (a bare name), or the path of a Go package or binary that calls
	// mr.Main. It is empty for a job of scripts.
	Program string
	Args    []string
	Params  map[string]string

	// Mapper, Combiner and Reducer are shell commands.
	Mapper, Combiner, Reducer string
	// Files are local files or folders, as PATH or PATH#NAME, that tasks find in their working folder.
	Files []string
	// Archives are local zip, jar, tar or tgz files, named like Files, that tasks find unpacked.
	Archives []string
	// Keys says how the scripts' lines are partitioned and sorted.
	Keys Keys
	// Then holds further steps of scripts, each of which reads what the one before has written.
	Then []Step
	// Env holds NAME=VALUE for the scripts.
	Env []string
	// WithFilename puts its file's name and a tab before each line that the mapper reads.
	WithFilename bool
	// Scripts is the full form of a job of scripts. It stands in for Mapper, Combiner, Reducer,
	// Keys, Then, Env, WithFilename and OKExit, and no file is sent unasked.
	Scripts *jobpb.Scripts

	inputNames []string  // of scripts, once they are known
	query      *site.Job // stands in for the program

	// Inputs are files, folders or globs, as NAME=PATH for a job that reads named inputs.
	// On a cluster, an input or output that starts with file: is local.
	Inputs []string
	// Output is a folder that must not exist, unless Overwrite is set and it is an earlier result.
	Output    string
	Overwrite bool
	// InputFormat and OutputFormat default to lines of text.
	InputFormat  InputFormat
	OutputFormat OutputFormat
	// Compress names the output's codec, such as gzip or zstd. Parts of text get its suffix.
	Compress string
	// LazyOutput leaves no part for a task that wrote no record.
	LazyOutput   bool
	HadoopSplits HadoopSplits
	// Replicas is the number of copies of the output on a cluster.
	Replicas int
	// Key makes a repeated Submit safe: if a job with this key runs or has succeeded, that is returned.
	Key string

	// Reducers is the number of parts. The default depends on the input's size alone.
	Reducers int
	// MapOnly writes what the map emits, with no shuffle.
	MapOnly   bool
	SplitSize int64
	// CPUs and Memory are what each task takes.
	CPUs   float64
	Memory int64
	// Timeout is how long a task may make no progress.
	Timeout time.Duration
	// OKExit holds, for "mapper", "combiner" or "reducer", the exit statuses besides 0 that are no failure.
	OKExit map[string][]int
	// MaxBadRecords and MaxBadFiles are how many of each the job may pass over.
	MaxBadRecords, MaxBadFiles int64
	// Attempts is how often a task may fail before the job does.
	Attempts int
	// NoTwins keeps a straggler from getting a second attempt beside it, for tasks with effects of their own.
	NoTwins bool
	// Profile leaves CPU and memory profiles of the tasks in the ProfileFolder of Output.
	Profile bool
	// Queue is the cluster's queue that the job runs in. Within that, a higher Priority goes first.
	Queue    string
	Priority int
}

// UsageError says that a request makes no sense as it was given.
type UsageError struct{ Problem string }

func (e *UsageError) Error() string { return e.Problem }

// Usagef returns a UsageError.
func Usagef(format string, args ...any) error { return &UsageError{fmt.Sprintf(format, args...)} }

func (j *Job) hasScripts() bool { return j.Mapper+j.Combiner+j.Reducer != "" || j.Scripts != nil }

func (j *Job) isBuiltin() bool {
	return j.Program != "" && !strings.Contains(j.Program, "/") && j.Program != "." && j.Program != ".." && filepath.Ext(j.Program) != ".go"
}

func (j *Job) check() error {
	if err := cmp.Or(j.checkLimits(), j.checkFormats()); err != nil {
		return err
	}
	switch {
	case j.Program == "" && j.Mapper+j.Reducer == "" && j.Scripts == nil && j.query == nil:
		return Usagef("no job is named; give a built-in (%s), a Go package such as ./myjob, or --mapper and --reducer", builtinNames())
	case j.Program != "" && j.hasScripts():
		return Usagef("both %s and a script are given; a job is one or the other, so put --input before each input; a glob, or a command of several words, needs quotes", j.Program)
	case len(j.Inputs) == 0 && j.hasScripts():
		return &UsageError{plan.ErrNoInput.Error()}
	case j.MapOnly && j.Combiner+j.Reducer != "":
		return Usagef("a job with 0 reducers would never run its combiner or reducer; drop them or --reducers 0")
	case j.Reducers < 0 || j.Reducers > plan.MaxReducers || j.MapOnly && j.Reducers > 0:
		return Usagef("--reducers %d is out of range; give 0 for a map-only job, or up to %d", j.Reducers, plan.MaxReducers)
	case j.Memory != 0 && j.Memory < MinMemory:
		return Usagef("--memory %s is too little; give a task at least %s", units.Size(j.Memory), units.Size(MinMemory))
	case !(j.CPUs >= 0 && j.CPUs <= 1<<20):
		return Usagef("--cpus %v is out of range; give a number above 0, such as 1 or 0.5", j.CPUs)
	case j.SplitSize < 0 || j.Attempts < 0 || j.Attempts > 1000 || j.Replicas < 0 || j.Replicas > 1000:
		return Usagef("--split-size, --attempts or --replicas is out of range; give a positive number, and for the last two at most 1000")
	case j.Overwrite && j.Output == "":
		return Usagef("--overwrite has nothing to replace; name a folder with --output")
	case j.Profile && j.Output == "":
		return Usagef("--profile leaves its files in the job's output; name a folder with --output")
	case j.isBuiltin():
		return j.checkBuiltin()
	}
	return nil
}

func (j *Job) checkBuiltin() error {
	b, ok := jobs.Find(j.Program)
	switch {
	case !ok:
		return Usagef("there is no built-in job %q; choose one of %s, write ./%s for your own Go job, or pass a script as --mapper", j.Program, builtinNames(), j.Program)
	case len(j.Args) < len(b.Args):
		return Usagef("%s needs %s after its name", b.Name, b.Args[len(j.Args)])
	case len(j.Args) > len(b.Args):
		return Usagef("%s does not take the argument %q; put --input before each input, and quote globs", b.Name, j.Args[len(b.Args)])
	}
	return nil
}

func builtinNames() string {
	var names []string
	for _, b := range jobs.All {
		names = append(names, b.Name)
	}
	return strings.Join(names, ", ")
}

// spec fills in the defaults. The program and files are for stage to add.
func (j *Job) spec() *jobpb.Spec {
	spec := &jobpb.Spec{
		Name: cmp.Or(j.Name, j.Program, j.Mapper, j.Reducer), Args: j.Args, Params: j.Params,
		Inputs: j.Inputs, Output: j.Output, Overwrite: j.Overwrite, Replicas: int32(j.Replicas), Owner: namespace.Login(),
		Reducers: int32(j.Reducers), SplitSize: j.SplitSize, Cpus: cmp.Or(j.CPUs, 1),
		TimeoutMillis: max(cmp.Or(j.Timeout, DefaultTimeout)+time.Millisecond-1, 0).Milliseconds(), MaxBadRecords: j.MaxBadRecords, MaxBadFiles: j.MaxBadFiles,
		NoTwins: j.NoTwins, Profile: j.Profile,
		Memory: cmp.Or(j.Memory, DefaultMemory), Attempts: int32(cmp.Or(j.Attempts, DefaultAttempts)),
	}
	spec.Queue, spec.Priority = cmp.Or(j.Queue, DefaultQueue), int32(j.Priority)
	j.addFormats(spec)
	if j.Reducers == 0 && !j.MapOnly {
		spec.Reducers = -1
	}
	return spec
}
