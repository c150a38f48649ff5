package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/jobs"
	"github.com/p2pmr/p2pmr/api/units"
	"github.com/p2pmr/p2pmr/blocks/format"
)

// jobFlags are the flags that `run` and `job submit` share.
type jobFlags struct {
	job          api.Job
	params       []string
	steps        []api.Step
	dryRun, json bool
}

func addJobFlags(cmd *cobra.Command) *jobFlags {
	j := &jobFlags{job: api.Job{Memory: api.DefaultMemory}}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringArrayVarP(&j.job.Inputs, "input", "i", nil, "file, folder or glob `[NAME=]PATH` to read; repeatable")
	f.StringVarP(&j.job.Output, "output", "o", "", "`FOLDER` for the parts of the result; it must not exist")
	f.BoolVar(&j.job.Overwrite, "overwrite", false, "replace the output if it is an earlier result")
	f.IntVarP(&j.job.Reducers, "reducers", "r", 0, "number of parts; 0 is map-only (default: by the input's size)")
	j.addScriptFlags(f)
	f.StringArrayVar(&j.job.Files, "file", nil, "local `PATH[#NAME]` that tasks find in their working folder; repeatable")
	f.StringArrayVarP(&j.params, "define", "D", nil, "parameter `KEY=VALUE` for the job; repeatable")
	f.StringVar(&j.job.Name, "name", "", "name of the job in listings")
	f.Var((*units.Size)(&j.job.SplitSize), "split-size", "input for each map task (default: by the input and the cores)")
	f.Float64Var(&j.job.CPUs, "cpus", 1, "cores for each task")
	f.Var((*units.Size)(&j.job.Memory), "memory", "memory for each task")
	f.IntVar(&j.job.Attempts, "attempts", api.DefaultAttempts, "failures of one task that fail the job")
	f.BoolVar(&j.job.Profile, "profile", false, "leave CPU and memory profiles of the tasks in the output's folder "+api.ProfileFolder)
	f.BoolVar(&j.dryRun, "dry-run", false, "print the plan and its splits, and change nothing")
	f.BoolVar(&j.json, "json", false, "with --dry-run, print JSON")
	j.addFormatFlags(f)
	j.addLimitFlags(f)
	return j
}

// resolve returns the job that the flags and the words after them describe.
func (j *jobFlags) resolve(cmd *cobra.Command, args []string) (api.Job, error) {
	job := j.job
	if j.json && !j.dryRun {
		return job, api.Usagef("--json is for --dry-run; for a cluster's job, see `p2pmr job status ID --json`")
	}
	if len(args) > 0 {
		job.Program, job.Args = args[0], args[1:]
	}
	job.MapOnly = cmd.Flags().Changed("reducers") && job.Reducers == 0
	// To the library, zero means the default.
	for _, name := range []string{"split-size", "cpus", "memory", "attempts", "replicas"} {
		if f := cmd.Flags().Lookup(name); f != nil && f.Changed && f.Value.String() == "0" {
			return job, api.Usagef("--%s is 0; give a number above that", name)
		}
	}
	if err := j.resolveLimits(&job); err != nil {
		return job, err
	}
	j.resolveScripts(&job)
	job.Params = map[string]string{}
	for _, param := range j.params {
		key, value, ok := strings.Cut(param, "=")
		if !ok || key == "" {
			return job, api.Usagef("-D %s is not a parameter; write it as KEY=VALUE", param)
		}
		job.Params[key] = value
	}
	return job, nil
}

// jobHelp describes the JOB argument.
func jobHelp() string {
	var b strings.Builder
	b.WriteString("JOB is the path of a Go package or binary that uses api/mr, absent if --mapper or\n--reducer is given, or one of:\n")
	for _, job := range jobs.All {
		fmt.Fprintf(&b, "\n  %-14s writes %s", strings.Join(append([]string{job.Name}, job.Args...), " "), job.Summary)
	}
	return b.String()
}

func (j *jobFlags) addFormatFlags(f *pflag.FlagSet) {
	f.Func("input-format", "`FORMAT` of the input: text, kv, csv, jsonl, nline, fixed, whole, xml or seq, with options as in csv,header (default text)", func(text string) (err error) {
		j.job.InputFormat, err = format.ParseInput(text)
		return err
	})
	f.Func("output-format", "`FORMAT` of the output: text, seq or null (default text)", func(text string) (err error) {
		j.job.OutputFormat, err = format.ParseOutput(text)
		return err
	})
	f.StringVar(&j.job.Compress, "compress", "", "`CODEC` for the output: gzip, zstd, bzip2, deflate, snappy or lz4")
	f.BoolVar(&j.job.LazyOutput, "lazy-output", false, "leave no part for a task that writes no record")
}

// addLimitFlags adds the flags that say what counts as a task's failure.
func (j *jobFlags) addLimitFlags(f *pflag.FlagSet) {
	f.DurationVar(&j.job.Timeout, "timeout", api.DefaultTimeout, "time without progress that fails a task; 0 is off")
	f.Int64Var(&j.job.MaxBadRecords, "max-bad-records", 0, "bad records that the job may pass over and list")
	f.Int64Var(&j.job.MaxBadFiles, "max-bad-files", 0, "damaged or unreadable kinds of input files that the job may leave out and list")
}

func (j *jobFlags) resolveLimits(job *api.Job) error {
	if job.Timeout < 0 {
		return api.Usagef("--timeout %s is negative; give a time such as 30m, or 0 for none", job.Timeout)
	} else if job.Timeout == 0 {
		job.Timeout = api.NoTimeout
	}
	return nil
}
