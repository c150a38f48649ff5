// Formats measures how fast each codec and format is read, beside its usual tool and Hadoop's reader.
//
//	go run ./tests/bench/formats [flags] [name...]
//
// Without names it runs every case. All read the same file from the page cache, and drop what they
// read. Hadoop's reader is timed inside a JVM that has warmed up. A peer that is absent is left out.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
	"github.com/p2pmr/p2pmr/tests/hadoopio"
)

// warmUps is how many of Hadoop's rounds are not counted.
const warmUps = 2

func main() {
	mb := flag.Int("mb", 16, "megabytes of text in each file")
	rounds := flag.Int("rounds", 5, "times to read each file")
	rig.Main(func(ctx context.Context) error { return run(ctx, logLines(*mb*1e6), max(*rounds, 1), flag.Args()) })
}

func run(ctx context.Context, text []byte, rounds int, names []string) error {
	dir, err := os.MkdirTemp("", "p2pmr-formats")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	fmt.Println("Medians, in MB of text to a second of processor time (and of the clock).")
	for _, c := range cases() {
		if len(names) > 0 && !slices.Contains(names, c.name) {
			continue
		}
		path := filepath.Join(dir, c.name+c.suffix)
		if err := c.measure(ctx, path, text, rounds); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// contestant holds the rounds of one reader.
type contestant struct {
	name      string
	cpu, wall rig.Times
}

func (c benchCase) measure(ctx context.Context, path string, text []byte, rounds int) error {
	data, err := c.write(ctx, text)
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		return err
	}
	all := []*contestant{{name: "p2pmr"}}
	trials := []rig.Trial{all[0].trial(syscall.RUSAGE_SELF, func() error { return c.readFile(path) })}
	if present(c.tool) {
		all = append(all, &contestant{name: c.tool[0]})
		trials = append(trials, all[1].trial(syscall.RUSAGE_CHILDREN, func() error {
			return exec.CommandContext(ctx, c.tool[0], append(slices.Clip(c.tool[1:]), path)...).Run()
		}))
	}
	if _, err := rig.Interleave(rounds, trials...); err != nil {
		return err
	}
	if c.hadoop {
		if hadoop, err := timeHadoop(ctx, path, rounds); err == nil {
			all = append(all, hadoop)
		} else if !errors.Is(err, hadoopio.ErrAbsent) {
			return err
		}
	}
	fmt.Printf("%-18s", c.name)
	for i, who := range all {
		slices.Sort(who.cpu)
		slices.Sort(who.wall)
		mb := float64(len(text)) / 1e6
		fmt.Printf("  %s %.0f (%.0f)", who.name, mb/who.cpu.Median().Seconds(), mb/who.wall.Median().Seconds())
		if i > 0 {
			fmt.Print(": ", rig.Verdict(all[0].cpu.Over(who.cpu) <= 1, "it"))
		}
	}
	fmt.Println()
	return nil
}

func present(command []string) bool {
	if len(command) == 0 {
		return false
	}
	_, err := exec.LookPath(command[0])
	return err == nil
}

// trial times work, whose processor time is that of this process or of its children.
func (c *contestant) trial(whose int, work func() error) rig.Trial {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		_ = syscall.Getrusage(whose, &usage) // it fails only for a wrong whose
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return func(int) (time.Duration, error) {
		before := cpu()
		took, err := rig.Time(work)
		c.cpu, c.wall = append(c.cpu, cpu()-before), append(c.wall, took)
		return took, err
	}
}

func timeHadoop(ctx context.Context, path string, rounds int) (*contestant, error) {
	lines, err := hadoopio.Times(ctx, filepath.Dir(path), slices.Repeat([]string{path}, warmUps+rounds)...)
	if err != nil {
		return nil, err
	}
	c := &contestant{name: "Hadoop"}
	for _, line := range lines[warmUps:] {
		var wall, cpu time.Duration
		if _, err := fmt.Sscan(line, &wall, &cpu); err != nil {
			return nil, err
		}
		c.cpu, c.wall = append(c.cpu, cpu), append(c.wall, wall)
	}
	return c, nil
}
