package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/peer"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/dht/shard"
)

// retryEvery is the pause before a change to the list or to a shard is tried again.
const retryEvery = 500 * time.Millisecond

// Start serves, and founds, joins or resumes. Only joining waits for other nodes.
//
// The record is saved before the cluster learns of the node, and every later step can be repeated,
// so the next Start finishes what a crash cut short. A join that reached nobody saves nothing.
func (n *Node) Start(ctx context.Context) error {
	if err := n.host.Serve(); err != nil {
		return err
	}
	n.shards.Start()
	var err error
	resume := func() {}
	switch {
	case n.record.Founding:
		err = n.found(ctx)
	case slices.Contains(n.roster.Load().GetRemoved(), n.Self()):
		err = ErrRemoved
	case memberOf(n.roster.Load().Roster, n.Self()) == nil:
		err = n.join(ctx)
	default:
		resume = n.resume
	}
	if err == nil {
		err = n.save()
	}
	if err != nil {
		return err
	}
	n.running.Go(func() {
		resume()
		n.stayListed()
	})
	for _, loop := range []func(){n.keep, n.patrol, n.preside, n.steer, n.apportion} {
		n.running.Go(loop)
	}
	return nil
}

func (n *Node) found(ctx context.Context) error {
	n.adopt(&clusterpb.Roster{Epoch: 1, Members: []*clusterpb.Member{n.self}, Settings: settingsMessage(n.config.Settings)})
	if err := n.save(); err != nil {
		return err
	}
	crash.At("found.saved")
	if err := n.shards.Found(ctx); err != nil {
		return err
	}
	crash.At("found.shards")
	err := kv.Update(ctx, n, func(tx *kv.Txn) error {
		if _, err := getRoster(tx.Get, nil); !errors.Is(err, errUnfounded) {
			return err
		}
		return putRoster(tx, n.roster.Load().Roster, 0)
	})
	if err != nil {
		return err
	}
	crash.At("found.listed")
	if err := n.amend(func(record *clusterpb.Record) { record.Founding = false }); err != nil {
		return err
	}
	return n.enroll(ctx) // in case it has moved since a first try
}

func (n *Node) join(ctx context.Context) error {
	if err := n.greet(ctx, slices.Concat(contacts(n.roster.Load().next(n.Self(), few, true)), n.invitation())); err != nil {
		return err
	}
	for _, m := range n.roster.Load().Members {
		if peer.Loopback(n.Addrs()...) && !peer.Loopback(m.Addrs...) && m.Host != n.self.Host {
			return fmt.Errorf("node %s on %s could not reach this one at %s; give --listen an address that it can reach", ring.Short(m.Id), m.Host, n.Addrs()[0])
		}
	}
	if err := n.save(); err != nil {
		return err
	}
	crash.At("join.saved")
	if err := n.enroll(ctx); err != nil {
		if len(n.refusals) > 0 {
			err = errShutOut
		}
		return fmt.Errorf("cannot join: %w", err)
	}
	if len(n.Ring().Members()) == 2 {
		n.config.Log.Warn("the cluster now has two nodes and stops if either does; add a third to survive the loss of one")
	}
	return nil
}

// invitation returns the contacts in the ticket that this start was given. They may be newer than the list.
func (n *Node) invitation() []peer.Contact {
	if n.config.Join == nil {
		return nil
	}
	return n.config.Join.Contacts
}

// resume makes the node known to a few others, which fills their routing tables and its own. Then
// it corrects its entry in the list, whenever there is a majority for that.
func (n *Node) resume() {
	others := contacts(n.roster.Load().next(n.Self(), ticketContacts, true))
	_ = n.greet(n.ctx, slices.Concat(others, n.invitation())) // it may be the first one up
	select {
	case <-n.shards.Cleared():
	case <-n.ctx.Done():
	}
	n.relist()
}

