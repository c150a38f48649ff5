package tests

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// watched starts a command, and returns a function that reads all that it has printed so far.
func watched(t *testing.T, cmd *exec.Cmd) (printed func() string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "printed"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	cmd.Stdout, cmd.Stderr = file, file
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return func() string {
		text, _ := os.ReadFile(file.Name())
		return string(text)
	}
}

func awaitText(t *testing.T, printed func() string, text string) {
	t.Helper()
	eventually(t, fmt.Sprintf("%q to be printed", text), func() bool { return strings.Contains(printed(), text) })
}

func TestRunOnATerminalShowsBarsAndLiveTamedLogs(t *testing.T) {
	t.Parallel()
	if err := exec.CommandContext(t.Context(), "script", "-qec", "true", os.DevNull).Run(); err != nil {
		t.Skip("needs the script command of util-linux")
	}
	g := newGate(t)
	cmd := exec.CommandContext(t.Context(), "script", "-qefc", `"$BINARY" run --mapper "$MAPPER" -i in -o out`, os.DevNull)
	cmd.Dir = folderWith(t, map[string]string{"in": "a\n"})
	cmd.Env = append(os.Environ(), "TERM=xterm", "BINARY="+binary, `MAPPER=printf 'early\033[2J\n' >&2; `+g.before("echo late >&2; cat"))
	printed := watched(t, cmd)
	awaitText(t, printed, `early\x1b[2J`)
	awaitText(t, printed, "map [")
	g.open()
	if err, all := cmd.Wait(), printed(); err != nil || strings.Contains(all, "\x1b[2J") || strings.Count(all, "early") != 1 || strings.Count(all, "late") != 1 {
		t.Errorf("the run ended with %v, and printed %q", err, all)
	}
}

func TestRunReports(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, map[string]string{"small": "a b\n", "skewed": strings.Repeat("h\x1bot\n", 30_000) + prose(1, 50_000)})
	if r := p2pmr(t, dir, "run", "wordcount", "-i", "file:small"); r.stdout != "a\t1\nb\t1\n" || strings.Contains(r.stderr, "hot key") {
		t.Errorf("a tiny job gives %+v", r)
	}
	if r := p2pmr(t, dir, "run", "--reducer", "uniq", "-r", "2", "-i", "skewed", "-o", "file:out"); !strings.Contains(r.stderr, `hot key: "h\x1bot" has 9`) || r.stdout != "" {
		t.Errorf("a skewed job gives %+v", r)
	}
	if r := p2pmr(t, dir, "run", "cat", "-i", "small", "--cpus", "100000"); r.stdout != "a b\n" || !strings.Contains(r.stderr, "one at a time") {
		t.Errorf("a task larger than the machine gives %+v", r)
	}
	// Four attempts show a line once as it comes, and the error may end with it again.
	r := p2pmr(t, dir, "run", "--mapper", "seq -f line%g 30 >&2; exit 3", "-i", "small")
	if r.code != 1 || strings.Count(r.stderr, "line1\n") != 1 || !strings.HasSuffix(r.stderr, "| line30\n") || strings.Count(r.stderr, "line30\n") > 2 {
		t.Errorf("a failing job gives %+v", r)
	}

	planned := decodeJSON[api.Plan](t, p2pmr(t, dir, "run", "wordcount", "-i", "small", "-o", "dry", "-r", "3", "--split-size", "2", "--dry-run", "--json").succeeded(t))
	if s := planned.Stages; len(s) != 2 || s[1].Tasks != 3 || len(s[0].Splits) != 2 || s[0].Splits[1][0] != (api.Piece{Path: "small", Start: 2, End: 4}) {
		t.Errorf("the plan is %+v", planned)
	}
	if left, _ := os.ReadDir(dir); len(left) != 3 {
		t.Errorf("the folder holds %v", left)
	}
	p2pmr(t, dir, "run", "wordcount", "-i", "small", "-o", "out", "--dry-run").refused(t, 1, "already exists")
}

