package lead

import "github.com/p2pmr/p2pmr/coordinator/servicepb"

// watchQueues tells the job's nodes when the queues have changed, so that they need not poll the one key.
func (c *Coordinator) watchQueues() {
	if now := c.Queues(); now != c.queues {
		c.queues = now
		for _, l := range c.links.open {
			l.out.Put(&servicepb.ToNode{Kind: &servicepb.ToNode_Queues{Queues: now}})
		}
	}
}
