package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// mutation is a fault put into the product, which some scenarios must find. Its paths are within the
// checkout, whose files stay as they are.
type mutation struct {
	// run chooses the scenarios.
	run   string
	edits []edit
}

// mutations has them by name.
var mutations = map[string]mutation{
	"going-ahead":     {"JobsThatAreSmall", []edit{{"coordinator/admit/ahead.go", "j.Tasks > 0", "false"}}},
	"newest-log":      {"MembersRecover", []edit{{"dht/cluster/salvage.go", "cmp.Compare(b.Term, a.Term), cmp.Compare(b.LastIndex, a.LastIndex)", "0"}}},
	"old-folder":      {"MembersRefuseAnOld", []edit{{"dht/shard/life.go", "l.Id == seen.Id && l.Syncs >= seen.Syncs", "l.Id == seen.Id"}}},
	"leaving-mark":    {"FilesKeepTheirCount", []edit{{"blocks/store/condition.go", "c = Leaving", "c = Sound"}}},
	"cancel-drop":     {"FilesKeepTheirCount", []edit{{"blocks/store/condition.go", "return !s.marks.leaving[id]", "return false"}}},
	"replica-version": {"FilesKeepTheirCount", []edit{{"blocks/repair/mend.go", "version != own[0].version", "version < own[0].version"}}},
	"seal-sync":       {"FilesOutliveAPowerCut", []edit{{"blocks/store/writer.go", "after-seal\")\n\treturn w.await(ctx)", "after-seal\")\n\treturn nil"}}},
	"draft-check":     {"FilesOfAStalledWriter", []edit{{"blocks/namespace/draft.go", "return nil, ErrDraftOver", "return &nspb.Draft{}, nil"}}},
	"epoch":           {"JobsOutlive", []edit{{"coordinator/record/lease.go", "lease.Epoch != epoch", "false"}}},
	"same-start":      {"JobsOutlast", []edit{{"coordinator/sched/losses.go", "l.NodeStart == start", "false"}}},
	"digest":          {"JobsCount", []edit{{"coordinator/sched/report.go", "t.winner.Digest != r.Digest", "false"}}},
	"lazy-part":       {"JobsCount", []edit{{"coordinator/lead/sideoutputs.go", "c.spec.LazyOutput", "false"}}},
	"sync":            {"ShardsLoseAllPower", []edit{{"dht/shard/journal/journal.go", "|syscall.O_DSYNC", "|syscall.O_DSYNC&0"}}},
	"journal-turn":    {"ShardsLoseAllPower", []edit{{"dht/shard/disk/journaled.go", "db.await(r.kept)", "error(nil)"}}},
	"held-reads":      {"ShardsRivals", []edit{{"dht/shard/state/read.go", "reads(a, b) || reads(b, a)", "reads(a, b)"}}},
	"repeat":          {"ShardsCommitOnce", []edit{{"dht/shard/state/apply.go", "m.record(part.Ref, pb.Outcome_DONE)", ""}}},
	"moved":           {"ShardsSplitAndMove", []edit{{"dht/shard/state/read.go", "return !owned.Contains(w.Key)", "return false"}}},
	"stall":           {"ShardsOutliveADisk", []edit{{"dht/shard/loop.go", "h.db.Stalled() < maxStall", "true"}}},
	"read-index":      {"ShardsDeposeALeader", []edit{{"dht/shard/office.go", "batch.index != 0 && batch.index <= r.machine.Applied", "true"}}},
}

// mutate fails unless each of the chosen mutations makes a seed fail that passes without it.
func mutate(ctx context.Context, b builder, o options) error {
	chosen, err := regexp.Compile("^(" + o.mutate + ")$")
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(mutations)), func(name string) bool { return !chosen.MatchString(name) })
	if len(names) == 0 {
		return fmt.Errorf("no mutation matches %q; there are %s", o.mutate, strings.Join(slices.Sorted(maps.Keys(mutations)), ", "))
	}
	sound, err := b.build(ctx, o.pkg, o.files, nil)
	if err != nil {
		return err
	}
	var missed error
	for _, name := range names {
		if err := catch(ctx, b, o, sound, name); err != nil {
			missed = errors.Join(missed, fmt.Errorf("mutation %s: %w", name, err))
		}
	}
	return missed
}

func catch(ctx context.Context, b builder, o options, sound, name string) error {
	o.run, o.replay = mutations[name].run, 0
	program, err := b.build(ctx, o.pkg, o.files, mutations[name].edits)
	if err != nil {
		return err
	}
	c, err := newCampaign(ctx, o, program)
	if err != nil {
		return err
	}
	control := c
	control.program = sound
	for r := range c.outcomes(ctx) {
		if r.Failure != "" && !r.broken && control.runSeed(ctx, r.scenario, r.seed, o.gogc).Failure == "" {
			why, _, _ := strings.Cut(r.Failure, "\n")
			fmt.Printf("mutation %s is caught by %s with seed %d: %.200s\n", name, r.scenario, r.seed, why)
			return nil
		}
	}
	return fmt.Errorf("none of seeds %d to %d has caught it", o.first, o.last)
}
