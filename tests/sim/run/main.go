// Command run runs the simulator's scenarios over a range of seeds.
//
//	go run ./tests/sim/run -seeds 10000
//	go run ./tests/sim/run -run TestShardsBank -seed 17 -trace 1
//	go run ./tests/sim/run -mutate '.*'
//
// Arguments after -- go to the scenarios' program.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// shownFailures is how many failures are printed with their output, of which shownLines each.
const shownFailures, shownLines = 3, 60

type options struct {
	pkg, files, run, mutate string
	keep                    string
	first, last, replay     uint64
	processes, trace, gogc  int
	timeout                 time.Duration
	counts                  bool
	rest                    []string
}

func parseFlags() options {
	o := options{first: 1, last: 300}
	flag.Func("seeds", "how many seeds, or a `range` such as 1000-1999 (default 300)", func(text string) (err error) {
		first, last, isRange := strings.Cut(text, "-")
		if !isRange {
			first, last = "1", first
		}
		if o.first, err = strconv.ParseUint(first, 10, 63); err == nil {
			o.last, err = strconv.ParseUint(last, 10, 63)
		}
		if err != nil || o.first > o.last {
			return errors.New("give a number such as 300, or a range such as 1000-1999")
		}
		return nil
	})
	flag.Func("seed", "run this one `seed`", func(text string) (err error) {
		o.first, err = strconv.ParseUint(text, 10, 63)
		o.last = o.first
		return err
	})
	flag.StringVar(&o.run, "run", "^Test", "the scenarios, which take the seeds in turn, as a regular `expression`")
	flag.StringVar(&o.pkg, "pkg", "./tests/sim", "the `package` of the scenarios")
	flag.StringVar(&o.files, "files", "", "compile only its files that match these `patterns`, parted by commas")
	flag.StringVar(&o.mutate, "mutate", "", "put in turn the faults whose names match this `expression` into the product, and fail unless each is caught")
	flag.StringVar(&o.keep, "o", "", "only build the scenarios' program, into this `file`; it needs GOMAXPROCS=1")
	flag.Uint64Var(&o.replay, "replay", 20, "run one in so many of each scenario's seeds twice, and compare the traces; 0 for none")
	flag.IntVar(&o.processes, "processes", runtime.GOMAXPROCS(0), "how many seeds run at once")
	flag.IntVar(&o.trace, "trace", 0, "print 1: faults and logs, 2: also messages and syncs")
	flag.IntVar(&o.gogc, "gogc", 400, "GOGC of the scenarios")
	flag.DurationVar(&o.timeout, "timeout", 2*time.Minute, "the most real time that one seed may take")
	flag.BoolVar(&o.counts, "counts", false, "also print what the scenarios count, such as the steps at which faults struck")
	flag.Parse()
	if o.rest, o.processes = flag.Args(), max(1, o.processes); o.trace > 0 {
		o.processes, o.replay = 1, 0
	}
	return o
}

func main() {
	if err := run(parseFlags()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	scratch, err := os.MkdirTemp("", "p2pmr-sim")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }() // nothing more can be done about it
	b, err := newBuilder(ctx, scratch)
	if err != nil {
		return err
	}
	if o.mutate != "" {
		return mutate(ctx, b, o)
	}
	program, err := b.build(ctx, o.pkg, o.files, nil)
	if err != nil {
		return err
	}
	if o.keep != "" {
		data, err := os.ReadFile(program)
		return errors.Join(err, os.WriteFile(o.keep, data, 0o700))
	}
	c, err := newCampaign(ctx, o, program)
	if err != nil {
		return err
	}
	sum := newTotals()
	for r := range c.outcomes(ctx) {
		sum.add(r)
		report(r, o, sum.all.failed <= shownFailures)
	}
	if err := errors.Join(sum.print(o.counts), ctx.Err()); err != nil || sum.all.failed == 0 {
		return err
	}
	return fmt.Errorf("%d of %d seeds failed; replay one by adding its flags and -trace 1", sum.all.failed, sum.all.seeds)
}

func report(r outcome, o options, inFull bool) {
	if r.Failure != "" {
		fmt.Printf("FAIL -run '^%s$' -seed %d: %.1000s\n", r.scenario, r.seed, r.Failure)
	}
	if r.output == "" || o.trace > 0 || r.Failure != "" && !inFull {
		return
	}
	lines := strings.Split(r.output, "\n")
	if r.Failure != "" {
		lines = lines[:min(len(lines), shownLines)]
	}
	fmt.Println(strings.Join(lines, "\n"))
}
