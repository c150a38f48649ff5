// Package world simulates the clock, machines, network and disks of one seed. Real code runs in it, and
// everything that happens follows from the seed: the order of goroutines, selects, timers and maps, and
// what math/rand/v2 and crypto/rand return. That takes the Go runtime that tests/sim/run builds.
//
// One goroutine runs at a time, until it blocks, so scenarios need no locks. Time passes only while all
// are blocked. A run does not replay if it uses real files or sockets, or ranges over a map that has more
// than eight pointers or channels as keys.
package world

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/pprof"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
	"time"

	"github.com/p2pmr/p2pmr/tests/sim/result"
)

var (
	seedFlag  = flag.Uint64("seed", 1, "the seed of the run")
	traceFlag = flag.Int("trace", 0, "print 1: faults and logs, 2: also messages and syncs")
)

// World is one run.
type World struct {
	Seed uint64
	// Rand is the scenario's source of choices.
	Rand *rand.Rand
	Net  *Network
	// Machines is in the order in which they were added.
	Machines []*Machine

	began    time.Time
	limit    *time.Timer
	triggers []*trigger
	trace    trace
	result   result.Result
}

// Run runs a scenario that covers some rows of faults, such as "F8 F9". A test calls it once and does
// nothing else, since it ends the program. The scenario need not stop what it has started.
func Run(t *testing.T, rows string, scenario func(*World)) {
	if !simulated {
		t.Skip("a scenario runs under `go run ./tests/sim/run`")
	}
	cryptotest.SetGlobalRandom(t, *seedFlag)
	w := &World{Seed: *seedFlag, Rand: rand.New(rand.NewPCG(*seedFlag, 0))}
	w.result = result.Result{Rows: rows, Faults: map[string]int{}, Counts: map[string]int{}}
	w.Net = newNetwork(w)
	takeOver(w)
	synctest.Test(t, func(*testing.T) {
		w.began = time.Now()
		w.limit = time.AfterFunc(time.Hour, w.overrun)
		scenario(w)
		w.end(t.Failed())
	})
}

// Limit has the run fail if it goes on for longer than d from now. At first that is an hour.
func (w *World) Limit(d time.Duration) { w.limit.Reset(d) }

// overrun fails the run. With a trace, it first shows where every goroutine waits.
func (w *World) overrun() {
	if *traceFlag > 0 {
		_ = pprof.Lookup("goroutine").WriteTo(os.Stdout, 1) // the failure is reported anyway
	}
	w.Fatalf("the scenario has not ended within its limit of time")
}

// Elapsed is the true time since the run began.
func (w *World) Elapsed() time.Duration { return time.Since(w.began) }

// Chance is true with probability p.
func (w *World) Chance(p float64) bool { return p > 0 && w.Rand.Float64() < p }

// Between returns a duration from least to most.
func (w *World) Between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.Rand.Int64N(int64(most-least)+1))
}

// Pick returns one of the choices.
func Pick[T any](w *World, choices ...T) T { return choices[w.Rand.IntN(len(choices))] }

// Go runs f outside all processes, where no fault touches it.
func (w *World) Go(f func()) { within(nil, func() { go f() }) }

// After is Go after a delay.
func (w *World) After(d time.Duration, f func()) { within(nil, func() { time.AfterFunc(d, f) }) }

// Eventually calls check until it returns nil, and fails the run if that takes longer than limit.
func (w *World) Eventually(limit time.Duration, what string, check func() error) {
	for began := time.Now(); ; time.Sleep(min(limit/20, time.Second)) {
		err := check()
		if took := time.Since(began); err == nil && took <= limit {
			return
		} else if took >= limit {
			w.Fatalf("%s: not within %v, and after %v: %v", what, limit, took, err)
		}
	}
}

// Check fails the run unless err is nil.
func (w *World) Check(err error, what string) {
	if err != nil {
		w.Fatalf("%s: %v", what, err)
	}
}

// Fatalf fails the run at once. Any goroutine may call it.
func (w *World) Fatalf(format string, args ...any) {
	w.result.Failure = fmt.Sprintf(format, args...)
	w.Logf("FAILED: %s", w.result.Failure)
	w.end(true)
}

// Operation counts one operation of a workload.
func (w *World) Operation() { w.result.Operations++ }

// Count adds to a figure that the command totals. It shows that a scenario reaches what it aims at.
func (w *World) Count(name string, n int) { w.result.Counts[name] += n }

// Fault counts and logs a fault. Those of this package count themselves.
func (w *World) Fault(kind, format string, args ...any) {
	w.result.Faults[kind]++
	w.Logf("FAULT %s: %s", kind, fmt.Sprintf(format, args...))
}
