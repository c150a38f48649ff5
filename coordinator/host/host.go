// Package host is a node as a place to run tasks. It serves each job's coordinator, admits tasks
// by CPU and memory, and keeps their runs.
//
// A job's attempts and runs outlive its coordinator, so that the next can adopt them. They go
// only when the job's record says that it has ended.
package host

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/coordinator/admit"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/shuffle/exchange"
)

// workerIdle is how long a worker is kept for another task.
const workerIdle = time.Minute

// Config is what a node lends to jobs.
type Config struct {
	Cluster dht.Member
	Files   *client.Client
	Tables  Tables
	// Scratch is a folder of this node's alone. What it holds at the start is removed.
	Scratch string
	Offer   worker.Resources
	// Executable is p2pmr, whose workers run built-ins and scripts.
	Executable string
	// TaskUser, if not nil, is who tasks run as. It can pass through Scratch.
	TaskUser *worker.User
	// Machine, if not nil, stands in for the operating system.
	Machine Machine
	Log     *slog.Logger
}

func (c Config) jobsDir() string { return filepath.Join(c.Scratch, "jobs") }

// Host runs tasks.
type Host struct {
	servicepb.UnimplementedTasksServer
	Config
	process  *servicepb.Process
	exchange *exchange.Exchange
	ctx      context.Context
	stop     context.CancelFunc
	tending  sync.WaitGroup

	mu       sync.Mutex // also guards the state of each job
	jobs     map[record.ID]*job
	admit    *admit.Node
	tenants  map[*admit.Task]tenant
	queues   queues
	outcomes map[jobpb.Outcome]int64
}

// New registers a host's services. It must be closed.
func New(services grpc.ServiceRegistrar, c Config) (*Host, error) {
	h := &Host{Config: c, jobs: map[record.ID]*job{}, admit: admit.New(c.Offer), tenants: map[*admit.Task]tenant{}, outcomes: map[jobpb.Outcome]int64{}}
	h.process = &servicepb.Process{Node: c.Cluster.Self(), Start: rand.Uint64() | 1}
	if h.Machine == nil {
		var err error
		if h.Machine, err = newSystem(c); err != nil {
			return nil, err
		}
	}
	h.exchange = exchange.New(services, c.Cluster, h.Machine, h.jobsDir())
	servicepb.RegisterTasksServer(services, h)
	h.ctx, h.stop = context.WithCancel(context.Background())
	h.every(workerIdle/4, func(now time.Time) { h.Machine.Expire(now.Add(-workerIdle)) })
	return h, nil
}

// Process tells this start of the node from its others. The caller must not change it.
func (h *Host) Process() *servicepb.Process { return h.process }

// Start begins the loops that need the node to serve.
func (h *Host) Start() {
	h.every(shareEvery, h.review)
	h.every(queueCheck, h.checkQueues)
}

// Close ends every task and worker, and empties the scratch folder.
func (h *Host) Close() error {
	h.mu.Lock() // no job is added from here on
	h.stop()
	h.mu.Unlock()
	h.tending.Wait()
	return h.Machine.Close()
}
