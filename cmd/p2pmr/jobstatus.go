package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/dht/ring"
)

func jobListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the latest jobs, oldest first", Args: noArgs}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	last := cmd.Flags().IntP("last", "n", 50, "how many jobs to list")
	all := cmd.Flags().BoolP("all", "a", false, "list every job that the cluster remembers")
	states := cmd.Flags().StringSlice("state", nil, "list only jobs in these `STATES`: queued, running, succeeded, failed, killed")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, _ []string) error {
		var filter api.JobFilter
		if *last < 1 || *last > math.MaxInt32 {
			return api.Usagef("--last %d is out of range; give a number above 0, or --all", *last)
		} else if !*all {
			filter.Newest = *last + 1 // to tell whether there are more
		}
		for _, state := range *states {
			filter.States = append(filter.States, api.JobState(state))
		}
		jobs, err := c.Jobs(cmd.Context(), filter)
		if err != nil {
			return err
		}
		if len(jobs) > *last && !*all {
			jobs = jobs[1:]
			fmt.Fprintln(os.Stderr, "older jobs are left out; --all lists them")
		}
		if *asJSON {
			return printJSON(jobs)
		}
		table := newTable()
		fmt.Fprintln(table, "ID\tSTATE\tQUEUE\tSUBMITTED\tTIME\tTASKS\tNAME")
		for _, s := range jobs {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%.60s\n", s.ID, s.State, s.Queue, s.Submitted.Format(time.DateTime), brief(age(s).Seconds()), tasksText(s.Stages), printable(s.Name))
		}
		return table.Flush()
	})
	return cmd
}

func tasksText(stages []api.Stage) string {
	var done, all int
	for _, s := range stages {
		done, all = done+s.Done, all+s.Tasks
	}
	return fmt.Sprintf("%d/%d", done, all)
}

func jobStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status ID", Short: "Show a job's state, stages and counters"}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return onJob(cmd, func(cmd *cobra.Command, handle *api.JobHandle) error {
		s, err := handle.Status(cmd.Context())
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(s)
		}
		table := newTable()
		fmt.Fprintf(table, "job\t%s\nname\t%s\nstate\t%s\noutput\t%s\n", s.ID, printable(s.Name), s.State, printable(s.Output))
		fmt.Fprintf(table, "submitted\t%s\ntime\t%s\n", s.Submitted.Format(time.DateTime), brief(age(s).Seconds()))
		if s.Key != "" {
			fmt.Fprintf(table, "key\t%s\n", printable(s.Key))
		}
		if s.Unfetched {
			fmt.Fprintf(table, "result\tstill in the cluster; `p2pmr job wait %s` fetches it\n", s.ID)
		}
		fmt.Fprintf(table, "queue\t%s, priority %d\n", s.Queue, s.Priority)
		if s.Coordinator != "" {
			fmt.Fprintf(table, "coordinator\t%s, epoch %d\n", ring.Short(s.Coordinator), s.Epoch)
		}
		if s.Waiting != "" {
			fmt.Fprintf(table, "waiting\t%s\n", oneLine(s.Waiting))
		}
		for _, node := range s.Barred {
			fmt.Fprintf(table, "barred\tnode %s failed tasks that then succeeded elsewhere; see `p2pmr job logs %s`\n", ring.Short(node), s.ID)
		}
		if s.Error != "" {
			fmt.Fprintf(table, "error\t%s\n", strings.ReplaceAll(strings.ReplaceAll(tame(s.Error), "\t", " "), "\n", "\n\t"))
		}
		fmt.Fprintln(table, "\nSTAGE\tTASKS\tDONE\tRUNNING\tATTEMPTS\tPROGRESS\tTIME\tSTATUS")
		for _, stage := range s.Stages {
			fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d%%\t%s\t%s\n", oneLine(stage.Name), stage.Tasks, stage.Done, stage.Running, stage.Attempts,
				int(100*stage.Fraction), brief(stage.Seconds), oneLine(stage.Status))
		}
		printRemarks(table, s.Progress, len(s.Skipped))
		if len(s.Counters) > 0 {
			fmt.Fprintln(table, "\nCOUNTERS")
			printCounters(table, s.Counters)
		}
		return table.Flush()
	})
}
