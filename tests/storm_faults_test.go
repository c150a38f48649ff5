package tests

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"
)

// stormSpared is the node that is never killed, since a restart would hide its leaks.
const stormSpared = 0

// stormFault is what is done to a cluster for a while.
type stormFault struct {
	kind           string
	killed, frozen []int
	cut            []link
}

func (f stormFault) String() string {
	return fmt.Sprintf("%s (killed %v, frozen %v, cut %v)", f.kind, f.killed, f.frozen, f.cut)
}

func (s *storm) drawFault(rng *rand.Rand) stormFault {
	order := rng.Perm(len(s.nodes))
	mortal := slices.DeleteFunc(slices.Clone(order), func(i int) bool { return i == stormSpared })
	one, rest, minority := order[:1], order[1:], (len(order)-1)/2
	world := append(slices.Clone(rest), clientSide)
	if rng.IntN(25) == 0 {
		return stormFault{kind: "kill all nodes but one", killed: mortal}
	}
	return dicePick(rng,
		stormFault{kind: "kill a node", killed: mortal[:1]},
		stormFault{kind: "kill a node", killed: mortal[:1]},
		stormFault{kind: "kill a minority", killed: mortal[:minority]},
		stormFault{kind: "freeze a node", frozen: one},
		stormFault{kind: "freeze a node", frozen: one},
		stormFault{kind: "freeze a minority", frozen: order[:minority]},
		stormFault{kind: "cut a node off", cut: twoWay(one, world)},
		stormFault{kind: "cut a node from its peers", cut: twoWay(one, rest)},
		stormFault{kind: "cut a node from the clients", cut: twoWay(one, []int{clientSide})},
		stormFault{kind: "cut a minority from the rest", cut: twoWay(order[:minority], order[minority:])},
		stormFault{kind: "cut all but one node in two", cut: twoWay(rest[:minority], rest[minority:])},
		stormFault{kind: "cut a pair", cut: twoWay(one, rest[:1])},
		stormFault{kind: "cut one way: a pair", cut: oneWay(one, rest[:1])},
		stormFault{kind: "cut one way: a node cannot send", cut: oneWay(one, world)},
		stormFault{kind: "cut one way: a node cannot receive", cut: oneWay(world, one)},
	)
}

// rage alternates spells of faults with calm ones. A spell's faults begin one after another, and
// may together take the majority. Some last long enough for nodes to be marked dead.
func (s *storm) rage(rng *rand.Rand) {
	upTo := func(d time.Duration) time.Duration { return time.Duration(rng.Int64N(int64(d))) }
	for time.Since(s.began) < *stormLength {
		time.Sleep(2*time.Second + upTo(5*time.Second))
		s.reviveCrashed(nil)
		s.readGauges()
		var all stormFault
		for range dicePick(rng, 1, 1, 1, 2, 2, 3) {
			f := s.drawFault(rng)
			s.note("fault: %v", f)
			s.tally.fault(f.kind)
			s.reviveCrashed(all.killed)
			all.killed, all.frozen, all.cut = append(all.killed, f.killed...), append(all.frozen, f.frozen...), append(all.cut, f.cut...)
			s.signalAll(f.killed, syscall.SIGKILL)
			s.signalAll(f.frozen, syscall.SIGSTOP)
			s.cut(all.cut)
			time.Sleep(upTo(3 * time.Second))
		}
		time.Sleep(dicePick(rng, 0, 0, 0, upTo(4*time.Second), upTo(4*time.Second), upTo(10*time.Second), upTo(10*time.Second), stormDeadAfter+upTo(stormDeadAfter)))
		s.note("healing")
		s.heal()
		s.signalAll(all.frozen, syscall.SIGCONT)
		for _, i := range slices.Compact(slices.Sorted(slices.Values(all.killed))) {
			s.kill(i)
			s.nodes[i].start(s.t)
		}
	}
}

func (s *storm) signalAll(nodes []int, signal syscall.Signal) {
	for _, i := range nodes {
		_ = s.nodes[i].cmd.Process.Signal(signal) // an earlier fault may have ended it
	}
}

// reviveCrashed reports and restarts the nodes that have ended without being killed.
func (s *storm) reviveCrashed(killed []int) {
	for _, i := range s.allBut(killed...) {
		if n := s.nodes[i]; !n.running() {
			log := n.log()
			s.violation("node %d ended by itself with %v, and its log ends:\n%s", i, n.cmd.ProcessState, log[max(0, len(log)-2000):])
			n.start(s.t)
		}
	}
}
