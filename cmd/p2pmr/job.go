package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/coordinator/record"
)

func jobCommand() *cobra.Command {
	return group("job", "Run jobs on a cluster, and follow them",
		jobSubmitCommand(), jobListCommand(), jobStatusCommand(), jobWaitCommand(), jobLogsCommand(), jobKillCommand())
}

func jobSubmitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit [JOB [ARG...]] -i INPUT -o OUTPUT",
		Short: "Run a job on the cluster's files, and wait for it",
		Long:  "Run a job on the cluster's files, and wait for it. Ctrl-C leaves the job running.\nAn input or output written as file:PATH is local, and the input - is stdin.\n\n" + jobHelp(),
		Example: `  p2pmr job submit wordcount -i /books -o /counts
  p2pmr job submit ./myjob -i '/logs/*.gz' -o /out --detach
  p2pmr job submit sort -i file:words.txt -o file:sorted`,
	}
	flags := addJobFlags(cmd)
	cmd.Flags().IntVar(&flags.job.Replicas, "replicas", 0, "copies of the output (default: the cluster's)")
	cmd.Flags().BoolVar(&flags.job.NoTwins, "no-twins", false, "never run a second attempt beside a straggler")
	cmd.Flags().StringVar(&flags.job.Key, "key", "", "attach to the running or succeeded job with this `NAME`, if there is one")
	cmd.Flags().StringVar(&flags.job.Queue, "queue", api.DefaultQueue, "`NAME` of the queue to run in")
	cmd.Flags().IntVar(&flags.job.Priority, "priority", 0, "within the queue, a higher one goes first")
	detach := cmd.Flags().Bool("detach", false, "print the job's ID and do not wait")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		job, err := flags.resolve(cmd, args)
		if err != nil {
			return err
		}
		scratch, err := scratchDir(cmd)
		if err != nil {
			return err
		}
		return withClient(func(cmd *cobra.Command, c *api.Client, _ []string) error {
			line, began := newStatusLine(), time.Now()
			options := api.SubmitOptions{Notes: line.notes(), Scratch: scratch, Stdin: os.Stdin}
			if flags.dryRun {
				return flags.printPlan(c.DryRun(cmd.Context(), job, options))
			}
			shown := began
			options.OnUpload = func(done, total int64) {
				if time.Since(shown) > redrawEvery {
					shown = time.Now()
					line.show("sending " + copyingText(done, total, time.Since(began)))
				}
			}
			handle, err := c.Submit(cmd.Context(), job, options)
			if line.clear(); err != nil {
				return err
			}
			if handle.Attached() {
				fmt.Fprintf(os.Stderr, "attached to job %s, which has the key %q\n", handle.ID(), job.Key)
			} else if !*detach {
				fmt.Fprintln(os.Stderr, "submitted job", handle.ID())
			}
			if !*detach {
				if err = awaitJob(cmd, handle, ""); err == nil && !handle.Attached() {
					printProfiles(job)
				}
				return err
			}
			if record.Local(job.Output) {
				fmt.Fprintf(os.Stderr, "the cluster keeps the result until `p2pmr job wait %s` fetches it\n", handle.ID())
			}
			_, err = fmt.Fprintln(stdout{}, handle.ID())
			return err
		})(cmd, args)
	}
	return cmd
}

// onJob makes cmd take a job's ID.
func onJob(cmd *cobra.Command, run func(*cobra.Command, *api.JobHandle) error) *cobra.Command {
	cmd.Args = exactly(1, "one job by its ID")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, args []string) error {
		handle, err := c.Job(args[0])
		if err != nil {
			return err
		}
		return run(cmd, handle)
	})
	return cmd
}

func jobWaitCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "wait ID", Short: "Wait for a job, and fetch a file: output; the exit status is 0 only if it succeeded"}
	folder := cmd.Flags().StringP("output", "o", "", "local `FOLDER` for a file: output, in place of the one that the job named")
	return onJob(cmd, func(cmd *cobra.Command, handle *api.JobHandle) error { return awaitJob(cmd, handle, *folder) })
}

func awaitJob(cmd *cobra.Command, handle *api.JobHandle, folder string) error {
	shown := newJobProgress()
	status, err := handle.Wait(cmd.Context(), shown.status)
	if shown.clear(); errors.Is(err, errInterrupted) {
		return fmt.Errorf("interrupted, and the job goes on; follow it with `p2pmr job wait %s`, or end it with `p2pmr job kill %[1]s`", handle.ID())
	}
	if err == nil && (status.Unfetched || folder != "") {
		shown.show("fetching the result")
		err = handle.Fetch(cmd.Context(), folder)
		shown.clear()
	}
	if err == nil {
		printReport(cmp.Or(folder, status.Output), status.Progress, age(status))
	}
	return err
}

func jobKillCommand() *cobra.Command {
	return onJob(&cobra.Command{Use: "kill ID", Short: "End a job; it leaves no output"}, func(cmd *cobra.Command, handle *api.JobHandle) error {
		status, err := handle.Kill(cmd.Context())
		if err == nil && status.State != api.Killed {
			return fmt.Errorf("job %s had already %s, so there was nothing to kill", status.ID, status.State)
		}
		return err
	})
}

// age is how long a job ran, or has run.
func age(s api.JobStatus) time.Duration {
	if s.Finished.IsZero() {
		return max(0, time.Since(s.Submitted).Round(time.Second))
	}
	return max(0, s.Finished.Sub(s.Submitted))
}
