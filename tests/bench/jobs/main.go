// Command jobs times p2pmr beside DuckDB, GNU tools, Spark and Hadoop, and prints tables. From the checkout:
//
//	go run ./tests/bench/jobs [flags] [run sql untuned cluster small files scale]
//
// It needs Linux, micromamba, a JDK, mawk and GNU time, 12 GB of memory, and for scale 35 GB of disk.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

type bench struct {
	binary, scripts, work, inputs string
	peers, clusterPeers           string
	size                          int64
	rounds                        int
	only                          *regexp.Regexp
	bars                          []bar
}

func main() {
	b := &bench{only: regexp.MustCompile("")}
	flag.StringVar(&b.binary, "p2pmr", "", "the command to time (default: built from the checkout)")
	flag.StringVar(&b.inputs, "inputs", "", "a folder that keeps the inputs for another run")
	flag.StringVar(&b.peers, "peers", "duckdb,coreutils,spark-rdd,spark-sql,hadoop", "the rivals of p2pmr run")
	flag.StringVar(&b.clusterPeers, "cluster-peers", "spark-rdd-cluster,spark-sql-cluster", "the rivals of three nodes")
	flag.Int64Var(&b.size, "bytes", 1e9, "the size of the usual input")
	flag.IntVar(&b.rounds, "rounds", 3, "runs of p2pmr and of the fastest peer")
	flag.TextVar(b.only, "only", b.only, "a regular expression that picks workloads")
	picture := flag.String("chart", "", "an SVG file to draw the part run in")
	rig.Main(func(ctx context.Context) error { return b.run(ctx, flag.Args(), *picture) })
}

func (b *bench) run(ctx context.Context, chosen []string, picture string) (err error) {
	parts := map[string]func() error{
		"run": func() error {
			if err := b.againstPeers(ctx, standard); err != nil || picture == "" {
				return err
			}
			return os.WriteFile(picture, chart(b.bars), 0o666)
		},
		"sql":     func() error { return b.inSQL(ctx) },
		"untuned": func() error { return b.againstPeers(ctx, untuned) },
		"cluster": func() error { return b.onCluster(ctx) },
		"small":   func() error { return b.oneLine(ctx) },
		"files":   func() error { return b.compare(ctx, "Files of 100 KB", true, inPieces) },
		"scale":   func() error { return b.compare(ctx, "Ten times as much", false, b.tenfold) },
	}
	if len(chosen) == 0 {
		chosen = []string{"run", "sql", "untuned", "cluster", "small", "files", "scale"}
	}
	if b.work, b.binary, err = rig.Prepare(ctx, os.TempDir(), b.binary); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.work)) }()
	if err := b.prepare(ctx); err != nil {
		return err
	}
	for _, name := range chosen {
		if parts[name] == nil {
			return fmt.Errorf("there is no part %q", name)
		}
		if err := parts[name](); err != nil {
			return err
		}
	}
	return nil
}

// prepare installs the peers and builds our Go jobs, so that no timed run compiles anything.
func (b *bench) prepare(ctx context.Context) (err error) {
	if b.scripts, err = filepath.Abs("tests/bench/peers"); err != nil {
		return err
	}
	if b.inputs == "" {
		b.inputs = b.work
	}
	return errors.Join(os.MkdirAll(b.inputs, 0o777), rig.Run(ctx, filepath.Join(b.scripts, "install")),
		rig.Run(ctx, "go", "build", "-ldflags=-s -w", "-o", b.work, "./docs/examples/groupby", "./docs/examples/rankjoin"))
}
