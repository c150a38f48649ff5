package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/peer"
)

// A rotation is one change to the member list, which then holds a new secret, sealed for each
// member. Members admit each other by their IDs, so none loses a connection, and one that was away
// finds the secret in the first list that it sees. There is no second step for a crash to cut off.

// confirmPatience is how long members that answer may take to put a new secret in force.
const confirmPatience = 15 * time.Second

// Rotate replaces the cluster's secret. This client stays in, and its Ticket is then the new one.
func (c *Client) Rotate(ctx context.Context) error {
	for {
		var newest uint64
		err := c.edit(ctx, func(list *clusterpb.Roster) (err error) {
			newest = list.Rotation.GetNumber()
			if err = c.checkCurrent(list); err == nil {
				list.Rotation, err = c.seal(c.host.Ticket().Rotated(), ids(list.Members))
			}
			return err
		})
		switch {
		case errors.Is(err, kv.ErrUnknown):
			return fmt.Errorf("%w; if the ticket was replaced, the new one is in every node's data folder", err)
		case !errors.Is(err, ErrRotated) || c.ShutOut() != nil || !c.catchUp(ctx, newest):
			return err
		}
	}
}

// checkCurrent refuses a peer that is in only because the nodes have yet to cut it off.
func (c *Client) checkCurrent(list *clusterpb.Roster) error {
	if list.Rotation.GetNumber() > c.host.Ticket().Rotation {
		return errShutOut
	}
	return nil
}

func (c *Client) seal(next peer.Ticket, members []string) (_ *clusterpb.Rotation, err error) {
	r := &clusterpb.Rotation{Number: next.Rotation, By: c.Self(), Sealed: map[string][]byte{}}
	for _, id := range append(members, c.Self()) {
		if r.Sealed[id], err = next.Seal(id); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// admitBy has the host admit whom a list says, by their IDs or by its secret.
func (c *Client) admitBy(list *listing) {
	r := list.GetRotation()
	c.host.Know(peer.Circle{Members: list.ids, Rotator: r.GetBy(), Removed: list.Removed})
	if r.GetNumber() <= c.host.Ticket().Rotation {
		return
	}
	if newer, err := c.host.Unseal(r.Number, r.Sealed[c.Self()]); err == nil {
		c.host.Rotate(newer)
		crash.At("rotate.entered")
	} else {
		c.refuse(peer.Refusal{Rotation: r.Number})
	}
}

// Unrotated waits until every member that answers has this client's secret in force and on its
// disk, and returns the others. It fails if the secret has been replaced again, and is not to be had.
func (c *Client) Unrotated(ctx context.Context) ([]string, error) {
	for end := time.Now().Add(confirmPatience); ; {
		r := c.roster.Load()
		if !c.catchUp(ctx, r.Rotation.GetNumber()) {
			return nil, errShutOut
		}
		views, wanted := c.survey(ctx, r), c.host.Ticket().Rotation
		behind := slices.DeleteFunc(ids(r.Members), func(id string) bool { return views[id].GetRotation() >= wanted })
		// A member that has yet to hear of this secret refuses it, and so seems not to answer.
		waiting := slices.ContainsFunc(behind, func(id string) bool { return views[id] != nil || c.refuses(ctx, memberOf(r.Roster, id)) })
		switch {
		case c.ShutOut() != nil:
			return nil, errShutOut
		case r == c.roster.Load() && !waiting || time.Now().After(end):
			return behind, nil
		case !delay.For(ctx, renewEvery):
			return nil, context.Cause(ctx)
		}
	}
}

func (c *Client) refuses(ctx context.Context, m *clusterpb.Member) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return errors.Is(c.host.Reach(ctx, m.Id), ErrWrongTicket)
}

// Published tells the node that its users have been given a ticket, and whatever follows from it.
// From the first call on, a rotation counts as done on this node only once that is so.
func (n *Node) Published(t peer.Ticket) { n.published.Store(t.Rotation) }

// rotation returns the last one that is done on this node.
func (n *Node) rotation() uint64 {
	return min(n.host.Ticket().Rotation, n.savedRotation.Load(), n.published.Load())
}
