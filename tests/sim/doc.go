// Package sim has the simulator's scenarios, each a test that runs one seed. Package world is what they
// run in, and `go run ./tests/sim/run` runs them.
package sim
