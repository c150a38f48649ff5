package tool

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// Counter is one of a job's counts, under the names that Hadoop shows.
type Counter struct {
	Group, Name string
	Value       int64
}

// The groups of Hadoop's own counters. Some of its names end in a space.
const (
	jobGroup       = "Job Counters "
	frameworkGroup = "Map-Reduce Framework"
)

// CounterList returns a job's counters in the order in which Hadoop prints them.
func CounterList(p api.Progress) (list []Counter) {
	own := p.Counters[jobpb.Group]
	for i, stage := range p.Stages[:min(2, len(p.Stages))] {
		kind := []string{"map", "reduce"}[i]
		list = append(list, Counter{jobGroup, "Launched " + kind + " tasks", int64(max(stage.Attempts, stage.Done))},
			Counter{jobGroup, "Total time spent by all " + kind + " tasks (ms)", int64(stage.TaskSeconds * 1000)})
	}
	for _, near := range [][2]string{{"Data-local", jobpb.NodeLocalMaps}, {"Rack-local", jobpb.RackLocalMaps}, {"Other local", jobpb.OffRackMaps}} {
		if n := own[near[1]]; n > 0 {
			list = append(list, Counter{jobGroup, near[0] + " map tasks", n})
		}
	}
	list = append(list, frameworkCounters(own, len(p.Stages) > 1)...)
	for _, group := range slices.Sorted(maps.Keys(p.Counters)) {
		for _, name := range slices.Sorted(maps.Keys(p.Counters[group])) {
			if group != jobpb.Group || !translated(name) {
				list = append(list, Counter{group, name, p.Counters[group][name]})
			}
		}
	}
	return append(list, Counter{"File Input Format Counters ", "Bytes Read", own[jobpb.InputBytes]},
		Counter{"File Output Format Counters ", "Bytes Written", own[jobpb.OutputBytes]})
}

// framework has Hadoop's name and ours for each counter of records and bytes. The first two are those of any job.
var framework = [][2]string{
	{"Map input records", jobpb.InputRecords}, {"Map output records", jobpb.MapOutputRecords}, {"Map output materialized bytes", jobpb.ShuffleBytes},
	{"Combine input records", jobpb.CombineInputRecords}, {"Combine output records", jobpb.CombineOutputRecords},
	{"Reduce input groups", jobpb.ReduceInputGroups}, {"Reduce shuffle bytes", jobpb.ShuffleBytes},
	{"Reduce input records", jobpb.ShuffleRecords}, {"Reduce output records", jobpb.OutputRecords},
}

// translated reports whether one of our counters is shown under a name of Hadoop's.
func translated(name string) bool {
	return slices.Contains([]string{jobpb.InputBytes, jobpb.OutputBytes, jobpb.NodeLocalMaps, jobpb.RackLocalMaps, jobpb.OffRackMaps}, name) ||
		slices.ContainsFunc(framework, func(names [2]string) bool { return names[1] == name })
}

func frameworkCounters(own map[string]int64, reduces bool) (list []Counter) {
	for _, names := range framework {
		list = append(list, Counter{frameworkGroup, names[0], own[names[1]]})
	}
	if !reduces {
		list[1].Value = own[jobpb.OutputRecords]
		return list[:2]
	}
	list[1].Value = cmp.Or(own[jobpb.MapOutputRecords], own[jobpb.ShuffleRecords]) // not every job counts it
	return list
}

// Counters is the block of counters that ends a job's log, with no last line ending.
func Counters(p api.Progress) string {
	list := CounterList(p)
	var text strings.Builder
	fmt.Fprint(&text, "Counters: ", len(list))
	for i, c := range list {
		if i == 0 || c.Group != list[i-1].Group {
			fmt.Fprint(&text, "\n\t", Plain(c.Group))
		}
		fmt.Fprintf(&text, "\n\t\t%s=%d", Plain(c.Name), c.Value)
	}
	return text.String()
}

// Plain keeps text that a task chose from steering a terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return '?'
		}
		return r
	}, text)
}
