package translate

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/pig/stores"
	"github.com/p2pmr/p2pmr/api/query/pig/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
)

func (f *frame) stream(op *syntax.Op) *rows {
	program := op.Program
	if d := f.relation.defines[op.Text]; program == nil && (d == nil || d.Program == nil) {
		op.Failf("no command is defined as %s; DEFINE it, or write the command in backticks", op.Text)
	} else if program == nil {
		program = d.Program
	}
	command, ship := program.Command, program.Ship
	if len(ship)+len(program.Cache) == 0 {
		command, ship = ownScript(command)
	}
	f.Ship, f.Cache = append(f.Ship, ship...), append(f.Cache, program.Cache...)
	node, to := f.storer(op.Pos, f.relation.defines, program.Input, f.rows)
	from := f.loader(op.Pos, f.relation.defines, program.Output, stores.Request{Schema: op.Schema})
	command = withFiles(command, program.InputFile, program.OutputFile)
	script := &plan.Script{Unary: over(node), Command: command, Stdin: to.Format, Stdout: from.Format, Out: f.columns(from.Columns)}
	made := &rows{script, recordOf(from.Row(plan.Refs(script.Out), nil))}
	f.settle(made)
	return made
}

// ownScript finds the script of a command that ships nothing: its program, or what an interpreter is given, if that
// is a file below the working folder. It returns the command as a task must spell it.
func ownScript(command string) (string, []string) {
	before, rest, interpreted := "", command, false
	for word := range strings.FieldsSeq(command) {
		blanks, after, _ := strings.Cut(rest, word)
		if info, err := os.Stat(word); err == nil && info.Mode().IsRegular() && filepath.IsLocal(word) && (interpreted || info.Mode()&0o111 != 0) {
			return before + blanks + "./" + filepath.Base(word) + after, []string{filepath.Clean(word)}
		}
		interpreter := slices.Contains([]string{"python", "perl", "ruby", "sh", "bash", "php", "node", "Rscript"}, strings.TrimRight(filepath.Base(word), "0123456789."))
		if interpreted && word[0] != '-' || !interpreted && !interpreter {
			break
		}
		before, rest, interpreted = before+blanks+word, after, true
	}
	return command, nil
}

// withFiles makes a command that reads or writes a file one of stdin and stdout. It runs in a folder of its own,
// with links to the side files, since another command of the task may use the same names.
func withFiles(command, input, output string) string {
	if input == "" && output == "" {
		return command
	}
	quote := func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
	steps := []string{`top=$PWD`, `own=$(mktemp -d "$top/.stream.XXXXXX")`, `trap 'rm -rf "$own"' EXIT`, `cd "$own"`, `ln -s "$top"/* .`}
	run := []string{"sh -c " + quote(command)}
	if input != "" {
		steps = append(steps, "rm -f "+quote("./"+input), "cat >"+quote("./"+input))
	}
	if output != "" {
		if output != input {
			steps = append(steps, "rm -f "+quote("./"+output))
		}
		run = []string{run[0] + " >&2", "cat " + quote("./"+output)}
	}
	return strings.Join(append(steps, run...), " && ")
}
