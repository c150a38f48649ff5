package main

import (
	"bufio"
	"cmp"
	"fmt"
	"strings"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/units"
)

const shownPieces = 5

// printPlan prints the outcome of a dry run.
func (j *jobFlags) printPlan(p api.Plan, err error) error {
	if err != nil {
		return err
	} else if j.json {
		return printJSON(p)
	}
	w := bufio.NewWriter(stdout{})
	if p.Attaches != "" {
		fmt.Fprintf(w, "job %s has this key, so nothing new would run\n", p.Attaches)
		return w.Flush()
	}
	fmt.Fprintf(w, "%s would write to %s\n", printable(p.Name), printable(cmp.Or(p.Output, "stdout")))
	for _, s := range p.Stages {
		text := fmt.Sprintf("%s: %s", s.Name, counted(s.Tasks, "task"))
		if len(s.After) > 0 {
			text += ", after " + strings.Join(s.After, " and ")
		}
		if s.Partitions > 0 {
			text += ", for " + counted(s.Partitions, "partition")
		}
		fmt.Fprintln(w, oneLine(text))
		for task, split := range s.Splits {
			for _, piece := range split[:min(len(split), shownPieces)] {
				fmt.Fprintf(w, "  task %d  %s  bytes %d-%d (%s)\n", task, printable(piece.Path), piece.Start, piece.End, units.Size(piece.End-piece.Start).Rounded())
			}
			if more := len(split) - shownPieces; more > 0 {
				fmt.Fprintf(w, "  task %d  and %d more, which --json lists\n", task, more)
			}
		}
	}
	return w.Flush()
}
