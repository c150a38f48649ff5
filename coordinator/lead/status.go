package lead

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/coordinator/worker"
)

// patience is how long a job may run nothing before it says why.
const patience = 500 * time.Millisecond

// Status returns the job's status as of a moment ago. The caller must not change it.
func (c *Coordinator) Status() *servicepb.Status {
	c.shown.Lock()
	defer c.shown.Unlock()
	status := c.shown.status
	if outage := c.journal.outage.Load(); outage != nil {
		status = proto.CloneOf(status)
		status.Waiting = *outage
	}
	return status
}

func (c *Coordinator) setStatus(status *servicepb.Status) {
	c.shown.Lock()
	defer c.shown.Unlock()
	c.shown.status = status
}

// snapshot returns a status that nothing else refers to.
func (c *Coordinator) snapshot() *servicepb.Status {
	status := proto.CloneOf(c.Status())
	if status.Waiting = ""; c.tasks == nil {
		return status
	}
	status.Progress = c.tasks.Progress()
	if slices.ContainsFunc(status.Progress.Stages, func(s *jobpb.StageProgress) bool { return s.Attempts > 0 }) {
		status.State = servicepb.State_STATE_RUNNING
	}
	return status
}

func (c *Coordinator) show(now time.Time) {
	// A successor knows little until it has heard the nodes, but it does know if none is fit.
	if c.takeUp != nil && (c.tasks == nil || slices.ContainsFunc(c.Cluster.Ring().Members(), c.canRun)) {
		return
	}
	status := c.snapshot()
	if c.tasks.Demand() == 0 || slices.ContainsFunc(status.Progress.Stages, func(s *jobpb.StageProgress) bool { return s.Running > 0 }) {
		c.busy = now
	} else if now.Sub(c.busy) > patience {
		status.Waiting = c.lack() + c.unreached()
	}
	if now.Before(c.snag.until) {
		status.Waiting = c.snag.why
	}
	status.Waiting = cmp.Or(c.accusation(), status.Waiting)
	c.setStatus(status)
}

// lack says why no task starts.
func (c *Coordinator) lack() string {
	need := worker.Needs(c.spec)
	var largest worker.Resources
	var able []string
	platform := false
	for _, m := range c.Cluster.Ring().Members() {
		if c.canRun(m) {
			able = append(able, m.ID)
		}
		if c.hasProgram(m) {
			platform, largest = true, worker.Resources{MilliCPUs: max(largest.MilliCPUs, m.MilliCPUs), Memory: max(largest.Memory, m.Memory)}
		}
	}
	switch {
	case !platform:
		return fmt.Sprintf("its program is built for %s, which no node is; submit it as a Go package", strings.Join(slices.Sorted(maps.Keys(c.spec.Binaries)), " and "))
	case len(able) == 0:
		return fmt.Sprintf("each task needs %s, and the largest nodes offer %s; submit it with a lower --cpus or --memory, or add a larger node", need, largest)
	case len(c.links.usable) == 0:
		return fmt.Sprintf("the nodes that can run its tasks are down, leaving or in maintenance (%s); bring one back", someNames(able))
	}
	for _, node := range slices.Sorted(maps.Keys(c.links.open)) {
		if l := c.links.open[node]; l.told && l.lack != "" {
			return l.lack
		}
	}
	return fmt.Sprintf("each task needs %s, and no node has offered that yet", need)
}
