package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

const loaders, batchRows, reportRows = 8, 1000, 500_000

func (b bench) load(ctx context.Context, c *rig.Cluster, tables model.Tables) error {
	line := filepath.Join(b.dir, "line")
	if err := errors.Join(os.WriteFile(line, []byte("one line\n"), 0o600), c.Run(ctx, "fs", "put", line, "/line")); err != nil {
		return err
	}
	fmt.Printf("%d rows with keys and values of 20 bytes each, in scattered order, from %d clients in batches of %d.\n", b.rows, loaders, batchRows)
	rig.Heading("While", "Seconds", "CPU seconds", "Nodes' peak anonymous MiB", "`fs stat`: median, 99th percentile, ms", "A one-line job: the same")
	for i, phase := range []struct {
		name string
		work func(context.Context, model.Tables) error
	}{
		{"Idle", func(context.Context, model.Tables) error { time.Sleep(3 * time.Second); return nil }},
		{"Loading", func(ctx context.Context, tables model.Tables) error { return b.write(ctx, tables, c.Nodes) }},
		{"Scanning", b.scan},
	} {
		nodes := map[string]int{}
		for n, server := range c.Nodes {
			nodes[fmt.Sprint(n)] = server.PID()
		}
		stopWatching, stopProbing, before := rig.WatchMemory(nodes), probe(ctx, c, fmt.Sprint("/out", i)), cpuOf(c.Nodes)
		took, err := rig.Time(func() error { return phase.work(ctx, tables) })
		cpu := cpuOf(c.Nodes) - before
		stats, jobs, failed := stopProbing()
		var peaks []int64
		for _, peak := range stopWatching() {
			if nodes[peak.Name] != 0 {
				peaks = append(peaks, peak.Anonymous>>20)
			}
		}
		if err := errors.Join(err, failed); err != nil {
			return err
		}
		fmt.Printf("| %s | %.1f | %.1f | %v | %.0f, %.0f | %.0f, %.0f |\n", phase.name, took.Seconds(), cpu.Seconds(), peaks,
			percentile(stats, 50), percentile(stats, 99), percentile(jobs, 50), percentile(jobs, 99))
	}
	regions, err := tables.Regions(ctx, table)
	if err == nil {
		fmt.Printf("\nThe table has %d regions.\n", len(regions))
	}
	return err
}

// probe times two commands, with a pause between rounds, until stop.
func probe(ctx context.Context, c *rig.Cluster, output string) (stop func() (stats, jobs []time.Duration, err error)) {
	var times [2][]time.Duration
	var stopped atomic.Bool
	var group errgroup.Group
	group.Go(func() error {
		for n := 0; n == 0 || !stopped.Load(); n++ {
			for i, args := range [][]string{{"fs", "stat", "/line"}, {"job", "submit", "wordcount", "-i", "/line", "-o", fmt.Sprint(output, "-", n)}} {
				took, err := rig.Time(func() error { return c.Run(ctx, args...) })
				if err != nil {
					return err
				}
				times[i] = append(times[i], took)
			}
			time.Sleep(300 * time.Millisecond)
		}
		return nil
	})
	return func() (_, _ []time.Duration, _ error) {
		stopped.Store(true)
		err := group.Wait()
		return times[0], times[1], err
	}
}

// largest returns the most anonymous memory that a node holds.
func largest(nodes []rig.Server) (most int64) {
	for _, n := range nodes {
		held, _ := n.Anonymous() // a node that is gone fails the load
		most = max(most, held)
	}
	return most
}

func (b bench) write(ctx context.Context, tables model.Tables, nodes []rig.Server) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(loaders)
	began := time.Now()
	for first := 0; first < b.rows && ctx.Err() == nil; first += batchRows {
		if first > 0 && first%reportRows == 0 {
			fmt.Fprintf(os.Stderr, "%d rows after %.0f s, with the largest node at %d MiB\n", first, time.Since(began).Seconds(), largest(nodes)>>20)
		}
		if b.rate > 0 {
			time.Sleep(time.Until(began.Add(time.Duration(first) * time.Second / time.Duration(b.rate))))
		}
		group.Go(func() error {
			batch := make([]model.Mutation, min(batchRows, b.rows-first))
			for i := range batch {
				key := keyOf(first + i)
				batch[i] = put(key, key)
			}
			_, err := tables.Mutate(ctx, table, batch...)
			return err
		})
	}
	return group.Wait()
}

// scan checks that every row comes once, in order, with its value.
func (b bench) scan(ctx context.Context, tables model.Tables) error {
	var last []byte
	n := 0
	for row, err := range tables.Scan(ctx, table, model.Scan{}) {
		if err != nil {
			return err
		}
		if bytes.Compare(last, row.Key) >= 0 || len(row.Cells) != 1 || !bytes.Equal(row.Cells[0].Value, row.Key) {
			return fmt.Errorf("after the row %s came %+v", last, row)
		}
		last, n = row.Key, n+1
	}
	if n != b.rows {
		return fmt.Errorf("the scan has %d of %d rows", n, b.rows)
	}
	return nil
}
