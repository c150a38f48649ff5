// Command p2pmr runs jobs, on one machine or on a cluster of equal peers.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/coordinator/task"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/node/tether"
)

// Exit statuses.
const (
	exitFailed = 1
	exitUsage  = 2
	// exitNoAnswer says that the cluster was not reached, or that the outcome is unknown.
	exitNoAnswer = 3
)

var errInterrupted = errors.New("interrupted")

func main() {
	worker.Launch()
	tether.Guard()
	if task.IsWorker() {
		task.Serve(api.Load)
	}
	args := os.Args[1:]
	if name, linked := linkedAs(); linked {
		args = append([]string{name}, args...)
	}
	os.Exit(execute(rootCommand(), args))
}

func rootCommand() *cobra.Command {
	root := group("p2pmr", "MapReduce, queries and replicated files, on a laptop or on a cluster with no master",
		runCommand(), newCommand(), sqlCommand(), pigCommand(), tableCommand(), fsCommand(), jobCommand(), queueCommand(), lockCommand(), nodeCommand(), clusterCommand(), versionCommand())
	addCommonFlags(root)
	addS3Flags(root)
	addHadoopCommands(root)
	addHelp(root)
	addCompletion(root)
	root.SetFlagErrorFunc(explainFlag)
	root.SilenceErrors, root.SilenceUsage = true, true
	return root
}

// group returns a command that only holds others.
func group(name, summary string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: summary, Args: cobra.ArbitraryArgs, SuggestionsMinimumDistance: 2}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return noSuchCommand(cmd, args[0])
	}
	cmd.AddCommand(commands...)
	return cmd
}

// execute runs a command line, prints its error and returns its exit status.
func execute(root *cobra.Command, args []string) int {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A closed stdout becomes an error to return, so that cleaning up still happens.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		<-signals
		signal.Stop(signals) // a second one ends the process at once
		cancel(errInterrupted)
	}()

	started := false // before that, every error is about the command line
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		started = true
		return configureS3(cmd)
	}
	cmd, err := dispatch(ctx, root, args)
	if err == nil || errors.Is(err, syscall.EPIPE) && errors.Is(err, errStdout) {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if !started {
		err = api.Usagef("%v; see `%s --help`", err, cmd.CommandPath())
	}
	fmt.Fprintln(os.Stderr, "p2pmr:", tame(abridge(hideTickets(err.Error()))))
	if _, usage := errors.AsType[*api.UsageError](err); usage {
		return exitUsage
	}
	if errors.Is(err, api.ErrUnreachable) || errors.Is(err, api.ErrUnknown) {
		return exitNoAnswer
	}
	return exitFailed
}

// dispatch runs the command that args name, and returns it.
func dispatch(ctx context.Context, root *cobra.Command, args []string) (*cobra.Command, error) {
	if cmd, _, err := root.Find(args); err == nil && !cmd.DisableFlagParsing {
		if cmd.Parent() == root && cmd.Name() == "pig" {
			args = slices.Clone(args)
			respellPig(cmd, args)
		}
		if err := checkDashes(cmd, args); err != nil {
			return cmd, err
		}
	}
	root.SetArgs(args)
	return root.ExecuteContextC(ctx)
}

var errStdout = errors.New("cannot write the result")

// stdout marks its errors, so that a reader that has seen enough is told from any other broken pipe.
type stdout struct{}

func (stdout) Write(p []byte) (int, error) {
	n, err := os.Stdout.Write(p)
	if err != nil {
		err = fmt.Errorf("%w: %w", errStdout, err)
	}
	return n, err
}
