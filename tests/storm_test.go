package tests

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/p2pmr/p2pmr/api"
)

var (
	stormLength = flag.Duration("storm", 0, "how long TestStorm makes faults; without this it is skipped")
	stormSeed   = flag.Uint64("storm.seed", 1, "what TestStorm draws its faults and operations from")
	stormNodes  = flag.Int("storm.nodes", 5, "how many nodes TestStorm has, from 3 to 20")
)

const (
	stormDeadAfter = 20 * time.Second
	// stormWindow is how long clients work on one set of keys. Its history is then checked and forgotten.
	stormWindow = 20 * time.Second
	// stormPatience is how long anything may fail or hang. Many calm spells lie within it.
	stormPatience = 8 * time.Minute
)

// storm is a cluster under faults, and clients of every kind. A violation is reported when it is
// found and the storm goes on, so clients never end the test.
type storm struct {
	wiredCluster
	dir     string
	began   time.Time
	stopped atomic.Bool
	streams atomic.Uint64 // of random numbers
	tally   stormTally
	gauges  stormGauges
}

func TestStorm(t *testing.T) {
	if *stormLength <= 0 {
		t.Skip("give it a length, such as -storm 1h -timeout 0")
	}
	if *stormNodes < 3 || *stormNodes > 20 {
		t.Fatal("-storm.nodes must be from 3 to 20")
	}
	if !inHub(t) {
		return
	}
	s := startStorm(t)
	var clients sync.WaitGroup
	t.Cleanup(func() { s.stopped.Store(true); clients.Wait(); t.Log("\n" + s.tally.report()) })
	for _, client := range slices.Concat(s.fileClients(), s.tableClients(), s.coordinationClients(), s.jobClients()) {
		clients.Go(client)
	}
	go s.showProgress()
	s.rage(rand.New(rand.NewPCG(*stormSeed, 0)))
	s.stopped.Store(true)
	clients.Wait()

	s.judgeGauges()
	for _, kind := range s.tally.neverDone() {
		s.violation("no %s ever succeeded", kind)
	}
	for i := range s.nodes {
		s.awaitState(i, "live")
	}
	s.wantHealthy()
	s.wantNoScratch()
	s.wantNoBlocks(stormPatience)
	s.wantNoProcess()
}

func startStorm(t *testing.T) *storm {
	dir, err := os.MkdirTemp("", "p2pmr-storm") // it outlives a failure
	wantNoError(t, err)
	t.Logf("seed %d, %d nodes, in %s", *stormSeed, *stormNodes, dir)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the nodes' logs and folders are kept in %s", dir)
		} else {
			wipe(t, dir)
		}
	})
	c := startWired(t, dir, *stormNodes, func(int) []string {
		return []string{"--dead-after", stormDeadAfter.String(), "--trash", "1m", "--cpus", "1", "--memory", "512MiB", "--storage", "1GiB"}
	})
	return &storm{wiredCluster: c, dir: dir, began: time.Now()}
}

// note logs with the time of day, as the nodes' logs have it.
func (s *storm) note(format string, args ...any) {
	s.t.Helper()
	s.t.Logf("%s %s", time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

func (s *storm) violation(format string, args ...any) {
	s.t.Helper()
	s.tally.violations.Add(1)
	s.note("VIOLATION: "+format, args...)
	s.t.Fail()
}

func (s *storm) showProgress() {
	for tick := time.Tick(time.Minute); ; {
		select {
		case <-tick:
			s.note("PROGRESS %v: %s; %s", time.Since(s.began).Round(time.Minute), s.tally.summary(), s.gauges.latest())
		case <-s.t.Context().Done():
			return
		}
	}
}

func (s *storm) dice() *rand.Rand { return rand.New(rand.NewPCG(*stormSeed, s.streams.Add(1))) }

func (s *storm) going() bool { return !s.stopped.Load() }

// connect returns a client that lasts through the whole storm.
func (s *storm) connect() *api.Client {
	client, err := api.Connect(s.t.Context(), s.ticket)
	wantNoError(s.t, err)
	s.t.Cleanup(func() { _ = client.Close() })
	return client
}

// try runs and counts an operation, which may fail but not hang.
func (s *storm) try(kind string, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), stormPatience)
	defer cancel()
	err := do(ctx)
	if s.tally.operation(kind, err); ctx.Err() != nil && s.t.Context().Err() == nil {
		s.violation("%s hung for %v: %v", kind, stormPatience, err)
	}
	return err
}

// insist repeats an operation until it succeeds.
func (s *storm) insist(kind string, do func(context.Context) error) bool {
	for began := time.Now(); s.t.Context().Err() == nil; time.Sleep(time.Second) {
		err := s.try(kind, do)
		if err == nil {
			return true
		}
		if time.Since(began) > stormPatience {
			s.violation("%s has failed for %v: %v", kind, stormPatience, err)
			break
		}
	}
	return false
}

// window has n clients each take step after step for a stormWindow, about pause apart.
func (s *storm) window(n int, pause time.Duration, step func(client int, rng *rand.Rand, unique string)) {
	var clients sync.WaitGroup
	for i := range n {
		rng, began := s.dice(), time.Now()
		clients.Go(func() {
			for count := 0; s.going() && time.Since(began) < stormWindow; count++ {
				step(i, rng, fmt.Sprint(i, ".", count))
				// Clients wake together, or their calls would seldom overlap.
				time.Sleep(pause - time.Since(s.began)%pause)
			}
		})
	}
	clients.Wait()
}

// judge checks a window's history. One that fails is saved, in order and as Porcupine draws it.
func (s *storm) judge(name string, model porcupine.Model, history []porcupine.Operation) {
	for i, part := range model.Partition(history) {
		verdict, info := porcupine.CheckOperationsVerbose(model, part, patience)
		if verdict == porcupine.Ok {
			s.tally.checked.Add(int64(len(part)))
			continue
		}
		evidence, text := fmt.Sprintf("%s/%s-%d", s.dir, name, i), fmt.Appendln(nil, "times count from", s.began)
		for _, op := range part {
			text = fmt.Appendf(text, "%v to %v: %+v gives %+v\n", time.Duration(op.Call), time.Duration(op.Return), op.Input, op.Output)
		}
		s.violation("the history of %d operations in %s.txt and .html is not linearizable: %s", len(part), evidence, verdict)
		for _, err := range []error{os.WriteFile(evidence+".txt", text, 0o600), porcupine.VisualizePath(model, info, evidence+".html")} {
			if err != nil {
				s.note("saving it: %v", err)
			}
		}
	}
}

// wantNoBlocks deletes every file, and waits until no node holds a block.
func (c wiredCluster) wantNoBlocks(within time.Duration) {
	c.t.Helper()
	c.must("fs", "rm", "-r", "--skip-trash", "/*")
	c.must("fs", "expunge", "--all")
	for began := time.Now(); ; time.Sleep(2 * time.Second) {
		nodes := c.members().Nodes
		if !slices.ContainsFunc(nodes, func(n api.NodeStatus) bool { return n.UsedBytes > 0 || !n.Reachable }) {
			return
		}
		if time.Since(began) > within {
			c.t.Errorf("%v after the last file was deleted, the nodes are %+v", within, nodes)
			return
		}
	}
}

// repeatedly returns a client that does round after round, each under a new name.
func (s *storm) repeatedly(prefix string, round func(name string)) func() {
	return func() {
		for n := 0; s.going(); n++ {
			round(fmt.Sprint(prefix, n))
		}
	}
}
