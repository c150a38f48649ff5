package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// bothWays runs a test with whatever cgroups there are, and with none.
func bothWays(t *testing.T, test func(t *testing.T, run func(dir string, args ...string) *exec.Cmd)) {
	t.Helper()
	needLinux(t)
	for _, cgroups := range []string{"on", "off"} {
		t.Run("cgroups "+cgroups, func(t *testing.T) {
			t.Parallel()
			test(t, func(dir string, args ...string) *exec.Cmd {
				cmd := exec.CommandContext(t.Context(), binary, append([]string{"run", "-i", "in", "-r", "0", "--attempts", "1"}, args...)...)
				cmd.Dir, cmd.Env = dir, append(os.Environ(), "P2PMR_CGROUPS="+cgroups, "HERE="+dir)
				return cmd
			})
		})
	}
}

func needLinux(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shows a task's whole tree")
	}
}

// failedWith checks that a job failed, and said each phrase exactly once.
func (r result) failedWith(t *testing.T, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if r.code != 1 || strings.Count(r.stderr, phrase) != 1 {
			t.Errorf("got exit status %d and stderr %.3000q; want 1, and %q once", r.code, r.stderr, phrase)
		}
	}
}

// hog holds 30 MB in each of four processes of other sessions. None of them alone is over 64 MiB.
const hog = `for i in 1 2 3 4; do (setsid sh -c '{ head -c 30000000 /dev/zero; sleep 100; } | tail -c 30000000' >/dev/null &); done; sleep 100`

func TestMemoryCoversTheWholeTreeButNoCache(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, run func(string, ...string) *exec.Cmd) {
		dir := folderWith(t, map[string]string{"in": "a\n"})
		resultOf(t, run(dir, "--memory", "64M", "--mapper", hog)).failedWith(t, "more than 64 MiB", "raise --memory", "the mapper `for i")
		cached := `head -c 150000000 /dev/zero >big; sleep 1; cat big | wc -c`
		if got := resultOf(t, run(dir, "--memory", "64M", "--mapper", cached)).succeeded(t); got != "150000000\n" {
			t.Errorf("a task that filled the page cache gave %q", got)
		}
	})
}

// scatter leaves a process in another session with an empty environment, which holds stdout.
// It then notes that one's ID, its own and its worker's, and its cgroups.
const scatter = `(setsid env -i sleep 200 & echo $! >$HERE/new); cat /proc/self/cgroup >$HERE/cgroups; echo $$ $PPID >>$HERE/new; mv $HERE/new $HERE/pids; `

// scattered returns the IDs that scatter has noted.
func scattered(t *testing.T, dir string) string {
	t.Helper()
	eventually(t, "the task to start", func() bool { _, err := os.Stat(filepath.Join(dir, "pids")); return err == nil })
	return textOf(t, dir, "pids")
}

func awaitNoTrace(t *testing.T, dir string) {
	t.Helper()
	awaitEnded(t, scattered(t, dir))
	for line := range strings.Lines(textOf(t, dir, "cgroups")) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); strings.HasPrefix(filepath.Base(fields[2]), "p2pmr-") {
			eventually(t, "the removal of cgroup "+line, func() bool {
				_, err := os.Stat(filepath.Join("/sys/fs/cgroup", fields[1], fields[2]))
				return err != nil
			})
		}
	}
}

func TestNoDescendantOutlivesItsTask(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, run func(string, ...string) *exec.Cmd) {
		var dir string
		after := func(then, timeout string) result {
			dir = folderWith(t, map[string]string{"in": "a\n"})
			return resultOf(t, run(dir, "--timeout", timeout, "--mapper", scatter+then))
		}
		for then, failure := range map[string]string{
			"cat": "", "kill -9 $PPID; sleep 200": "signal: killed", "(while echo; do sleep 0.1; done) &": "goes on writing",
		} {
			if r := after(then, "0"); failure != "" {
				r.failedWith(t, failure)
			} else if got := r.succeeded(t); got != "a\n" {
				t.Errorf("got %q", got)
			}
			awaitNoTrace(t, dir)
		}
		r, timeout := timedOut(func(timeout string) result { return after("echo hanging >&2; sleep 200", timeout) })
		r.failedWith(t, fmt.Sprint("made no progress for ", timeout))
		awaitNoTrace(t, dir)

		dir = folderWith(t, map[string]string{"in": "a\n"})
		cmd := run(dir, "--mapper", scatter+"sleep 200")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		worker, err := strconv.Atoi(strings.Fields(scattered(t, dir))[2])
		wantNoError(t, err)
		_ = syscall.Kill(worker, syscall.SIGSTOP) // as when it is over its share of the CPU
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		awaitNoTrace(t, dir)
	})
}

func TestWorkersRunAtLowPriority(t *testing.T) {
	t.Parallel()
	needLinux(t)
	dir := folderWith(t, map[string]string{"in": "a\n"})
	own, _ := syscall.Getpriority(syscall.PRIO_PROCESS, 0)
	got := p2pmr(t, dir, "run", "-i", "in", "-r", "0", "--mapper", "nice; ionice").succeeded(t)
	if want := fmt.Sprintf("%d\nbest-effort: prio 7\n", min(30-own, 19)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLimitsOnACluster(t *testing.T) {
	t.Parallel()
	needLinux(t)
	c := startCluster(t, 1)
	c.workDir = folderWith(t, map[string]string{"in": "a\n"})
	c.must("fs", "put", "in", "/in")
	submit := func(args ...string) result {
		return c.run(append([]string{"job", "submit", "-i", "/in", "-o", "/out", "-r", "0", "--attempts", "1", "-D", "HERE=" + c.workDir}, args...)...)
	}
	submit("--memory", "64M", "--mapper", hog).failedWith(t, "raise --memory")
	submit("--timeout", "1s", "--mapper", "sleep 200").failedWith(t, "raise --timeout")
	submit("--mapper", "no-such-program").failedWith(t, "warning: there is no command no-such-program", "exit status 127")
	submit("--detach", "--mapper", scatter+"sleep 200").succeeded(t)
	scattered(t, c.workDir)
	c.kill(0)
	awaitNoTrace(t, c.workDir)
}
