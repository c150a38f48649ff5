package localcluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/node"
	"github.com/p2pmr/p2pmr/node/datadir"
)

// starter is one call of Up.
type starter struct {
	Options
	dir     datadir.Dir
	slots   []slot
	started []*process
	// ids are those of the nodes that serve, by name.
	ids    map[string]string
	result Result
}

func (u *starter) run(ctx context.Context) error {
	if err := writeSlots(u.dir, u.slots); err != nil {
		return err
	}
	var members, fresh []slot
	for _, s := range active(u.slots) {
		switch member, err := node.IsMember(s.dir); {
		case err != nil:
			return err
		case member:
			members = append(members, s)
		default:
			fresh = append(fresh, s)
		}
	}
	var founding []string
	if len(members) == 0 {
		members, fresh, founding = fresh[:1], fresh[1:], []string{"--init"}
		u.result.Founded = true
	}
	if err := u.startAll(ctx, members, founding...); err != nil {
		return err
	}
	if slices.ContainsFunc(fresh, func(s slot) bool { return s.ID != "" }) {
		if err := u.findWiped(ctx, members[0].dir); err != nil {
			return err
		}
	}
	// The ticket goes by its file's name, since anyone can list a process's arguments.
	if err := u.startAll(ctx, fresh, "--join", members[0].dir); err != nil {
		return err
	}
	for i, s := range u.slots {
		u.slots[i].ID = cmp.Or(u.ids[s.name()], s.ID)
	}
	if err := writeSlots(u.dir, u.slots); err != nil {
		return err
	}
	return u.settle(ctx, members[0].dir)
}

// findWiped asks a member which of the nodes whose folders are gone were removed first.
func (u *starter) findWiped(ctx context.Context, member string) error {
	c, err := api.ConnectVia(ctx, member, "")
	if err != nil {
		return err
	}
	defer c.Close()
	status, err := c.Status(ctx)
	for i, s := range u.slots {
		if !s.Removed && u.ids[s.name()] == "" && slices.Contains(status.Removed, s.ID) {
			u.slots[i].Removed, err = true, errRemoved
		}
	}
	return cmp.Or(writeSlots(u.dir, u.slots), err)
}

// startAll starts, all at once, the nodes that do not run, and waits until each serves.
func (u *starter) startAll(ctx context.Context, slots []slot, flags ...string) error {
	pids := make([]int, len(slots))
	for i, s := range slots {
		pid, running, err := datadir.Holder(s.dir)
		if err != nil {
			return err
		}
		if !running {
			p, err := u.spawn(s, flags)
			if err != nil {
				return err
			}
			u.started, pid = append(u.started, p), p.cmd.Process.Pid
		}
		pids[i] = pid
	}
	for i, s := range slots {
		err := u.await(ctx, func() string {
			info, serving := node.Serving(s.dir, pids[i])
			if !serving {
				return s.name() + " to serve"
			}
			u.ids[s.name()] = info.ID
			if info.HTTP != "" {
				u.result.HTTP = append(u.result.HTTP, info.HTTP)
			}
			if info.ZooKeeper != "" {
				u.result.ZooKeeper = append(u.result.ZooKeeper, info.ZooKeeper)
			}
			if info.HBase != "" {
				u.result.HBase = append(u.result.HBase, info.HBase)
			}
			if info.Hive != "" {
				u.result.Hive = append(u.result.Hive, info.Hive)
			}
			return ""
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// settle waits until every node has its share of the metadata, and then writes the ticket.
func (u *starter) settle(ctx context.Context, member string) error {
	c, err := api.ConnectVia(ctx, member, "")
	if err != nil {
		return err
	}
	defer c.Close()
	began := time.Now()
	err = u.await(ctx, func() string {
		status, _ := c.Status(ctx) // if it fails, no node is reached
		reached := map[string]bool{}
		for _, n := range status.Nodes {
			if n.Reachable {
				reached[n.ID] = true
			}
		}
		for _, s := range active(u.slots) {
			if !reached[u.ids[s.name()]] {
				return s.name() + " to answer"
			}
		}
		u.result.Absent = len(status.Nodes) - len(reached)
		if status.Settled || status.Serving && u.result.Absent > 0 && time.Since(began) > absentPatience {
			return ""
		}
		return "the cluster to settle"
	})
	if err != nil {
		return err
	}
	if len(u.result.HTTP)+len(u.result.Hive) > 0 {
		if err := u.dir.Write(api.TokenFile, []byte(c.Token()+"\n")); err != nil {
			return err
		}
	}
	return u.dir.Write(api.TicketFile, []byte(c.Ticket()+"\n"))
}

// await returns once pending names nothing to wait for, or as soon as a node that was started ends.
func (u *starter) await(ctx context.Context, pending func() string) error {
	for what := pending(); what != ""; what = pending() {
		for _, p := range u.started {
			if err := p.failure(); err != nil {
				return err
			}
		}
		u.OnWait(what)
		if !delay.For(ctx, pollInterval) {
			return fmt.Errorf("%w while waiting for %s; the logs of the nodes are in %s", context.Cause(ctx), what, u.dir)
		}
	}
	return nil
}

// abort ends the nodes that this call started. They hold nothing that is not on disk.
func (u *starter) abort() {
	for _, p := range u.started {
		_ = p.cmd.Process.Kill() // fails if it has ended
	}
	for _, p := range u.started {
		<-p.ended
	}
}
