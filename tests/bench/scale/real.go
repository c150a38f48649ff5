package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/tests/bench/rig"
	"github.com/p2pmr/p2pmr/tests/bench/scale/figure"
)

const (
	mostMemory, mostCPU = 100e6, 0.04
	// calm lets the moves and handshakes of a cluster's start end.
	calm = 3 * time.Second

	jobRounds                 = 9
	writers, filesEach        = 20, 100
	blocksPerNode, blockBytes = 50, 64 << 10
)

// trial is one real cluster, and what has been measured of it.
type trial struct {
	*rig.Cluster
	client  *api.Client
	figures []figure.Figure
}

func (t *trial) add(name, format string, args ...any) {
	t.figures = append(t.figures, figure.New(name, format, args...))
}

func (b bench) measure(ctx context.Context, n int) (_ []figure.Figure, err error) {
	t := &trial{}
	if t.Cluster, err = rig.StartCluster(ctx, b.binary, b.dir, n); err != nil {
		return nil, err
	}
	defer t.Remove()
	missed := t.idle(ctx, b.idle)
	if t.client, err = t.Connect(ctx); err != nil {
		return t.figures, err
	}
	defer t.client.Close()
	for _, step := range []func(context.Context) error{t.job, t.metadata, t.join} {
		if err = step(ctx); err != nil {
			break
		}
	}
	return t.figures, errors.Join(missed, err)
}

// counter reads a number that only grows of a process.
type counter func(rig.Server) (float64, error)

func cpuSeconds(s rig.Server) (float64, error) {
	used, err := s.CPU()
	return used.Seconds(), err
}

// procField reads the number that follows a name in one of a process's files in /proc.
func procField(file, name string) counter {
	return func(s rig.Server) (value float64, err error) {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", s.PID(), file))
		if _, rest, _ := strings.Cut(string(text), name+":"); err == nil {
			_, err = fmt.Sscan(rest, &value)
		}
		return value, err
	}
}

func (t *trial) read(c counter) (values []float64, failed error) {
	for _, node := range t.Nodes {
		value, err := c(node)
		values, failed = append(values, value), errors.Join(failed, err)
	}
	return values, failed
}

// during returns by how much each counter has grown on each node while work ran.
func (t *trial) during(work func() error, counters ...counter) (growth [][]float64, err error) {
	for _, c := range counters {
		before, failed := t.read(c)
		growth, err = append(growth, before), errors.Join(err, failed)
	}
	err = errors.Join(err, work())
	for i, c := range counters {
		after, failed := t.read(c)
		for node := range after {
			growth[i][node] = after[node] - growth[i][node]
		}
		err = errors.Join(err, failed)
	}
	return growth, err
}

func (t *trial) idle(ctx context.Context, d time.Duration) error {
	delay.For(ctx, calm)
	used, err := t.during(func() error { delay.For(ctx, d); return ctx.Err() }, cpuSeconds, procField("io", "wchar"))
	resident, failed := t.read(procField("status", "VmRSS"))
	own, ownFailed := t.read(procField("status", "RssAnon"))
	if err = errors.Join(err, failed, ownFailed); err != nil {
		return err
	}
	row := func(name string, values []float64, unit float64) (most float64) {
		median, most, _ := figure.Spread(values)
		t.add(name+", median and most", "%.1f, %.1f", median*unit, most*unit)
		return most
	}
	cpu := row("Idle: % of a core", used[0], 100/d.Seconds()) / d.Seconds()
	row("Idle: kB a second written to sockets and files", used[1], 1e-3/d.Seconds())
	memory := row("Idle: MB resident, with the program's shared pages", resident, 1024/1e6) * 1024
	row("Idle: MB of its own", own, 1024/1e6)
	if cpu >= mostCPU || memory >= mostMemory {
		return errors.New("an idle node " + rig.Verdict(false, "the target of under 100 MB and 4% of a core"))
	}
	return nil
}

func (t *trial) job(ctx context.Context) error {
	if err := t.client.Files().Write(ctx, "/line", strings.NewReader("one line\n"), api.WriteOptions{}); err != nil {
		return err
	}
	var times []float64
	for round := range 3*len(t.Nodes) + 2*jobRounds {
		took, err := rig.Time(func() error {
			h, err := t.client.Submit(ctx, api.Job{Program: "wordcount", Inputs: []string{"/line"}, Output: fmt.Sprint("/counts", round)}, api.SubmitOptions{})
			if err == nil {
				_, err = h.Wait(ctx, nil)
			}
			return err
		})
		if err != nil {
			return err
		}
		times = append(times, took.Seconds()*1000)
	}
	first, _, _ := figure.Spread(times[:jobRounds])
	last, _, _ := figure.Spread(times[len(times)-jobRounds:]) // most nodes have a worker and their connections by then
	t.add(fmt.Sprintf("Word count of one line: ms to its result, medians of the first and last %d", jobRounds), "%.0f, %.0f", first, last)
	return nil
}

func (t *trial) metadata(ctx context.Context) error {
	used, err := t.during(func() error {
		all, ctx := errgroup.WithContext(ctx)
		for writer := range writers {
			all.Go(func() (err error) {
				for i := 0; i < filesEach && err == nil; i++ {
					path := fmt.Sprintf("/small/%d/%d", writer, i)
					if err = t.client.Files().Write(ctx, path, strings.NewReader(path), api.WriteOptions{}); err == nil {
						_, err = t.client.Files().Stat(ctx, path)
					}
				}
				return err
			})
		}
		return all.Wait()
	}, cpuSeconds)
	_, most, sum := figure.Spread(used[0])
	t.add("Creating and finding small files: the busiest node's % of all CPU time", "%.0f", 100*most/sum)
	return err
}

func (t *trial) join(ctx context.Context) error {
	data := bytes.NewReader(make([]byte, len(t.Nodes)*blocksPerNode*blockBytes))
	if err := t.client.Files().Write(ctx, "/blocks", data, api.WriteOptions{BlockSize: blockBytes}); err != nil {
		return err
	}
	before, err := t.held(ctx)
	if err != nil {
		return err
	}
	_, most, sum := figure.Spread(before)
	t.add(fmt.Sprintf("Balance of %d blocks a node: the fullest over the mean", blocksPerNode), "%.2f", most*float64(len(before))/sum)
	if err := t.Restart(ctx, len(t.Nodes)); err != nil {
		return err
	}
	after, err := t.held(ctx)
	if err == nil {
		shares, gained := figure.Moves(before, after)
		t.add("Join: copies moved to the new node, over an even share", "%.2f", shares)
		t.add("Join: copies gained by old nodes", "%.0f", gained/blockBytes)
	}
	return err
}

// held returns the bytes of blocks on each node, once none is on the move.
func (t *trial) held(ctx context.Context) (used []float64, err error) {
	if err := t.client.WaitHealthy(ctx, nil); err != nil {
		return nil, err
	}
	status, err := t.client.Status(ctx)
	if err != nil {
		return nil, err
	}
	for i := range t.Nodes {
		id := t.Info(i).ID
		at := slices.IndexFunc(status.Nodes, func(n api.NodeStatus) bool { return n.ID == id && n.Reachable })
		if at < 0 {
			return nil, fmt.Errorf("node %d does not answer", i)
		}
		used = append(used, float64(status.Nodes[at].UsedBytes))
	}
	return used, nil
}
