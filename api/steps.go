package api

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// Step is a map, a shuffle and a reduce by shell commands. Its fields are as in Job.
type Step struct {
	Mapper, Combiner, Reducer string
	Keys                      Keys
	OKExit                    map[string][]int
}

// Keys says how lines, whose fields are parted by tabs, are partitioned and sorted.
type Keys struct {
	// Fields is how many fields make the key. It defaults to 1, or as many as the others name.
	Fields int
	// PartitionFields is how many of them choose the reducer. It defaults to all of Fields, if
	// that is given, and else to 1.
	PartitionFields int
	// Sort orders the keys as the -k of sort does, such as "2,2nr".
	Sort []string
	// SortValues orders the lines of each key by their bytes.
	SortValues bool
}

const maxKeyFields = 10_000

var sortKey = regexp.MustCompile(`^([1-9]\d{0,3})(?:\.[1-9]\d{0,8})?[nr]*(?:,([1-9]\d{0,3})(?:\.\d{1,9})?[nr]*)?$`)

// sortFields returns the first and last field that one of Sort names, or zeros if it is malformed.
func sortFields(key string) (first, last int) {
	if match := sortKey.FindStringSubmatch(key); match != nil {
		_, _ = fmt.Sscan(match[1]+" "+cmp.Or(match[2], match[1]), &first, &last) // both are digits
	}
	return first, last
}

func (k Keys) given() bool {
	return k.Fields != 0 || k.PartitionFields != 0 || k.Sort != nil || k.SortValues
}

func (k Keys) check() error {
	if k.Fields < 0 || k.PartitionFields < 0 || max(k.Fields, k.PartitionFields) > maxKeyFields {
		return Usagef("--key-fields or --partition-fields is out of range; give a number from 1 to %d", maxKeyFields)
	}
	if k.Fields > 0 && k.PartitionFields > k.Fields {
		return Usagef("--partition-fields %d reaches past the key; raise --key-fields to match", k.PartitionFields)
	}
	for _, key := range k.Sort {
		if first, last := sortFields(key); first == 0 || last < first {
			return Usagef("--sort-key %s is not a range of fields; write it as FIRST,LAST with n for numbers and r to reverse, such as 2,2nr", key)
		} else if k.Fields > 0 && last > k.Fields {
			return Usagef("--sort-key %s reaches past the key; raise --key-fields to %d", key, last)
		}
	}
	return nil
}

// apply sets a step's order and partitions, and returns the number of fields in a key.
func (k Keys) apply(step *jobpb.ScriptStep) int32 {
	fields, partition := max(k.Fields, k.PartitionFields, 1), cmp.Or(k.PartitionFields, k.Fields, 1)
	grouped := false // by a sort key that starts with the first field
	for _, key := range k.Sort {
		first, last := sortFields(key)
		fields, grouped = max(fields, last), grouped || first == 1
		step.SortOptions += " -k" + key
	}
	if partition < fields {
		step.PartitionOptions = fmt.Sprint("-k1,", partition)
		// A secondary sort is of use only if the lines of each group stay together.
		if len(k.Sort) > 0 && !grouped {
			step.SortOptions = step.PartitionOptions + step.SortOptions
		}
	}
	step.SortValues = k.SortValues
	return int32(fields)
}

func (s Step) check() error {
	commands := map[string]string{"mapper": s.Mapper, "combiner": s.Combiner, "reducer": s.Reducer}
	for role, statuses := range s.OKExit {
		if commands[role] == "" {
			return Usagef("--ok-exit names %q, and the job has no such script; name its mapper, combiner or reducer", role)
		}
		for _, status := range statuses {
			if status < 0 || status > 255 {
				return Usagef("--ok-exit has the status %d; give ones from 0 to 255", status)
			}
		}
	}
	return s.Keys.check()
}

func (s Step) full() *jobpb.ScriptStep {
	step := &jobpb.ScriptStep{}
	fields := s.Keys.apply(step)
	script := func(role, command string) *jobpb.Script {
		script := &jobpb.Script{Shell: command, Stdout: &jobpb.Pipe{KeyFields: fields}}
		for _, status := range s.OKExit[role] {
			script.Ok = append(script.Ok, int32(status))
		}
		return script
	}
	step.Mapper, step.Combiner, step.Reducer = script("mapper", s.Mapper), script("combiner", s.Combiner), script("reducer", s.Reducer)
	return step
}

func (j *Job) steps() []Step {
	return append([]Step{{j.Mapper, j.Combiner, j.Reducer, j.Keys, j.OKExit}}, j.Then...)
}

// scripts returns the full form of a job of scripts, for the caller to keep.
func (j *Job) scripts() *jobpb.Scripts {
	if j.Scripts != nil {
		return proto.CloneOf(j.Scripts)
	}
	scripts := &jobpb.Scripts{Env: j.Env, WithFilename: j.WithFilename, Inputs: j.inputNames}
	for _, step := range j.steps() {
		scripts.Steps = append(scripts.Steps, step.full())
	}
	return scripts
}

// scriptsText is equal for jobs whose scripts compute the same.
func (j *Job) scriptsText() string {
	scripts := j.scripts()
	scripts.Inputs, scripts.Hadoop = nil, nil
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(scripts) // any bytes are valid
	return string(encoded)
}

func (j *Job) checkLimits() error {
	for _, step := range j.steps() {
		if err := step.check(); err != nil {
			return err
		}
	}
	switch {
	case j.MaxBadRecords < 0 || j.MaxBadFiles < 0:
		return Usagef("--max-bad-records or --max-bad-files is negative; give 0 or more")
	case j.Program != "" && (j.Keys.given() || len(j.Then)+len(j.Env) > 0 || j.WithFilename):
		return Usagef("--env, --then, --with-filename and the flags about keys are for scripts, and %s is none; drop them", j.Program)
	case j.MapOnly && (j.Keys.given() || len(j.Then) > 0):
		return Usagef("a job with 0 reducers sorts nothing and has one step; drop --reducers 0, or --then and the flags about keys")
	case slices.ContainsFunc(j.Then, func(s Step) bool { return s.Mapper+s.Reducer == "" }):
		return Usagef("--then starts a step with no script; follow it with --mapper or --reducer")
	}
	for _, variable := range j.Env {
		if strings.Index(variable, "=") < 1 {
			return Usagef("--env %s is not a variable; write it as NAME=VALUE", variable)
		}
	}
	return nil
}
