// Package result is what a run of the simulator tells its command.
package result

import "time"

// Prefix begins the line on which a run prints its Result as JSON.
const Prefix = "result: "

// Result is what one run did.
type Result struct {
	Rows, Failure string
	// Digest covers every message, sync and line of the log with its time, and the order of goroutines.
	Digest          uint64
	Elapsed         time.Duration
	Operations      int
	Messages, Syncs int
	Faults, Counts  map[string]int
}
