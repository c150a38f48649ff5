package tests

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/dht/reserve"
)

const mib = 1 << 20

// smallDisk returns the path for a data folder on a disk of its own, which leaves about 100 MiB
// for blocks. The node's log goes to another disk.
func smallDisk(t *testing.T) string {
	t.Helper()
	disk := t.TempDir()
	if printed, err := exec.CommandContext(t.Context(), "mount", "-t", "tmpfs", "-o", "size=330m", "p2pmr-test", disk).CombinedOutput(); err != nil {
		t.Skipf("a tmpfs cannot be mounted here, so full disks are not tested: %v: %s", err, printed)
	}
	atExit(t, `umount -l "$0"`, disk)
	dir := filepath.Join(disk, "node")
	if err := os.Symlink(filepath.Join(t.TempDir(), "log"), dir+".log"); err != nil {
		t.Fatal(err)
	}
	return dir
}

// startOnSmallDisks starts a cluster whose nodes each have a smallDisk.
func startOnSmallDisks(t *testing.T, n int) *testCluster {
	t.Helper()
	founder := startNode(t, smallDisk(t), "--init")
	c := &testCluster{t: t, nodes: []*testNode{founder}, ticket: filepath.Join(founder.dir, api.TicketFile), workDir: t.TempDir()}
	for range n - 1 {
		c.nodes = append(c.nodes, startNode(t, smallDisk(t), "--join", c.ticket))
	}
	c.waitSettled()
	return c
}

// fillDisk takes the last byte of a node's disk, as another program might, and returns the file that has it.
func fillDisk(t *testing.T, n *testNode) string {
	t.Helper()
	path := filepath.Join(filepath.Dir(n.dir), "filler")
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for zeros := make([]byte, mib); err == nil; {
		_, err = f.Write(zeros)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	return path
}

// spaceTaken counts the disk blocks below dir, since Badger's open files are sparse. It leaves out the room kept for a full disk.
func spaceTaken(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { // files come and go
		var stat syscall.Stat_t
		if filepath.Base(path) != reserve.FileName && syscall.Lstat(path, &stat) == nil {
			bytes += stat.Blocks * 512
		}
		return nil
	})
	return bytes
}

func noiseOf(size int64) io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), size) }

func (c *testCluster) putNoise(path string, size int64, flags ...string) result {
	c.t.Helper()
	put := c.command(append([]string{"fs", "put", "-", path}, flags...)...)
	put.Stdin = noiseOf(size)
	return resultOf(c.t, put)
}

func (c *testCluster) wantNoise(path string, size int64) {
	c.t.Helper()
	if want, _ := io.ReadAll(noiseOf(size)); c.must("fs", "cat", path) != string(want) {
		c.t.Fatalf("%s has other bytes than were written", path)
	}
}

func (c *testCluster) wantAllRunning() {
	c.t.Helper()
	for _, n := range c.nodes {
		if !n.running() {
			c.t.Fatalf("the node in %s ended with %s", n.dir, n.cmd.ProcessState)
		}
	}
}

func TestFullDisksRefuseWritesAndStillReadAndRemove(t *testing.T) {
	t.Parallel()
	c := startOnSmallDisks(t, 3)
	c.putNoise("/keep", 5*mib).succeeded(t)
	c.putNoise("/old/file", 3*mib).succeeded(t)
	c.must("fs", "rm", "-r", "/old")
	c.putNoise("/big", 80*mib).succeeded(t)
	c.putNoise("/more", 60*mib).refused(t, 1, "the disk is full", "the trash holds 3.0 MiB", "--skip-trash")

	var fillers []string
	for _, n := range c.nodes {
		fillers = append(fillers, fillDisk(t, n))
	}
	c.must("fs", "mkdir", "/while-full")
	c.wantAllRunning()
	for i, n := range c.nodes {
		n.signal(t, []os.Signal{syscall.SIGKILL, syscall.SIGTERM}[i%2])
		// What a stop frees is taken too. A reclaim that has just run has freed more, the room for a start included.
		if held := reserve.Taken(filepath.Join(n.dir, "blocks"), ""); held >= 18*mib {
			fillDisk(t, n)
		} else {
			t.Logf("node %d has %d bytes of its reserve left, so its disk is not filled again", i, held)
		}
	}
	for _, n := range c.nodes {
		n.start(t)
	}
	for _, n := range c.nodes {
		n.waitServing(t)
	}
	c.wantNoise("/big", 80*mib)
	for _, size := range []int64{mib, 20_000, 1} {
		c.putNoise("/more", size).refused(t, 1, "the disk is full", "the trash holds 3.0 MiB")
	}
	c.must("fs", "rm", "--skip-trash", "/big")
	for _, n := range c.nodes {
		eventually(t, "space to return", func() bool { return reserve.Taken(filepath.Join(n.dir, "blocks"), ".vlog") < 20*mib })
	}
	c.wantNoise("/keep", 5*mib)

	for _, filler := range fillers {
		if err := os.Remove(filler); err != nil {
			t.Fatal(err)
		}
	}
	c.putNoise("/more", 60*mib).succeeded(t)
	for _, n := range c.nodes {
		eventually(t, "the reserve to come back in "+n.dir, func() bool { return reserve.Taken(filepath.Join(n.dir, "blocks"), "") >= 32*mib })
	}
	c.wantAllRunning()
}

