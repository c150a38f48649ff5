package tests

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// reviveUntil starts again every one of nodes that a trap kills, until done.
func (c *testCluster) reviveUntil(nodes []*testNode, what string, done func() bool) {
	c.t.Helper()
	eventually(c.t, what, func() bool {
		for _, n := range nodes {
			if !n.running() {
				n.start(c.t)
			}
		}
		return done()
	})
}

func TestGrowToFiveAndBackWithACrashAtEachStepOfAMove(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	files := someFiles(8)
	c.store(files)
	c.join()
	load := startLoad(c) // its clients start with a list of two
	c.join()
	c.waitSettled()

	// Any of the three may be the leader that takes a step, so all are armed for it.
	var steps [][]trap
	for _, point := range []string{"move.proposed", "move.applied", "move.snapshot-sent"} {
		steps = append(steps, []trap{c.nodes[0].arm(t, point, dies), c.nodes[1].arm(t, point, dies), c.nodes[2].arm(t, point, dies)})
	}
	newcomer := c.newcomer()
	steps = append(steps, []trap{newcomer.arm(t, "move.snapshot-staged", dies)}, []trap{newcomer.arm(t, "move.snapshot-installed", dies)})
	newcomer.start(t)
	c.reviveUntil(c.nodes, "a death at each step of the moves to a fourth node", func() bool {
		steps = slices.DeleteFunc(steps, func(traps []trap) bool {
			sprung := slices.ContainsFunc(traps, trap.sprung)
			if sprung {
				for _, p := range traps {
					p.disarm()
				}
			}
			return sprung
		})
		return len(steps) == 0
	})
	c.reviveUntil(c.nodes, "the moves to end", func() bool {
		r := c.run("cluster", "status", "--json")
		return strings.Contains(r.stdout, `"settled": true`) && strings.Count(r.stdout, `"reachable": true`) == 4
	})
	newcomer.waitServing(t)
	load.carriesOn()

	// The fourth node dies as it gives up its first replica.
	c.join()
	c.waitSettled()
	dropping := newcomer.arm(t, "move.removed", dies)
	for _, i := range []int{3, 0, 4, 2} {
		c.follow(1)
		leaver, removed := c.nodes[i], make(chan result, 1)
		go func() { removed <- c.run("cluster", "remove", leaver.name()) }()
		if i == 3 {
			leaver.awaitDeath(t, dropping)
			leaver.start(t)
		}
		(<-removed).succeeded(t)
		leaver.wantRefused(t, "removed", "cluster rejoin")
		wipe(t, leaver.dir)
		load.carriesOn()
	}
	load.finish()
	c.wantFiles(files)
	c.run("cluster", "remove", c.nodes[1].name()).refused(t, 1, "last")
}

func TestAnInterruptedRemoveIsCancelledOrResumed(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 4)
	files := someFiles(8)
	c.store(files, "--replicas", "1")
	name := c.nodes[3].name()
	interrupt := func(point string) {
		cmd := c.command("cluster", "remove", name)
		if p := armCommand(t, cmd, point, dies); cmd.Run() == nil || !p.sprung() {
			t.Fatalf("the command did not die at %s", point)
		}
		c.awaitState(3, "leaving")
	}
	interrupt("remove.leaving")
	c.must("cluster", "remove", name, "--cancel")
	c.awaitState(3, "live")
	c.waitSettled()
	interrupt("remove.emptied")
	c.must("cluster", "remove", name)
	c.must("cluster", "remove", name) // as after a lost reply
	c.nodes[3].wantRefused(t, "removed")
	c.wantFiles(files)
	c.nodes[3].start(t)
	c.nodes[3].wantRefused(t, "removed", "cluster rejoin")
}

func TestRemoveRefusesToLoseALastCopyOrAMajority(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	c.store(someFiles(40), "--replicas", "1")
	name := c.nodes[2].name()
	c.run("cluster", "remove", name, "--dead").refused(t, 1, "still answers")
	c.kill(2)
	c.run("cluster", "remove", name).refused(t, 1, "does not answer", "--dead")
	c.run("cluster", "remove", c.nodes[1].name()).refused(t, 1, "majority", name)
	c.run("cluster", "remove", name, "--dead").refused(t, 1, "last copy", "fsck")
	c.must("fs", "rm", "-r", "/in")
	c.run("cluster", "remove", name, "--dead").refused(t, 1, "last copy", "expunge")
	c.must("fs", "expunge", "/in")
	c.must("cluster", "remove", name, "--dead")
	if status := c.members(); len(status.Nodes) != 2 || !status.Settled {
		t.Errorf("the status is %+v", status)
	}
	c.nodes[2].start(t) // it has not heard yet
	c.nodes[2].wantRefused(t, "removed", "cluster rejoin")
}

func TestClusterUpPassesOverRemovedNodes(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "local")
	stopAtExit(t, dir)
	cluster := func(args ...string) result {
		r := p2pmr(t, "", slices.Concat([]string{"cluster"}, args, []string{"--dir", dir})...)
		r.succeeded(t)
		return r
	}
	cluster("up", "--nodes", "3")
	for _, name := range []string{"node1", "node3"} {
		cluster("remove", decodeJSON[struct{ ID string }](t, textOf(t, dir, name, "node.json")).ID)
	}
	cluster("down")
	wipe(t, filepath.Join(dir, "node3"))
	if said := cluster("up").stderr; !strings.Contains(said, "with 1 node ") {
		t.Errorf("after two of three were removed, it says %q", said)
	}
	cluster("up", "--nodes", "2")
	if nodes := statusOf(t, dir).Nodes; len(nodes) != 2 {
		t.Errorf("the nodes are %+v", nodes)
	}
}
