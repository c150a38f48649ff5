package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/units"
	"github.com/p2pmr/p2pmr/blocks/mirror"
)

const maxParallel = 64

func fsSyncCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sync SOURCE TARGET",
		Short: "Make one folder a copy of another: local, in the cluster or in S3",
		Long: "Make TARGET a copy of SOURCE, and copy only what differs in size or time. A path is the\n" +
			"cluster's, or file:PATH, or s3://BUCKET/KEY. Each file appears whole, and after a failure or\n" +
			"a kill the same command does what is left.",
		Example: "  p2pmr fs sync file:logs /data/logs\n  p2pmr fs sync --delete /data/logs s3://archive/logs",
		Args:    exactly(2, "one source and one target"),
	}
	t, flags := api.Transfer{OnNote: func(note string) { fmt.Fprintln(os.Stderr, "warning:", tame(note)) }}, cmd.Flags()
	flags.BoolVar(&t.Delete, "delete", false, "remove from the target what the source lacks")
	flags.BoolVarP(&t.DryRun, "dry-run", "n", false, "list the changes, and make none")
	flags.IntVar(&t.Parallel, "parallel", mirror.DefaultParallel, "`NUMBER` of files to copy at a time")
	flags.DurationVar(&t.Stale, "stale", api.DefaultStale, "abort uploads below an S3 target that have had no new part for this `TIME`")
	byContent := flags.BoolP("checksum", "c", false, "compare files of the same size by content, and not by time")
	verbose := flags.BoolP("verbose", "v", false, "list each change")
	asJSON := flags.Bool("json", false, "print the totals as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case t.Parallel < 1 || t.Parallel > maxParallel:
			return api.Usagef("--parallel %d is out of range; give 1 to %d", t.Parallel, maxParallel)
		case t.Stale < time.Millisecond:
			return api.Usagef("--stale %s is too short; give a time like 30m", t.Stale)
		case *byContent:
			t.Compare = mirror.ByContent
		}
		var unwritten error
		if (*verbose || t.DryRun) && !*asJSON {
			t.OnChange = func(c mirror.Change) {
				_, err := fmt.Fprintln(stdout{}, map[bool]string{false: "copy", true: "delete"}[c.Deleted], printable(c.Path))
				unwritten = cmp.Or(unwritten, err)
			}
		}
		var sum mirror.Summary
		err := transfer(cmd, t, args, func(t api.Transfer) (err error) {
			sum, err = t.Sync(cmd.Context(), args[0], args[1])
			return err
		})
		if err != nil {
			return err
		} else if *asJSON {
			return printJSON(sum)
		}
		format := "files copied: %d (%s), unchanged: %d, deleted: %d\n"
		if t.DryRun {
			format = "files to copy: %d (%s), unchanged: %d, to delete: %d\n"
		}
		fmt.Fprintf(os.Stderr, format, sum.Copied, units.Size(sum.Bytes).Rounded(), sum.Unchanged, sum.Deleted)
		return unwritten
	}
	return cmd
}

// transfer calls run with t, which gets a cluster only if one of paths is in it.
func transfer(cmd *cobra.Command, t api.Transfer, paths []string, run func(api.Transfer) error) error {
	if slices.ContainsFunc(paths, api.InCluster) {
		c, err := connect(cmd)
		if err != nil {
			return fmt.Errorf("%w; a local path is written file:PATH", err)
		}
		defer c.Close()
		t.Cluster = c.Files()
	}
	if t.OnChange == nil {
		var stop func()
		t.Progress, stop = showCopying(cmd.Context(), func(context.Context) int64 { return 0 })
		defer stop()
	}
	return run(t)
}
