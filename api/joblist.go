package api

import (
	"context"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/record"
)

// JobFilter picks jobs. Its zero value picks all that the cluster remembers.
type JobFilter struct {
	// States, if not empty, are the only ones wanted.
	States []JobState
	// Newest, if not 0, is the most that are wanted.
	Newest int
	// Before, if set, is the ID of a job. Only earlier ones are wanted.
	Before string
}

// Jobs returns the status of the jobs that filter picks, oldest first.
func (c *Client) Jobs(ctx context.Context, filter JobFilter) ([]JobStatus, error) {
	for _, state := range filter.States {
		if !slices.Contains([]JobState{Queued, Running, Succeeded, Failed, Killed}, state) {
			return nil, Usagef("there is no state %q; choose queued, running, succeeded, failed or killed", state)
		}
	}
	picked, now := []JobStatus{}, time.Now()
	end := record.ID{0xff}
	if filter.Before != "" {
		var err error
		if end, err = record.ParseID(filter.Before); err != nil {
			return nil, &UsageError{err.Error()}
		}
		now = end.Time()
	}
	// IDs rise with time, so ever longer stretches of the past are read until there are enough.
	for back := time.Minute; end != (record.ID{}); back *= 8 {
		var first record.ID
		if filter.Newest > 0 && back < record.Retention && now.Add(-back).Unix() > 0 {
			first = record.FirstAt(now.Add(-back))
		}
		stored, err := record.List(ctx, c.cluster, first, end)
		if err != nil {
			return nil, err
		}
		c.freshen(ctx, stored)
		var older []JobStatus
		for _, s := range stored {
			if len(filter.States) == 0 || slices.Contains(filter.States, jobStates[s.State]) {
				older = append(older, statusOf(s))
			}
		}
		if picked, end = slices.Insert(picked, 0, older...), first; filter.Newest > 0 && len(picked) >= filter.Newest {
			return picked[len(picked)-filter.Newest:], nil
		}
	}
	return picked, nil
}

// ActiveJobs returns the jobs that have not ended, oldest first, without reading the whole history.
func (c *Client) ActiveJobs(ctx context.Context) ([]JobStatus, error) {
	stored, err := record.Unended(ctx, c.cluster)
	if err != nil {
		return nil, err
	}
	c.freshen(ctx, stored)
	active := make([]JobStatus, len(stored))
	for i, s := range stored {
		active[i] = statusOf(s)
	}
	return active, nil
}
