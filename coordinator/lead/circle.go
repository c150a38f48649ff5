package lead

import (
	"iter"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// A job runs on the holders of its input, and on its circle: the first nodes in its order on the
// ring. A successor needs to hear only from those. The circle grows while tasks wait, and its new
// width is in the lease before any node beyond the old one hears of the job.
const (
	leastCircle = 64
	// widenPause is how long tasks wait for each node that is added.
	widenPause = time.Second / leastCircle
)

type circle struct {
	stored int
	// crowded is since when tasks have waited although the whole circle knew of them, or zero.
	crowded  time.Time
	widening bool
}

func (c *Coordinator) width() int {
	tasks := 0
	for _, s := range c.plan.Stages {
		tasks += int(s.Tasks)
	}
	return max(leastCircle, 2*tasks, c.circle.stored)
}

// loadCircle reads how far the job's earlier coordinators may have gone.
func (c *Coordinator) loadCircle() (err error) {
	if c.epoch > 1 && len(c.Cluster.Ring().Members()) > c.width() {
		c.circle.stored, err = record.Widen(c.ctx, c.Cluster, c.id, c.epoch, 0)
	}
	return err
}

// around ranges over the job's order, until it has passed so many members that are to be given tasks.
func (c *Coordinator) around(width int) iter.Seq[ring.Member] {
	return func(yield func(ring.Member) bool) {
		left := width
		for m := range c.Cluster.Ring().Order(c.id[:]) {
			if left == 0 || !yield(m) {
				return
			}
			if c.welcomes(m) {
				left--
			}
		}
	}
}

// crowd notes that the circle has too few nodes, and doubles it once that has lasted.
func (c *Coordinator) crowd() {
	width := c.width()
	switch {
	case c.circle.widening || width >= len(c.Cluster.Ring().Members()):
	case c.circle.crowded.IsZero():
		c.circle.crowded = time.Now()
	case time.Since(c.circle.crowded) >= time.Duration(width)*widenPause:
		c.circle.widening = true
		c.helpers.Go(func() {
			stored, err := record.Widen(c.ctx, c.Cluster, c.id, c.epoch, 2*width)
			c.post(func() {
				if c.circle.widening, c.circle.crowded = false, (time.Time{}); err == nil { // else the tasks wait, and it is tried again
					c.circle.stored = stored
				}
			})
		})
	}
}
