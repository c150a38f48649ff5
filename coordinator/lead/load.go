package lead

import (
	"errors"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/plan"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/sched"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht/delay"
)

// retryPause parts the tries at something that the cluster cannot do now.
const retryPause = 200 * time.Millisecond

// persist repeats try for as long as it fails for want of nodes, and shows that as what the job waits for.
func (c *Coordinator) persist(try func() error) error {
	defer c.journal.outage.Store(nil)
	for {
		err := try()
		if !client.Unreachable(err) || c.ctx.Err() != nil {
			return err
		}
		c.journal.outage.Store(new(err.Error()))
		delay.For(c.ctx, retryPause)
	}
}

// load builds the scheduler from the job's definition and journal, or else ends the job or the coordinator.
func (c *Coordinator) load(fresh *servicepb.Definition) {
	err := c.persist(func() error {
		d, err := c.definition(fresh)
		if err != nil {
			return err
		}
		c.spec, c.plan, c.tasks, c.links.surveyed = d.Spec, d.Plan, sched.New(d.Plan, d.Spec, c.epoch, c.nearest), nil
		c.tasks.CoordinatedFrom(c.Cluster.Self())
		c.survey()
		if err := c.loadCircle(); err != nil {
			return err
		}
		if fresh == nil {
			c.journal.claims = plan.Claims{}
			for batch, err := range record.Journal(c.ctx, c.Cluster, c.id) {
				if err != nil {
					return err
				}
				for _, report := range batch.Reports {
					c.tasks.Replay(report)
					_, _ = c.claim(report) // a clash is never journaled
				}
			}
		}
		c.tasks.Tick(time.Now())
		c.beginTrace()
		return nil
	})
	if err != nil {
		c.tasks = nil // it lacks some of the journal
	}
	if errors.Is(err, record.ErrFenced) {
		c.stop(err)
	} else if err != nil {
		c.end(fmt.Errorf("the job's plan cannot be read: %w; submit it again", err))
	}
}

func (c *Coordinator) definition(d *servicepb.Definition) (_ *servicepb.Definition, err error) {
	if d == nil {
		d, err = record.GetDefinition(c.ctx, c.Cluster, c.id)
	}
	if err != nil || d.Stored == nil {
		return d, err
	}
	file, err := c.Files.Open(c.ctx, plan.InfoOf(d.Stored))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	encoded := make([]byte, d.Stored.Size)
	if _, err := io.ReadFull(io.NewSectionReader(file, 0, d.Stored.Size), encoded); err != nil {
		return nil, err
	}
	d = &servicepb.Definition{}
	return d, proto.Unmarshal(encoded, d)
}

// nearest returns the holders of the largest piece of a split.
func (c *Coordinator) nearest(split *jobpb.Split) []string {
	if len(split.Pieces) == 0 {
		return nil
	}
	p := plan.Largest(split)
	if fsys.IsTable(p.File.Path) {
		return []string{fsys.RegionLeader(plan.InfoOf(p.File))}
	}
	holders, _ := c.Files.Holders(c.ctx, plan.InfoOf(p.File), p.Start, p.End) // the task itself will say what is wrong
	return holders
}
