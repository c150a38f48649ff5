package api

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/p2pmr/p2pmr/coordinator/admit"
	"github.com/p2pmr/p2pmr/coordinator/record"
)

// DefaultQueue takes the jobs that name no queue. It always exists.
const DefaultQueue = admit.Default

const (
	maxQueues            = 256
	minWeight, maxWeight = 0.001, 1000.0
	maxPriority          = 1000
)

var queueName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,62}$`)

// Queue is the settings of a queue: Name, Weight, Limit in percent of each node, and FIFO.
type Queue = admit.Queue

// QueueStatus is a queue, and how many of its jobs have yet to end.
type QueueStatus struct {
	Queue
	Jobs int `json:"jobs"`
}

// Queues returns the cluster's queues by name.
func (c *Client) Queues(ctx context.Context) ([]QueueStatus, error) {
	queues, err := record.Queues(ctx, c.cluster)
	if err != nil {
		return nil, err
	}
	jobs, err := record.JobsByQueue(ctx, c.cluster)
	if err != nil {
		return nil, err
	}
	all := make([]QueueStatus, len(queues))
	for i, q := range queues {
		all[i] = QueueStatus{q, jobs[q.Name]}
	}
	return all, nil
}

// SetQueue has change alter a queue's settings, and returns them. A queue that is new starts fair,
// with a weight of 1 and no limit. change may be called more than once, and cannot rename.
func (c *Client) SetQueue(ctx context.Context, name string, change func(*Queue)) (q Queue, err error) {
	if !queueName.MatchString(name) {
		return q, Usagef("%q cannot name a queue; use up to 63 of a-z, 0-9, '.', '_' and '-', starting with a letter or digit", name)
	}
	err = record.ChangeQueues(ctx, c.cluster, func(queues admit.Queues) (admit.Queues, error) {
		q = queues.Get(name)
		change(&q)
		q.Name = name
		queues = append(without(queues, name), q)
		switch {
		case !(q.Weight >= minWeight && q.Weight <= maxWeight):
			return nil, Usagef("--weight %v is out of range; give a number from %v to %v", q.Weight, minWeight, maxWeight)
		case q.Limit < 1 || q.Limit > admit.NoLimit:
			return nil, Usagef("--limit %d is out of range; give a percentage from 1 to 100, which is no limit", q.Limit)
		case len(queues) > maxQueues:
			return nil, fmt.Errorf("a cluster can have %d queues; remove one with `p2pmr queue rm`", maxQueues)
		}
		return queues, nil
	})
	return q, err
}

// RemoveQueue removes a queue all of whose jobs have ended.
func (c *Client) RemoveQueue(ctx context.Context, name string) error {
	if name == DefaultQueue {
		return Usagef("the queue %s cannot be removed; change it with `p2pmr queue set %[1]s`", name)
	}
	jobs, err := record.JobsByQueue(ctx, c.cluster)
	if err != nil {
		return err
	}
	return record.ChangeQueues(ctx, c.cluster, func(queues admit.Queues) (admit.Queues, error) {
		if jobs[name] > 0 {
			return nil, fmt.Errorf("queue %s has jobs that have not ended (%d); wait for them, or kill them", name, jobs[name])
		}
		err := wantQueue(queues, name)
		return without(queues, name), err
	})
}

func without(queues admit.Queues, name string) admit.Queues {
	return slices.DeleteFunc(queues, func(q Queue) bool { return q.Name == name })
}

// checkQueue refuses a job whose queue or priority cannot be.
func (c *Client) checkQueue(ctx context.Context, job *Job) error {
	if job.Priority < -maxPriority || job.Priority > maxPriority {
		return Usagef("--priority %d is out of range; give a number from -%d to %[2]d", job.Priority, maxPriority)
	}
	if cmp.Or(job.Queue, DefaultQueue) == DefaultQueue {
		return nil
	}
	queues, err := record.Queues(ctx, c.cluster)
	if err != nil {
		return err
	}
	return wantQueue(queues, job.Queue)
}

func wantQueue(queues admit.Queues, name string) error {
	if queues.Index(name) >= 0 {
		return nil
	}
	distance := func(q Queue) int { return levenshtein.ComputeDistance(strings.ToLower(name), q.Name) }
	nearest := slices.MinFunc(queues, func(a, b Queue) int { return cmp.Compare(distance(a), distance(b)) })
	return Usagef("there is no queue %q; the nearest is %q, and `p2pmr queue set` makes a new one", name, nearest.Name)
}
