package sim

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/coordinator"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/tests/sim/files"
	"github.com/p2pmr/p2pmr/tests/sim/nodes"
	"github.com/p2pmr/p2pmr/tests/sim/work"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// jobPadding gives a part of two records or more a block.
const jobPadding = client.MaxInline / 2

// jobCluster is nodes with files and jobs, and a user whose machine is never harmed.
type jobCluster struct {
	w        *world.World
	nodes    *nodes.Cluster
	machines []*world.Machine
	jobs     *work.Jobs
	offers   map[string]worker.Resources // by the name of a machine
	services map[*world.Process]*coordinator.Service
	byID     map[string]*world.Machine

	user   *world.Process
	client *cluster.Client
	files  *client.Client
}

// newJobCluster returns nodes that have room for two tasks each.
func newJobCluster(w *world.World, size int) *jobCluster {
	c := &jobCluster{w: w, jobs: work.New(w), offers: map[string]worker.Resources{}, services: map[*world.Process]*coordinator.Service{}, byID: map[string]*world.Machine{}}
	c.nodes = nodes.New(w, nodes.Options{
		Adjust: func(n *nodes.Node, config *cluster.Config) {
			offer := c.offers[n.Machine.Name]
			config.MilliCPUs, config.Memory = offer.MilliCPUs, offer.Memory
		},
		Attach: func(p *world.Process, _ *nodes.Node, member *cluster.Node) func() {
			blocks := files.Attach(p, member)
			service := c.jobs.Attach(p, member, client.New(member, blocks.Store), c.offers[p.Machine.Name])
			return func() {
				blocks.Start()
				service.Start()
				c.services[p] = service
			}
		},
	})
	for range size {
		c.add(worker.Resources{MilliCPUs: 2000, Memory: 2 * work.TaskMemory})
	}
	c.user = w.Machine("user", "").Boot(nil)
	c.client = c.nodes.Client(c.user)
	c.files = client.New(c.client, nil)
	c.nodes.Settle(time.Minute)
	return c
}

func (c *jobCluster) add(offer worker.Resources) *world.Machine {
	m := c.w.Machine(fmt.Sprint("n", len(c.machines)), "")
	c.offers[m.Name], c.machines = offer, append(c.machines, m)
	c.byID[c.nodes.Add(m).ID()] = m
	return m
}

// firstFor returns the machine that a job's submitter asks first.
func (c *jobCluster) firstFor(job *work.Job) *world.Machine {
	c.jobs.Name(job)
	for m := range c.client.Ring().Order(job.ID[:]) {
		return c.byID[m.ID]
	}
	return nil
}

// must has the user repeat something for as long as it fails for want of nodes.
func (c *jobCluster) must(what string, try func(context.Context) error) {
	c.w.Eventually(2*time.Minute, what, func() error {
		err := c.user.Do(try)
		if !client.Unreachable(err) {
			c.w.Check(err, what)
		}
		return err
	})
}

// someJob draws a job of a few seconds.
func (c *jobCluster) someJob(output string) *work.Job {
	w := c.w
	job := &work.Job{
		Output: output, Maps: 2 + w.Rand.IntN(12), Reducers: w.Rand.IntN(5),
		MapTime: world.Pick(w, 10*time.Millisecond, 500*time.Millisecond, 3*time.Second), ReduceTime: world.Pick(w, 10*time.Millisecond, 2*time.Second),
		Random: w.Chance(0.5), Padding: world.Pick(w, 0, jobPadding), Stored: w.Chance(0.2),
	}
	if job.Lazy = job.Reducers > 0 && w.Chance(0.2); w.Chance(0.5) {
		c.giveInput(job)
	}
	return job
}

func (c *jobCluster) giveInput(job *work.Job) {
	for range max(job.Maps, 3*client.MaxInline) {
		job.Input = append(job.Input, byte(c.w.Rand.Uint32()))
	}
	name := job.Output[1:] + ".in"
	c.must("store the input", func(ctx context.Context) error {
		draft, err := c.files.NewDraft(ctx)
		if err != nil {
			return err
		}
		defer draft.Close()
		writer := draft.Write(ctx, client.Options{BlockSize: int64(len(job.Input) / 3)})
		defer writer.Abort()
		if _, err := writer.Write(job.Input); err != nil {
			return err
		}
		if job.InputFile, err = writer.Finish(); err != nil {
			return err
		}
		return c.files.Tree.Create(ctx, "/", []namespace.Item{{Name: name, Ref: job.InputFile.Ref}}, true)
	})
}

func (c *jobCluster) submit(job *work.Job) {
	for c.user.Do(func(ctx context.Context) error { return c.jobs.Submit(ctx, c.client, job) }) != nil {
		time.Sleep(200 * time.Millisecond)
	}
}

func (c *jobCluster) status(job *work.Job) (s *servicepb.Status, live bool, err error) {
	err = c.user.Do(func(ctx context.Context) (err error) {
		s, live, err = job.Status(ctx, c.client)
		return err
	})
	return s, live, err
}

// wait returns the last status of a job that must end within limit.
func (c *jobCluster) wait(job *work.Job, limit time.Duration) (last *servicepb.Status) {
	err := c.user.Do(func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		last, err = job.Wait(ctx, c.client, 200*time.Millisecond)
		return err
	})
	if err != nil {
		s, _, _ := c.status(job)
		c.w.Fatalf("job %s has not ended within %v: %v: %v", job.ID, limit, err, s)
	}
	return last
}

// succeeds waits for a job, and compares its output and counters with those of a run without faults.
func (c *jobCluster) succeeds(job *work.Job, limit time.Duration) *servicepb.Status {
	last := c.wait(job, limit)
	c.must("check the output", func(ctx context.Context) error { return job.Verify(ctx, c.files, last) })
	return last
}

func (c *jobCluster) kill(job *work.Job) (last *servicepb.Status) {
	c.must("kill the job", func(ctx context.Context) (err error) {
		last, err = record.Kill(ctx, c.client, job.ID, &servicepb.Status{}, time.Now())
		return err
	})
	return last
}

// named reports whether there is anything at a job's output path.
func (c *jobCluster) named(job *work.Job) (named bool) {
	c.must("look for the output", func(ctx context.Context) error {
		_, err := c.files.Stat(ctx, job.Output)
		if named = err == nil; errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	return named
}

// coordinators counts the jobs that a machine coordinates.
func (c *jobCluster) coordinators(m *world.Machine) (n int) {
	service := c.services[m.Process()]
	if service == nil { // it has yet to start
		return 0
	}
	_ = m.Process().Do(func(context.Context) error { // a dead one has none
		stats, err := service.Stats()
		for _, jobs := range stats.Jobs {
			n += jobs.Running + jobs.Queued
		}
		return err
	})
	return n
}

// settle makes the checks that follow every test.
func (c *jobCluster) settle() {
	deadline := time.Now().Add(nodes.SettleTime)
	c.w.Eventually(time.Minute, "nothing is left of the jobs", func() error {
		for _, m := range c.machines {
			if !m.Up() || m.Process().Paused() || c.coordinators(m) > 0 {
				return fmt.Errorf("%s is away, or still coordinates", m.Name)
			}
		}
		return c.jobs.NoScratch()
	})
	c.nodes.Settle(time.Minute)
	c.w.Eventually(time.Until(deadline), "every block has its copies, and nothing else is left", func() error {
		for _, m := range c.machines { // the drafts of submits that were cut short
			m.Process().Skipped += namespace.DraftTimeout
		}
		return c.user.Do(func(ctx context.Context) error { return files.AtRest(ctx, c.client, c.machines) })
	})
}
