package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/dht/durable"
	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

// contestant is p2pmr or a peer on one workload, and what its rounds have shown.
type contestant struct {
	name string
	// run leaves its result in the folder out. It returns its time, and the memory that it took.
	run            func(out string) (time.Duration, int64, error)
	synced, bare   rig.Times
	memory         int64
	syncsItsOutput bool
}

func (b *bench) output(ctx context.Context, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Stderr = os.Stderr
	printed, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w", cmd, err)
	}
	return string(printed), err
}

func (b *bench) peer(ctx context.Context, name string, w workload, paths []string) *contestant {
	return &contestant{name: name, run: func(out string) (time.Duration, int64, error) {
		args := slices.Concat([]string{"PEERS_PATTERN=" + w.pattern, filepath.Join(b.scripts, "run"), name, w.kind}, paths, []string{out})
		line, err := b.output(ctx, "env", args...)
		if err != nil {
			return 0, 0, err
		}
		var cold, warm, cpu float64
		var mib int64
		_, err = fmt.Sscanf(line, name+" "+w.kind+" cold_s=%f warm_s=%f cold_cpu_s=%f warm_cpu_s=%f rss_mb=%d", &cold, &warm, &cpu, &cpu, &mib)
		return time.Duration(warm * float64(time.Second)), mib << 20, err
	}}
}

// timed runs p2pmr, and returns its time and the most memory that it and others held together.
func (b *bench) timed(ctx context.Context, others []int, args ...string) (time.Duration, int64, error) {
	var printed strings.Builder
	cmd, began := exec.CommandContext(ctx, b.binary, args...), time.Now()
	cmd.Stderr = &printed
	if err := cmd.Start(); err != nil {
		return 0, 0, err
	}
	peak := rig.WatchTotal(append(others, cmd.Process.Pid)...)
	err := cmd.Wait()
	took := time.Since(began)
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", cmd, err, &printed)
	}
	return took, peak(), err
}

func (b *bench) embedded(ctx context.Context, w workload, paths []string) *contestant {
	return &contestant{name: "p2pmr", syncsItsOutput: true, run: func(out string) (time.Duration, int64, error) {
		return b.timed(ctx, nil, slices.Concat([]string{"run", "-o", out}, b.job(w, paths))...)
	}}
}

// round runs a contestant once. If want is not nil, the result must have that checksum, or sets it.
func (b *bench) round(ctx context.Context, c *contestant, kind string, want *string) (err error) {
	out := filepath.Join(b.work, "out")
	defer func() { err = errors.Join(err, os.RemoveAll(out)) }()
	took, memory, err := c.run(out)
	if err != nil {
		return err
	}
	c.bare, c.memory = append(c.bare, took), max(c.memory, memory)
	if !c.syncsItsOutput {
		parts, _ := filepath.Glob(filepath.Join(out, "part-*"))
		began := time.Now()
		for _, part := range parts {
			err = errors.Join(err, durable.Sync(part))
		}
		took += time.Since(began)
	}
	c.synced = append(c.synced, took)
	slices.Sort(c.synced)
	if slices.Sort(c.bare); want == nil || err != nil {
		return err
	}
	sum, err := b.output(ctx, filepath.Join(b.scripts, "sum"), kind, out)
	if *want == "" {
		*want = sum
	}
	if err == nil && sum != *want {
		err = fmt.Errorf("%s gives the checksum %q, and p2pmr %q", c.name, sum, *want)
	}
	return err
}

// race runs everyone once, with checksums compared. The fastest peer then takes turns with ours
// for the other rounds, and is returned.
func (b *bench) race(ctx context.Context, w workload, ours, peers []*contestant) (*contestant, error) {
	peers = slices.DeleteFunc(peers, func(p *contestant) bool { return !w.runs(p.name) })
	if len(peers) == 0 {
		return nil, fmt.Errorf("none of the chosen peers runs %s", w.name)
	}
	var sum string
	for _, c := range slices.Concat(ours, peers) {
		if err := b.round(ctx, c, w.kind, &sum); err != nil {
			return nil, err
		}
	}
	best := slices.MinFunc(peers, func(x, y *contestant) int { return int(x.synced[0] - y.synced[0]) })
	for range b.rounds - 1 {
		for _, c := range append(slices.Clone(ours), best) {
			if err := b.round(ctx, c, w.kind, nil); err != nil {
				return nil, err
			}
		}
	}
	return best, nil
}
