//go:build !crashpoints && !simulated

// Package crash names the points at which tests kill or freeze a process: before and after the
// syncs and messages of each protocol. Without the build tag crashpoints or simulated, they
// compile to nothing.
package crash

import "time"

// At marks a point.
func At(string) {}

// Skipped is running time that a test has the process count as passed.
func Skipped() time.Duration { return 0 }