// relist corrects the node's entry, if it is wrong. A copy of a folder must not put its address in the
// list, and may have started out of everyone's reach. So the peers are asked again once they answer.
func (n *Node) relist() {
	for !n.listed() && (n.Refresh(n.ctx) != nil || n.shards.Reconfirm() != nil || n.enroll(n.ctx) != nil) && delay.For(n.ctx, retryEvery) {
		n.config.Log.Info("waiting for a majority to record this node's new address or settings")
	}
}

// stayListed takes the node's entry back whenever it is found to be wrong, until Close. That needs a
// second node with this ID, or a list that was newer than the folder's. The pauses grow, so that two
// copies which no peer can tell apart do not keep the list changing.
func (n *Node) stayListed() {
	for pause := gossipEvery; ; {
		changed := n.Changed()
		if !n.listed() {
			n.config.Log.Warn("the member list has another address or other settings for this node; if this repeats, a copy of its data folder runs elsewhere")
			n.relist()
			delay.For(n.ctx, pause)
			pause = min(2*pause, time.Hour)
		}
		select {
		case <-changed:
		case <-n.ctx.Done():
			return
		}
	}
}

// entry returns what the list should say of this node. Its state is not its own to change.
func (n *Node) entry(was *clusterpb.Member) *clusterpb.Member {
	m := proto.CloneOf(n.self)
	m.Dead, m.Leaving, m.AwayUntilNanos, m.Changed = was.GetDead(), was.GetLeaving(), was.GetAwayUntilNanos(), was.GetChanged()
	return m
}

func (n *Node) listed() bool {
	m := memberOf(n.roster.Load().Roster, n.Self())
	return m == nil || proto.Equal(m, n.entry(m))
}

// enroll puts the node's entry in the list.
func (n *Node) enroll(ctx context.Context) error {
	return n.edit(ctx, func(list *clusterpb.Roster) error {
		if at, found := findMember(list, n.Self()); found {
			list.Members[at] = n.entry(list.Members[at])
		} else if slices.Contains(list.Removed, n.Self()) {
			return ErrRemoved
		} else if err := n.checkCurrent(list); err != nil {
			return err
		} else if proto.Size(withoutSecrets(list)) > longestList {
			return errFull
		} else {
			list.Members = slices.Insert(list.Members, at, n.entry(nil))
		}
		return nil
	})
}

// save writes the record with the current list.
func (n *Node) save() error { return n.amend(func(*clusterpb.Record) {}) }

// amend is save with a change to the record.
func (n *Node) amend(change func(*clusterpb.Record)) error {
	n.saving.Lock()
	defer n.saving.Unlock()
	r := n.roster.Load()
	n.record.Roster = r.Roster
	change(n.record)
	err := saveRecord(n.config.Folder, n.record, r.listing)
	if err == nil {
		n.savedRotation.Store(n.record.Roster.GetRotation().GetNumber())
	}
	return err
}

// keep follows the list in the local replica of the root shard, if there is one, and saves each
// new list, until Close.
func (n *Node) keep() {
	n.saving.Lock()
	saved := n.record.Roster
	n.saving.Unlock()
	for {
		applied := n.shards.Changed()
		n.peek()
		r := n.roster.Load()
		if slices.Contains(r.Removed, n.Self()) {
			n.castOut(clusterpb.Outcast_OUTCAST_REMOVED)
			return
		}
		if n.shards.SplitAt(n.splitSize(r.Roster)); r.Roster != saved {
			n.passOn(saved, r)
			n.logChanges(saved, r)
			if err := n.save(); err != nil {
				n.fail(err)
			}
			saved = r.Roster
		}
		select {
		case <-applied:
		case <-r.replaced:
		case err := <-n.shards.Failed():
			n.fail(withRejoin(err))
			return
		case <-n.ctx.Done():
			return
		}
	}
}

// withRejoin adds the way out to the error of a stale folder.
func withRejoin(err error) error {
	if errors.Is(err, shard.ErrStale) {
		return fmt.Errorf("%w; %s", err, rejoin)
	}
	return err
}
