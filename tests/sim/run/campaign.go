package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/tests/sim/result"
)

// outcome is how one seed went.
type outcome struct {
	result.Result
	scenario string
	seed     uint64
	cpu      time.Duration
	output   string
	replayed bool
	// broken is set if the failure says nothing of the product.
	broken bool
}

// campaign runs seeds, each in a process of its own. So none sees what another left behind, and a panic
// is the failure of one.
type campaign struct {
	options
	program   string
	scenarios []string
}

func newCampaign(ctx context.Context, o options, program string) (campaign, error) {
	out, err := exec.CommandContext(ctx, program, "-test.list", o.run).CombinedOutput()
	c := campaign{o, program, strings.Fields(string(out))}
	if err != nil {
		return c, fmt.Errorf("cannot list the scenarios: %w\n%s", err, out)
	} else if len(c.scenarios) == 0 {
		return c, fmt.Errorf("no scenario matches %q", o.run)
	}
	return c, nil
}

// outcomes gives the seeds to the scenarios in turn.
func (c campaign) outcomes(ctx context.Context) iter.Seq[outcome] {
	return func(yield func(outcome) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var workers sync.WaitGroup
		var mu sync.Mutex
		next := c.first
		take := func() (seed uint64, ok bool) {
			mu.Lock()
			defer mu.Unlock()
			next++
			return next - 1, next-1 <= c.last && ctx.Err() == nil
		}
		done := make(chan outcome)
		for range c.processes {
			workers.Go(func() {
				for seed, ok := take(); ok; seed, ok = take() {
					done <- c.check(ctx, seed)
				}
			})
		}
		go func() {
			workers.Wait()
			close(done)
		}()
		for o := range done {
			if ctx.Err() == nil && !yield(o) {
				cancel()
			}
		}
	}
}

// check runs a seed, and some a second time, with the collector running far more often.
func (c campaign) check(ctx context.Context, seed uint64) outcome {
	n := uint64(len(c.scenarios))
	o := c.runSeed(ctx, c.scenarios[seed%n], seed, c.gogc)
	if c.replay == 0 || (seed-c.first)/n%c.replay != 0 || o.Failure != "" {
		return o
	}
	again := c.runSeed(ctx, o.scenario, seed, 50)
	if o.replayed = true; again.Digest != o.Digest {
		o.Failure, o.broken = fmt.Sprintf("it does not replay: the digest was %x and then %x; compare two runs with -trace 2", o.Digest, again.Digest), true
	}
	return o
}

func (c campaign) runSeed(ctx context.Context, scenario string, seed uint64, gogc int) outcome {
	o := outcome{scenario: scenario, seed: seed}
	args := []string{"-test.run=^" + scenario + "$", "-test.timeout=" + c.timeout.String(), fmt.Sprint("-seed=", seed), fmt.Sprint("-trace=", c.trace)}
	cmd := exec.CommandContext(ctx, c.program, append(args, c.rest...)...)
	cmd.Env = append(os.Environ(), "GOMAXPROCS=1", fmt.Sprint("GOGC=", gogc), "TZ=UTC")
	var out bytes.Buffer
	if cmd.Stdout = &out; c.trace > 0 {
		cmd.Stdout = io.MultiWriter(&out, os.Stdout)
	}
	cmd.Stderr = cmd.Stdout
	err := cmd.Run()
	if cmd.ProcessState != nil {
		o.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	output, verdict, _ := strings.Cut("\n"+out.String(), "\n"+result.Prefix)
	o.output = strings.TrimSpace(output)
	if json.Unmarshal([]byte(verdict), &o.Result) != nil || err != nil && o.Failure == "" {
		o.Failure = fmt.Sprintf("it ended without a verdict (%v)", err)
		o.broken = !strings.Contains(output, "panic: ") || strings.Contains(output, "panic: test timed out")
	}
	return o
}
