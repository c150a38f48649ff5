package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/zookeeper/recipes"
	"github.com/p2pmr/p2pmr/node/tether"
)

// The exit statuses of lock, beside its command's own.
const (
	exitLockBusy  = 75
	exitLockLost  = 76
	exitNoCommand = 127
)

// lockFlags are the options of lock.
type lockFlags struct {
	recipes.LockOptions
	timeout, session time.Duration
}

func lockCommand() *cobra.Command {
	var f lockFlags
	cmd := &cobra.Command{
		Use: "lock NAME -- COMMAND [ARGUMENT...]", Short: "Run a command while holding a lock in the cluster",
		Long: `Run a command while holding a lock in the cluster.

The command finds a fencing token in P2PMR_LOCK_TOKEN, and its processes are stopped if the lock
is lost. The exit status is the command's, or 75 if the lock was not had, or 76 if it was lost.`,
		Example: `  p2pmr lock nightly -- ./report.sh
  p2pmr lock deploy --timeout 5m -- make deploy`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 || args[0] == "" {
				return errors.New("give the lock's name, then --, then a command")
			}
			return f.check(cmd)
		},
	}
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "give up if the lock is not had within this `DURATION` (default: wait for ever)")
	cmd.Flags().BoolVar(&f.NoWait, "no-wait", false, "give up at once if another has the lock")
	cmd.Flags().DurationVar(&f.session, "session-timeout", recipes.DefaultTimeout, "the `DURATION` for which a silent holder keeps the lock, from 4s to 40s")
	cmd.Flags().StringVar(&f.Label, "label", "", "the `TEXT` that those who wait are shown (default: HOST:PID)")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, args []string) error {
		return f.run(cmd.Context(), c, args[0], args[1:])
	})
	return cmd
}

func (f *lockFlags) check(cmd *cobra.Command) error {
	switch timed := cmd.Flags().Changed("timeout"); {
	case timed && f.NoWait:
		return errors.New("give --timeout or --no-wait, not both")
	case timed && f.timeout <= 0:
		return errors.New("--timeout must be above zero; --no-wait gives up at once")
	case f.session < recipes.MinTimeout || f.session > recipes.MaxTimeout:
		return fmt.Errorf("--session-timeout must be from %v to %v", recipes.MinTimeout, recipes.MaxTimeout)
	}
	return nil
}

func (f *lockFlags) run(ctx context.Context, c *api.Client, name string, words []string) error {
	child := exec.CommandContext(context.WithoutCancel(ctx), words[0], words[1:]...)
	if _, err := exec.LookPath(words[0]); err != nil {
		return failWith(exitNoCommand, "cannot run %s: %v", words[0], errors.Unwrap(err))
	}
	session, lock, err := f.acquire(ctx, c, name)
	if err != nil {
		return err
	}
	defer session.Close()
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	child.Env = append(os.Environ(), fmt.Sprint("P2PMR_LOCK_TOKEN=", lock.Token))
	// The session is given up a fifth of its timeout early. Half of that is the command's, to stop in.
	grace := session.Timeout() / 10
	status, err := tether.Run(ctx, child, tether.Lease{
		Lost: lock.Context().Done(), Grace: grace, Deadline: func() time.Time { return session.Expiry().Add(-grace) },
	})
	if errors.Is(err, tether.ErrCut) {
		if reason := lock.Err(); reason != nil {
			err = fmt.Errorf("%w: %w", err, reason)
		}
		return failWith(exitLockLost, "lost the lock %s, so %v", name, err)
	}
	// Close alone waits only a second, and would leave the lock held while the cluster changes its leader.
	_ = lock.Unlock(context.WithoutCancel(ctx)) // it fails only if the session is over, which frees the lock too
	if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}

// acquire waits for the lock, and queues again if its session is lost meanwhile.
func (f *lockFlags) acquire(ctx context.Context, c *api.Client, name string) (*recipes.Session, *recipes.Lock, error) {
	if f.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.timeout, recipes.ErrHeld)
		defer cancel()
	}
	path := name
	if !strings.HasPrefix(name, "/") {
		path = "/locks/" + name
	}
	var holder recipes.Holder
	f.Waiting = func(h recipes.Holder) {
		if h != holder && !f.NoWait {
			fmt.Fprintln(os.Stderr, tame(fmt.Sprintf("waiting for the lock %s, which %.200q holds", name, h.Label)))
		}
		holder = h
	}
	for {
		session, err := c.Coordinate(ctx, f.session)
		if err == nil {
			var lock *recipes.Lock
			if lock, err = session.Lock(ctx, path, f.LockOptions); err == nil {
				return session, lock, nil
			}
			session.Close()
		}
		switch {
		case errors.Is(err, recipes.ErrBadPath):
			return nil, nil, api.Usagef("%q cannot name a lock; use words with single slashes between them, and no . or .. part", name)
		case errors.Is(err, recipes.ErrHeld) && holder.Token != 0:
			return nil, nil, failWith(exitLockBusy, "gave up on the lock %s, which %.200q holds", name, holder.Label)
		case errors.Is(err, recipes.ErrHeld):
			return nil, nil, failWith(exitLockBusy, "gave up on the lock %s, which was not granted in time", name)
		case !errors.Is(err, recipes.ErrSessionLost):
			return nil, nil, err
		}
	}
}

// failWith reports a failure that has an exit status of its own.
func failWith(status exitStatus, format string, args ...any) error {
	fmt.Fprintln(os.Stderr, "p2pmr:", tame(hideTickets(fmt.Sprintf(format, args...))))
	return status
}
