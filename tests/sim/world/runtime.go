//go:build simulated

package world

import (
	"flag"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/p2pmr/p2pmr/dht/crash"
)

const simulated = true

// owner is what the goroutines of a process inherit. tests/sim/run adds it to the runtime.
type owner = runtime.SimOwner

var outside owner

func takeOver(w *World) {
	crash.Reached = func(point string) { w.step(Current(), point) }
	crash.Skip = func() time.Duration {
		if p := Current(); p != nil {
			return p.Skipped
		}
		return 0
	}
	runtime.SimStart(w.Seed, &outside)
}

// Current returns the process of the calling goroutine, or nil.
func Current() *Process {
	p, _ := runtime.SimCurrent().Process.(*Process)
	return p
}

// within calls f, whose goroutines and timers then belong to p.
func within(p *Process, f func()) {
	o := &outside
	if p != nil {
		o = &p.owner
	}
	defer runtime.SimBecome(runtime.SimBecome(o))
	f()
}

// schedule returns a digest of the choices that the runtime has made.
func schedule() uint64 { return runtime.SimDigest() }

func stopProfile() {
	if flag.Lookup("test.cpuprofile").Value.String() != "" {
		pprof.StopCPUProfile()
	}
}
