package tests

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/p2pmr/p2pmr/api"
)

func TestFoundingIsFinishedAfterADeathAtEachStep(t *testing.T) {
	t.Parallel()
	for _, point := range []string{"found.saved", "found.shards", "found.listed"} {
		n := newNode(t, filepath.Join(t.TempDir(), "node"), []string{"--init"})
		p := n.arm(t, point, dies)
		n.start(t)
		n.awaitDeath(t, p)
		n = startNode(t, n.dir)
		p2pmr(t, "", "fs", "mkdir", "/made", "--cluster", n.dir).succeeded(t)
		if status := statusOf(t, n.dir); len(status.Nodes) != 1 || !status.Settled {
			t.Errorf("after a death at %s, the status is %+v", point, status)
		}
		n.signal(t, syscall.SIGTERM)
	}
}

func TestTheFirstNodeCarriesOnWhileTheSecondDiesAtEachStepOfJoining(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	second := c.newcomer()
	for _, point := range []string{"join.saved", "members.edited", "move.snapshot-staged"} {
		p := second.arm(t, point, dies)
		second.start(t)
		second.awaitDeath(t, p)
		c.must("fs", "mkdir", "/"+point)
	}
	c.restart(1)
	c.waitSettled()
	if nodes := c.members().Nodes; len(nodes) != 2 {
		t.Errorf("the nodes are %+v", nodes)
	}
}

func TestOneOfTwoNodesRefusesAndThenRecoversEverything(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, "--dead-after", "1s")
	if !strings.Contains(c.nodes[1].log(), "stops if either does") {
		t.Error("the join to two gave no warning")
	}
	files := someFiles(8)
	c.store(files)
	c.run("cluster", "recover", "--yes").refused(t, 1, "needs no recovery")
	c.kill(1)
	c.run("fs", "ls", "/in").refused(t, 1, c.nodes[1].name(), "cluster recover")
	if r := c.run("cluster", "recover"); r.code != 1 || !strings.Contains(r.stdout, "lost nodes: "+c.nodes[1].name()) || len(c.members().Nodes) != 2 {
		t.Errorf("without --yes, recover gives %+v", r)
	}
	c.run("cluster", "recover", "--yes", c.nodes[0].name()).refused(t, 1, "answers, so nothing was changed")
	if said := c.must("cluster", "recover", "--yes", c.nodes[1].name()); !strings.Contains(said, "lost ranges of metadata: none") {
		t.Errorf("recover says %q", said)
	}
	c.run("fs", "ls", "/").refused(t, 1, "cluster recover", "ticket")
	c.follow(0)
	c.wantFiles(files)
	c.must("fs", "mkdir", "/after")
}

func TestTheOldMajorityIsShutOutAndMayRejoinWithItsBlocks(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	files := someFiles(20)
	c.store(files, "--replicas", "1")
	job := []string{"--mapper", "cat", "--reducer", "cat"}
	want, g := c.calm(job...), newGate(t)
	c.must("fs", "put", "in", "/everywhere") // the job goes on while the single copies are away
	id := strings.TrimSpace(c.must("job", "submit", "--detach", "--mapper", g.before("cat"), "--reducer", "cat", "-i", "/everywhere", "-o", "/out"))
	g.await(1)
	c.kill(1)
	c.kill(2)
	c.run("cluster", "recover", "--yes", c.nodes[1].name()).refused(t, 1, c.nodes[2].name(), "does not answer either")
	c.must("cluster", "recover", "--yes")
	c.follow(0)
	for _, n := range c.nodes[1:] {
		n.start(t)
	}
	for i, n := range c.nodes[1:] {
		n.wantRefused(t, "recovered without", "cluster rejoin")
		c.must("cluster", "rejoin", "--dir", n.dir)
		c.restart(i + 1)
	}
	c.waitSettled()
	if status := c.members(); len(status.Nodes) != 3 || !status.KeepBlocks {
		t.Errorf("the status is %+v", status)
	}
	c.wantFiles(files)
	g.open()
	c.wantOutput(id, want)
	c.must("cluster", "set", "--keep-blocks=false")
	c.wantHealthy()
}

