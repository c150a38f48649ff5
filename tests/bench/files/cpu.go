package main

import (
	"errors"
	"os"
	"time"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

// costing adds to total the CPU time that a trial takes in this process and in the servers. On a
// busy machine that says more than the clock does.
func costing(total *time.Duration, servers []rig.Server, trial rig.Trial) rig.Trial {
	used := func() (time.Duration, error) {
		own, err := rig.ProcessCPU(os.Getpid())
		theirs, failed := rig.ServersCPU(servers)
		return own + theirs, errors.Join(err, failed)
	}
	return func(round int) (time.Duration, error) {
		before, err := used()
		if err != nil {
			return 0, err
		}
		took, err := trial(round)
		after, failed := used()
		*total += after - before
		return took, errors.Join(err, failed)
	}
}
