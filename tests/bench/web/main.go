// Command web measures the dashboard's pages on three nodes, after running 1,000 small jobs and one
// of 10,000 tasks on them. It fails if any page takes 200 ms at the 95th percentile.
//
//	go run ./tests/bench/web
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

const (
	target   = 200 * time.Millisecond
	rounds   = 20
	lineSize = 64
)

type bench struct {
	dir, binary string
	jobs, tasks int
}

func main() {
	var b bench
	flag.StringVar(&b.dir, "dir", os.TempDir(), "a `folder` for the nodes")
	flag.StringVar(&b.binary, "p2pmr", "", "the `program` to measure (default: build it)")
	flag.IntVar(&b.jobs, "jobs", 1000, "jobs in the history")
	flag.IntVar(&b.tasks, "tasks", 10_000, "maps of the large job")
	rig.Main(b.run)
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.jobs < 1 || b.tasks < 1 {
		return errors.New("-jobs and -tasks must be 1 or more")
	}
	if b.dir, b.binary, err = rig.Prepare(ctx, b.dir, b.binary); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if err := errors.Join(os.Setenv("P2PMR_HTTP", "127.0.0.1:0"), os.Setenv("P2PMR_MEMORY", "1GiB"), os.Setenv("P2PMR_STORAGE", "256MiB")); err != nil {
		return err
	}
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
	large, err := b.fill(ctx, client)
	if err != nil {
		return err
	}
	return measure(ctx, "http://"+c.Info(2).HTTP, client.Token(), []string{
		"/", "/ring", "/jobs", "/jobs?state=failed", "/jobs?before=" + large, "/jobs/" + large, "/jobs/" + large + "?stage=0",
		"/jobs/" + large + "/logs", "/queues", "/files?path=/out", "/files?path=/large",
	})
}

// fill runs the jobs, and returns the ID of the large one.
func (b *bench) fill(ctx context.Context, client *api.Client) (string, error) {
	var text strings.Builder
	for i := range b.tasks {
		fmt.Fprintf(&text, "%-*d\n", lineSize-1, i%100)
	}
	for path, content := range map[string]string{"/small": "a b\n", "/large": text.String()} {
		if err := client.Files().Write(ctx, path, strings.NewReader(content), api.WriteOptions{}); err != nil {
			return "", err
		}
	}
	run := func(ctx context.Context, job api.Job) (api.JobStatus, error) {
		job.Program, job.Memory = "wordcount", 128<<20
		handle, err := client.Submit(ctx, job, api.SubmitOptions{})
		if err != nil {
			return api.JobStatus{}, err
		}
		return handle.Wait(ctx, nil)
	}
	began := time.Now()
	small, smallCtx := errgroup.WithContext(ctx)
	small.SetLimit(8)
	for i := range b.jobs {
		small.Go(func() error {
			_, err := run(smallCtx, api.Job{Inputs: []string{"/small"}, Output: fmt.Sprint("/out/", i)})
			return err
		})
	}
	if err := small.Wait(); err != nil {
		return "", err
	}
	fmt.Printf("ran %d jobs in %.0f s\n", b.jobs, time.Since(began).Seconds())
	s, err := run(ctx, api.Job{Inputs: []string{"/large"}, Output: "/counts", SplitSize: lineSize, Reducers: 4})
	if err != nil {
		return "", err
	}
	if s.Stages[0].Tasks < b.tasks {
		return "", fmt.Errorf("the large job has only %d maps", s.Stages[0].Tasks)
	}
	fmt.Printf("ran a job of %d maps in %.0f s\n\n", s.Stages[0].Tasks, s.Finished.Sub(s.Submitted).Seconds())
	return s.ID, nil
}

func measure(ctx context.Context, base, token string, pages []string) error {
	sizes, trials := make([]int64, len(pages)), make([]rig.Trial, len(pages))
	for i, page := range pages {
		trials[i] = func(int) (time.Duration, error) {
			return rig.Time(func() (err error) { sizes[i], err = rig.Get(ctx, io.Discard, base+page, token); return err })
		}
	}
	times, err := rig.Interleave(rounds, trials...)
	if err != nil {
		return err
	}
	table, worst := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), time.Duration(0)
	fmt.Fprintln(table, "PAGE\tKIB\tMEDIAN MS\t95% MS\tSLOWEST MS")
	for i, t := range times {
		high := t[rounds*95/100-1]
		worst = max(worst, high)
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\n", pages[i], sizes[i]>>10, t.Median().Milliseconds(), high.Milliseconds(), t[rounds-1].Milliseconds())
	}
	fmt.Fprintln(table, "\n"+rig.Verdict(worst < target, "200 ms a page"))
	if err := table.Flush(); err != nil || worst < target {
		return err
	}
	return errors.New("a page is too slow")
}