func TestRecoverIsFinishedAfterADeathAtEachStep(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 5)
	c.kill(0) // so that the survivors' logs differ
	files := someFiles(8)
	c.store(files, "--replicas", "4")
	for i := 2; i < 5; i++ {
		c.kill(i)
	}
	c.restart(0)
	c.follow(1)
	for _, point := range []string{"recover.announced", "recover.round", "recover.rebuilt", "recover.mended"} {
		cmd := c.command("cluster", "recover", "--yes")
		p := armCommand(t, cmd, point, dies)
		if said, _ := cmd.CombinedOutput(); !p.sprung() {
			t.Fatalf("the command did not die at %s, and said %s", point, said)
		}
	}
	if status := c.members(); !status.Recovering || status.Serving {
		t.Errorf("in the middle of a recovery, the status is %+v", status)
	}
	var traps []trap
	for _, point := range []string{"recover.expected", "recover.entered", "recover.revived"} {
		traps = append(traps, c.nodes[1].arm(t, point, dies))
	}
	recovered := make(chan result, 1)
	go func() { recovered <- c.run("cluster", "recover", "--yes") }()
	c.reviveUntil(c.nodes[:2], "the recovery to end", func() bool { return len(recovered) > 0 })
	(<-recovered).succeeded(t)
	if slices.ContainsFunc(traps, func(p trap) bool { return !p.sprung() }) {
		t.Error("the node did not die at every step")
	}
	c.waitSettled()
	c.wantFiles(files)
}

func TestRecoverListsLostRangesAndGathersOrphans(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 4) // each node lacks about a quarter of the shards
	c.store(someFiles(1))
	// Each folder that is made on its own lands in a shard at random. A path costs a call for each of its names.
	for tree := range 20 {
		mkdir := []string{"fs", "mkdir"}
		for depth := range 10 {
			mkdir = append(mkdir, fmt.Sprint("/", tree, strings.Repeat("/d", depth)))
		}
		c.must(mkdir...)
	}
	for i := 1; i < 4; i++ {
		c.kill(i)
	}
	said := c.must("cluster", "recover", "--yes")
	c.follow(0)
	c.waitSettled()
	if strings.Contains(said, "metadata: none") || strings.Contains(said, "metadata: 00-10\n") {
		t.Skip("the survivor happens to hold every shard of files")
	}
	_, folder, found := strings.Cut(strings.TrimSpace(said), ", in ")
	if !found || c.must("fs", "ls", folder) == "" {
		t.Errorf("no orphans were gathered: %q", said)
	}
	c.must("fs", "put", "in", "/new")
}

func TestAStaleFolderIsRefusedAndRejoinsWithItsBlocks(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	files := someFiles(20)
	c.store(files, "--replicas", "1")
	c.kill(2)
	original := c.nodes[2]
	backup := original.copied(t)
	c.restart(2)
	c.waitSettled()
	backup.start(t) // beside the original
	backup.wantRefused(t, "copy", "cluster rejoin")
	c.must("fs", "mkdir", "/later")
	c.wantFiles(files)

	c.kill(2)
	backup.start(t) // in its place
	backup.wantRefused(t, "copy", "cluster rejoin")
	stranger := startNode(t, filepath.Join(t.TempDir(), "stranger"), "--init")
	p2pmr(t, "", "cluster", "rejoin", "--dir", backup.dir, "--cluster", filepath.Join(stranger.dir, api.TicketFile)).refused(t, 1, "another cluster")
	if said := c.run("cluster", "rejoin", "--dir", backup.dir); said.code != 0 || !strings.Contains(said.stderr, "remove "+original.name()+" --dead") {
		t.Fatalf("rejoin gives %+v", said)
	}
	c.nodes[2] = startNode(t, backup.dir)
	c.must("cluster", "remove", original.name(), "--dead")
	c.wantFiles(files)
}
