// Files measures the file system, each figure beside a baseline from the same run.
//
//	go run ./tests/bench/files [flags] [put put3 get tree small small3 large]
//
// Without names it runs every part. It needs Linux, 14 GB of disk and, for small and small3,
// SeaweedFS: micromamba create -y -p DIR -c conda-forge seaweedfs, then -weed DIR/bin/weed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

// bench is one run.
type bench struct {
	dir, binary, weed string
	rounds            int
}

type part struct {
	name  string
	nodes int
	run   func(b bench, ctx context.Context, c *rig.Cluster) error
}

var parts = []part{
	{"put", 1, bench.put}, {"put3", 3, bench.put}, {"get", 1, bench.get}, {"tree", 1, bench.tree},
	{"small", 1, bench.small}, {"small3", 3, bench.small}, {"large", 1, bench.large},
}

func main() {
	var b bench
	flag.StringVar(&b.dir, "dir", os.TempDir(), "a `folder` on the disk to measure")
	flag.StringVar(&b.binary, "p2pmr", "", "the `program` to measure (default: build it)")
	flag.StringVar(&b.weed, "weed", "weed", "SeaweedFS's `program`")
	flag.IntVar(&b.rounds, "rounds", 3, "how often to repeat each measurement")
	rig.Main(func(ctx context.Context) error { return b.run(ctx, flag.Args()) })
}

func (b bench) run(ctx context.Context, names []string) (err error) {
	for _, name := range names {
		if !slices.ContainsFunc(parts, func(p part) bool { return p.name == name }) {
			return fmt.Errorf("there is no part %q; `go doc ./tests/bench/files` lists them", name)
		}
	}
	if b.rounds < 1 {
		return errors.New("-rounds must be 1 or more")
	}
	if b.dir, b.binary, err = rig.Prepare(ctx, b.dir, b.binary); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	for _, p := range parts {
		if len(names) == 0 || slices.Contains(names, p.name) {
			if err := b.runPart(ctx, p); err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
		}
	}
	return nil
}

func (b bench) runPart(ctx context.Context, p part) error {
	c, err := rig.StartCluster(ctx, b.binary, b.dir, p.nodes)
	if err != nil {
		return err
	}
	defer c.Remove()
	return p.run(b, ctx, c)
}

func (b bench) path(name string) string { return filepath.Join(b.dir, name) }
