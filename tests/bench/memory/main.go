// Memory sorts gigabytes with little memory a task, and gives each process's peak beside its budget.
//
//	go run ./tests/bench/memory [flags] [run cluster]
//
// Without names it measures both `p2pmr run` and three local nodes. It needs Linux, and about
// six times the input in disk. It exits with 1 if a process passes its budget.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api/units"
	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

// What a process that runs no task may hold, whatever the input's size.
const (
	nodeBudget   = 512 << 20
	clientBudget = 128 << 20
)

type bench struct {
	dir, binary string
	gigabytes   float64
	memory      units.Size
	input       tally
	missed      bool
}

func main() {
	b := bench{memory: 256 << 20}
	flag.StringVar(&b.dir, "dir", os.TempDir(), "a `folder` on the disk to use")
	flag.StringVar(&b.binary, "p2pmr", "", "the `program` to measure (default: build it)")
	flag.Float64Var(&b.gigabytes, "gb", 1, "how much to sort")
	flag.Var(&b.memory, "memory", "`size` of memory for each task")
	rig.Main(func(ctx context.Context) error { return b.measure(ctx, flag.Args()) })
}

func (b *bench) measure(ctx context.Context, names []string) (err error) {
	parts := map[string]func(context.Context) error{"run": b.embedded, "cluster": b.cluster}
	if len(names) == 0 {
		names = []string{"run", "cluster"}
	}
	if slices.ContainsFunc(names, func(name string) bool { return parts[name] == nil }) {
		return errors.New("the parts are run and cluster")
	}
	if b.dir, b.binary, err = rig.Prepare(ctx, b.dir, b.binary); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.input, err = generate(b.path("in"), int64(b.gigabytes*1e9)); err != nil {
		return err
	}
	for _, name := range names {
		if err := parts[name](ctx); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	if b.missed {
		return errors.New("a process passed its budget")
	}
	return nil
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) embedded(ctx context.Context) error {
	defer os.RemoveAll(b.path("out"))
	// It runs a built-in job's tasks itself, one on each core.
	budget := int64(b.memory) * int64(runtime.GOMAXPROCS(0))
	if err := b.sort(ctx, "run", budget, map[string]int{}, "run", "sort", "-i", b.path("in"), "-o", b.path("out"), "--scratch", b.dir); err != nil {
		return err
	}
	return b.input.check(exec.CommandContext(ctx, "sh", "-c", `cat "$0"/part-*`, b.path("out")))
}

func (b *bench) cluster(ctx context.Context) error {
	c, err := rig.StartCluster(ctx, b.binary, b.dir, 3)
	if err != nil {
		return err
	}
	defer c.Remove()
	// One copy of each block, since all three nodes share a disk.
	if err := c.Run(ctx, "fs", "put", "--replicas", "1", b.path("in"), "/in"); err != nil {
		return err
	}
	nodes := map[string]int{}
	for i, n := range c.Nodes {
		nodes[fmt.Sprint("node", i)] = n.PID()
	}
	if err := b.sort(ctx, "submit", clientBudget, nodes, append(c.Flags(), "job", "submit", "sort", "-i", "/in", "-o", "/out", "--replicas", "1")...); err != nil {
		return err
	}
	return b.input.check(exec.CommandContext(ctx, b.binary, append(c.Flags(), "fs", "cat", "/out/part-*")...))
}

// sort runs a command, and prints its peak, those of others, and those of all their workers.
func (b *bench) sort(ctx context.Context, name string, budget int64, others map[string]int, args ...string) error {
	var printed strings.Builder
	cmd, began := exec.CommandContext(ctx, b.binary, append(args, "--memory", fmt.Sprint(int64(b.memory)))...), time.Now()
	cmd.Stderr = &printed
	if err := cmd.Start(); err != nil {
		return err
	}
	others[name] = cmd.Process.Pid
	stop := rig.WatchMemory(others)
	err := cmd.Wait()
	peaks := stop()
	if err != nil {
		return fmt.Errorf("%w: %s", err, &printed)
	}
	fmt.Printf("%s sorts %g GB with %d MiB a task in %.1f s\n", name, b.gigabytes, b.memory>>20, time.Since(began).Seconds())
	for _, p := range peaks {
		// A node maps its database's files, which the kernel can drop at will.
		held, most := p.Anonymous, int64(nodeBudget)
		if p.Name == name {
			held, most = p.Resident, budget
		} else if strings.Contains(p.Name, "/") {
			held, most = p.Resident, int64(b.memory)
		}
		b.missed = b.missed || held > most
		fmt.Printf("  %s: %s\n", p, rig.Verdict(held <= most, fmt.Sprintf("%d MiB", most>>20)))
	}
	return nil
}
