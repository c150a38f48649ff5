package tests

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

var fullSize = flag.Bool("full-size", false, "run the tests of bounded memory with 2 GiB under one key, 100,000 tasks, and queries of 700 MB")

func sized(small, full int) int {
	if *fullSize {
		return full
	}
	return small
}

// peaks runs a command with no time limit, and gives the peak memory of it and of each process below it.
func (c *testCluster) peaks(args ...string) (result, []rig.Peak) {
	c.t.Helper()
	cmd := exec.CommandContext(c.t.Context(), binary, args...)
	cmd.Dir, cmd.Env = c.workDir, c.command().Env
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	roots := map[string]int{"command": cmd.Process.Pid}
	for i, n := range c.nodes {
		roots[fmt.Sprint("node", i)] = n.cmd.Process.Pid
	}
	stop := rig.WatchMemory(roots)
	_ = cmd.Wait() // the result has the status
	peaks := stop()
	c.t.Logf("%.60s took %v: %.600s", strings.Join(args, " "), time.Since(began), fmt.Sprint(peaks))
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, peaks
}

// noCluster is a folder with files, for `run`.
func noCluster(t *testing.T, files map[string]string) *testCluster {
	return &testCluster{t: t, workDir: folderWith(t, files)}
}

func wantWithin(t *testing.T, peaks []rig.Peak, budget int64) {
	t.Helper()
	if len(peaks) == 0 {
		t.Skip("this system does not show the memory of processes")
	}
	if i := slices.IndexFunc(peaks, func(p rig.Peak) bool { return p.Anonymous > budget }); i >= 0 {
		t.Errorf("%v is past %d MiB", peaks[i], budget/mib)
	}
}

const oneKeyJob = `package main

import "github.com/p2pmr/p2pmr/api/mr"

func main() {
	mr.Main(func(j *mr.Job) {
		count, size := mr.Param(j, "count", 0), mr.Param(j, "size", 0)
		values := mr.Map(mr.Lines(j.Input()), func(_ int64, _ []byte, out *mr.Out[string, []byte]) {
			value := make([]byte, size)
			for range count {
				out.Emit("hot", value)
			}
		})
		mr.Reduce(values, func(key string, values *mr.Values[[]byte], out *mr.Out[string, int]) {
			bytes := 0
			for value := range values.All() {
				bytes += len(value)
			}
			out.Emit(key, bytes)
		}).Write(j.Output())
	})
}
`

func TestOneKeyStreamsWithinTheBudget(t *testing.T) {
	t.Parallel()
	const budget = 64 * mib
	total := sized(192*mib, 2048*mib)
	c := noCluster(t, map[string]string{"in": "x\n"})
	job := builtJob(t, goJob(t, oneKeyJob))
	emit := func(size int) []string {
		return []string{job, "-D", fmt.Sprint("count=", total/size), "-D", fmt.Sprint("size=", size)}
	}
	line := "hot\t" + strings.Repeat("v", 1019)
	for want, args := range map[string][][]string{
		fmt.Sprint(total):          {{"--mapper", fmt.Sprintf("yes '%s' | head -c %d", line, total), "--reducer", "wc -c"}},
		fmt.Sprint("hot\t", total): {emit(1024), emit(2 * mib)},
	} {
		for _, args := range args {
			r, peaks := c.peaks(slices.Concat([]string{"run", "-i", "in", "-r", "1", "--memory", "64MiB"}, args)...)
			if got := strings.TrimSpace(r.succeeded(t)); got != want {
				t.Errorf("%.50s gives %q, want %q", args, got, want)
			}
			wantWithin(t, peaks, budget)
		}
	}
	r, _ := c.peaks("run", job, "-i", "in", "--memory", "64MiB", "--attempts", "1", "-D", "count=1", "-D", fmt.Sprint("size=", 20*mib))
	r.failedWith(t, "on in at byte 0", "a record of 20.0 MiB", "--memory")
}

