// Command zookeeper compares three local p2pmr nodes with a three-server ZooKeeper. Both sync
// their logs, and both are driven in turns by the same client.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

var (
	parent   = flag.String("dir", os.TempDir(), "the `folder` in which to work; it should be on a real disk")
	given    = flag.String("binary", "", "the p2pmr `command` (default: build it)")
	jar      = flag.String("jar", "/usr/share/java/zookeeper.jar", "ZooKeeper's class `path`")
	heap     = flag.String("heap", "512m", "the heap `size` of each ZooKeeper server")
	clients  = flag.Int("clients", 64, "sessions, each with one request under way")
	size     = flag.Int("size", 100, "the `bytes` in a node")
	rounds   = flag.Int("rounds", 3, "turns of each side at each load")
	turn     = flag.Duration("turn", 1500*time.Millisecond, "the length of a turn")
	warm     = flag.Duration("warm", 20*time.Second, "how long ZooKeeper's compiler is warmed; p2pmr gets a tenth of it")
	profiles = flag.String("profiles", "", "a `folder` for CPU profiles of the nodes, which are then run alone")
)

// side is one of the two services.
type side struct {
	name    string
	servers []rig.Server
	addrs   []string
	load    *load
}

func main() { rig.Main(run) }

func run(ctx context.Context) error {
	if min(*clients, *rounds, *size, int(*turn)) < 1 {
		return errors.New("-clients, -rounds, -size and -turn must be above zero")
	}
	dir, binary, err := rig.Prepare(ctx, *parent, *given)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	err = os.Setenv("P2PMR_ZOOKEEPER", "127.0.0.1:0")
	if err == nil && *profiles != "" {
		err = os.Setenv("P2PMR_HTTP", "127.0.0.1:0")
	}
	if err != nil {
		return err
	}
	cluster, err := rig.StartCluster(ctx, binary, dir, servers)
	if err != nil {
		return err
	}
	defer cluster.Remove()
	ours := &side{name: "p2pmr", servers: cluster.Nodes}
	for i := range cluster.Nodes {
		ours.addrs = append(ours.addrs, cluster.Info(i).ZooKeeper)
	}
	if err := ours.connect(ctx, *warm/10); err != nil {
		return err
	}
	defer ours.load.close()
	if *profiles != "" {
		return profile(ctx, cluster, ours)
	}
	theirs, err := startZooKeeper(ctx, dir)
	defer theirs.kill()
	if err != nil {
		return err
	}
	if err := theirs.connect(ctx, *warm); err != nil {
		return err
	}
	defer theirs.load.close()
	return compare(ctx, ours, theirs)
}

func compare(ctx context.Context, ours, theirs *side) error {
	fmt.Printf("%d clients, nodes of %d bytes, the median of %d turns of %v\n", *clients, *size, *rounds, *turn)
	rig.Heading("Load", "Service", "A second (range)", "Median", "99th percentile", "Servers' CPU for each", "Against ZooKeeper")
	for _, op := range operations {
		var tallies [2]tally
		times, err := rig.Interleave(*rounds, ours.trial(ctx, op, &tallies[0]), theirs.trial(ctx, op, &tallies[1]))
		if err != nil {
			return err
		}
		ratio := times[1].Over(times[0])
		verdicts := []string{fmt.Sprintf("%.2f times: %s", ratio, rig.Verdict(ratio >= 2, "2 times")), ""}
		for i, s := range []*side{ours, theirs} {
			each, all := times[i], &tallies[i]
			fmt.Printf("| %s | %s | %d (%d to %d) | %.2f ms | %.2f ms | %d µs | %s |\n", op.name, s.name,
				time.Second/each.Median(), time.Second/each[len(each)-1], time.Second/each[0],
				all.millis(50), all.millis(99), all.cpuEach().Microseconds(), verdicts[i])
		}
	}
	return nil
}
