package tests

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func exampleJob(name string) string { return filepath.Join(checkout, "docs/examples", name) }

func TestGraphsWriteOnAClusterWhatRunWrites(t *testing.T) {
	t.Parallel()
	var users, orders, links strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&users, "%d\tuser%d\tcountry%d\n", i, i, i%7)
		fmt.Fprintf(&orders, "%d\t%d\t%d\n", i*i%3100, i*7919%1000, i)
		fmt.Fprintf(&links, "%d\t%d\n", i%500, i*i%700)
	}
	inputs := map[string]string{"users": users.String(), "orders": orders.String(), "links": links.String()}
	dir, c := folderWith(t, inputs), startCluster(t, 3)
	for name := range inputs {
		c.must("fs", "put", filepath.Join(dir, name), "/"+name)
	}
	for name, flags := range map[string][]string{
		"join":     {"-i", "users=users", "-i", "orders=orders", "-r", "3"},
		"pagerank": {"-i", "links", "-D", "rounds=2", "-r", "2"},
	} {
		job := append([]string{exampleJob(name), "-o", name}, flags...)
		p2pmr(t, dir, append([]string{"run"}, job...)...).succeeded(t)
		c.must(append([]string{"job", "submit", "--split-size", "20KiB"}, job...)...)
		want, got := filesIn(t, filepath.Join(dir, name)), c.fetch("/"+name)
		if len(want) < 3 || !maps.Equal(got, want) {
			t.Errorf("%s wrote %v on the cluster, and %v in run", name, sizesOf(got), sizesOf(want))
		}
	}
	join := exampleJob("join")
	p2pmr(t, dir, "run", join, "-i", "users=users", "-o", "x").refused(t, 2, "-i orders=PATH")
	p2pmr(t, dir, "run", join, "-i", "users=users", "-i", "orders=orders").refused(t, 1, "--output")
}

func TestNewWritesWorkingJobs(t *testing.T) {
	t.Parallel()
	for language, job := range map[string]struct{ test, run []string }{
		"go":     {[]string{"go", "test", "."}, []string{"."}},
		"python": {[]string{"python3", "-m", "unittest"}, []string{"--mapper", "./job.py map", "--reducer", "./job.py reduce"}},
	} {
		t.Run(language, func(t *testing.T) {
			if _, err := exec.LookPath(job.test[0]); err != nil {
				t.Skip(err)
			}
			dir := folderWith(t, map[string]string{"in": "a b\na\n"})
			p2pmr(t, dir, "new", language, "job").succeeded(t)
			p2pmr(t, dir, "new", language, "job").refused(t, 1, "not empty")
			test := exec.CommandContext(t.Context(), job.test[0], job.test[1:]...)
			test.Dir = filepath.Join(dir, "job")
			resultOf(t, test).succeeded(t)
			if got := p2pmr(t, test.Dir, append([]string{"run", "-i", "../in"}, job.run...)...).succeeded(t); got != "a\t2\nb\t1\n" {
				t.Errorf("the job wrote %q", got)
			}
		})
	}
}
