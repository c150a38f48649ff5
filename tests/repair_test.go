package tests

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api"
)

type fsckResult struct {
	api.FsckReport
	Files []api.FsckFile
}

// fsck returns what `cluster fsck` finds, whatever its exit status.
func (c *testCluster) fsck(args ...string) fsckResult {
	c.t.Helper()
	return decodeJSON[fsckResult](c.t, c.run(append([]string{"cluster", "fsck", "--json"}, args...)...).stdout)
}

// copies returns the nodes of each block.
func (r fsckResult) copies() map[string][]string {
	nodes := map[string][]string{}
	for _, f := range r.Files {
		for _, b := range f.Blocks {
			nodes[b.ID] = b.Nodes
		}
	}
	return nodes
}

// addNode starts one more node, in a folder beside the others.
func (c *testCluster) addNode(flags ...string) *testNode {
	c.t.Helper()
	dir := filepath.Join(filepath.Dir(c.nodes[0].dir), fmt.Sprint("node", len(c.nodes)))
	c.nodes = append(c.nodes, startNode(c.t, dir, append([]string{"--join", c.ticket}, flags...)...))
	return c.nodes[len(c.nodes)-1]
}

// awaitRepair waits until repair is done, without the nudges that `cluster wait` gives it.
func (c *testCluster) awaitRepair() (r fsckResult) {
	c.t.Helper()
	eventually(c.t, "repair to end", func() bool {
		out := c.run("cluster", "fsck", "--json")
		if out.code != 0 {
			return false
		}
		r = decodeJSON[fsckResult](c.t, out.stdout)
		return r.Healthy && r.Misplaced == 0
	})
	return r
}

// sixInThreeRacks also returns a check that every block has three copies on at least two racks.
func sixInThreeRacks(t *testing.T, flags ...string) (*testCluster, func(fsckResult)) {
	c := startCluster(t, 1, append(flags, "--rack", "r0")...)
	for i := 1; i < 6; i++ {
		c.addNode("--rack", fmt.Sprint("r", i%3))
	}
	c.waitSettled()
	return c, func(r fsckResult) {
		t.Helper()
		for id, nodes := range r.copies() {
			racks := map[int]bool{}
			for _, node := range nodes {
				racks[slices.IndexFunc(c.nodes, func(n *testNode) bool { return n.id == node })%3] = true
			}
			if len(nodes) != 3 || len(racks) < 2 {
				t.Fatalf("block %s is on %v, in %d racks", id, nodes, len(racks))
			}
		}
	}
}

func TestRepairAfterADeathAndAReturn(t *testing.T) {
	t.Parallel()
	c, wantSpread := sixInThreeRacks(t, "--dead-after", "5s")
	text := numberedLines(48 << 20)[:48<<20]
	c.store(map[string]string{"f": text}, "--block-size", "1MiB")
	c.must("fs", "put", "--block-size", "64KiB", folderWith(t, map[string]string{"f": text[:1<<20]}), "/deleted")
	wantSpread(c.awaitRepair())

	c.kill(4)
	c.must("fs", "rm", "-r", "--skip-trash", "/deleted")
	eventually(t, "the node to be declared dead", func() bool {
		return strings.Contains(c.run("cluster", "status", "--json").stdout, `"dead"`)
	})
	declared := time.Now()
	repaired := c.awaitRepair()
	t.Logf("%d blocks had their copies %s after the node was declared dead", repaired.Checked, time.Since(declared))
	wantSpread(repaired)

	c.restart(4)
	eventually(t, "the node to be taken back, and the deleted and surplus copies to go", func() bool {
		var used int64
		for _, n := range decodeJSON[api.ClusterStatus](t, c.must("cluster", "status", "--json")).Nodes {
			if used += n.UsedBytes; n.State != "live" || !n.Reachable {
				return false
			}
		}
		return used == int64(3*len(text))
	})
	wantSpread(c.awaitRepair())
	c.run("fs", "ls", "/deleted").refused(t, 1, "/deleted")
	c.wantText("/in/f", text)
}

