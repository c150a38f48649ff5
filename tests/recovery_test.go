package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/p2pmr/p2pmr/api"
)

// shareTraps returns a folder in which a trap is for whichever node passes its point first.
func (c *testCluster) shareTraps() string {
	dir := c.t.TempDir()
	for _, n := range c.nodes {
		if err := os.Symlink(dir, n.dir+".crash"); err != nil {
			c.t.Fatal(err)
		}
	}
	return dir
}

// stricken waits until some node is dead or frozen, and returns it.
func (c *testCluster) stricken() (victim int) {
	c.t.Helper()
	eventually(c.t, "a node to die or freeze", func() bool {
		victim = slices.IndexFunc(c.nodes, func(n *testNode) bool { return !n.running() || isFrozen(n.cmd.Process.Pid) })
		return victim >= 0
	})
	return victim
}

// A task's working folder is scratch/jobs/JOB/ATTEMPT/work in its node's. pidField filters node.json.
const (
	ownFolder = "../../../../.."
	pidField  = `grep -o '"pid": *[0-9]*' | grep -o '[0-9]*$'`
)

// tally returns command, preceded by a note in file of the task's number, the ID of its node's
// process, and its folder, whose name holds the epoch.
func tally(file, command string) string {
	return fmt.Sprintf(`echo $P2PMR_TASK $(cat %s/node.json | %s) $PWD >> %s; %s`, ownFolder, pidField, file, command)
}

// wantNoRerunBut checks that no task ran twice on nodes other than the one with that process ID.
func wantNoRerunBut(t *testing.T, file string, pid int) {
	t.Helper()
	text, _ := os.ReadFile(file)
	seen := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		if task, node := strings.Fields(line)[0], strings.Fields(line)[1]; node != fmt.Sprint(pid) {
			if seen[task] {
				t.Errorf("task %s ran again, though its node lived:\n%s", task, text)
			}
			seen[task] = true
		}
	}
}

func TestCoordinatorDiesOrFreezesAtEachStep(t *testing.T) {
	t.Parallel()
	for _, action := range []string{dies, freeze} {
		t.Run(action, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 3, "--cpus", "1")
			c.store(map[string]string{"text": prose(1, 120_000)}, "--block-size", "20KiB")
			want, traps := c.calm("--reducer", "uniq -c", "-r", "3"), c.shareTraps()
			for _, point := range []string{"before-create", "after-create", "grant", "before-journal", "after-journal", "before-commit", "after-commit"} {
				arm(t, traps, "job."+point, action)
				maps := filepath.Join(t.TempDir(), "maps")
				id := c.submit("/"+point, "--mapper", tally(maps, "cat"), "--reducer", "uniq -c", "-r", "3", "--split-size", "20KiB", "--no-twins")
				c.wantOutput(id, want)
				victim := c.stricken()
				wantNoRerunBut(t, maps, c.nodes[victim].cmd.Process.Pid)
				if action == dies {
					c.restart(victim)
				} else {
					_ = c.nodes[victim].cmd.Process.Signal(syscall.SIGCONT)
				}
				c.waitSettled()
				c.wantNoScratch() // by now a coordinator that woke has done what it could
				c.wantOutput(id, want)
			}
			if trash := c.must("fs", "trash", "--json"); strings.TrimSpace(trash) != "[]" {
				t.Errorf("an output was named twice: the trash holds %s", trash)
			}
		})
	}
}

func TestJobOutlivesItsClientAndTheNodeThatTookIt(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.store(map[string]string{"text": prose(1, 50_000)})
	job := []string{lengthsJob(t), "-r", "2"}
	arm(t, c.shareTraps(), "job.grant", dies) // before any node has fetched the program
	id := c.submit("/out", job...)
	c.stricken()
	c.wantOutput(id, c.calm(job...))

	submit := c.command(slices.Concat([]string{"job", "submit"}, job, []string{"-i", "/in", "-o", "/abandoned"})...)
	if trap := armCommand(t, submit, "submit.after-files", dies); resultOf(t, submit).code != -1 || !trap.sprung() {
		t.Fatal("the submit did not die halfway")
	}
	if jobs, names := decodeJSON[[]api.JobStatus](t, c.must("job", "list", "--json")), c.must("fs", "ls", "/"); len(jobs) != 1 || strings.Contains(names, "abandoned") {
		t.Errorf("an abandoned submit left the jobs %+v and the files %s", jobs, names)
	}
}

