// Command sweep times each feature through each of its interfaces, on three local nodes: on a tiny
// input, a usual one and ten times that. It checks every result against the system's own tools, and
// flags what grows faster than its input or costs much more than by another interface. It needs
// Linux, bash and GNU's tools.
//
//	go run ./tests/bench/sweep [-run PATTERN] [-via PATTERN]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

var (
	parent = flag.String("dir", os.TempDir(), "the `folder` in which to work")
	given  = flag.String("binary", "", "the p2pmr `command` (default: build it)")
	only   = flag.String("run", "", "a `pattern` for the workloads")
	via    = flag.String("via", "", "a `pattern` for the interfaces")
	limit  = flag.Duration("limit", 30*time.Second, "the time after which a trial fails")
)

// workload is one piece of work, of a size that scripts know as $N.
type workload struct {
	name  string
	usual int
	// setup is a script that makes the input, and want one that prints the result's lines in any order.
	setup, want string
	ways        []way
}

// way is a workload through one interface.
type way struct {
	via string
	run func(context.Context, *trial) error
	// then, if set, is a script that is not timed. It turns what run printed or stored into the result.
	then string
}

// bench is what all trials share.
type bench struct {
	dir     string
	cluster *rig.Cluster
	client  *api.Client
}

func main() { rig.Main(run) }

func chosen() (workloads []workload, err error) {
	names, err1 := regexp.Compile(*only)
	vias, err2 := regexp.Compile(*via)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	for _, w := range slices.Concat(fileWork(), jobWork(), queryWork(), tableWork(), coordinationWork()) {
		if w.ways = slices.DeleteFunc(w.ways, func(y way) bool { return !vias.MatchString(y.via) }); len(w.ways) > 0 && names.MatchString(w.name) {
			workloads = append(workloads, w)
		}
	}
	if len(workloads) == 0 {
		return nil, errors.New("no workload matches -run and -via")
	}
	return workloads, nil
}

func run(ctx context.Context) error {
	workloads, err := chosen()
	if err != nil {
		return err
	}
	dir, binary, err := rig.Prepare(ctx, *parent, *given)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	const anyPort = "127.0.0.1:0"
	for name, value := range map[string]string{
		"P2PMR_HTTP": anyPort, "P2PMR_HIVE": anyPort, "P2PMR_HBASE": anyPort, "P2PMR_ZOOKEEPER": anyPort,
		"P2PMR_MEMORY": "1GiB", "P2PMR_STORAGE": "2GiB", "LC_ALL": "C",
	} {
		err = errors.Join(err, os.Setenv(name, value))
	}
	if err != nil {
		return err
	}
	if *given, err = filepath.Abs(binary); err != nil {
		return err
	}
	b := &bench{dir: dir}
	if b.cluster, err = rig.StartCluster(ctx, *given, dir, 3); err != nil {
		return err
	}
	defer b.cluster.Remove()
	if b.client, err = b.cluster.Connect(ctx); err != nil {
		return err
	}
	defer b.client.Close()
	fmt.Println("Each size has milliseconds: wall time, and in brackets the CPU of the client + that of the nodes.")
	rig.Heading("Work", "Usual size", "Interface", "Size 1", "Usual", "Ten times", "Command's MiB, sampled", "Flags")
	for i, w := range workloads {
		costs, failed := b.sweep(ctx, i, w)
		report(w, costs)
		if err = errors.Join(err, failed); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return err
}