func TestRepairMovesASeventhToASeventhNode(t *testing.T) {
	t.Parallel()
	const blocks, blockSize, files = 2000, 1 << 10, 4
	c, wantSpread := sixInThreeRacks(t)
	content := map[string]string{}
	for i := range files {
		content[fmt.Sprint(i)] = numberedLines(blocks / files * blockSize)[:blocks/files*blockSize]
	}
	c.store(content, "--block-size", fmt.Sprint(blockSize))
	before := c.awaitRepair().copies()
	c.addNode("--rack", "r0")
	after, moved, held := c.awaitRepair(), 0, map[string]int{}
	wantSpread(after)
	for id, nodes := range after.copies() {
		for _, node := range nodes {
			if held[node]++; !slices.Contains(before[id], node) {
				moved++
			}
		}
	}
	share, fullest := float64(moved)/(3*blocks), float64(slices.Max(slices.Collect(maps.Values(held))))/(3.0*blocks/7)
	if t.Logf("%.3f of the copies moved, and the fullest node holds %.3f of the mean", share, fullest); share < 0.11 || share > 0.18 || fullest > 1.15 {
		t.Errorf("the nodes hold %v", held)
	}
	if !maps.Equal(c.fetch("/in"), content) {
		t.Error("the files have changed")
	}
}

// Each round moves blocks to or from the last node, by a change of their count.
func TestRepairResumesAfterACrashAtEachStep(t *testing.T) {
	t.Parallel()
	c, text := startCluster(t, 3), numberedLines(2<<20)
	c.store(map[string]string{"f": text}, "--block-size", "64KiB", "--replicas", "1")
	const victim = 2
	rounds := [][2]string{
		{"before-offer", "3"}, {"marked", "1"}, {"before-fetch", "3"}, {"confirmed", "1"},
		{"chunk", "3"}, {"dropped", "1"}, {"after-fetch", "3"}, {"", "1"}, {"after-offer", "3"},
	}
	for _, round := range rounds {
		trap := c.nodes[victim].arm(t, "repair."+round[0], dies)
		c.run("fs", "setrep", round[1], "/in/f") // the node may die before the answer
		if round[0] != "" {
			eventually(t, "a crash at repair."+round[0], trap.sprung)
			c.restart(victim)
		}
		c.wantText("/in/f", text) // while blocks move
		for id, nodes := range c.awaitRepair().copies() {
			if fmt.Sprint(len(nodes)) != round[1] {
				t.Fatalf("after a crash at %s, block %s is on %v", round[0], id, nodes)
			}
		}
	}
	c.wantHealthy()
}

func TestRepairKeepsACopyThatIsWantedAgainDuringAPause(t *testing.T) {
	t.Parallel()
	c, text := startCluster(t, 3), numberedLines(1<<20)
	c.store(map[string]string{"f": text}, "--block-size", "32KiB")
	paused := c.nodes[2]
	paused.arm(t, "repair.confirmed", freeze)
	c.must("fs", "setrep", "1", "/in/f")
	awaitFrozen(t, paused.cmd)
	c.must("fs", "setrep", "3", "/in/f")
	dropped := paused.arm(t, "repair.dropped", dies)
	if err := paused.cmd.Process.Signal(syscall.SIGCONT); err != nil {
		t.Fatal(err)
	}
	if c.wantHealthy(); dropped.disarm() {
		t.Error("the node dropped copies on the strength of old confirmations")
	}
	c.wantText("/in/f", text)
}

