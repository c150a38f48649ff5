package tests

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

var awaitPause = flag.Bool("task-user-pause", false, "also spin until a task user's task is paused, which needs a kernel that does not share the CPU by session")

// serviceID is the user and group of a node that is not root. It needs no account.
const serviceID = 64123

// asService is what a systemd unit with User=, SupplementaryGroups= and AmbientCapabilities= gives.
func asService() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Credential:  &syscall.Credential{Uid: serviceID, Gid: serviceID, Groups: []uint32{serviceID + 1}},
		AmbientCaps: []uintptr{unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_KILL, unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER},
	}
}

// openFolder returns a folder that is like /tmp, and skips the test unless it can change users.
func openFolder(t *testing.T) string {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can start processes as other users")
	}
	dir, err := os.MkdirTemp("/tmp", "p2pmr-open")
	if err := errors.Join(err, os.Chmod(dir, 0o777|os.ModeSticky), os.Chmod(filepath.Dir(binary), 0o711)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// startGuardedNode runs a node whose tasks are nobody's, and whose environment holds secrets.
// A founder does without cgroups.
func startGuardedNode(t *testing.T, as *syscall.SysProcAttr, args ...string) *testNode {
	t.Helper()
	n := newNode(t, filepath.Join(openFolder(t), "node"), nil)
	log, err := os.Create(n.dir + ".log")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	n.cmd = exec.CommandContext(t.Context(), binary, append([]string{"node", "--dir", n.dir, "--task-user", "nobody", "--cpus", "2"}, args...)...)
	n.cmd.Env = append(os.Environ(), "AWS_SECRET_ACCESS_KEY=hush", "P2PMR_RACK=hush", "OTHER_SECRET=hush")
	if args[0] == "--init" {
		n.cmd.Env = append(n.cmd.Env, "P2PMR_CGROUPS=off")
	}
	n.cmd.Stderr, n.cmd.SysProcAttr, n.ended = log, as, make(chan struct{})
	n.cmd.Cancel, n.cmd.WaitDelay = func() error { return n.cmd.Process.Signal(syscall.SIGTERM) }, patience // so that it removes its scratch
	if err := n.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	dismiss := atExit(t, `kill "$0"`, fmt.Sprint(n.cmd.Process.Pid))
	t.Cleanup(func() { <-n.ended })
	go func() {
		_ = n.cmd.Wait() // signal returns the status
		dismiss()
		close(n.ended)
	}()
	n.waitServing(t)
	return n
}

// tries is a mapper that prints who it is, and each forbidden thing that it could do.
const tries = `echo $(id -un) $(id -G | wc -w) $(nice) $(grep -E '^(Cap(Inh|Prm|Eff|Amb)|NoNewPrivs)' /proc/self/status | cut -f2 | sed 's/^00*$/0/')
could() { sh -c "$1" >/dev/null 2>&1 && echo "could $1"; }
could "ls $DIR"; could "cat $DIR/ticket"; could "cat /proc/$NODE/environ"; could ": </proc/$NODE/mem"; could "ls /proc/$NODE/cwd/"
could "kill -0 $NODE"; could "kill -CONT $NODE"; could "env | grep hush"; could "grep hush /proc/$PPID/environ"
could "chmod u+w side"; could "echo >>side"; could "rm $(readlink side)"; could "touch tree/new"; could "touch $TMPDIR/../new"
could "ls $TMPDIR/../../../cache"
cat side tree/sub/leaf; echo logged >/dev/stderr || echo no log
echo extra >$P2PMR_OUTPUT_DIR/extra
mkdir -p a/b sticky; ln -s $DIR a/b/dir; ln -s $DIR/ticket sticky/ticket; chmod 1777 sticky; chmod 0 a/b a $P2PMR_OUTPUT_DIR/extra`

func TestTaskUser(t *testing.T) {
	t.Parallel()
	for kind, as := range map[string]*syscall.SysProcAttr{"root": nil, "service": asService()} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			n := startGuardedNode(t, as, "--init")
			c := &testCluster{t: t, nodes: []*testNode{n}, ticket: filepath.Join(n.dir, "ticket"), workDir: folderWith(t, map[string]string{"side": "side\n", "sub/leaf": "leaf\n"})}
			c.store(map[string]string{"a": prose(1, 40_000)})
			wantTasksKeptOut(c)
			wantTreesHeld(c)

			c.nodes = append(c.nodes, startGuardedNode(t, as, "--join", c.ticket))
			c.waitSettled()
			wantRunsExchanged(c)
			for _, n := range c.nodes {
				scratch := "/var/tmp/p2pmr-" + n.id
				eventually(t, "the jobs' scratch folders to go", func() bool {
					left, err := os.ReadDir(scratch + "/jobs")
					return err == nil && len(left) == 0
				})
			}
			if code := n.signal(t, syscall.SIGTERM); code != 0 {
				t.Errorf("the node ended with %d", code)
			}
			if _, err := os.Stat("/var/tmp/p2pmr-" + n.id); err == nil {
				t.Error("the scratch folder is left")
			}
		})
	}
}

