package tests

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"
)

var timed = flag.Bool("timed", false, "hold the cluster to carrying on within 10 s of a fault, which needs an idle machine")

// carriedOn judges how long a fault held something up. A busy machine is given three times the promise.
func carriedOn(t *testing.T, what string, took time.Duration) {
	t.Helper()
	limit := 3 * carryOnLimit
	if *timed {
		limit = carryOnLimit
	}
	if took > limit {
		t.Errorf("%s after %v, which is over %v", what, took, limit)
	}
}

func procPath(pid int, name string) string { return fmt.Sprintf("/proc/%d/%s", pid, name) }

// isFrozen reports whether a process has stopped, which comes a while after its signal or its trap.
func isFrozen(pid int) bool {
	stat, _ := os.ReadFile(procPath(pid, "stat")) // one that is gone is not frozen
	return strings.Contains(string(stat), ") T ")
}

func awaitFrozen(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	eventually(t, fmt.Sprint(cmd.Args, " to freeze"), func() bool { return isFrozen(cmd.Process.Pid) })
}

// awaitEnded waits for the processes whose IDs are the words of text, and not for anyone to reap them.
func awaitEnded(t *testing.T, text string) {
	t.Helper()
	for word := range strings.FieldsSeq(text) {
		pid, err := strconv.Atoi(word)
		wantNoError(t, err)
		eventually(t, "process "+word+" to end", func() bool {
			stat, err := os.ReadFile(procPath(pid, "stat"))
			return err != nil || strings.Contains(string(stat), ") Z ")
		})
	}
}

// timedOut returns the result of a job whose task prints "hanging" and then hangs, and its timeout.
// That doubles for as long as a busy machine uses it up before the task has come so far.
func timedOut(run func(timeout string) result) (r result, timeout time.Duration) {
	for timeout = time.Second; ; timeout *= 2 {
		r = run(timeout.String())
		if strings.Contains(r.stderr, "hanging\n") || !strings.Contains(r.stderr, "made no progress") || timeout > patience/4 {
			return r, timeout
		}
	}
}
