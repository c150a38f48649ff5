package coordinator

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/coordinator/admit"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/kv"
)

const watchEvery = 100 * time.Millisecond

// Submit implements servicepb.JobsServer.
func (s *Service) Submit(ctx context.Context, job *servicepb.Submission) (*servicepb.Empty, error) {
	if len(job.GetStatus().GetId()) != len(record.ID{}) || job.Definition == nil {
		return nil, status.Error(codes.InvalidArgument, "the submission names no job")
	}
	newcomer := admit.Job{Queue: job.Status.Queue, Priority: job.Status.Priority, Tasks: job.Status.Progress.Tasks()}
	seated, err := s.coordinate(record.IDOf(job.Status.Id), newcomer, job.Definition, func() (*servicepb.Status, error) {
		crash.At("job.before-create")
		defer crash.At("job.after-create")
		lease := &servicepb.Lease{Holder: s.node.Cluster.Self(), Epoch: 1, Files: job.Files, Suspects: []*servicepb.Process{s.host.Process()}}
		// A submitter that has turned to another node must not cut this short.
		if created, err := record.Create(s.ctx, s.node.Cluster, job, lease); !created || err != nil {
			return nil, err
		}
		first := proto.CloneOf(job.Status)
		first.Coordinator, first.Epoch = lease.Holder, lease.Epoch
		return first, nil
	})
	if !seated {
		_, err = record.Create(ctx, s.node.Cluster, job, &servicepb.Lease{Files: job.Files})
	}
	return &servicepb.Empty{}, coded(err)
}

// Take implements servicepb.JobsServer.
func (s *Service) Take(ctx context.Context, lapse *servicepb.Lapse) (*servicepb.Empty, error) {
	seated, err := s.coordinate(record.IDOf(lapse.Id), admit.Job{Queue: lapse.Queue, Priority: lapse.Priority}, nil, func() (*servicepb.Status, error) {
		defer crash.At("job.after-take")
		return record.Take(ctx, s.node.Cluster, lapse, s.host.Process(), time.Now())
	})
	if !seated {
		return nil, status.Error(codes.ResourceExhausted, "the node has no room for the job")
	}
	return &servicepb.Empty{}, coded(err)
}

// coded keeps the kind of an error across a call.
func coded(err error) error {
	if holder, ok := errors.AsType[record.KeyTaken](err); ok {
		return status.Error(codes.AlreadyExists, record.ID(holder).String())
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, record.ErrFenced):
		return status.Error(codes.FailedPrecondition, err.Error())
	case errors.Is(err, context.Canceled): // the node is stopping
		return status.Error(codes.Unavailable, err.Error())
	case errors.Is(err, kv.ErrUnknown):
		return status.Error(codes.Unknown, err.Error())
	}
	return status.Error(codes.Aborted, err.Error())
}

// Renew implements servicepb.JobsServer.
func (s *Service) Renew(_ context.Context, jobs *servicepb.JobIDs) (*servicepb.JobIDs, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &servicepb.JobIDs{Ids: slices.DeleteFunc(slices.Clone(jobs.Ids), func(id []byte) bool { return s.jobs[record.IDOf(id)] == nil })}, nil
}

// Identify implements servicepb.JobsServer.
func (s *Service) Identify(context.Context, *servicepb.Empty) (*servicepb.Process, error) {
	return s.host.Process(), nil
}

// Recheck implements servicepb.JobsServer.
func (s *Service) Recheck(ctx context.Context, job *servicepb.JobID) (*servicepb.Empty, error) {
	if leader := s.leader(ctx, job.Id); leader != nil {
		leader.Recheck()
	}
	return &servicepb.Empty{}, nil
}

// Look implements servicepb.JobsServer.
func (s *Service) Look(ctx context.Context, jobs *servicepb.JobIDs) (*servicepb.Statuses, error) {
	found := &servicepb.Statuses{}
	for _, id := range jobs.Ids {
		if leader := s.leader(ctx, id); leader != nil {
			found.Statuses = append(found.Statuses, leader.Status())
		}
	}
	return found, nil
}

// Unstored implements servicepb.JobsServer.
func (s *Service) Unstored(ctx context.Context, job *servicepb.JobID) (*servicepb.Trace, error) {
	if leader := s.leader(ctx, job.Id); leader != nil {
		return leader.Unstored(ctx), nil
	}
	return &servicepb.Trace{}, nil
}

// Watch implements servicepb.JobsServer.
func (s *Service) Watch(job *servicepb.JobID, stream grpc.ServerStreamingServer[servicepb.Status]) error {
	leader := s.leader(stream.Context(), job.Id)
	if leader == nil {
		return nil
	}
	var sent *servicepb.Status
	for tick, over := time.Tick(watchEvery), false; ; {
		if now := leader.Status(); !proto.Equal(now, sent) {
			if err := stream.Send(now); err != nil {
				return err
			}
			sent = now
		}
		if over {
			return nil
		}
		select {
		case <-stream.Context().Done():
			return nil
		case <-leader.Done():
			over = true
		case <-tick:
		}
	}
}
