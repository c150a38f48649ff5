package tests

import (
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// partsEndToEnd joins the parts among an output's files.
func partsEndToEnd(files map[string]string) string {
	var all strings.Builder
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasPrefix(name, "part-") {
			all.WriteString(files[name])
		}
	}
	return all.String()
}

func TestTheSortBenchmarkGivesTheSameBytesHoweverItIsSplit(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	generated := c.run("run", "teragen", "5000", "-o", "in")
	generated.succeeded(t)
	rows := partsEndToEnd(filesIn(t, filepath.Join(c.workDir, "in")))
	var records []string
	for at := 0; at < len(rows); at += 100 {
		records = append(records, rows[at:at+100])
	}
	slices.Sort(records)
	sorted := c.calm("terasort", "-r", "3")
	if len(records) != 5000 || partsEndToEnd(sorted) != strings.Join(records, "") {
		t.Fatalf("terasort has not sorted the %d records", len(records))
	}

	c.must("job", "submit", "teragen", "5000", "--split-size", "77777", "-o", "/in")
	if parts := c.fetch("/in"); len(parts) < 5 || partsEndToEnd(parts) != rows {
		t.Errorf("teragen makes other bytes in the parts %v", sizesOf(parts))
	}
	c.must("job", "submit", "terasort", "-r", "3", "--split-size", "33333", "-i", "/in", "-o", "/sorted")
	if parts := c.fetch("/sorted"); partsEndToEnd(parts) != partsEndToEnd(sorted) {
		t.Errorf("terasort makes other bytes in the parts %v", sizesOf(parts))
	}
	validated := c.run("job", "submit", "teravalidate", "--split-size", "55555", "-i", "/sorted", "-o", "/verdict")
	validated.succeeded(t)
	_, sum, counted := strings.Cut(generated.stderr, "tera/checksum = ")
	sum = sum[:strings.Index(sum, "\n")+1] // remarks on slow tasks may follow
	if verdict := partsEndToEnd(c.fetch("/verdict")); !counted || !strings.Contains(validated.stderr, sum) || !strings.HasPrefix(verdict, "records\t5000\nchecksum\t") {
		t.Errorf("teravalidate wrote %q and said %q, and the checksum should be %s", verdict, validated.stderr, sum)
	}

	c.run("run", "teravalidate", "-i", "in", "--split-size", "33333").refused(t, 1, "in/part-00000 is out of order at byte 200")
	c.run("run", "teragen", "many").refused(t, 2, `"many"`)
	c.run("run", "teragen", "5", "-i", "in").refused(t, 2, "reads no input")
	c.run("run", "terasort").refused(t, 2, "has no input")
}

func TestProfilesAreLeftForPprof(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.run("run", "teragen", "1", "--profile").refused(t, 2, "--profile", "--output")
	for _, job := range []struct {
		command []string
		output  string
		files   int
		one     string
	}{
		{[]string{"run", "teragen", "1", "-o", "here"}, "here", 2, "run"},
		// Of 17 tasks, every second one is profiled.
		{[]string{"job", "submit", "teragen", "17", "--split-size", "100", "-o", "file:there"}, "there", 18, "map-00016"},
	} {
		r := c.run(append(job.command, "--profile")...)
		r.succeeded(t)
		dir := filepath.Join(c.workDir, job.output, "_profile")
		if files := filesIn(t, dir); len(files) != job.files || !strings.Contains(r.stderr, job.output+"/_profile") {
			t.Errorf("%s left %v and said %q", job.command, sizesOf(files), r.stderr)
		}
		for kind, want := range map[string]string{".cpu.pprof": "cpu/nanoseconds", ".mem.pprof": "alloc_space/bytes"} {
			read := resultOf(t, exec.CommandContext(t.Context(), "go", "tool", "pprof", "-raw", filepath.Join(dir, job.one+kind)))
			if !strings.Contains(read.succeeded(t), want) {
				t.Errorf("%s has no samples of %s", job.one+kind, want)
			}
		}
	}
}