func TestWhatRacesACommit(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.store(map[string]string{"text": "a\n"})
	traps := c.shareTraps()
	for _, race := range []struct {
		name  string
		rival func(id string)
		state api.JobState
		holds string
	}{
		{"kill", func(id string) { c.run("job", "kill", id) }, api.Killed, ""},
		{"rival", func(string) { c.run("job", "submit", "wordcount", "-i", "/in", "-o", "/rival/out") }, api.Failed, "a\t1\n"},
		{"parent", func(string) { c.must("fs", "rm", "-r", "/parent") }, api.Succeeded, "a\n"},
	} {
		c.must("fs", "mkdir", "/"+race.name)
		arm(t, traps, "job.before-commit", freeze)
		g := newGate(t)
		id := c.submit("/"+race.name+"/out", "--mapper", g.before("cat"))
		g.open()
		frozen := c.nodes[c.stricken()]
		race.rival(id)
		_ = frozen.cmd.Process.Signal(syscall.SIGCONT)
		c.run("job", "wait", id)
		c.wantNoScratch()
		s, holds := c.status(id), c.run("fs", "cat", "/"+race.name+"/out/part-*").stdout
		// A successor may get in before the rival does.
		if won := s.State == api.Succeeded && (holds == "a\n" || race.name == "parent"); !won && (s.State != race.state || holds != race.holds) {
			t.Errorf("against a %s the job is %s (%s), and its output holds %q", race.name, s.State, s.Error, holds)
		}
	}
}

func TestJobReadsTheBytesThatItWasGiven(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "--cpus", "1")
	input := map[string]string{}
	for i, name := range []string{"appended", "moved", "overwritten", "removed", "tiny", "truncated"} {
		input[name] = prose(uint64(i), 30_000)
	}
	input["tiny"] = "tiny\n"
	c.store(input, "--block-size", "8KiB")
	want, g := c.calm("sort"), newGate(t)
	c.submit("/blocker", "--mapper", g.before("cat"), "-r", "0")
	g.await(1)
	id := c.submit("/out", "sort", "--cpus", "1")
	c.must("fs", "append", "in/moved", "/in/appended")
	c.must("fs", "append", "in/moved", "/in/tiny")
	c.must("fs", "mv", "/in/moved", "/elsewhere")
	c.must("fs", "put", "-f", "in/tiny", "/in/overwritten")
	c.must("fs", "rm", "/in/removed")
	c.must("fs", "truncate", "100", "/in/truncated")
	g.open()
	c.wantOutput(id, want)

	g = newGate(t)
	c.submit("/blocker2", "--mapper", g.before("cat"), "-r", "0")
	g.await(1)
	id = c.submit("/purged", "sort")
	c.must("fs", "rm", "--skip-trash", "/in/appended")
	g.open()
	if r := c.run("job", "wait", id); r.code != 0 && !strings.Contains(r.stderr, "/in/appended") {
		t.Errorf("a job whose input was purged gave %+v", r)
	}
}

// Each attempt of a map gives other output. Every reducer gets one line from each map, and all must see the same.
func TestReducersAgreeOnAMapThatVaries(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--cpus", "1")
	c.store(map[string]string{"text": prose(1, 60_000)}, "--block-size", "10KiB")
	maps, g := newGate(t), newGate(t)
	const mapper = `cat > /dev/null; for key in $(seq 200); do printf '%s\t%s %s\n' $key $P2PMR_TASK $$; done`
	reducer := fmt.Sprintf(`if [ $P2PMR_TASK -lt 2 ]; then cut -f2; else %s; fi | sort -u`, g.before("cut -f2"))
	id := c.submit("/out", "--mapper", maps.before(mapper), "--reducer", reducer, "-r", "8", "--split-size", "10KiB", "--no-twins")
	maps.await(3) // so that every node has a map to lose
	maps.open()
	g.await(3)
	before := c.status(id).Stages[0].Attempts
	c.kill((c.coordinator(id) + 1) % 3)
	g.open()
	c.must("job", "wait", id)
	parts, s := c.fetch("/out"), c.status(id)
	for name, text := range parts {
		if name != "_SUCCESS" && (text != parts["part-00000"] || strings.Count(text, "\n") != s.Stages[0].Tasks) {
			t.Errorf("%s saw the maps as\n%s\nand the first part as\n%s", name, text, parts["part-00000"])
		}
	}
	if s.Stages[0].Attempts == before || s.Counters["p2pmr"]["shuffle_records"] != int64(200*s.Stages[0].Tasks) {
		t.Errorf("no map ran again, or records counted twice: %+v", s.Progress)
	}
}

func TestStragglerIsOvertakenByItsTwin(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--cpus", "1")
	c.store(map[string]string{"text": prose(1, 60_000)})
	g := newGate(t) // never opened
	mapper := fmt.Sprintf(`if [ $P2PMR_TASK = 0 ] && mkdir %s/first 2> /dev/null; then %s; fi; cat`, g.dir, g.before("true"))
	id := c.submit("/out", "--mapper", mapper, "--split-size", "10KiB", "-r", "2")
	c.wantOutput(id, c.calm("--mapper", "cat", "-r", "2"))
	g.await(1)
	g.wantGone()
}

