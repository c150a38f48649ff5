package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// shownSetbacks is how many attempts the table below the timeline lists.
const shownSetbacks = 20

type jobPage struct {
	jobRow
	// Own holds the counters that every job has.
	Own map[string]int64
	// InCluster says that the output can be browsed.
	InCluster  bool
	Graph      stageGraph
	Chart      chart
	Tabs       []link
	Partitions []partitions
	// Setbacks are the latest attempts that were twins or did not finish, of AllSetbacks.
	Setbacks    []api.Attempt
	AllSetbacks int
	LeftOut     int64
}

func (d *Dashboard) job(r *http.Request) (view, error) {
	handle, err := d.client.Job(r.PathValue("id"))
	if err != nil {
		return view{}, err
	}
	only, err := number(r, "stage")
	if err != nil {
		return view{}, err
	}
	s, t, err := handle.Timeline(r.Context())
	if err != nil {
		return view{}, err
	}
	if only >= len(s.Stages) {
		return view{}, noStage(s, only)
	}
	// A status that has no stages yet, as during a takeover, cannot name those of the attempts.
	t.Attempts = slices.DeleteFunc(t.Attempts, func(a api.Attempt) bool { return a.Stage >= len(s.Stages) })
	p := jobPage{
		jobRow: jobRowOf(s), Own: s.Counters[jobpb.Group], InCluster: s.State == api.Succeeded && strings.HasPrefix(s.Output, "/"),
		Graph: drawStages(s.Stages, t.Reads), Partitions: drawPartitions(s.Stages, t.Attempts), LeftOut: t.LeftOut,
		Tabs: []link{{"all stages", "/jobs/" + s.ID + "#timeline", only < 0}},
	}
	for i, stage := range s.Stages {
		p.Tabs = append(p.Tabs, link{stage.Name, fmt.Sprintf("/jobs/%s?stage=%d#timeline", s.ID, i), i == only})
	}
	from, to := s.Submitted, cmp.Or(s.Finished, time.Now())
	if only >= 0 {
		t.Attempts = slices.DeleteFunc(t.Attempts, func(a api.Attempt) bool { return a.Stage != only })
		if len(t.Attempts) > 0 {
			from, to = t.Attempts[0].Started, t.Attempts[0].Started
		}
	}
	p.Chart = drawChart(s, t, from, to)
	for _, a := range slices.Backward(t.Attempts) {
		if a.Twin || a.Outcome != api.AttemptDone && a.Outcome != api.AttemptRunning {
			if p.AllSetbacks++; len(p.Setbacks) < shownSetbacks {
				p.Setbacks = append(p.Setbacks, a)
			}
		}
	}
	return view{cmp.Or(s.Name, s.ID), s.Finished.IsZero(), p}, nil
}

func noStage(s api.JobStatus, stage int) error {
	return api.Usagef("job %s has no stage %d; leave the stage out of the page's address", s.ID, stage)
}
