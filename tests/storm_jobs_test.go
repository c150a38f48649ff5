package tests

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api"
)

// stormJob is a job on "/in", and the lines that its parts must add up to.
type stormJob struct {
	kind string
	job  api.Job
	want []string
}

// mayGiveUp reports whether a job failed by the rule that spares a cluster from a job that kills
// its nodes. It cannot tell the storm's kills from those.
func mayGiveUp(why string) bool {
	return strings.Contains(why, "each time its node went down while it ran") || strings.Contains(why, "nodes in a row went down")
}

func (s *storm) runJob(client *api.Client, name string, j stormJob, records int) {
	j.job.Inputs, j.job.Output, j.job.Key, j.job.Memory = []string{"/in"}, "/out/"+name, name, 128<<20
	var handle *api.JobHandle
	var status api.JobStatus
	files := client.Files()
	if !s.insist("jobs: submit", func(ctx context.Context) (err error) {
		handle, err = client.Submit(ctx, j.job, api.SubmitOptions{})
		return err
	}) || !s.insist("jobs: wait", func(ctx context.Context) (err error) {
		if status, err = handle.Wait(ctx, nil); errors.As(err, new(*api.JobError)) {
			return nil
		}
		return err
	}) {
		return
	}
	if status.State != api.Succeeded {
		if s.tally.operation("jobs: "+j.kind, errors.New(status.Error)); !mayGiveUp(status.Error) {
			s.violation("a job failed: %+v", status)
		}
		return
	}
	s.insist("jobs: "+j.kind, func(ctx context.Context) error {
		parts, err := files.Glob(ctx, j.job.Output+"/part-*")
		var text strings.Builder
		if err == nil {
			err = files.Join(ctx, &text, parts, "")
		}
		if err != nil {
			return err
		}
		got := slices.Collect(strings.Lines(text.String()))
		if j.job.Program != "sort" {
			slices.Sort(got)
		}
		if read := status.Counters["p2pmr"]["input_records"]; !slices.Equal(got, j.want) || read != int64(records) {
			evidence := s.dir + "/" + name + ".txt"
			s.violation("job %s read %d of %d records, and wrote the %d lines in %s (%v), which are not the right %d: %+v",
				status.ID, read, records, len(got), evidence, os.WriteFile(evidence, []byte(text.String()), 0o600), len(j.want), status)
		}
		return nil
	})
	s.insist("files: rm -r", func(ctx context.Context) error { return purge(ctx, files, j.job.Output) })
}

// query runs HiveQL through the command, with every step as a job.
func (s *storm) query(ctx context.Context, text string) (string, error) {
	var notes strings.Builder
	cmd := commandOf(ctx, nil, []string{"sql", "--cluster", s.ticket, "-e", asJobs + text})
	cmd.Stderr = &notes
	rows, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, strings.TrimSpace(progressLines.ReplaceAllString(notes.String(), "")))
	}
	return string(rows), err
}

const stormShops, stormSales = 20, 4000

// queryClient overwrites a table with sums that are marked with their round, and joins it with its source.
func (s *storm) queryClient() func() {
	var sales strings.Builder
	var sums [stormShops]int
	for i := range stormSales {
		fmt.Fprintf(&sales, "%d,%d\n", i%stormShops, i)
		sums[i%stormShops] += i
	}
	rowsOf := func(round string) (rows string) {
		for shop, sum := range sums {
			rows += fmt.Sprintf("%s\t%d\t%d\t%d\n", round, shop, sum, stormSales/stormShops)
		}
		return rows
	}
	s.must("fs", "put", folderWith(s.t, map[string]string{"sales.csv": sales.String()}), "/sales")
	const overwrite = "INSERT OVERWRITE TABLE totals SELECT '%s', shop, sum(cents) FROM sales GROUP BY shop"
	s.must("sql", "-e", `CREATE EXTERNAL TABLE sales (shop INT, cents BIGINT) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '/sales';
		CREATE TABLE totals (mark STRING, shop INT, cents BIGINT) STORED AS PARQUET;`+fmt.Sprintf(overwrite, "first"))
	acknowledged, doubtful := "first", []string{}
	return s.repeatedly("round", func(round string) {
		if s.try("queries: insert overwrite", func(ctx context.Context) error {
			_, err := s.query(ctx, fmt.Sprintf(overwrite, round))
			return err
		}) == nil {
			acknowledged = round
		} else {
			doubtful = append(doubtful, round)
		}
		time.Sleep(3 * time.Second)
		s.insist("queries: join", func(ctx context.Context) error {
			rows, err := s.query(ctx, `SELECT t.mark, t.shop, t.cents, c.n FROM totals t
				JOIN (SELECT shop, count(*) n FROM sales GROUP BY shop) c ON t.shop = c.shop ORDER BY t.shop`)
			mark, _, _ := strings.Cut(rows, "\t")
			if err == nil && (rows != rowsOf(mark) || mark != acknowledged && !slices.Contains(doubtful, mark)) {
				s.violation("after %s was acknowledged and %q failed, the query gives %q", acknowledged, doubtful, rows)
			}
			return err
		})
		time.Sleep(3 * time.Second)
	})
}

func (s *storm) jobClients() []func() {
	text := prose(*stormSeed, 300_000)
	s.store(map[string]string{"text": text}, "--block-size", "64KiB")
	s.must("fs", "mkdir", "/out")
	counted := inMemory(text, strings.Fields, func(word string, n int) []string { return []string{fmt.Sprint(word, "\t", n, "\n")} })
	jobs := []stormJob{
		{"wordcount", api.Job{Program: "wordcount"}, counted},
		{"sort", api.Job{Program: "sort"}, slices.Sorted(strings.Lines(text))},
		// These sleep, so that faults find tasks running and runs waiting.
		{"scripts", api.Job{Mapper: `sleep 1; tr ' ' '\n'`, Reducer: `sleep 1; uniq -c | awk '{ print $2 "\t" $1 }'`}, counted},
	}
	client := s.connect()
	submitter := func(prefix string, rng *rand.Rand, jobs ...stormJob) func() {
		return s.repeatedly(prefix, func(name string) {
			j := dicePick(rng, jobs...)
			j.job.Reducers, j.job.SplitSize = 1+rng.IntN(4), int64(len(text)/(1+rng.IntN(6)))
			s.runJob(client, name, j, strings.Count(text, "\n"))
			time.Sleep(3 * time.Second)
		})
	}
	return []func(){submitter("builtin", s.dice(), jobs[:2]...), submitter("scripts", s.dice(), jobs[2]), s.queryClient()}
}
