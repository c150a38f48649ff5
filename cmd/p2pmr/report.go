package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/units"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// shownSkipped is how many of the bad records and files a closing report lists.
const shownSkipped = 10

// printReport closes a job that has succeeded. The shorter the job, the less it says, and a quick
// result on stdout needs no summary.
func printReport(output string, p api.Progress, took time.Duration) {
	if own := p.Counters[jobpb.Group]; output != "" || took >= firstPlainLine {
		fmt.Fprintf(os.Stderr, "read %s (%s) and wrote %d (%s) to %s in %s\n",
			counted(own[jobpb.InputRecords], "record"), units.Size(own[jobpb.InputBytes]).Rounded(),
			own[jobpb.OutputRecords], units.Size(own[jobpb.OutputBytes]).Rounded(), printable(cmp.Or(output, "stdout")), brief(took.Seconds()))
		if took >= time.Second {
			printTimes(p)
		}
	}
	users := maps.Clone(p.Counters)
	delete(users, jobpb.Group)
	printCounters(os.Stderr, users)
	printRemarks(os.Stderr, p, shownSkipped)
}

// printProfiles says where a job has left its profiles, if it was asked for them.
func printProfiles(job api.Job) {
	if job.Profile {
		fmt.Fprintf(os.Stderr, "profiles for `go tool pprof` are in %s\n", printable(fsys.Join(job.Output, api.ProfileFolder)))
	}
}

func printTimes(p api.Progress) {
	var stages []string
	for _, s := range p.Stages {
		text := fmt.Sprintf("%s %s (%s", oneLine(s.Name), brief(s.Seconds), counted(s.Tasks, "task"))
		if s.Attempts > s.Tasks {
			text += fmt.Sprintf(", %d attempts", s.Attempts)
		}
		stages = append(stages, text+")")
	}
	if own := p.Counters[jobpb.Group]; own[jobpb.ShuffleBytes] > 0 {
		stages = append(stages, fmt.Sprint("shuffled ", units.Size(own[jobpb.ShuffleBytes]).Rounded()))
	}
	fmt.Fprintf(os.Stderr, "  %s\n", strings.Join(stages, ", "))
}

// printRemarks says what held a job up, and what it passed over.
func printRemarks(w io.Writer, p api.Progress, mostSkipped int) {
	for _, s := range p.Stages {
		if hot := s.HotKey; hot != nil {
			fmt.Fprintf(w, "hot key: %q has %.0f%% of the records in %s (%d), and one task reads them all; use a combiner, or split the key\n",
				hot.Key, 100*hot.Share, oneLine(s.Name), hot.Records)
		}
		if slow := s.Straggler; slow != nil {
			fmt.Fprintf(w, "straggler: %s task %d took %s, which is %.0f%% of the time of all %d\n", oneLine(s.Name), slow.Task, brief(slow.Seconds), 100*slow.Share, s.Tasks)
		}
	}
	var kinds []string
	var all int64
	for _, kind := range [][2]string{{jobpb.BadRecords, "bad record"}, {jobpb.BadFiles, "bad file"}} {
		if n := p.Counters[jobpb.Group][kind[0]]; n > 0 {
			kinds, all = append(kinds, counted(n, kind[1])), all+n
		}
	}
	if all == 0 {
		return
	}
	fmt.Fprintf(w, "passed over %s:\n", strings.Join(kinds, " and "))
	shown := p.Skipped[:min(len(p.Skipped), mostSkipped)]
	for _, line := range shown {
		fmt.Fprintf(w, "  %s\n", oneLine(line))
	}
	if more := all - int64(len(shown)); more > 0 && len(shown) > 0 {
		fmt.Fprintf(w, "  and %d more\n", more)
	}
}

func printCounters(w io.Writer, counters map[string]map[string]int64) {
	for _, group := range slices.Sorted(maps.Keys(counters)) {
		for _, name := range slices.Sorted(maps.Keys(counters[group])) {
			fmt.Fprintf(w, "  %s/%s = %d\n", oneLine(group), oneLine(name), counters[group][name])
		}
	}
}
