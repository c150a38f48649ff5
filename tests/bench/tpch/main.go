// Command tpch checks p2pmr's answers to TPC-H at scale 1, and times it beside DuckDB and Spark SQL. From the checkout:
//
//	go run ./tests/bench/tpch [flags]
//
// The generator, queries and answers come from the module github.com/pingcap/go-tpc. The figures are
// not official TPC-H results. It needs Linux, micromamba, a JDK, 6 GB of memory and 2 GB of disk.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

type bench struct {
	binary, work, inputs, peersDir string
	peers, formats                 string
	numbers                        []int
	rounds, sparkRounds            int
	kit                            *kit
}

func main() {
	b := &bench{}
	flag.StringVar(&b.binary, "p2pmr", "", "the command to time (default: built from the checkout)")
	flag.StringVar(&b.inputs, "inputs", "", "a folder that keeps the tables for another run")
	flag.StringVar(&b.peers, "peers", "duckdb,spark-sql", "the rivals; may be empty")
	flag.StringVar(&b.formats, "formats", "text,parquet", "how the tables are stored")
	flag.IntVar(&b.rounds, "rounds", 3, "timed runs of each query, for p2pmr and DuckDB")
	flag.IntVar(&b.sparkRounds, "spark-rounds", 1, "timed runs of each query for Spark, after one that warms it")
	flag.Func("queries", "numbers such as 1,6,21 (default: all)", b.choose)
	rig.Main(b.run)
}

func (b *bench) choose(list string) error {
	for word := range strings.SplitSeq(list, ",") {
		n, err := strconv.Atoi(word)
		if err != nil || n < 1 || n > queryCount {
			return fmt.Errorf("queries are numbered from 1 to %d", queryCount)
		}
		b.numbers = append(b.numbers, n)
	}
	return nil
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.rounds < 1 || b.sparkRounds < 1 {
		return errors.New("there must be at least one round")
	}
	if b.work, b.binary, err = rig.Prepare(ctx, os.TempDir(), b.binary); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.work)) }()
	if b.inputs, err = filepath.Abs(cmp.Or(b.inputs, b.work)); err != nil {
		return err
	}
	b.peersDir = cmp.Or(os.Getenv("PEERS_DIR"), os.ExpandEnv("$HOME/.cache/p2pmr-peers"))
	if err := rig.Run(ctx, "tests/bench/peers/install"); err != nil {
		return err
	}
	if b.kit, err = fetchKit(ctx, b.work); err != nil {
		return err
	}
	if err := b.makeTables(ctx); err != nil {
		return err
	}
	if b.numbers == nil {
		for n := range queryCount {
			b.numbers = append(b.numbers, n+1)
		}
	}
	for format := range strings.SplitSeq(b.formats, ",") {
		if err := b.race(ctx, format); err != nil {
			return fmt.Errorf("%s: %w", format, err)
		}
	}
	return nil
}
