package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

// prelude starts every script. It caps a command's memory at 4 GiB. `each EXPRESSION` prints one of awk's for i from 1 to $N.
const prelude = `set -e -o pipefail; ulimit -d 4194304
p2pmr() { "$BINARY" "$@"; }
each() { awk -v n="${2:-$N}" "BEGIN { srand(1); OFS = \"\t\"; for (i = 1; i <= n; i++) print $1 }"; }
share() { p2pmr fs put in "$PWD/in"; }
`

// trial is one way of one workload at one size.
type trial struct {
	*bench
	n int
	// folder has the input, in "in", and is where scripts run. On the cluster the same path is the workload's too.
	folder string
	// shared, or $T, is a name that the ways of this workload and size have in common. own, or $U, is this way's.
	shared, own string
	out         bytes.Buffer
	spent       cost
}

// cost is what a trial took. It is zero for one that failed.
type cost struct {
	wall, client, nodes time.Duration
	// memory is sampled, so it is 0 for a short command.
	memory int64
}

func (t *trial) input() string  { return t.folder + "/in" }
func (t *trial) output() string { return t.folder + "/" + t.own }

func (t *trial) println(values ...any) { fmt.Fprintln(&t.out, values...) }

// script runs text, with what has been printed so far as its input, and leaves what it prints in place of that.
func (t *trial) script(ctx context.Context, text string) error {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, "bash", "-c", prelude+text)
	cmd.Env = append(os.Environ(), "BINARY="+*given, "P2PMR_CLUSTER="+t.cluster.Flags()[1], fmt.Sprint("N=", t.n),
		"T="+t.shared, "U="+t.own, "IN="+t.input(), "OUT="+t.output(), "PWD="+t.folder)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = t.folder, bytes.NewReader(t.out.Bytes()), &t.out, &complaints
	t.out = bytes.Buffer{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return err
	}
	stop := rig.WatchTotal(cmd.Process.Pid)
	err := cmd.Wait()
	if t.spent.memory = stop(); err != nil {
		return fmt.Errorf("%w: %.500s", errors.Join(ctx.Err(), err), &complaints)
	}
	t.spent.client = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return nil
}

// sh is a way that a script takes.
func sh(via, text, then string) way {
	return way{via, func(ctx context.Context, t *trial) error { return t.script(ctx, text) }, then}
}

func (t *trial) lines() []string {
	return slices.Sorted(strings.SplitSeq(strings.TrimSpace(t.out.String()), "\n"))
}

func (b *bench) cpu() (own, nodes time.Duration) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for bad arguments
	for _, n := range b.cluster.Nodes {
		nodes += rig.FamilyCPU(n.PID())
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), nodes
}

func (t *trial) measure(ctx context.Context, y way, want []string) (_ cost, err error) {
	ctx, cancel := context.WithTimeout(ctx, *limit)
	defer cancel()
	own, nodes := t.cpu()
	if t.spent.wall, err = rig.Time(func() error { return y.run(ctx, t) }); err != nil {
		return cost{}, err
	}
	ownAfter, nodesAfter := t.cpu()
	spent := t.spent
	if spent.nodes = max(nodesAfter-nodes, 0); spent.client == 0 {
		spent.client = ownAfter - own
	}
	if y.then != "" {
		if err := t.script(ctx, y.then); err != nil {
			return cost{}, err
		}
	}
	if got := t.lines(); !slices.Equal(got, want) {
		return cost{}, fmt.Errorf("the result has %d lines from %.80q, and should have %d from %.80q", len(got), got[0], len(want), want[0])
	}
	return spent, nil
}

// sweep returns the costs of each way at each size.
func (b *bench) sweep(ctx context.Context, index int, w workload) (costs [][3]cost, failed error) {
	costs = make([][3]cost, len(w.ways))
	for size, n := range []int{1, w.usual, 10 * w.usual} {
		name := fmt.Sprintf("w%d_%d", index, size)
		base := trial{bench: b, n: n, folder: filepath.Join(b.dir, name), shared: name}
		if err := os.Mkdir(base.folder, 0o700); err != nil {
			return costs, err
		}
		if err := base.script(ctx, "{ :\n"+w.setup+"\n} >&2\n"+w.want); err != nil {
			return costs, errors.Join(failed, fmt.Errorf("setting up %s of %d: %w", w.name, n, err))
		}
		want := base.lines()
		for i, y := range w.ways {
			t := trial{bench: b, n: n, folder: base.folder, shared: name, own: fmt.Sprint(name, "_", i)}
			var err error
			if costs[i][size], err = t.measure(ctx, y, want); err != nil {
				failed = errors.Join(failed, fmt.Errorf("%s of %d by %s: %w", w.name, n, y.via, err))
			}
		}
		failed = errors.Join(failed, os.RemoveAll(base.folder))
	}
	return costs, failed
}