func TestANodeOutlivesTheEndOfItsReserve(t *testing.T) {
	t.Parallel()
	c := startOnSmallDisks(t, 1)
	n, filler := c.nodes[0], ""
	var waiting *exec.Cmd
	var ended chan error
	for i := 0; !strings.Contains(n.log(), "reserve is spent"); i++ {
		filler, waiting, ended = fillDisk(t, n), c.command("fs", "mkdir", fmt.Sprint("/", i)), make(chan error, 1)
		go func() { ended <- waiting.Run() }()
		eventually(t, "a write to end or be held back", func() bool { return len(ended) > 0 || strings.Contains(n.log(), "reserve is spent") })
		c.wantAllRunning()
	}
	if err := os.Remove(filler); err != nil {
		t.Fatal(err)
	}
	if err := <-ended; err != nil { // it may have given up while the disk was full
		t.Log("the write that was held back failed:", err)
	}
	c.putNoise("/after", mib).succeeded(t)
	c.wantNoise("/after", mib)
}

func TestOneFullNodeOfFourStopsNeitherWritesNorJobs(t *testing.T) {
	t.Parallel()
	for _, full := range []string{"disk", "storage"} {
		t.Run(full, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 3)
			if full == "disk" {
				c.nodes = append(c.nodes, startNode(t, smallDisk(t), "--join", c.ticket))
				c.waitSettled()
				fillDisk(t, c.nodes[3])
			} else {
				c.addNode("--storage", "1MiB")
				c.waitSettled()
			}
			files := map[string]string{}
			for i := range 8 {
				files[fmt.Sprint(i)] = prose(uint64(i), mib)
			}
			c.store(files, "--block-size", "256KiB")
			if !maps.Equal(c.fetch("/in"), files) {
				t.Fatal("the files have other bytes than were written")
			}
			c.wantOutput(c.submit("/out", "wordcount"), c.calm("wordcount"))
			c.wantHealthy()
			if taken := reserve.Taken(filepath.Join(c.nodes[3].dir, "blocks"), ".vlog"); taken > 2*mib {
				t.Errorf("the full node took %d bytes", taken)
			}
			c.wantAllRunning()
		})
	}
}

func TestStorageRefusesUntilFilesArePurged(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "--storage", "10MiB")
	c.putNoise("/a", 8*mib).succeeded(t)
	c.putNoise("/b", 3*mib).refused(t, 1, "--storage", "the trash holds nothing")
	c.must("fs", "rm", "--skip-trash", "/a")
	eventually(t, "a write to fit", func() bool { return c.putNoise("/b", 10*mib).code == 0 })
}

func TestScratchStopsShortOfTheEndOfTheDisk(t *testing.T) {
	t.Parallel()
	c := startOnSmallDisks(t, 1)
	c.store(map[string]string{"a": "a\n"})
	flood := `yes "$(printf %01000d 0)" | head -c 200000000` // more than the margin allows, and less than the disk
	r := c.run("job", "submit", "--mapper", flood, "--reducer", "wc -l", "-i", "/in", "-o", "/out")
	if r.code == 0 || !strings.Contains(r.stderr, "give --scratch another disk") {
		t.Errorf("exit status %d, with stderr:\n%s", r.code, r.stderr)
	}
	c.wantNoScratch()
	c.putNoise("/after", mib).succeeded(t)
}

func TestPurgedSpaceReturnsWhileTheNodeServes(t *testing.T) {
	t.Parallel()
	const size = 600e6
	c := startCluster(t, 1)
	c.putNoise("/keep", mib).succeeded(t)
	c.putNoise("/big", size).succeeded(t)
	if taken := spaceTaken(c.nodes[0].dir); taken < size {
		t.Fatalf("the file takes only %d bytes", taken)
	}
	c.must("fs", "rm", "--skip-trash", "/big")
	eventually(t, "three quarters of the space to return", func() bool {
		c.wantNoise("/keep", mib)
		return spaceTaken(c.nodes[0].dir) < size/4
	})
}
