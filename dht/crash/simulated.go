//go:build simulated

package crash

import "time"

// The simulator sets these.
var (
	Reached = func(string) {}
	Skip    = func() time.Duration { return 0 }
)

// At hands the point to the simulator.
func At(point string) { Reached(point) }

// Skipped is running time that the scenario has the calling process count as passed.
func Skipped() time.Duration { return Skip() }
