package tests

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/p2pmr/p2pmr/api"
)

const rotatedWords = "`p2pmr cluster ticket --rotate` has replaced it"

// background starts a command, and returns the wait for its end.
func background(t *testing.T, cmd *exec.Cmd) func() result {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return func() result {
		_ = cmd.Wait() // the status says how it ended
		return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}
}

// rotationIn returns how often the ticket in a place has been rotated.
func rotationIn(t *testing.T, where string) uint64 {
	t.Helper()
	ticket, err := api.ReadTicket(where)
	if err != nil {
		t.Fatal(err)
	}
	return ticket.Rotation
}

// awaitRotation waits until every node that runs has a rotation in its ticket file.
func (c *testCluster) awaitRotation(number uint64) {
	c.t.Helper()
	for _, n := range c.nodes {
		eventually(c.t, fmt.Sprint(n.dir, " to have rotation ", number), func() bool { return !n.running() || rotationIn(c.t, n.dir) == number })
	}
}

func TestRotationShutsOutTheOldTicketWhileJobsRun(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--http", "127.0.0.1:0")
	c.store(someFiles(3))
	old, oldWeb, g := strings.TrimSpace(c.must("cluster", "ticket")), webOf(t, c.nodes[1]), newGate(t)
	submit := func(where, output string) func() result {
		return background(t, c.command("job", "submit", "--cluster", where, "--mapper", g.before("cat"), "--reducer", "wc -l",
			"-r", "1", "--cpus", "0.1", "--memory", "64MiB", "--attempts", "1", "-i", "/in/f0", "-o", output))
	}
	byFolder, byFile, byWord := submit(c.nodes[2].dir, "/a"), submit(c.ticket, "/b"), submit(old, "/c")
	g.await(3)
	open, err := api.Connect(t.Context(), old)
	if err != nil {
		t.Fatal(err)
	}
	defer open.Close()
	upload := oldWeb.endlessUpload("/cut")

	r := c.run("cluster", "ticket", "--rotate")
	fresh, err := api.ReadTicket(r.succeeded(t))
	if err != nil || fresh.Rotation != 1 || rotationIn(t, c.ticket) != 1 || !strings.Contains(r.stderr, "every node now refuses") {
		t.Fatalf("the new ticket is not printed and saved: %v, %s", err, r.stderr)
	}
	if _, err := open.Jobs(t.Context(), api.JobFilter{}); !errors.Is(err, api.ErrRotated) {
		t.Errorf("a client that was open gets %v", err)
	}
	for _, n := range c.nodes {
		w := webOf(t, n)
		if rotationIn(t, n.dir) != 1 || w.token != fresh.Token() || strings.Contains(n.log(), w.token) {
			t.Errorf("%s has not rewritten its files, or has logged the token", n.dir)
		}
		w.call("GET", "/in", "LISTSTATUS").want(200)
		web{t, w.addr, oldWeb.token}.call("GET", "/in", "LISTSTATUS").want(401)
	}
	if upload() {
		t.Error("an upload that began with the old token was finished")
	}
	c.run("fs", "ls", "/", "--cluster", old).refused(t, 1, rotatedWords, "file named ticket")
	c.run("cluster", "ticket", "--rotate", "--cluster", old).refused(t, 1, rotatedWords)
	c.run("node", "--dir", t.TempDir(), "--join", old).refused(t, 1, rotatedWords)
	if r := byWord(); r.code != 1 || !strings.Contains(r.stderr, rotatedWords) {
		t.Errorf("a wait with the old ticket ends with %+v", r)
	}

	// Two at once, while the jobs go on to write their output.
	first, second := background(t, c.command("cluster", "ticket", "--rotate")), background(t, c.command("cluster", "ticket", "--rotate"))
	g.open()
	for _, wait := range []func() result{first, second, byFolder, byFile} {
		wait().succeeded(t)
	}
	if c.awaitRotation(3); rotationIn(t, c.ticket) != 3 {
		t.Error("the earlier of two rotations wrote the file last")
	}
	eventually(t, "the job whose client was shut out", func() bool { return c.run("fs", "ls", "/c/_SUCCESS").code == 0 })
	c.join()
	c.waitSettled()
}

// endlessUpload begins an upload. Its result ends the body, and reports whether the file was made.
func (w web) endlessUpload(path string) (finish func() bool) {
	w.t.Helper()
	url := w.call("PUT", path, "CREATE").want(307).header.Get("Location")
	body, feed := io.Pipe()
	var answer webAnswer
	var sending sync.WaitGroup
	sending.Go(func() { answer, _ = w.send("PUT", url, body) }) // a cut connection leaves no status
	if _, err := feed.Write(make([]byte, 16<<20)); err != nil { // more than sockets hold, so it has been let in
		w.t.Fatal(err)
	}
	return func() bool {
		_ = feed.Close() // never fails
		sending.Wait()
		return answer.status == http.StatusCreated
	}
}

func TestRotationOutlastsAbsenceAndCrashes(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 4)
	old := strings.TrimSpace(c.must("cluster", "ticket"))
	c.kill(3)
	c.must("cluster", "remove", c.nodes[3].id, "--dead")

	c.kill(2)
	for range 2 {
		if r := c.run("cluster", "ticket", "--rotate"); r.code != 0 || !strings.Contains(r.stderr, "node "+c.nodes[2].name()+" has not confirmed") {
			t.Fatalf("a rotation without a node gives %+v", r)
		}
	}
	for _, n := range c.nodes[2:] {
		n.args = nil // no ticket helps them
	}
	c.restart(2)
	c.awaitRotation(2)
	c.nodes[3].start(t)
	if c.nodes[3].wantRefused(t, "was removed"); rotationIn(t, c.nodes[3].dir) != 0 {
		t.Error("the removed node has learnt the new secret")
	}
	c.waitSettled()

	// The command dies once its change is committed, and a node once it has the secret only in memory.
	c.nodes[1].args = nil
	nodeTrap, cmd := c.nodes[1].arm(t, "rotate.entered", "kill"), c.command("cluster", "ticket", "--rotate")
	commandTrap := armCommand(t, cmd, "members.edited", "kill")
	if r := resultOf(t, cmd); !commandTrap.sprung() {
		t.Fatalf("the command has not crashed: %+v", r)
	}
	c.nodes[1].awaitDeath(t, nodeTrap)
	for _, n := range c.nodes[:3] {
		n.signal(t, syscall.SIGKILL)
	}
	for i := range 3 {
		c.restart(i)
	}
	c.awaitRotation(3)
	c.follow(1)
	c.store(someFiles(1))
	c.run("fs", "ls", "/", "--cluster", old).refused(t, 1, rotatedWords)
}

func TestRotationOfALocalCluster(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "local")
	stopAtExit(t, dir)
	p2pmr(t, "", "cluster", "up", "--dir", dir, "--nodes", "1", "--http", "127.0.0.1:0").succeeded(t)
	p2pmr(t, "", "cluster", "ticket", "--rotate", "--cluster", dir).succeeded(t)
	if node := filepath.Join(dir, "node1"); rotationIn(t, dir) != 1 || tokenIn(t, dir) != tokenIn(t, node) {
		t.Error("the folder keeps its old ticket or token")
	}
	p2pmr(t, "", "cluster", "ticket", "--rotate", "--cluster", filepath.Join(dir, "node1")).succeeded(t)
	p2pmr(t, "", "fs", "mkdir", "/found", "--cluster", dir).succeeded(t)
	if info, err := os.Stat(filepath.Join(dir, api.TicketFile)); err != nil || info.Mode() != 0o600 {
		t.Errorf("the ticket file is missing or not private: %v", err)
	}
}
