// Tables measures tables on three local nodes.
//
//	go run ./tests/bench/tables [flags] [ycsb load]
//
// Without names it runs ycsb, which sets YCSB's mixes A, B, C and E beside a three-member etcd:
// micromamba create -y -p DIR -c conda-forge etcd, then -etcd DIR/bin/etcd. The part load writes
// and scans ten million small rows, and times files and jobs meanwhile. Both need Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

const table, family = "bench", "f"

// bench is one run.
type bench struct {
	dir, binary, etcd, mixes                 string
	rounds, clients, connections, rows, rate int
	turn                                     time.Duration
	memory                                   int64
	etcdSpread                               bool
}

var parts = map[string]func(b bench, ctx context.Context, c *rig.Cluster, tables model.Tables) error{"ycsb": bench.ycsb, "load": bench.load}

func main() {
	var b bench
	flag.StringVar(&b.dir, "dir", os.TempDir(), "a `folder` on the disk to measure")
	flag.StringVar(&b.binary, "p2pmr", "", "the `program` to measure (default: build it)")
	flag.StringVar(&b.etcd, "etcd", "etcd", "etcd's `program`")
	flag.BoolVar(&b.etcdSpread, "etcd-spread", false, "spread clients over etcd's members, where they would all call its leader")
	flag.StringVar(&b.mixes, "mixes", "ABCEP", "the first `letters` of the mixes to run")
	flag.IntVar(&b.rounds, "rounds", 3, "how often to repeat each mix")
	flag.DurationVar(&b.turn, "turn", 2*time.Second, "how long one round of a mix lasts")
	flag.IntVar(&b.clients, "clients", 64, "how many clients run a mix, each with one call at a time")
	flag.IntVar(&b.connections, "connections", 1, "how many sets of connections they share")
	flag.IntVar(&b.rows, "rows", 10_000_000, "how many rows the part load writes")
	flag.IntVar(&b.rate, "rate", 0, "how many rows it writes in a second (default: as many as it can)")
	flag.Int64Var(&b.memory, "memory", 2048, "stop if a node holds more `MiB` than this")
	rig.Main(func(ctx context.Context) error { return b.run(ctx, flag.Args()) })
}

func (b bench) run(ctx context.Context, names []string) (err error) {
	if len(names) == 0 {
		names = []string{"ycsb"}
	}
	for _, name := range names {
		if parts[name] == nil {
			return fmt.Errorf("there is no part %q; there are ycsb and load", name)
		}
	}
	if min(b.rounds, b.clients, b.connections, b.rows, int(b.turn)) < 1 {
		return errors.New("-rounds, -turn, -clients, -connections and -rows must be above 0")
	}
	if b.dir, b.binary, err = rig.Prepare(ctx, b.dir, b.binary); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	for _, name := range names {
		if err := b.runPart(ctx, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (b bench) runPart(ctx context.Context, name string) error {
	c, err := rig.StartCluster(ctx, b.binary, b.dir, 3)
	if err != nil {
		return err
	}
	defer c.Remove()
	client, err := c.Connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	tables := client.Tables()
	if err := tables.Create(ctx, model.Schema{Name: table, Families: []model.Family{{Name: family, Versions: 1, TTL: model.Forever}}}, nil); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go b.limitMemory(ctx, c.Nodes, cancel)
	return errors.Join(parts[name](b, ctx, c, tables), context.Cause(ctx))
}

func (b bench) limitMemory(ctx context.Context, nodes []rig.Server, stop func(error)) {
	for ; ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		for i, n := range nodes {
			if held, err := n.Anonymous(); err == nil && held>>20 > b.memory {
				stop(fmt.Errorf("node %d holds %d MiB, which is more than -memory allows", i, held>>20))
			}
		}
	}
}

// put is a mutation that sets a row's one column.
func put(key, value []byte) model.Mutation {
	return model.Mutation{Row: key, Changes: []model.Change{{Op: model.Put, Cell: model.Cell{Family: family, Qualifier: []byte("v"), Timestamp: model.Now, Value: value}}}}
}

// keyOf scatters the numbers of rows over all keys, as YCSB does. No two share a key.
func keyOf(n int) []byte { return fmt.Appendf(nil, "user%016x", uint64(n)*0x9e3779b97f4a7c15) }
