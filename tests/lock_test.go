package tests

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/p2pmr/p2pmr/api/zookeeper/recipes"
)

// lockRun is a `p2pmr lock` that runs in the background.
type lockRun struct {
	*exec.Cmd
	out, notes *bufio.Reader
}

func lockStart(t *testing.T, c *testCluster, args ...string) lockRun {
	t.Helper()
	cmd := c.command(append([]string{"lock"}, args...)...)
	out, err1 := cmd.StdoutPipe()
	notes, err2 := cmd.StderrPipe()
	if err := errors.Join(err1, err2, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() }) // it has usually ended
	return lockRun{cmd, bufio.NewReader(out), bufio.NewReader(notes)}
}

func lockLine(t *testing.T, from *bufio.Reader) string {
	t.Helper()
	line, err := from.ReadString('\n')
	if err != nil {
		t.Fatalf("%v after %q", err, line)
	}
	return strings.TrimSpace(line)
}

// wantEnd reads the output to its end, which comes only when every process of the command has gone.
func (r lockRun) wantEnd(t *testing.T, code int, out, note string) {
	t.Helper()
	gotOut, _ := io.ReadAll(r.out) // an error shows in what is missing
	gotNote, _ := io.ReadAll(r.notes)
	if _ = r.Wait(); r.ProcessState.ExitCode() != code || string(gotOut) != out || !strings.Contains(string(gotNote), note) {
		t.Errorf("got %s, stdout %q and stderr %q; want %d, %q and %q", r.ProcessState, gotOut, gotNote, code, out, note)
	}
}

// lockStubborn says its grandchild's process ID. Neither heeds SIGTERM.
const lockStubborn = `trap '' TERM; sleep 600 & trap 'echo term' TERM; echo $!; while :; do wait; done`

func TestLocks(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "--zookeeper", "127.0.0.1:0")
	for name, test := range map[string]func(*testing.T, *testCluster){
		"statuses and tokens": lockStatuses, "waiting and signals": lockWaiting, "a lost lock": lockLost,
		"a killed holder": lockAbandoned(syscall.SIGKILL), "a frozen holder": lockAbandoned(syscall.SIGSTOP), "a terminal": lockTerminal,
		"kazoo": lockWithKazoo, "go-zookeeper": lockWithGoZooKeeper,
		"nodes and watches": lockNodes, "an election": lockElection, "lost replies": lockLostReplies, "a holder that is cut off": lockCutOff,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c.sub(t))
		})
	}
}

func lockStatuses(t *testing.T, c *testCluster) {
	var before int64
	for range 2 {
		token := decodeJSON[int64](t, c.must("lock", "plain/name", "--no-wait", "--", "sh", "-c", "sleep 600 & echo $P2PMR_LOCK_TOKEN"))
		if token <= before {
			t.Errorf("token %d follows %d", token, before)
		}
		before = token
	}
	lockStart(t, c, "plain", "--", "sh", "-c", "exit 7").wantEnd(t, 7, "", "")
	lockStart(t, c, "plain", "--", "sh", "-c", "kill -9 $$").wantEnd(t, 137, "", "")
	c.run("lock", "plain", "--", "no-such-program").refused(t, 127, "no-such-program")
	c.run("lock", "plain", "true").refused(t, 2, "then --")
	c.run("lock", "a//b", "--", "true").refused(t, 2, "cannot name a lock")
	c.run("lock", "plain", "--session-timeout=1s", "--", "true").refused(t, 2, "from 4s to 40s")
}

func lockWaiting(t *testing.T, c *testCluster) {
	first := lockStart(t, c, "busy", "--label", "the first", "--", "sh", "-c", `trap 'echo bye; exit 9' TERM; echo in; sleep 600 & wait`)
	lockLine(t, first.out)
	hasty := c.run("lock", "busy", "--no-wait", "--", "echo", "ran")
	if hasty.refused(t, 75, "the first"); strings.Contains(hasty.stderr, "waiting") {
		t.Errorf("one who does not wait is told %q", hasty.stderr)
	}
	lockStart(t, c, "/locks/busy", "--timeout", "200ms", "--", "echo", "ran").wantEnd(t, 75, "", "gave up")
	second := lockStart(t, c, "busy", "--", "echo", "second")
	if note := lockLine(t, second.notes); !strings.Contains(note, `"the first" holds`) {
		t.Errorf("one who waits is told %q", note)
	}
	_ = first.Process.Signal(syscall.SIGTERM) // wantEnd shows a failure
	first.wantEnd(t, 9, "bye\n", "")
	second.wantEnd(t, 0, "second\n", "")
}

func lockLost(t *testing.T, c *testCluster) {
	holder := lockStart(t, c, "broken", "--", "sh", "-c", lockStubborn)
	lockLine(t, holder.out)
	s := lockSession(t, lockServers(t, c), 0)
	for _, name := range lockMust(s.Children(t.Context(), "/locks/broken"))(t) {
		if err := s.Delete(t.Context(), "/locks/broken/"+name, recipes.AnyVersion); err != nil && !errors.Is(err, recipes.ErrNoNode) {
			t.Fatal(err)
		}
	}
	holder.wantEnd(t, 76, "term\n", "deleted by someone else")
}

// lockAbandoned checks that a command is gone by the time that the next has its lock.
func lockAbandoned(signal syscall.Signal) func(*testing.T, *testCluster) {
	return func(t *testing.T, c *testCluster) {
		name := fmt.Sprint("abandoned", int(signal))
		holder := lockStart(t, c, name, "--session-timeout=4s", "--", "sh", "-c", lockStubborn)
		grandchild := lockLine(t, holder.out)
		if err := holder.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		stat := c.must("lock", name, "--", "sh", "-c", "cat /proc/"+grandchild+"/stat || true")
		if stat != "" && !strings.Contains(stat, ") Z ") {
			t.Errorf("the last holder's command still runs: %s", stat)
		}
		if signal == syscall.SIGSTOP {
			_ = holder.Process.Signal(syscall.SIGCONT) // wantEnd shows a failure
			holder.wantEnd(t, 76, "", "lost the lock")
		}
	}
}

func lockTerminal(t *testing.T, c *testCluster) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-c", `"$0" lock typed -- sh -c 'read a; echo "inner $a"'; read b; echo "outer $b"`, binary)
	shell.Env = append(os.Environ(), "P2PMR_CLUSTER="+c.ticket)
	terminal := lockMust(pty.Start(shell))(t)
	defer terminal.Close()
	lockMust(terminal.WriteString("one\ntwo\n"))(t)
	shown, _ := io.ReadAll(terminal) // a terminal ends with an error
	if err := shell.Wait(); err != nil || !strings.Contains(string(shown), "inner one\r\nouter two") {
		t.Errorf("%v, with %q on the terminal", err, shown)
	}
}
