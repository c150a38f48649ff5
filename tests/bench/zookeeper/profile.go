package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

const profileSeconds = 5

// profile saves a CPU profile of each node under each load.
func profile(ctx context.Context, cluster *rig.Cluster, ours *side) error {
	client, err := cluster.Connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := os.MkdirAll(*profiles, 0o750); err != nil {
		return err
	}
	for _, op := range operations {
		var group errgroup.Group
		for i := range cluster.Nodes {
			group.Go(func() error {
				url := fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", cluster.Info(i).HTTP, profileSeconds)
				return download(ctx, url, client.Token(), filepath.Join(*profiles, fmt.Sprint(op.name, i, ".pprof")))
			})
		}
		var all tally
		group.Go(func() error {
			_, err := ours.drive(ctx, op, profileSeconds*time.Second, &all)
			return err
		})
		if err := group.Wait(); err != nil {
			return err
		}
		fmt.Printf("%d %s, and %v of the nodes' CPU for each\n", len(all.latencies), op.name, all.cpuEach())
	}
	return nil
}

func download(ctx context.Context, url, token, file string) error {
	var body bytes.Buffer
	if _, err := rig.Get(ctx, &body, url, token); err != nil {
		return err
	}
	return os.WriteFile(file, body.Bytes(), 0o600)
}