func TestEndlessLinesFailWithinTheBudget(t *testing.T) {
	t.Parallel()
	c := noCluster(t, map[string]string{"short": "x\n", "endless": "first\n" + strings.Repeat("x", mib)})
	if err := os.Truncate(filepath.Join(c.workDir, "endless"), 8<<30); err != nil { // a hole, which takes no disk
		t.Fatal(err)
	}
	r, peaks := c.peaks("run", "sort", "-r", "1", "-i", "endless", "--memory", "64MiB", "--cpus", fmt.Sprint(runtime.GOMAXPROCS(0)))
	r.failedWith(t, "endless", "more than 16 MiB at byte 6", "--memory")
	wantWithin(t, peaks, 64*mib)
	r, peaks = c.peaks("run", "--mapper", `yes | tr -d '\n'`, "-i", "short", "--memory", "64MiB", "--attempts", "1")
	r.failedWith(t, "short", "more than 16 MiB")
	wantWithin(t, peaks, 64*mib)
}

func TestThousandsOfPartitionsInLittleMemory(t *testing.T) {
	t.Parallel()
	text := prose(1, 12*mib)
	c := noCluster(t, map[string]string{"in": text})
	r, peaks := c.peaks("run", "sort", "-i", "in", "--memory", "64MiB", "--split-size", "64MiB", "-r", "2500")
	if want := strings.Join(slices.Sorted(strings.Lines(text)), ""); r.succeeded(t) != want {
		t.Error("the lines are not sorted")
	}
	wantWithin(t, peaks, 64*mib*int64(runtime.GOMAXPROCS(0)))
}

func TestJobOfManyTasks(t *testing.T) {
	t.Parallel()
	const perTask = "one two one\n"
	tasks := sized(1000, 100_000)
	want := []string{fmt.Sprintf("one\t%d\n", 2*tasks), fmt.Sprintf("two\t%d\n", tasks)}
	job := []string{"wordcount", "-r", "4", "--split-size", fmt.Sprint(len(perTask)), "--memory", "64MiB"}
	for _, nodes := range []int{3, 0} {
		t.Run(fmt.Sprint(nodes, "nodes"), func(t *testing.T) {
			t.Parallel()
			files := map[string]string{"in": strings.Repeat(perTask, tasks)}
			c, args := noCluster(t, files), []string{"run", "-i", "in"}
			if nodes > 0 {
				c, args = startCluster(t, nodes), []string{"job", "submit", "-i", "/in", "-o", "/out"}
				c.store(files)
			}
			r, peaks := c.peaks(append(args, job...)...)
			got := r.succeeded(t)
			if nodes > 0 {
				got = c.must("fs", "cat", "/out/part-*")
				c.wantNoScratch()
			}
			if !slices.Equal(slices.Sorted(strings.Lines(got)), want) {
				t.Errorf("got %q, want %q", got, want)
			}
			wantWithin(t, peaks, int64(sized(256, 1024))*mib)
			if i := slices.IndexFunc(peaks, func(p rig.Peak) bool { return p.Files > 900 }); i >= 0 {
				t.Errorf("%v has a file open for each task", peaks[i])
			}
		})
	}
}

func TestPartitionTooLargeForAnyDiskFailsWithItsSize(t *testing.T) {
	t.Parallel()
	c := startOnSmallDisks(t, 2)
	c.store(map[string]string{"a": "a\n", "b": "b\n"})
	// Each node has room for the output of one map, and not for both.
	g := newGate(t)
	mapper := g.before(fmt.Sprintf("yes 'hot\t%s' | head -c %d", strings.Repeat("v", 1019), 100*mib))
	id := c.submit("/out", "--mapper", mapper, "--reducer", "wc -c", "-r", "1", "--split-size", "2", "--cpus", fmt.Sprint(runtime.GOMAXPROCS(0)), "--no-twins")
	g.await(2)
	g.open()
	c.run("job", "wait", id).failedWith(t, "reduce task 0 failed 4 times", "partition 0, of 20", "MiB, does not fit the scratch disk")
	c.wantNoScratch()
	c.must("job", "submit", "wordcount", "-i", "/in", "-o", "/after")
}