func TestLogsAreFollowedThroughATakeoverAndOutliveARestart(t *testing.T) {
	t.Parallel()
	c, g := startCluster(t, 3, "--cpus", "1"), newGate(t)
	c.store(map[string]string{"text": "a\nb\nc\n"})
	id := c.submit("/out", "--split-size", "2", "--no-twins", "--mapper", `echo "early $$" >&2; `+g.before(`echo "late $$" >&2; cat`))
	follower := c.command("job", "logs", "-f", id)
	printed := watched(t, follower)
	eventually(t, "three running tasks' lines", func() bool { return strings.Count(printed(), "early") == 3 })
	c.kill(c.coordinator(id))
	eventually(t, "a successor", func() bool { s := c.status(id); return s.Epoch > 1 && s.Stages[0].Running > 0 })
	g.open()
	if err := follower.Wait(); err != nil {
		t.Fatal(err, printed())
	}
	lines := slices.DeleteFunc(strings.Split(printed(), "\n"), func(l string) bool { return !strings.HasPrefix(l, "early") && !strings.HasPrefix(l, "late") })
	if slices.Sort(lines); len(slices.Compact(slices.Clone(lines))) != len(lines) || strings.Count(printed(), "late") != 3 || strings.Count(printed(), "early") < 4 {
		t.Errorf("the follower printed:\n%s", printed())
	}

	for i := range c.nodes {
		c.kill(i)
		c.nodes[i].start(t)
	}
	c.waitSettled()
	if logs := c.must("job", "logs", id); logs != printed() || c.status(id).State != api.Succeeded {
		t.Errorf("after a restart the logs are:\n%s", logs)
	}

	// Each node is the first that a third of all submits ask.
	_ = c.nodes[2].cmd.Process.Signal(syscall.SIGSTOP)
	for i := range 3 {
		c.submit(fmt.Sprint("/frozen", i), "cat")
	}
}

func TestKeysAttach(t *testing.T) {
	t.Parallel()
	c, g := startCluster(t, 1), newGate(t)
	c.store(map[string]string{"text": "a\n"})
	job := []string{"--key", "nightly", "--mapper", g.before("cat")}
	ids := make([]string, 4)
	var racers sync.WaitGroup
	for i := range ids {
		racers.Go(func() { ids[i] = c.submit("/out", job...) })
	}
	if racers.Wait(); len(slices.Compact(slices.Clone(ids))) != 1 {
		t.Fatalf("racing submits gave %v", ids)
	}
	c.run("job", "submit", "--key", "nightly", "cat", "-i", "/in", "-o", "/out").refused(t, 1, ids[0], "--key")
	c.must("job", "kill", ids[0])
	g.open()
	second := c.submit("/out", job...)
	c.must("job", "wait", second)
	if third := c.submit("/out", append(job, "--memory", "1GiB")...); second == ids[0] || third != second {
		t.Errorf("the killed job %s was followed by %s and %s", ids[0], second, third)
	}
	for flags, want := range map[string][]string{"--all": {ids[0], second}, "-n1": {second}, "--state=killed,failed": {ids[0]}, "--state=running": nil} {
		var got []string
		for _, s := range decodeJSON[[]api.JobStatus](t, c.must("job", "list", "--json", flags)) {
			got = append(got, s.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("job list %s gives %v, want %v", flags, got, want)
		}
	}
	c.run("job", "list", "--state", "done").refused(t, 2, "succeeded")
}

func TestLocalInputsAndOutputsOnACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.store(map[string]string{"big": prose(1, 300_000), "sub/small": "a b\n", "empty": "", ".hidden": "x\n"})
	want := c.calm("sort", "-r", "2")
	wantLocal := func(name string) {
		t.Helper()
		if got := filesIn(t, filepath.Join(c.workDir, name)); !maps.Equal(got, want) {
			t.Errorf("%s holds %v, want %v", name, sizesOf(got), sizesOf(want))
		}
	}
	submit := []string{"job", "submit", "sort", "-r", "2", "--split-size", "100KiB"}
	if plan := c.must(append(submit, "-i", "file:in", "-o", "file:a/out", "--dry-run")...); !strings.Contains(plan, "in/big") || c.must("job", "list", "--json") != "[]\n" {
		t.Errorf("a dry run printed %q, or left a job", plan)
	}
	c.must(append(submit, "-i", "file:in", "-o", "file:a/out")...)
	wantLocal("a/out")
	c.run(append(submit, "-i", "/in", "-o", "file:a/out")...).refused(t, 1, "a/out", "already exists")
	c.run(append(submit, "-i", "file:a/out", "-o", "file:a/out", "--overwrite")...).refused(t, 1, "holds the input")
	c.run(append(submit, "-i", "file:nowhere", "-o", "/out")...).refused(t, 1, "nowhere", "does not exist")
	c.run(append(submit, "-i", "a/out", "-o", "/out")...).refused(t, 1, "file:a/out")

	// A fetch that is killed or finds its folder taken loses nothing.
	id := strings.TrimSpace(c.must(append(submit, "-i", "file:"+c.workDir+"/in/b*", "-i", "/in/sub", "-o", "file:later", "--detach")...))
	wait := c.command("job", "wait", id)
	if trap := armCommand(t, wait, "fetch.before-publish", "kill"); wait.Run() == nil || !trap.sprung() || !c.status(id).Unfetched {
		t.Fatal("the fetch was not cut short, or the result is gone")
	}
	if err := os.Mkdir(filepath.Join(c.workDir, "later"), 0o700); err != nil {
		t.Fatal(err)
	}
	c.run("job", "wait", id).refused(t, 1, "later", "-o FOLDER")
	c.must("job", "wait", id, "-o", "elsewhere")
	wantLocal("elsewhere")
	c.must("job", "wait", id)

	piped := c.command("job", "submit", "wordcount", "-i", "-", "-o", "file:piped")
	piped.Stdin = strings.NewReader("b a b\n")
	if resultOf(t, piped).succeeded(t); filesIn(t, filepath.Join(c.workDir, "piped"))["part-00000"] != "a\t1\nb\t2\n" {
		t.Error("the count of stdin is wrong")
	}
	if names := decodeJSON[[]struct{ Path string }](t, c.must("fs", "ls", "--json", "/")); len(names) != 1 || c.status(id).Unfetched {
		t.Errorf("the cluster keeps %v, or a fetched result", names)
	}
}

