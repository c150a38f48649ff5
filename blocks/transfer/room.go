package transfer

import (
	"context"
	"fmt"
	"iter"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/repair/repairpb"
)

// roomPatience is how long a node has to say that it is full, and how long room is then believed in.
const roomPatience = time.Second

// room is what a client knows of the cluster's free space.
type room struct {
	asking singleflight.Group
	seen   atomic.Pointer[time.Time]
}

// CheckRoom is for bytes that are stored without a block. It returns ErrNoSpace if a block would be
// refused for want of space. A node that does not answer is taken to have room.
func (c *Client) CheckRoom(ctx context.Context) error {
	if seen := c.room.seen.Load(); seen != nil && time.Since(*seen) < roomPatience {
		return nil
	}
	_, err, _ := c.room.asking.Do("", func() (any, error) {
		if full := c.fullNodes(context.WithoutCancel(ctx)); len(full) > 0 {
			return nil, fmt.Errorf("%w (%v)", ErrNoSpace, full)
		}
		c.room.seen.Store(new(time.Now()))
		return nil, nil
	})
	return err
}

// fullNodes asks twice as many nodes in each round, and returns nothing as soon as enough have room.
func (c *Client) fullNodes(ctx context.Context) problems {
	members := c.cluster.Ring()
	next, stop := iter.Pull(members.Order([]byte(c.cluster.Self())))
	defer stop()
	full, lacking := problems{}, place.Needed(members, min(c.cluster.Settings().Replicas, 2))
	type answer struct {
		node string
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for round, more := lacking+1, true; more; round *= 2 { // one to spare, so that a slow node delays nothing
		answers, asked := make(chan answer, round), 0
		for more && asked < round {
			m, ok := next()
			if more = ok; ok && m.Keeps() {
				asked++
				go func() { answers <- answer{m.ID, c.askRoom(ctx, m.ID)} }()
			}
		}
		for range asked {
			if a := <-answers; a.err != nil {
				full[a.node] = a.err
			} else if lacking--; lacking == 0 {
				return nil
			}
		}
	}
	return full
}

func (c *Client) askRoom(ctx context.Context, node string) error {
	ctx, cancel := context.WithTimeout(ctx, roomPatience)
	defer cancel()
	answer, _ := repairpb.NewRepairClient(c.cluster.Conn(node)).Look(ctx, new(repairpb.Question)) // silence is no refusal
	return problem(answer.GetFull())
}
