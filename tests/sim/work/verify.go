package work

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/coordinator/plan"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
)

// Verify checks a job's last status and its output against those of a run without faults. If the job
// is Random, that is a run in which each map had the salt that the output shows.
func (j *Job) Verify(ctx context.Context, files *client.Client, last *servicepb.Status) error {
	if last.State != servicepb.State_STATE_SUCCEEDED {
		return fmt.Errorf("job %s is %v: %s", j.ID, last.State, last.Error)
	}
	got, err := readFolder(ctx, files, j.Output)
	if err != nil {
		return err
	}
	want, records := j.expect(j.salts(got))
	if got, want := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)); !slices.Equal(got, want) {
		return fmt.Errorf("%s holds %v, want %v", j.Output, got, want)
	}
	for name := range want {
		if !bytes.Equal(got[name], want[name]) {
			return fmt.Errorf("%s/%s holds %.300q, want %.300q", j.Output, name, bytes.Fields(got[name]), bytes.Fields(want[name]))
		}
	}
	counters := map[string]int64{}
	for _, c := range last.Progress.GetCounters() {
		if c.Group == group {
			counters[c.Name] = c.Value
		}
	}
	if !maps.Equal(counters, map[string]int64{made: records, written: records}) {
		return fmt.Errorf("job %s has counted %v of %d records", j.ID, counters, records)
	}
	return nil
}

func (j *Job) salts(output map[string][]byte) map[int]uint32 {
	salts := map[int]uint32{}
	for task := 0; !j.Random && task < j.Maps; task++ {
		start, end := j.share(task)
		salts[task] = j.salt(j.Input[start:end])
	}
	for _, part := range output {
		for line := range bytes.Lines(part) {
			var task, partition int
			var salt uint32
			if !j.Random {
				return salts
			} else if _, err := fmt.Sscan(string(line), &task, &partition, &salt); err == nil {
				salts[task] = salt
			}
		}
	}
	return salts
}

// expect returns the files of the output, and how many records they hold.
func (j *Job) expect(salts map[int]uint32) (files map[string][]byte, records int64) {
	stages := j.plan().Stages
	last := stages[len(stages)-1]
	parts := make([][]byte, last.Tasks)
	for task := range j.Maps {
		if j.Reducers == 0 {
			parts[task] = j.record(task, 0, salts[task])
		}
		for partition := range j.Reducers {
			parts[partition] = append(parts[partition], j.record(task, partition, salts[task])...)
		}
	}
	files = map[string][]byte{plan.SuccessName: nil}
	for n, part := range parts {
		if records += int64(bytes.Count(part, []byte("\n"))); len(part) > 0 {
			files[plan.PartName(last, int32(n))] = j.part(part)
		}
	}
	return files, records
}

func readFolder(ctx context.Context, files *client.Client, dir string) (map[string][]byte, error) {
	entries, err := files.List(ctx, dir)
	if err != nil {
		return nil, err
	}
	all := map[string][]byte{}
	for _, e := range entries {
		file, err := files.Open(ctx, e)
		if err != nil {
			return nil, err
		}
		all[path.Base(e.Path)], err = io.ReadAll(io.NewSectionReader(file, 0, e.Size))
		if err = errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	return all, nil
}
