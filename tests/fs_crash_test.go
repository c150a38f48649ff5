package tests

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api"
)

// trapped starts a line of `p2pmr fs`, and waits until it has died or frozen at point.
func (c *testCluster) trapped(line, point, action string) *exec.Cmd {
	c.t.Helper()
	cmd := c.command(append([]string{"fs"}, strings.Fields(line)...)...)
	trap := armCommand(c.t, cmd, point, action)
	cmd.Stderr = &strings.Builder{}
	if err := cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	if action == dies {
		if cmd.Wait() == nil || !trap.sprung() {
			c.t.Fatalf("%s did not die at %s: %s", line, point, cmd.Stderr)
		}
		return cmd
	}
	awaitFrozen(c.t, cmd)
	return cmd
}

// thaw lets a frozen command finish, and returns its stderr and whether it succeeded.
func thaw(cmd *exec.Cmd) (string, bool) {
	ok := cmd.Process.Signal(syscall.SIGCONT) == nil && cmd.Wait() == nil
	return fmt.Sprint(cmd.Stderr), ok
}

// hurry has the nodes' janitors count step as passed, again and again, until holds does.
func (c *testCluster) hurry(step time.Duration, what string, holds func() bool) {
	c.t.Helper()
	eventually(c.t, what, func() bool {
		for _, n := range c.nodes {
			text, _ := os.ReadFile(filepath.Join(n.dir+".crash", "skipped"))
			skipped, _ := time.ParseDuration(string(text))
			n.arm(c.t, "skipped", (skipped + step).String())
		}
		time.Sleep(200 * time.Millisecond)
		return holds()
	})
}

// holdsBlocks returns a condition: that the nodes hold exactly so many bytes of blocks.
func (c *testCluster) holdsBlocks(bytes int) func() bool {
	return func() bool { return decodeJSON[api.Space](c.t, c.must("fs", "df", "--json")).Used == int64(bytes) }
}

func (c *testCluster) wantText(path, want string) {
	c.t.Helper()
	if got := c.must("fs", "cat", path); got != want {
		c.t.Fatalf("%s has %d bytes, which are not the %d expected", path, len(got), len(want))
	}
}

// Writers and a job stall with their blocks stored, while those of a dead writer are collected.
func TestStalledWritersPublishWholeFilesOrFail(t *testing.T) {
	t.Parallel()
	c, text := startCluster(t, 1, "--cpus", "1"), numberedLines(100<<10)
	c.store(map[string]string{"a": text, "b": text})

	// One task has stored its part, which has no name yet, when the other waits.
	g, first := newGate(t), filepath.Join(t.TempDir(), "first")
	id := c.submit("/out", "-r", "0", "--split-size", fmt.Sprint(len(text)), "--mapper", "mkdir "+first+" || { "+g.before("true")+"; }; cat")
	g.await(1)
	late := map[string]*exec.Cmd{
		"put":    c.trapped("put in/a /late", "write.after-seal", freeze),
		"append": c.trapped("append in/a /in/b", "rewrite.before-commit", freeze),
	}
	c.trapped("put in/a /dead", "write.after-seal", dies)
	c.hurry(time.Minute, "the blocks of the three writers to go", c.holdsBlocks(3*len(text)))
	for name, cmd := range late {
		if stderr, ok := thaw(cmd); ok || !strings.Contains(stderr, "given up") {
			t.Errorf("%s woke without its blocks, and said %q", name, stderr)
		}
	}
	c.fs("stat /late").refused(t, 1, "does not exist")
	c.wantText("/in/b", text)
	g.open()
	c.wantOutput(id, map[string]string{"part-00000": text, "part-00001": text, "_SUCCESS": ""})
}

func TestAppendAndConcatSurviveCrashesRacesAndCollection(t *testing.T) {
	t.Parallel()
	c, a, b := startCluster(t, 3), prose(1, 40<<10), prose(2, 40<<10)
	c.store(map[string]string{"a": a, "b": b, "log": ""}, "--block-size", "16KiB")
	want := ""
	for _, point := range []string{"write.before-seal", "write.after-seal", "rewrite.before-commit", "rewrite.after-commit"} {
		c.trapped("append in/a /in/log", point, dies)
		if point == "rewrite.after-commit" {
			want += a
		}
		c.wantText("/in/log", want)
	}

	// One append is overtaken by another, and by the death of a holder.
	slow := c.trapped("append in/a /in/log", "rewrite.before-commit", freeze)
	holder := c.nodes[1].arm(t, "block.before-seal", dies)
	c.fs("append in/b /in/log").succeeded(t)
	if stderr, ok := thaw(slow); !ok || !holder.sprung() {
		t.Fatalf("the slower append said %q; the holder died: %v", stderr, holder.sprung())
	}
	c.restart(1)
	want += b + a

	for _, line := range []string{"concat /in/log /in/a /in/b", "truncate 50K /in/log"} {
		c.trapped(line, "rewrite.before-commit", dies)
		c.wantText("/in/{a,b,log}", a+b+want)
	}
	c.trapped("concat /in/log /in/a /in/b", "rewrite.after-commit", dies)
	want += a + b
	c.fs("expunge /in/a /in/b").succeeded(t)
	c.hurry(time.Minute, "all blocks to go but three copies of the file's", c.holdsBlocks(3*len(want)))
	c.wantText("/in/*", want)
}

func TestATreeIsWholeInItsPlaceOrInTheTrashOrGone(t *testing.T) {
	t.Parallel()
	c, files := startCluster(t, 1), map[string]string{"z/large": numberedLines(100 << 10)}
	for i := range 1600 { // several batches of the purge
		files[fmt.Sprint("f", i)] = fmt.Sprintln(i)
	}
	c.store(files)
	inTrash := func() bool { return c.must("fs", "trash") != "" }
	for _, step := range []struct {
		line, point string
		trashed     bool
	}{
		{"rm -r /in", "remove.before-commit", false},
		{"rm -r /in", "remove.after-commit", true},
		{"restore /in", "restore.before-commit", true},
		{"restore /in", "restore.after-commit", false},
	} {
		c.trapped(step.line, step.point, dies)
		if inTrash() != step.trashed || (c.fs("stat /in").code != 0) != step.trashed {
			t.Fatalf("after a crash at %s, the tree is not in exactly one place", step.point)
		}
	}

	// Neither a date in the past nor a node's crash while it counts time empties the trash.
	node := c.nodes[0]
	c.must("fs", "touch", "-t", "2001-01-01", "/in")
	ageing := node.arm(t, "trash.after-ageing", dies)
	c.run("fs", "rm", "-r", "/in") // the node may die before it answers
	eventually(t, "the node to die as it ages the trash", ageing.sprung)
	c.restart(0)
	c.must("fs", "restore", "/in")
	if !maps.Equal(c.fetch("/in"), files) {
		t.Fatal("the tree did not come back whole")
	}

	// A restore has found the tree in the trash when the purge begins, and the node dies in that.
	c.must("fs", "rm", "-r", "/in")
	restore, purging := c.trapped("restore /in", "restore.before-commit", freeze), node.arm(t, "purge.between-batches", dies)
	c.hurry(3*time.Hour, "the node to die in the purge", purging.sprung)
	c.restart(0)
	if stderr, ok := thaw(restore); ok || !strings.Contains(stderr, "no longer in the trash") {
		t.Errorf("the restore said %q", stderr)
	}
	eventually(t, "the purge to resume and the blocks to go", c.holdsBlocks(0))
	if inTrash() || c.must("fs", "ls") != "" {
		t.Error("part of the tree is left")
	}
}
