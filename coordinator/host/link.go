package host

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/p2pmr/p2pmr/coordinator/admit"
	"github.com/p2pmr/p2pmr/coordinator/internal/outbox"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/sched"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
)

// link is the stream from a job's coordinator.
type link struct {
	out    *outbox.Outbox[*servicepb.FromNode]
	close  context.CancelFunc
	room   *admit.Task // set aside for a grant that has not come
	lack   string      // as last sent
	queues uint64      // the digest that the coordinator has
}

// Work serves one coordinator of one job.
func (h *Host) Work(stream grpc.BidiStreamingServer[servicepb.ToNode, servicepb.FromNode]) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	l := &link{out: outbox.New[*servicepb.FromNode](), close: cancel, queues: first.GetHello().GetQueues()}
	h.expect(l.queues)
	j, err := h.link(first.GetHello(), l)
	if err != nil {
		return err
	}
	go func() {
		defer cancel()
		for m, err := stream.Recv(); err == nil; m, err = stream.Recv() {
			h.receive(j, l, m)
		}
	}()
	err = l.out.Drain(ctx, stream.Send)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.unlink(j, l); h.ctx.Err() != nil {
		return nil
	}
	return status.FromContextError(err).Err()
}

// link makes l the job's coordinator in place of any other, and tells it all that is here.
func (h *Host) link(hello *servicepb.Hello, l *link) (*job, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	id := record.IDOf(hello.GetId())
	j := h.jobs[id]
	switch {
	case hello.GetSpec().GetMemory() <= 0:
		return nil, status.Error(codes.InvalidArgument, "the stream does not open with a job")
	case h.ctx.Err() != nil:
		return nil, status.Error(codes.Unavailable, "the node is stopping")
	case j == nil:
		j = h.newJob(id, hello.Spec, hello.Tasks)
	case hello.Epoch < j.epoch || j.ctx.Err() != nil:
		return nil, status.Error(codes.FailedPrecondition, record.ErrFenced.Error())
	}
	h.unlink(j, j.link)
	j.epoch, j.link = hello.Epoch, l
	sync := &servicepb.Sync{Reports: slices.Collect(maps.Values(j.reports)), Runs: slices.Clone(j.runs), Start: h.process.Start}
	for key := range j.running {
		sync.Running = append(sync.Running, key.ID())
	}
	l.out.Put(&servicepb.FromNode{Kind: &servicepb.FromNode_Sync{Sync: sync}})
	for p := range j.pulses {
		p.send(0)
	}
	return j, nil
}

// unlink drops l if it is the job's link. The caller holds mu.
func (h *Host) unlink(j *job, l *link) {
	if l == nil || j.link != l {
		return
	}
	j.link = nil
	l.close()
	h.admit.Want(time.Now(), j.name, false)
	if l.room != nil {
		h.admit.Release(time.Now(), l.room)
	}
	h.dispatch()
	select {
	case j.unlinked <- struct{}{}:
	default:
	}
}

func (h *Host) receive(j *job, l *link, m *servicepb.ToNode) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if j.link != l {
		return
	}
	switch m := m.Kind.(type) {
	case *servicepb.ToNode_Demand:
		h.admit.Want(time.Now(), j.name, true)
	case *servicepb.ToNode_Queues:
		l.queues = m.Queues
	case *servicepb.ToNode_Grant:
		if l.room == nil {
			return
		}
		if m.Grant.Assignment != nil {
			h.start(j, l.room, m.Grant.Assignment)
		} else {
			h.admit.Release(time.Now(), l.room)
		}
		l.room = nil
		h.admit.Want(time.Now(), j.name, m.Grant.More)
	case *servicepb.ToNode_Acknowledge:
		for _, id := range m.Acknowledge.Ids {
			delete(j.reports, sched.KeyOf(id))
		}
	case *servicepb.ToNode_Cancel:
		for _, id := range m.Cancel.Ids {
			if cancel := j.running[sched.KeyOf(id)]; cancel != nil {
				cancel()
			}
		}
	}
	h.dispatch()
}
