// Command scale measures how a cluster's costs change with its size: with real nodes on this machine,
// and with the same code in the simulator. It fails if an idle real node takes 100 MB or 4% of a core.
//
//	go run ./tests/bench/scale
//	go run ./tests/bench/scale -real '' -simulated 1000
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
	"github.com/p2pmr/p2pmr/tests/bench/scale/figure"
)

const shortcuts = `
Simulated nodes run the real member, shard, block and job code. Times are virtual: a message takes up to 1 ms, and computing
takes none. Tasks are models, stores are in memory, and libp2p, TLS, Kademlia and the gateways are left out.
A cluster of more than 100 takes three shortcuts: its first member list is installed rather than grown by joins, its nodes
share one copy of each list and ring, and their saved records are encoded and then thrown away.
The balance is computed from the ring for 100 blocks a node, which are not written.
`

type bench struct {
	dir, binary, memory string
	real, simulated     []int
	idle                time.Duration
}

func sizes(to *[]int) func(string) error {
	return func(text string) error {
		*to = nil
		for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' }) {
			n, err := strconv.Atoi(word)
			if err != nil || n < 3 {
				return errors.New("give numbers of 3 or more, parted by commas")
			}
			*to = append(*to, n)
		}
		return nil
	}
}

func main() {
	b := bench{real: []int{3, 20}, simulated: []int{20, 100, 1000, 10_000}}
	flag.StringVar(&b.dir, "dir", os.TempDir(), "a `folder` for the nodes")
	flag.StringVar(&b.binary, "p2pmr", "", "the `program` to measure (default: build it)")
	flag.Func("real", "the `sizes` of the real clusters (default 3,20)", sizes(&b.real))
	flag.Func("simulated", "the `sizes` of the simulated ones (default 20,100,1000,10000)", sizes(&b.simulated))
	flag.StringVar(&b.memory, "memory", "6GiB", "GOMEMLIMIT of a simulation")
	flag.DurationVar(&b.idle, "idle", 20*time.Second, "how long real nodes are watched while they idle")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := errors.Join(b.runReal(ctx), b.runSimulated(ctx))
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (b bench) runReal(ctx context.Context) (err error) {
	if len(b.real) == 0 {
		return nil
	}
	if b.dir, b.binary, err = rig.Prepare(ctx, b.dir, b.binary); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	return compare("Real nodes", b.real, func(n int) ([]figure.Figure, error) { return b.measure(ctx, n) })
}

func (b bench) runSimulated(ctx context.Context) error {
	if len(b.simulated) == 0 {
		return nil
	}
	defer fmt.Print(shortcuts)
	return compare("Simulated nodes", b.simulated, func(n int) ([]figure.Figure, error) {
		cmd := exec.CommandContext(ctx, "go", "run", "./tests/sim/run", "-pkg", "./tests/bench/scale/simulated",
			"-run", "^TestScale$", "-seed", "1", "-replay", "0", "-timeout", "2h", "-gogc", "100", "--", fmt.Sprint("-nodes=", n))
		cmd.Env = append(os.Environ(), "GOMEMLIMIT="+b.memory)
		output, err := cmd.CombinedOutput()
		if err != nil {
			err = fmt.Errorf("%w: %s", err, output)
		}
		return figure.Parse(string(output)), err
	})
}

// compare prints a table with a column for each size. A run that fails keeps the figures that it has.
func compare(title string, sizes []int, measure func(int) ([]figure.Figure, error)) (failed error) {
	columns, cells := []string{title}, map[string][]string{}
	var names []string
	for i, n := range sizes {
		figures, err := measure(n)
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("%s, %d: %w", strings.ToLower(title), n, err))
		}
		columns = append(columns, strconv.Itoa(n))
		for _, f := range figures {
			if cells[f.Name] == nil {
				names, cells[f.Name] = append(names, f.Name), slices.Repeat([]string{"-"}, len(sizes))
			}
			cells[f.Name][i] = f.Value
		}
	}
	rig.Heading(columns...)
	for _, name := range names {
		fmt.Printf("| %s | %s |\n", name, strings.Join(cells[name], " | "))
	}
	return failed
}