func (c *testCluster) mapOnce(output, mapper string, flags ...string) result {
	c.t.Helper()
	n := c.nodes[0]
	return c.run(append([]string{"job", "submit", "-i", "/in", "-o", output, "-r", "0", "--attempts", "1", "--mapper", mapper,
		"--env", "DIR=" + n.dir, "--env", fmt.Sprint("NODE=", n.cmd.Process.Pid)}, flags...)...)
}

func wantTasksKeptOut(c *testCluster) {
	t := c.t
	pack := exec.CommandContext(t.Context(), "tar", "cf", "tree.tar", "sub")
	pack.Dir = c.workDir
	resultOf(t, pack).succeeded(t)
	c.mapOnce("/tries", tries, "--file", "side", "--archive", "tree.tar#tree").succeeded(t)
	own, _ := syscall.Getpriority(syscall.PRIO_PROCESS, 0) // 20 less the niceness
	want := fmt.Sprintf("nobody 1 %d 0 0 0 0 1\nside\nleaf\n", min(30-own, 19))
	if got := c.fetch("/tries"); got["part-00000"] != want || got["extra"] != "extra\n" {
		t.Errorf("the task gave %q, want %q and a side output", got, want)
	}
	for mapper, phrase := range map[string]string{
		`ln -s $DIR/ticket $P2PMR_OUTPUT_DIR/x`:                 "no plain file",
		`rmdir $P2PMR_OUTPUT_DIR; ln -s $DIR $P2PMR_OUTPUT_DIR`: "no longer a folder",
		`rmdir $P2PMR_OUTPUT_DIR; mkfifo $P2PMR_OUTPUT_DIR`:     "no longer a folder",
	} {
		c.mapOnce("/link", mapper).failedWith(t, phrase)
	}
}

// wantTreesHeld checks that processes of other sessions are counted, paused and killed, with no cgroup to help.
func wantTreesHeld(c *testCluster) {
	t := c.t
	c.mapOnce("/hog", hog, "--memory", "64M").failedWith(t, "raise --memory")

	shared := `x=$(head -c 15000000 /dev/zero | tr '\0' a); for i in $(seq 20); do (sleep 1; :) & done; wait`
	c.mapOnce("/forks", shared, "--memory", "128M").succeeded(t) // pages that forks have in common count once

	// Task 0 crowds task 1 on one core, until that has seen it paused.
	crowd := `cd ` + openFolder(t) + `; taskset -cp $(taskset -cp $$ | grep -o '[0-9]*$') $$ >/dev/null; case $P2PMR_TASK in ` +
		`0) echo $$ >greedy; for i in $(seq 8); do until [ -e seen ]; do :; done & done; wait;; ` +
		`1) until [ "$state" = T ]; do [ -s greedy ] && read pid <greedy && read _ _ state _ </proc/$pid/stat; done; touch seen;; esac`
	if *awaitPause {
		c.mapOnce("/crowd", crowd, "--cpus", "0.5", "--split-size", "25000").succeeded(t)
	}

	// Only the node is left to end what a killed worker has started.
	stray := filepath.Join(openFolder(t), "stray")
	c.mapOnce("/stray", "setsid env -i sleep 200 & echo $! >"+stray+"; kill -9 $PPID; wait").failedWith(t, "worker process ended")
	awaitEnded(t, textOf(t, stray))
}