func TestListPicksTheNewestOfThousands(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	store := c.dialShards()
	var ended []*servicepb.Status
	var ids []string
	for age := 5000; age > 0; age-- {
		at := time.Now().Add(-time.Duration(age) * 3 * time.Minute)
		id := record.NewID(at)
		ids, ended = append(ids, id.String()), append(ended, &servicepb.Status{Id: id[:], State: servicepb.State_STATE_SUCCEEDED, Finished: at.UnixMilli()})
	}
	for batch := range slices.Chunk(ended, 1000) {
		if err := kv.Update(t.Context(), store, func(tx *kv.Txn) (err error) {
			for _, s := range batch {
				err = errors.Join(err, record.End(tx, &servicepb.Lease{}, s))
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	for flag, newest := range map[string]int{"--state=succeeded": 50, "-n777": 777, "--all": len(ids)} {
		began := time.Now()
		listed := decodeJSON[[]api.JobStatus](t, c.must("job", "list", "--json", flag))
		if !slices.EqualFunc(listed, ids[len(ids)-newest:], func(s api.JobStatus, id string) bool { return s.ID == id }) {
			t.Errorf("job list %s gives %d jobs that are not the newest %d", flag, len(listed), newest)
		}
		t.Log(flag, "took", time.Since(began))
	}
}

func TestStatusIsLiveWithinATask(t *testing.T) {
	t.Parallel()
	c, g := startCluster(t, 1), newGate(t)
	c.store(map[string]string{"text": strings.Repeat("0123456789\n", 400_000), "bad.gz": "\x1f\x8b\x08 is no gzip at all"})
	id := c.submit("/out", "-r", "0", "--split-size", "1GiB", "--max-bad-files", "1", "--mapper", "head -c 2200000 > /dev/null; "+g.before("wc -l"))
	eventually(t, "a task to be half done", func() bool {
		s := c.status(id)
		return s.Stages[0].Done == 0 && s.Stages[0].Fraction > 0.3 && s.Counters["p2pmr"]["input_records"] > 0
	})
	g.open()
	closing := c.run("job", "wait", id).stderr
	if text, s := c.must("job", "status", id), c.status(id); len(s.Skipped) != 1 || s.Counters["p2pmr"]["input_records"] != 400_000 ||
		!strings.Contains(closing, "passed over 1 bad file:\n") || !strings.Contains(text, "bad.gz") {
		t.Errorf("the job closed with %q, and its status is\n%s", closing, text)
	}
}
