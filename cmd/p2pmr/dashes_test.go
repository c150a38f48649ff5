package main

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// parse returns what a line is refused with, or "parsed". It runs nothing.
func parse(t *testing.T, line string) string {
	root := rootCommand()
	root.PersistentPreRunE = func(*cobra.Command, []string) error { return errors.New("parsed") }
	_, err := dispatch(t.Context(), root, strings.Fields(line))
	return fmt.Sprint(err)
}

func TestLongFlagsWithOneDash(t *testing.T) {
	for line, want := range map[string]string{
		"run -input x":                          "-input needs two dashes: --input",
		"run cat -i x -output=y":                "-output needs two dashes: --output",
		"job submit -i x -reducer cat":          "-reducer needs two dashes: --reducer",
		"run -inputformat x":                    "-inputformat is Hadoop's option; use --input-format,",
		"job submit -numReduceTasks 2":          "use --reducers,",
		"run -io rawbytes":                      "-io is Hadoop's option; give the whole line",
		"sql -database d":                       "needs two dashes: --database",
		"run -help":                             "needs two dashes: --help",
		"run cat -ilogs -Dinput=x -r2 -o -file": "parsed",
		"run --mapper -input -i - -- -output":   "parsed",
		"fs tail -fn 3 /a":                      "parsed",
		"hadoop jar x -input y -help":           "parsed",
		"pig -param_file=a -param -file -check": "parsed",
	} {
		if got := parse(t, line); !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
	run, _, err := rootCommand().Find([]string{"run"})
	if err != nil {
		t.Fatal(err)
	}
	run.Flags().VisitAll(func(f *pflag.Flag) {
		if got := parse(t, "run -"+f.Name+" 1"); !strings.HasSuffix(got, "two dashes: --"+f.Name) {
			t.Errorf("-%s: got %q", f.Name, got)
		}
	})
}
