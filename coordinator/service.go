// Package coordinator is a node's job service. Every node runs tasks, can coordinate any job, and
// watches the leases in the shards that it leads.
package coordinator

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/p2pmr/p2pmr/coordinator/admit"
	"github.com/p2pmr/p2pmr/coordinator/host"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/lead"
	"github.com/p2pmr/p2pmr/coordinator/lease"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
)

const (
	// releaseWait bounds what a node that stops spends on handing back a lease.
	releaseWait = time.Second
	expireEvery = 10 * time.Minute
)

// Service is the job service of one node.
type Service struct {
	servicepb.UnimplementedJobsServer
	node    lead.Node
	host    *host.Host
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu   sync.Mutex
	jobs map[record.ID]*seat
	// These are for Stats.
	ended     map[servicepb.State]int64
	takeovers int64
}

// seat is this node's place for one job. It is taken before the lease is, so that the lease's
// warden never hears "not mine" of a job that is about to start.
type seat struct {
	job     admit.Job
	since   time.Time
	leaving bool // another job has been promised it
	stop    context.CancelFunc
	decided chan struct{} // closed once leader is set, or never will be
	leader  *lead.Coordinator
}

// New registers the service. Start it once the node serves, and close it before the node stops.
func New(services grpc.ServiceRegistrar, c host.Config) (*Service, error) {
	h, err := host.New(services, c)
	if err != nil {
		return nil, err
	}
	s := &Service{node: lead.Node{Cluster: c.Cluster, Files: c.Files, Log: c.Log, Queues: h.QueuesDigest}, host: h, jobs: map[record.ID]*seat{}, ended: map[servicepb.State]int64{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	servicepb.RegisterJobsServer(services, s)
	return s, nil
}

// Start begins the service's own loops.
func (s *Service) Start() {
	s.host.Start()
	s.running.Go(func() { lease.Watch(s.ctx, s.node.Cluster, s.host.Queue, s.node.Log) })
	s.running.Go(func() {
		for tick := time.Tick(expireEvery); ; {
			select {
			case <-s.ctx.Done():
				return
			case now := <-tick:
				if err := record.DefaultHistory.Expire(s.ctx, s.node.Cluster, now); err != nil {
					s.node.Log.Warn("cannot remove old jobs", "error", err)
				}
			}
		}
	})
}

// Close hands back this node's leases and ends its tasks.
func (s *Service) Close() error {
	s.mu.Lock() // no seat is taken from here on
	s.stop()
	s.mu.Unlock()
	s.running.Wait()
	return s.host.Close()
}

// coordinate takes a seat for a job if there is one, or one that another job must give up, and
// calls acquire to get its lease. If that gives a status, it starts a coordinator.
func (s *Service) coordinate(id record.ID, job admit.Job, fresh *servicepb.Definition, acquire func() (*servicepb.Status, error)) (seated bool, err error) {
	job.ID = id.String()
	place := &seat{job: job, since: time.Now(), decided: make(chan struct{})}
	ousted, seated := s.sit(id, place)
	if !seated {
		return false, nil
	}
	defer close(place.decided)
	queuesRead := make(chan struct{}) // the job's own may have just been set
	s.running.Go(func() {
		defer close(queuesRead)
		s.host.ReadQueues()
	})
	status, err := acquire()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || status == nil || record.Over(status) {
		if ousted != nil {
			ousted.leaving = false
		}
		s.vacate(id)
		return true, err
	}
	if ousted != nil {
		ousted.stop()
	}
	if status.Epoch > 1 {
		s.takeovers++
	}
	ctx, stop := context.WithCancel(s.ctx)
	place.leader, place.stop = lead.New(s.node, status), stop
	go func() {
		defer stop()
		<-queuesRead
		if place.leader.Run(ctx, fresh); ctx.Err() != nil {
			ctx, cancel := context.WithTimeout(context.Background(), releaseWait)
			defer cancel()
			_ = record.Release(ctx, s.node.Cluster, place.leader.Status()) // else it lapses
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if last := place.leader.Status(); record.Over(last) {
			s.ended[last.State]++
		}
		s.vacate(id)
	}()
	return true, nil
}

// sit gives a job its place if it can, and returns the seat, if any, that is to be given up for it.
func (s *Service) sit(id record.ID, place *seat) (ousted *seat, ok bool) {
	fifo := s.host.Queue(place.job.Queue).FIFO
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.jobs[id] != nil || s.ctx.Err() != nil {
		return nil, false
	}
	staying := slices.DeleteFunc(slices.Collect(maps.Values(s.jobs)), func(p *seat) bool { return p.leaving })
	if len(staying) >= admit.Seats {
		staying = slices.DeleteFunc(staying, func(p *seat) bool { return p.leader == nil })
		seated := make([]admit.Seated, len(staying))
		for i, p := range staying {
			seated[i] = p.describe()
		}
		at := admit.Unseat(time.Now(), seated, place.job, fifo)
		if at < 0 {
			return nil, false
		}
		ousted = staying[at]
		ousted.leaving = true
	}
	s.jobs[id] = place
	s.running.Add(1)
	return ousted, true
}

// vacate undoes sit. The caller holds mu.
func (s *Service) vacate(id record.ID) {
	delete(s.jobs, id)
	s.running.Done()
}

func (p *seat) describe() admit.Seated {
	status := p.leader.Status()
	busy := slices.ContainsFunc(status.Progress.GetStages(), func(s *jobpb.StageProgress) bool { return s.Running > 0 })
	job := p.job
	job.Tasks = status.Progress.Tasks()
	return admit.Seated{Job: job, Since: p.since, Started: status.State == servicepb.State_STATE_RUNNING, Busy: busy}
}

// leader returns this node's coordinator of a job, or nil. It waits for one that is getting its lease.
func (s *Service) leader(ctx context.Context, id []byte) *lead.Coordinator {
	s.mu.Lock()
	place := s.jobs[record.IDOf(id)]
	s.mu.Unlock()
	if place == nil {
		return nil
	}
	select {
	case <-place.decided:
		return place.leader
	case <-ctx.Done():
		return nil
	}
}