// flip changes a byte of every copy of marker in the node's block files, while it runs.
func (n *testNode) flip(t *testing.T, marker string) {
	t.Helper()
	logs, _ := filepath.Glob(filepath.Join(n.dir, "blocks", "*.vlog"))
	flipped := 0
	for _, name := range logs {
		f, err := os.OpenFile(name, os.O_RDWR, 0)
		if err != nil {
			t.Fatal(err)
		}
		start := make([]byte, 16<<20) // the rest of a log is a hole
		_, _ = f.ReadAt(start, 0)
		for at := bytes.Index(start, []byte(marker)); at >= 0 && err == nil; at = bytes.Index(start, []byte(marker)) {
			start[at] ^= 1
			_, err = f.WriteAt(start[at:at+1], int64(at))
			flipped++
		}
		if _ = f.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if flipped == 0 {
		t.Fatalf("the node in %s has no %q", n.dir, marker)
	}
}

func TestRepairHealsFlippedBytesAndReportsLostBlocks(t *testing.T) {
	t.Parallel()
	c, text := startCluster(t, 3), numberedLines(1<<20)
	c.store(map[string]string{"f": text})
	logged := func(phrase string) (count int) {
		for _, n := range c.nodes {
			count += strings.Count(n.log(), phrase)
		}
		return count
	}

	// Every copy is damaged, each in another chunk. Reads find at least one, and fsck the rest.
	for i, n := range c.nodes {
		n.flip(t, fmt.Sprintf("line %d\n", 10_000+30_000*i))
	}
	c.wantText("/in/f", text)
	eventually(t, "a copy that was read to heal", func() bool { return logged("replaced a damaged copy") > 0 })
	c.fsck("--verify")
	for _, n := range c.nodes {
		awaitText(t, n.log, "replaced a damaged copy")
	}
	c.wantHealthy()

	// The same chunk is damaged everywhere.
	for _, n := range c.nodes {
		n.flip(t, "line 50000\n")
	}
	r := c.run("fs", "cat", "/in/f")
	if r.code != 1 || !strings.HasPrefix(text, r.stdout) || !strings.Contains(r.stderr, "damaged") {
		t.Errorf("cat exits with %d after %d bytes: %s", r.code, len(r.stdout), r.stderr)
	}
	if r := c.fsck("--verify"); r.Missing != 1 || len(r.Files[0].Blocks[0].Damaged) != 3 {
		t.Errorf("the damaged copies should stay, but fsck gives %+v", r)
	}
	c.must("fs", "rm", "--skip-trash", "/in/f")

	// Every holder loses its blocks.
	c.must("fs", "put", "in/f", "/precious")
	for i := range c.nodes {
		c.kill(i)
	}
	for _, n := range c.nodes {
		if err := os.RemoveAll(filepath.Join(n.dir, "blocks")); err != nil {
			t.Fatal(err)
		}
		n.start(t)
	}
	eventually(t, "a node to name the lost file", func() bool { return logged("/precious") > 0 })
	if r := c.run("cluster", "fsck"); r.code != 1 || !strings.Contains(r.stdout, "/precious: 1 missing") {
		t.Errorf("fsck exits with %d and prints %s", r.code, r.stdout)
	}
	c.run("cluster", "wait").refused(t, 1, "data is lost")
}

func TestRepairFindsTheBlocksOfANewMember(t *testing.T) {
	t.Parallel()
	c, text := startCluster(t, 3), numberedLines(1<<20)
	c.store(map[string]string{"f": text}, "--block-size", "32KiB", "--replicas", "1")
	c.kill(2)
	if r := c.fsck(); r.Missing == 0 {
		t.Fatalf("fsck gives %+v without a node that has only copies", r.FsckReport)
	}
	if r := c.run("hdfs", "fsck", "/"); r.code != 1 || !strings.HasSuffix(r.stdout, "is CORRUPT\n") {
		t.Errorf("hdfs fsck gives %+v", r)
	}
	if r := c.run("hdfs", "fsck", "/", "-delete"); r.code != 255 || !strings.Contains(r.stderr, "nothing was deleted") {
		t.Errorf("with a silent node, hdfs fsck -delete gives %+v", r)
	}
	if err := os.RemoveAll(filepath.Join(c.nodes[2].dir, "cluster")); err != nil {
		t.Fatal(err)
	}
	c.restart(2)
	c.wantText("/in/f", text)
	if r := c.fsck(); r.Missing != 0 {
		t.Errorf("fsck gives %+v", r.FsckReport)
	}
}