// wantRunsExchanged holds mappers until there are more than one node can run, so that both have runs.
func wantRunsExchanged(c *testCluster) {
	t := c.t
	g := gate{t, openFolder(t)}
	flags := []string{"--reducer", "uniq -c", "-r", "2", "--split-size", "10000"}
	id := c.submit("/sorted", append(flags, "--mapper", g.before("cat"))...)
	g.await(3)
	g.open()
	c.wantOutput(id, c.calm(append(flags, "--mapper", "cat")...))
	c.must("job", "wait", c.submit("/counted", "wordcount", "--profile"))
	if listed := c.must("fs", "ls", "/counted/_profile"); !strings.Contains(listed, ".cpu.pprof") {
		t.Errorf("the profiles are %q", listed)
	}
}

func TestTaskUserRunsGoJobs(t *testing.T) {
	t.Parallel()
	n := startGuardedNode(t, asService(), "--init", "--scratch", filepath.Join(openFolder(t), "new"))
	c := &testCluster{t: t, nodes: []*testNode{n}, ticket: filepath.Join(n.dir, "ticket"), workDir: filepath.Dir(builtJob(t, lengthsJob(t)))}
	c.store(map[string]string{"a": prose(2, 10_000)})
	c.wantOutput(c.submit("/out", "./job", "-r", "1"), c.calm("./job", "-r", "1"))
}

func TestTaskUserRefusals(t *testing.T) {
	t.Parallel()
	open := openFolder(t)
	founder := startNode(t, filepath.Join(open, "founder"), "--init")
	ticket, err := os.ReadFile(filepath.Join(founder.dir, "ticket"))
	public, loose := filepath.Join(open, "public"), filepath.Join(open, "loose")
	if err := errors.Join(err, os.WriteFile(public, ticket, 0o600), os.Chmod(public, 0o644), os.Mkdir(loose, 0o700), os.Chmod(loose, 0o777)); err != nil {
		t.Fatal(err)
	}
	weak := asService()
	weak.AmbientCaps = weak.AmbientCaps[3:]
	for i, c := range []struct {
		as     *syscall.SysProcAttr
		args   []string
		code   int
		phrase string
	}{
		{nil, []string{""}, 2, "is empty"},
		{nil, []string{"no-such-user"}, 2, "useradd"},
		{nil, []string{"4294967295:5"}, 2, "no such user"},
		{nil, []string{"nobody:x"}, 2, "not a number"},
		{nil, []string{"root"}, 2, "that is root"},
		{nil, []string{"nobody:0"}, 2, "its group"},
		{asService(), []string{fmt.Sprint(serviceID, ":5")}, 2, "node's own user"},
		{weak, []string{"nobody"}, 2, "lacks CAP_SETUID, CAP_SETGID, CAP_KILL;"},
		{nil, []string{"nobody", "--join", strings.TrimSpace(string(ticket))}, 2, "a ticket file"},
		{nil, []string{"nobody", "--join", public}, 1, "chmod go= " + public},
		{nil, []string{"nobody", "--init", "--scratch", filepath.Join(founder.dir, "within")}, 1, "cannot reach the scratch folder"},
		{nil, []string{"nobody", "--init", "--scratch", loose}, 1, "may change " + loose},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		cmd := exec.CommandContext(ctx, binary, append([]string{"node", "--dir", filepath.Join(open, fmt.Sprint(i)), "--task-user"}, c.args...)...)
		cmd.SysProcAttr = c.as
		resultOf(t, cmd).refused(t, c.code, c.phrase)
		cancel()
	}
}
