package tests

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"
)

// shuttle is one file that is moved round some folders, most of which are in different shards.
type shuttle struct {
	*testCluster
	folders []string
	at      int
}

func (s *shuttle) move() []string {
	return []string{"fs", "mv", s.folders[s.at] + "/parcel", s.folders[(s.at+1)%len(s.folders)]}
}

// find checks that the file is in one place: the next if the move was acknowledged, or else either.
func (s *shuttle) find(move result) {
	s.t.Helper()
	next := (s.at + 1) % len(s.folders)
	began := time.Now()
	// The second listing cannot be ahead of the first, since an undecided move holds both folders.
	arrived := strings.Contains(s.must("fs", "ls", s.folders[next]), "parcel")
	stayed := strings.Contains(s.must("fs", "ls", s.folders[s.at]), "parcel")
	if arrived == stayed || move.code == 0 && !arrived {
		s.t.Fatalf("after a move that ended with %+v, the file has arrived: %v, and stayed: %v", move, arrived, stayed)
	}
	carriedOn(s.t, "the folders were free", time.Since(began))
	if arrived {
		s.at = next
	}
}

func TestAMoveAcrossShardsHappensOnceOrNotAtAllWhoeverDies(t *testing.T) {
	t.Parallel()
	s := &shuttle{testCluster: startCluster(t, 3), folders: []string{"/in"}}
	s.store(map[string]string{"parcel": "contents"})
	for i := range 11 {
		s.folders = append(s.folders, fmt.Sprint("/d", i))
	}
	s.must(append([]string{"fs", "mkdir"}, s.folders[1:]...)...)
	killClient := func(point string) {
		eventually(t, "a client to die at "+point, func() bool {
			cmd := s.command(s.move()...)
			trap := armCommand(t, cmd, point, dies)
			s.find(resultOf(t, cmd))
			return trap.sprung()
		})
	}
	killClient("txn.answered")
	for _, point := range []string{
		"prepare-proposed", "prepare-applied", "decision-proposed", "decision-applied", "finishing",
		"finish-proposed", "finish-applied", "finished", "forget-proposed", "forget-applied", "resolving",
	} {
		victim, tries := 0, 0
		eventually(t, "a node to die at "+point, func() bool {
			victim, tries = tries%len(s.nodes), tries+1
			trap := s.nodes[victim].arm(t, "txn."+point, dies)
			if point == "resolving" {
				killClient("txn.prepared")
			} else {
				s.find(s.run(s.move()...))
			}
			return trap.disarm()
		})
		s.restart(victim)
	}
	if got := s.must("fs", "cat", s.folders[s.at]+"/parcel"); got != "contents" {
		t.Errorf("the file holds %q", got)
	}
}

func TestAFolderSplitsAcrossShardsWhereverANodeDies(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--shard-size", "8K")
	made := 0
	for i, point := range []string{"claimed", "proposed", "applied", "copied", "born", "shed-proposed", "shed-applied"} {
		victim := i % len(c.nodes)
		trap := c.nodes[victim].arm(t, "split."+point, dies)
		eventually(t, "a node to die at "+point, func() bool {
			args := []string{"fs", "mkdir"}
			for range 8 {
				args, made = append(args, fmt.Sprintf("/big/%0200d", made)), made+1
			}
			c.must(args...)
			return trap.sprung()
		})
		if got := strings.Count(c.must("fs", "ls", "/big"), strings.Repeat("0", 190)); got != made {
			t.Fatalf("after a death at %s, the folder lists %d of %d entries", point, got, made)
		}
		c.restart(victim)
	}
	c.waitSettled()
	c.must("fs", "rm", "-r", "/big")
}

func TestCopiesOfAFolderExitAndSayHowToRejoin(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	n := c.nodes[2]
	backUpRunning := func() *testNode {
		_ = n.cmd.Process.Signal(syscall.SIGSTOP) // as a snapshot of the disk would see it
		defer func() { _ = n.cmd.Process.Signal(syscall.SIGCONT) }()
		awaitFrozen(t, n.cmd)
		return n.copied(t)
	}
	wantRefused := func(copied *testNode) {
		t.Helper()
		copied.start(t)
		copied.wantRefused(t, "is an old copy", "cluster rejoin")
	}
	n.signal(t, syscall.SIGTERM)
	stopped := n.copied(t)
	c.restart(2)
	c.store(map[string]string{"a": "one"})
	running := backUpRunning()
	wantRefused(backUpRunning()) // beside the original
	c.kill(1)                    // so that the next write needs the original
	c.must("fs", "mkdir", "/later")
	c.restart(1)
	c.kill(2)
	wantRefused(stopped)
	wantRefused(running)
	c.restart(2) // the original was only killed
	c.kill(0)
	c.must("fs", "mv", "/in/a", "/later")
}
