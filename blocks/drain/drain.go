// Package drain takes a node out of its cluster once its votes and blocks have moved.
package drain

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/p2pmr/p2pmr/blocks/repair"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/ring"
)

const (
	removePoll = 250 * time.Millisecond
	// stuckPatience outlasts the restart of a node that blocks should move to.
	stuckPatience = 20 * time.Second
)

// Options say how a node is removed.
type Options struct {
	// Dead says that the node is gone for good, and cannot be emptied.
	Dead bool
	// OnWait, if set, is told again and again what Remove is waiting for.
	OnWait func(what string)
}

// Remove has a member emptied, waits for that, and expels it. It may be cut short and called again.
func Remove(ctx context.Context, c *cluster.Client, id string, o Options) error {
	if err := c.Leave(ctx, id, o.Dead); err != nil {
		return err
	}
	crash.At("remove.leaving")
	if err := awaitEmpty(ctx, c, id, o); err != nil {
		return err
	}
	crash.At("remove.emptied")
	return c.Expel(ctx, id)
}

// awaitEmpty returns once a leaving node holds nothing that the cluster needs.
func awaitEmpty(ctx context.Context, c *cluster.Client, id string, o Options) error {
	name, unstuck := ring.Short(id), time.Now()
	for {
		what, stuck := holding(ctx, c, id, o.Dead)
		switch m, member := c.Ring().Member(id); {
		case ctx.Err() != nil:
			return fmt.Errorf("%w while node %s is being emptied; finish with the same command, or keep the node with `p2pmr cluster remove %[2]s --cancel`", context.Cause(ctx), name)
		case !member || what == "":
			return nil
		case !c.Leaving(id):
			return cluster.ErrStaying
		case m.State == ring.Dead && !o.Dead:
			return fmt.Errorf("node %s died while it was being emptied; start it and run this again, or add --dead if it is gone for good", name)
		case stuck == "":
			unstuck = time.Now()
		case time.Since(unstuck) > stuckPatience:
			return errors.Join(fmt.Errorf("node %s stays, since it cannot be emptied: %s", name, stuck), c.Stay(ctx, id))
		}
		if o.OnWait != nil {
			o.OnWait(what)
		}
		delay.For(ctx, removePoll)
	}
}

// holding says what has yet to leave a node, or "", and why that cannot happen.
func holding(ctx context.Context, c *cluster.Client, id string, dead bool) (what, stuck string) {
	shards, absent := c.Replicas(ctx, id)
	var blocks int64
	if !dead {
		var err error
		if blocks, stuck, err = repair.Remaining(ctx, c, id); err != nil {
			return fmt.Sprintf("node %s to answer", ring.Short(id)), ""
		}
	}
	if shards == 0 && blocks == 0 {
		return "", ""
	}
	what = fmt.Sprintf("node %s to be emptied (blocks: %d, shards: %d)", ring.Short(id), blocks, shards)
	if len(absent) > 0 {
		what += fmt.Sprintf(", which may need node %s to return", ring.Short(absent[0]))
	}
	return what, stuck
}
