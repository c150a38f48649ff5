package streaming

import (
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/task"
)

// variableName keeps the ASCII letters and digits of a name, and has _ for the rest.
func variableName(name string) string {
	return strings.Map(func(r rune) rune {
		if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, name)
}

// environment adds to the worker's own the job's variables, and last the task's. A side file
// can be run by its name.
func environment(t *task.Task, spec *jobpb.Spec) []string {
	env := append(os.Environ(), "PATH="+os.Getenv("PATH")+":"+os.Getenv("PWD"))
	set := func(value any, name string) { env = append(env, fmt.Sprintf("%s=%v", name, value)) }
	for name, value := range spec.Params {
		set(value, variableName(name))
	}
	env = append(env, spec.Scripts.Env...)
	a := t.Assignment()
	pieces := a.Split.GetPieces()
	set(a.Id.Task, "P2PMR_TASK")
	set(task.SideOutputs(t.Scratch()), "P2PMR_OUTPUT_DIR")
	if names := spec.Scripts.Inputs; int(a.Stage.Step) < len(names) {
		set(names[a.Stage.Step], "P2PMR_INPUT")
	}
	if len(pieces) > 0 && !slices.ContainsFunc(pieces, func(p *jobpb.Piece) bool { return p.File.Path != pieces[0].File.Path }) {
		set(pieces[0].File.Path, "P2PMR_INPUT_FILE")
	}
	if spec.Scripts.Hadoop != nil {
		for name, value := range HadoopProperties(t, spec.Scripts.Hadoop) {
			set(value, variableName(name))
		}
	}
	return env
}

// HadoopProperties returns those that Hadoop gives each task, in both spellings.
func HadoopProperties(t *task.Task, rules *jobpb.HadoopRules) map[string]string {
	properties := map[string]string{}
	set := func(value any, name, oldName string) {
		properties[name] = fmt.Sprint(value)
		properties[oldName] = properties[name]
	}
	a, kind := t.Assignment(), "r"
	isMap := len(a.Stage.From) == 0
	if isMap {
		kind = "m"
		set(a.Stage.Tasks, "mapreduce.job.maps", "mapred.map.tasks")
		set(a.Stage.Partitions, "mapreduce.job.reduces", "mapred.reduce.tasks")
	} else {
		set(a.RunCount, "mapreduce.job.maps", "mapred.map.tasks")
		set(a.Stage.Tasks, "mapreduce.job.reduces", "mapred.reduce.tasks")
	}
	id := fmt.Sprintf("%s_%s_%06d", strings.TrimPrefix(rules.JobId, "job_"), kind, a.Id.Task)
	set(rules.JobId, "mapreduce.job.id", "mapred.job.id")
	set("task_"+id, "mapreduce.task.id", "mapred.tip.id")
	set(fmt.Sprintf("attempt_%s_%d", id, a.Id.Number), "mapreduce.task.attempt.id", "mapred.task.id")
	set(a.Id.Task, "mapreduce.task.partition", "mapred.task.partition")
	set(isMap, "mapreduce.task.ismap", "mapred.task.is.map")
	set("file:"+task.SideOutputs(t.Scratch()), "mapreduce.task.output.dir", "mapred.work.output.dir")
	if pieces := a.Split.GetPieces(); len(pieces) > 0 {
		set(uriOf(pieces[0].File.Path, rules), "mapreduce.map.input.file", "map.input.file")
		set(pieces[0].Start, "mapreduce.map.input.start", "map.input.start")
		set(pieces[0].End-pieces[0].Start, "mapreduce.map.input.length", "map.input.length")
	}
	return properties
}

func uriOf(input string, rules *jobpb.HadoopRules) string {
	switch {
	case path.IsAbs(input):
		return rules.RootUri + input
	case strings.HasPrefix(input, "file:/"):
		return input
	}
	return "file:" + path.Join(rules.LocalDir, input)
}
