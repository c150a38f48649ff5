// Package engine runs the plans that HiveQL and Pig Latin are translated to.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api/query/exec"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/optimize"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/query/stages"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// Statement is one query, or the writes that are to share their work.
type Statement struct {
	// Name is that of its job.
	Name  string
	Roots []plan.Node
	IDs   *plan.IDs
	// Unchanged, if not nil, returns ErrChanged if a table is no longer as it was planned.
	Unchanged func(site.Txn) error
	Settings
}

// Report is what there is to say of a statement that has run.
type Report struct {
	// JobID is empty unless it ran as a job on a cluster.
	JobID string
	// Warnings are sentences on what became NULL or was passed over.
	Warnings []string
}

// Query gives the rows of a statement's one root to a sink, in order.
func Query(ctx context.Context, where site.Site, s Statement, to vec.Sink) (Report, error) {
	r, err := prepare(ctx, where, s)
	if err != nil {
		return Report{}, err
	}
	if r.needsNoJob() {
		report, err := r.direct(ctx, to, nil)
		return report, r.blame(ctx, err)
	}
	outcome, err := r.job(ctx, stages.NewResults(r.plan.Roots[0].Columns(), to))
	return reportOf(outcome), r.blame(ctx, err)
}

// Write runs a statement whose roots are all of plan.Write. The caller publishes and closes what it has staged.
func Write(ctx context.Context, where site.Site, s Statement) (site.Staged, Report, error) {
	r, err := prepare(ctx, where, s)
	if err != nil {
		return nil, Report{}, err
	}
	if err := r.readyTables(ctx); err != nil {
		return nil, Report{}, err
	}
	if !r.needsNoJob() {
		outcome, err := r.job(ctx, nil)
		return outcome.Staged, reportOf(outcome), r.blame(ctx, err)
	}
	staging, err := where.Stage(ctx)
	if err != nil {
		return nil, Report{}, err
	}
	report, err := r.direct(ctx, nil, staging)
	if err != nil {
		return nil, report, errors.Join(r.blame(ctx, err), staging.Close())
	}
	return staging, report, nil
}

// Explain words how a statement would run.
func Explain(ctx context.Context, where site.Site, s Statement) (string, error) {
	r, err := prepare(ctx, where, s)
	if err != nil {
		return "", err
	}
	if !r.needsNoJob() {
		return r.graph().Explain(), nil
	}
	text := "No job: it runs in this process\n"
	for _, root := range r.plan.Roots {
		text += plan.Tree(root, "  ", plan.Describe)
	}
	return text, nil
}

// Scans returns what a statement would read, after pruning.
func Scans(ctx context.Context, where site.Site, s Statement) (scans []*plan.Scan, _ error) {
	r, err := prepare(ctx, where, s)
	if err != nil {
		return nil, err
	}
	for node := range plan.All(r.plan.Roots...) {
		if scan, ok := node.(*plan.Scan); ok {
			scans = append(scans, scan)
		}
	}
	return scans, nil
}

// run is a statement that has been optimized.
type run struct {
	Statement
	site    site.Site
	session stages.Session
	plan    *optimize.Plan
	// writesTables means that its tasks have effects outside their files.
	writesTables bool
}

func prepare(ctx context.Context, where site.Site, s Statement) (_ *run, err error) {
	s.Memory, s.Stderr = cmp.Or(s.Memory, DefaultMemory), cmp.Or(s.Stderr, io.Discard)
	r := &run{Statement: s, site: where, session: stages.Session{Now: time.Now(), Zone: cmp.Or(s.Zone, "UTC"), Seed: rand.Uint64()}}
	r.session.Timeout = max(cmp.Or(s.Timeout, DefaultTimeout), 0)
	env := &exec.Env{}
	done, err := r.session.Surround(ctx, s.Memory, env)
	if err != nil {
		return nil, err
	}
	env.Memory = min(env.Memory, DefaultMemory/4) // a larger constant is left to the tasks
	env.Warn = func(string, int64, string) {}     // of samples and constants
	// A join may hold 3/4 of the budget, and a quarter of that is left for the error of its estimate.
	r.plan, err = optimize.Optimize(s.Roots, optimize.Options{
		Env: env.Env, IDs: s.IDs, Files: pinned(where), Slots: where.Slots(s.Memory), BroadcastBytes: cmp.Or(s.BroadcastBytes, env.Budget*9/16),
		Steady: func(list func() error) error { return r.steady(ctx, list) },
	})
	return r, done(err)
}

func (r *run) graph() *stages.Graph {
	return stages.Cut(r.plan, r.IDs, stages.Site{Slots: r.site.Slots(r.Memory), Memory: r.Memory, Reducers: r.Reducers}, r.session)
}

func (r *run) job(ctx context.Context, rows io.Writer) (site.Outcome, error) {
	graph := r.graph()
	encoded, err := graph.Encode()
	if err != nil {
		return site.Outcome{}, fmt.Errorf("encode the plan: %w", err)
	}
	job := site.Job{
		Name: r.Name, Query: encoded, Inputs: graph.Inputs(), Listed: r.listing(), Memory: r.Memory, Queue: r.Queue, Timeout: r.Timeout, Rows: rows, Foreign: r.foreign(),
		OnProgress: r.OnProgress, OnWaiting: r.OnWaiting, NoTwins: r.writesTables,
	}
	if job.Foreign {
		job.Files, job.Archives = r.Files, r.Archives
	}
	return r.site.Run(ctx, job)
}

// foreign reports whether the plan runs code of the user's.
func (r *run) foreign() bool {
	for node := range plan.All(r.plan.Roots...) {
		if _, script := node.(*plan.Script); script {
			return true
		}
		if scan, ok := node.(*plan.Scan); ok && slices.ContainsFunc(scan.Parts, func(p storage.Part) bool { return scan.Table.FormatOf(&p).Foreign() }) {
			return true
		}
		if write, ok := node.(*plan.Write); ok && write.Table.Format.Foreign() {
			return true
		}
		for _, e := range plan.Exprs(node) {
			if expr.Foreign(*e) {
				return true
			}
		}
	}
	return false
}

func reportOf(outcome site.Outcome) Report {
	report, counts := Report{JobID: outcome.ID}, outcome.Counters[stages.WarningGroup]
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		first := slices.IndexFunc(outcome.Notes, func(note string) bool { return strings.HasPrefix(note, stages.FirstOf(what)) })
		sentence := fmt.Sprintf("%s: %d", what, counts[what])
		if first >= 0 {
			sentence += strings.TrimPrefix(outcome.Notes[first], what)
		}
		report.Warnings = append(report.Warnings, sentence)
	}
	return report
}
