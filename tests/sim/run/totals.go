package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"text/tabwriter"
	"time"
)

type row struct {
	rows                      string
	seeds, failed, operations int
	simulated, cpu            time.Duration
}

func (r *row) add(o outcome) {
	r.seeds, r.operations, r.simulated, r.cpu = r.seeds+1, r.operations+o.Operations, r.simulated+o.Elapsed, r.cpu+o.cpu
	if o.Failure != "" {
		r.failed++
	}
}

func (r *row) String() string {
	return fmt.Sprintf("%s\t%d\t%d\t%d\t%v\t%v", r.rows, r.seeds, r.failed, r.operations, r.simulated.Round(time.Second), r.cpu.Round(time.Millisecond))
}

type totals struct {
	all                       row
	scenarios                 map[string]*row
	faults, counts            map[string]int
	messages, syncs, replayed int
}

func newTotals() *totals {
	return &totals{scenarios: map[string]*row{}, faults: map[string]int{}, counts: map[string]int{}}
}

func (t *totals) add(o outcome) {
	if t.scenarios[o.scenario] == nil {
		t.scenarios[o.scenario] = &row{}
	}
	r := t.scenarios[o.scenario]
	r.rows = max(r.rows, o.Rows) // a run that panics gives none
	r.add(o)
	t.all.add(o)
	for kind, n := range o.Faults {
		t.faults[kind] += n
	}
	for name, n := range o.Counts {
		t.counts[name] += n
	}
	if t.messages, t.syncs = t.messages+o.Messages, t.syncs+o.Syncs; o.replayed {
		t.replayed++
	}
}

func (t *totals) print(counts bool) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	line := func(format string, args ...any) { _, _ = fmt.Fprintf(out, format+"\n", args...) } // Flush reports the error
	line("scenario\trows\tseeds\tfailed\toperations\tsimulated\tCPU")
	for _, name := range slices.Sorted(maps.Keys(t.scenarios)) {
		line("%s\t%v", name, t.scenarios[name])
	}
	line("all\t%v\n", &t.all)
	for _, kind := range slices.Sorted(maps.Keys(t.faults)) {
		line("%s\t%d", kind, t.faults[kind])
	}
	if counts {
		line("")
		for _, name := range slices.Sorted(maps.Keys(t.counts)) {
			line("%s\t%d", name, t.counts[name])
		}
	}
	line("\n%d messages, %d syncs, %d seeds run twice to compare their traces", t.messages, t.syncs, t.replayed)
	return out.Flush()
}