func TestNodeThatLacksAProgramIsBarred(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--cpus", "1")
	c.store(map[string]string{"text": prose(1, 200_000)})
	lacking := c.nodes[1]
	// The others are slow until it has failed three times, so that they do not finish without it.
	failures := filepath.Join(folderWith(t, map[string]string{"failures": ""}), "failures")
	mapper := fmt.Sprintf(`case $PWD in %s/*) echo >> %s; no-such-interpreter;; *) [ $(wc -l < %[2]s) -ge 3 ] || sleep 1; sleep 0.05; cat;; esac`, lacking.dir, failures)
	id := c.submit("/out", "--mapper", mapper, "--split-size", "5KiB", "--attempts", "2")
	c.wantOutput(id, c.calm("--mapper", "cat"))
	if s := c.status(id); !slices.Equal(s.Barred, []string{lacking.id}) || !strings.Contains(c.must("job", "status", id), lacking.id[len(lacking.id)-8:]+" failed tasks") {
		t.Errorf("barred nodes are %v, want %s", s.Barred, lacking.id)
	}
	id = c.submit("/broken", "--mapper", "exit 9", "--split-size", "5KiB")
	if r, s := c.run("job", "wait", id), c.status(id); r.code != 1 || len(s.Barred) > 0 {
		t.Errorf("a job that is broken everywhere gave %q, and barred %v", r.stderr, s.Barred)
	}
}

func TestJobThatKillsItsNodesIsStopped(t *testing.T) {
	t.Parallel()
	for _, cause := range []string{"task", "coordination"} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 3)
			c.store(map[string]string{"text": "a\n"})
			mapper, rearm := fmt.Sprintf(`kill -9 $(cat %s/node.json | %s); sleep 60`, ownFolder, pidField), func(*testNode) {}
			if cause == "coordination" { // each node has its own trap, so that no successor finds none
				mapper, rearm = "cat", func(n *testNode) { n.arm(t, "job.grant", dies) }
			}
			for _, n := range c.nodes {
				rearm(n)
			}
			id, deaths := c.submit("/out", "--mapper", mapper), 0
			eventually(t, "the job to fail", func() bool {
				for _, n := range c.nodes {
					if !n.running() {
						deaths++
						rearm(n)
						n.start(t) // it may be killed again before it is seen to serve
					}
				}
				r := c.run("job", "status", id, "--json")
				return r.code == 0 && !decodeJSON[api.JobStatus](t, r.stdout).Finished.IsZero()
			})
			c.waitSettled()
			if s := c.status(id); s.State != api.Failed || !strings.Contains(s.Error, "went down") || deaths > 5 {
				t.Errorf("after %d deaths the job is %s: %s", deaths, s.State, s.Error)
			}
		})
	}
}

func TestSameBytesAtAnySplitMemoryAndNodeCount(t *testing.T) {
	t.Parallel()
	input := map[string]string{"a": prose(1, 900_000), "b": prose(2, 300_000)}
	var sorted map[string]string
	for nodes, flags := range map[int][]string{1: {"--split-size", "1GiB", "--memory", "64MiB"}, 2: {"--split-size", "33333"}, 4: {"--split-size", "200KiB"}} {
		c := startCluster(t, nodes)
		if c.store(input, "--block-size", "150KiB"); sorted == nil {
			sorted = c.calm("sort", "-r", "5")
		}
		c.wantOutput(c.submit("/sorted", append([]string{"sort", "-r", "5"}, flags...)...), sorted)
		c.must("job", "wait", c.submit("/copied", append([]string{"cat"}, flags...)...))
		if c.must("fs", "cat", "/copied/part-*") != input["a"]+input["b"] {
			t.Errorf("on %d nodes with %v, the parts of a map-only job differ when joined", nodes, flags)
		}
	}
}

func TestMostMapsReadALocalCopy(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 5, "--cpus", "1")
	c.store(map[string]string{"text": prose(1, 1<<20)}, "--block-size", "8KiB", "--replicas", "2")
	id := c.submit("/out", "wordcount", "--split-size", "8KiB")
	c.must("job", "wait", id)
	s := c.status(id)
	own, maps := s.Counters["p2pmr"], int64(s.Stages[0].Tasks)
	if local := own["node_local_maps"]; local+own["rack_local_maps"]+own["off_rack_maps"] != maps || local < maps*9/10 {
		t.Errorf("of %d maps: %v", maps, own)
	}
}
