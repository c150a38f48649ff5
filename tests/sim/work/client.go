package work

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/coordinator/plan"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/sched"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/kv"
)

const (
	submitTries    = 8
	submitPatience = 1500 * time.Millisecond
	lookTimeout    = time.Second
)

// Submit asks the nodes in the job's order to store it, until one has. After an error, it may be
// called again for the same job.
func (js *Jobs) Submit(ctx context.Context, cluster dht.Cluster, job *Job) (err error) {
	js.Name(job)
	d := &servicepb.Definition{Spec: job.spec(), Plan: job.plan()}
	submission := &servicepb.Submission{Definition: d, Status: &servicepb.Status{
		Id: job.ID[:], Queue: d.Spec.Queue, Output: job.Output, Submitted: time.Now().UnixMilli(), Progress: sched.New(d.Plan, d.Spec, 0, nil).Progress(),
	}}
	if job.Stored || proto.Size(d) > record.MaxDefinition {
		draft := client.New(cluster, nil).LazyDraft()
		defer draft.Close() // the job holds it, or the cluster abandons it in time
		if submission.Definition, err = store(ctx, cluster, draft, d); err != nil {
			return err
		}
		submission.Files = draft.ID[:]
	}
	tries := 0
	for m := range cluster.Ring().Order(job.ID[:]) {
		call, cancel := context.WithTimeout(ctx, submitPatience)
		_, err = servicepb.NewJobsClient(cluster.Conn(m.ID)).Submit(call, submission)
		cancel()
		if tries++; err == nil || tries == submitTries {
			break
		}
	}
	return err
}

func store(ctx context.Context, cluster dht.Cluster, draft *client.Draft, d *servicepb.Definition) (*servicepb.Definition, error) {
	encoded, err := proto.Marshal(d)
	if err = errors.Join(err, draft.Record(ctx)); err != nil {
		return nil, err
	}
	w := draft.Write(ctx, client.Options{})
	defer w.Abort()
	if _, err := w.Write(encoded); err != nil {
		return nil, err
	}
	info, err := w.Finish()
	if err != nil {
		return nil, err
	}
	return &servicepb.Definition{Stored: plan.FileOf(info)}, kv.Update(ctx, cluster, func(tx *kv.Txn) error {
		return namespace.Attach(tx, draft.ID, "definition", info.Ref)
	})
}

// Status returns the job's status with the calls that `job status` makes: its coordinator's if that
// answers, and else its record's. live says which.
func (j *Job) Status(ctx context.Context, cluster dht.Cluster) (s *servicepb.Status, live bool, err error) {
	if s, err = record.Get(ctx, cluster, j.ID); err != nil || record.Over(s) || s.Coordinator == "" {
		return s, false, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	seen, _ := servicepb.NewJobsClient(cluster.Conn(s.Coordinator)).Look(ctx, &servicepb.JobIDs{Ids: [][]byte{j.ID[:]}}) // the record's will do
	if len(seen.GetStatuses()) > 0 {
		return seen.Statuses[0], true, nil
	}
	return s, false, nil
}

// Wait returns the job's last status. It reads the record at intervals, through any outage, until ctx ends.
func (j *Job) Wait(ctx context.Context, cluster dht.Cluster, interval time.Duration) (*servicepb.Status, error) {
	for ; ctx.Err() == nil; time.Sleep(interval) {
		if s, err := record.Get(ctx, cluster, j.ID); !client.Unreachable(err) && (err != nil || record.Over(s)) {
			return s, errors.Join(err, ctx.Err())
		}
	}
	return nil, ctx.Err()
}
