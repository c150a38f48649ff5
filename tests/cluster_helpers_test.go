package tests

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api"
)

// prose returns about size bytes of lines of words, of which some are far more common than others.
func prose(seed uint64, size int) string {
	rng := rand.New(rand.NewPCG(seed, 0))
	words := rand.NewZipf(rng, 1.1, 2, 20_000)
	var text strings.Builder
	for text.Len() < size {
		for range rng.IntN(12) {
			fmt.Fprintf(&text, "w%x ", words.Uint64()*2654435761%(1<<20))
		}
		text.WriteString("end\n")
	}
	return text.String()
}

// store puts the same files in the folder "in" of the cluster and of its working folder.
func (c *testCluster) store(files map[string]string, flags ...string) {
	c.t.Helper()
	if err := os.Rename(folderWith(c.t, files), filepath.Join(c.workDir, "in")); err != nil {
		c.t.Fatal(err)
	}
	c.must(slices.Concat([]string{"fs", "put"}, flags, []string{"in", "/in"})...)
}

// fetch returns the files in a folder of the cluster.
func (c *testCluster) fetch(path string) map[string]string {
	c.t.Helper()
	local := filepath.Join(c.t.TempDir(), "fetched")
	c.must("fs", "get", path, local)
	return filesIn(c.t, local)
}

// calm returns what `p2pmr run` writes for a job on "in".
func (c *testCluster) calm(job ...string) map[string]string {
	c.t.Helper()
	output := filepath.Join(c.t.TempDir(), "out")
	c.must(slices.Concat([]string{"run"}, job, []string{"-i", "in", "-o", output})...)
	return filesIn(c.t, output)
}

// submit starts a job on "/in", and returns its ID.
func (c *testCluster) submit(output string, job ...string) string {
	c.t.Helper()
	return strings.TrimSpace(c.must(slices.Concat([]string{"job", "submit", "--detach"}, job, []string{"-i", "/in", "-o", output})...))
}

func (c *testCluster) status(id string) api.JobStatus {
	c.t.Helper()
	return decodeJSON[api.JobStatus](c.t, c.must("job", "status", id, "--json"))
}

// coordinator waits until a node holds a job's lease, and returns its index.
func (c *testCluster) coordinator(id string) (index int) {
	c.t.Helper()
	eventually(c.t, "job "+id+" to have a coordinator", func() bool {
		holder := c.status(id).Coordinator
		index = slices.IndexFunc(c.nodes, func(n *testNode) bool { return n.id == holder })
		return index >= 0
	})
	return index
}

// wantOutput waits for a job, and compares its output with want, byte for byte.
func (c *testCluster) wantOutput(id string, want map[string]string) {
	c.t.Helper()
	c.must("job", "wait", id)
	if got := c.fetch(c.status(id).Output); !maps.Equal(got, want) {
		c.t.Fatalf("job %s wrote %v, which differs from the %v of a calm run", id, sizesOf(got), sizesOf(want))
	}
}

func sizesOf(files map[string]string) map[string]int {
	sizes := map[string]int{}
	for name, text := range files {
		sizes[name] = len(text)
	}
	return sizes
}

// wantNoScratch waits until no running node keeps anything of a job.
func (c *testCluster) wantNoScratch() {
	c.t.Helper()
	eventually(c.t, "the jobs' scratch folders to go", func() bool {
		return !slices.ContainsFunc(c.nodes, func(n *testNode) bool {
			left, err := os.ReadDir(filepath.Join(n.dir, "scratch", "jobs"))
			return n.running() && (err != nil || len(left) > 0)
		})
	})
}

// gate holds a job's scripts at a point that the test chooses.
type gate struct {
	t   *testing.T
	dir string
}

func newGate(t *testing.T) gate { return gate{t, t.TempDir()} }

// before returns command, preceded by a wait for open. Each arrival leaves a file that holds the shell's process ID.
func (g gate) before(command string) string {
	return fmt.Sprintf(`echo $$ > %[1]s/at-$P2PMR_TASK-$$; until [ -e %[1]s/open ]; do sleep 0.05; done; %s`, g.dir, command)
}

// arrivals returns the files that attempts have left.
func (g gate) arrivals() []string {
	names, _ := filepath.Glob(filepath.Join(g.dir, "at-*"))
	return names
}

func (g gate) await(attempts int) {
	g.t.Helper()
	eventually(g.t, fmt.Sprint(attempts, " attempts to reach the gate"), func() bool { return len(g.arrivals()) >= attempts })
}

func (g gate) open() {
	g.t.Helper()
	if err := os.WriteFile(filepath.Join(g.dir, "open"), nil, 0o600); err != nil {
		g.t.Fatal(err)
	}
}

// wantGone waits until the shell of every attempt that reached the gate has ended.
func (g gate) wantGone() {
	g.t.Helper()
	for _, name := range g.arrivals() {
		awaitEnded(g.t, name[strings.LastIndex(name, "-")+1:])
	}
}

// wantHealthy waits until the cluster is settled and every block has its copies, all of them sound.
func (c *testCluster) wantHealthy() {
	c.t.Helper()
	c.must("cluster", "wait")
	if r := c.must("cluster", "fsck", "--verify", "--json"); !decodeJSON[struct{ Healthy bool }](c.t, r).Healthy {
		c.t.Errorf("fsck gives %.2000s", r)
	}
}
