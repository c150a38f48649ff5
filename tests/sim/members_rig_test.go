package sim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/blocks/drain"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/tests/sim/files"
	"github.com/p2pmr/p2pmr/tests/sim/nodes"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// refusalTime is how soon a node that must not run exits.
const refusalTime = 30 * time.Second

// memberRig is real nodes with a few files, a mark in every shard, and a history of transactions.
// Its Nodes and Machines are those that should be members.
type memberRig struct {
	*files.Rig
	w       *world.World
	history *txnHistory
	admin   *files.User
	marked  string
	// stopLoad waits for the transactions that are under way.
	stopLoad func()
}

// newMemberRig deals nodes to racks.
func newMemberRig(w *world.World, size, racks int) *memberRig {
	var names []string
	for i := range size {
		names = append(names, fmt.Sprint("r", i%racks))
	}
	r := &memberRig{Rig: files.New(w, 24*time.Hour, names...), w: w, history: &txnHistory{shardRig: &shardRig{w: w}, padding: 100}}
	r.admin = r.Client("admin")
	for i := range 3 {
		w.Check(r.Judge.Put(fmt.Sprint("/", i), files.Blocks(2, 0), false), "put")
	}
	r.mark("first")
	return r
}

func markKey(bucket int) []byte { return []byte{kv.FirstBucket + byte(bucket), '~'} }

// mark writes to every shard but the root, or removes the marks if value is empty.
func (r *memberRig) mark(value string) {
	r.marked = value
	r.w.Check(r.Judge.Do(func(ctx context.Context, s files.Session) error {
		return kv.Update(ctx, s.Cluster, func(tx *kv.Txn) error {
			for bucket := range kv.Buckets {
				if tx.Put(markKey(bucket), []byte(value)); value == "" {
					tx.Delete(markKey(bucket))
				}
			}
			return nil
		})
	}), "write to every shard")
}

// carriesOn fails the run unless every shard takes a write in time.
func (r *memberRig) carriesOn(after string) {
	began := r.w.Elapsed()
	r.mark(fmt.Sprint("at ", began))
	if took := r.w.Elapsed() - began; took > shardPatience {
		r.w.Fatalf("a write after %s took %v", after, took)
	}
}

// transact reads and writes a few registers.
func (r *memberRig) transact(ctx context.Context, c *cluster.Client) error {
	some := func() []int { return r.w.Rand.Perm(len(txnState{}))[:r.w.Rand.IntN(3)] }
	return r.history.run(ctx, c, some(), some())
}

// load keeps two clients busy, which learn of changes to the list as any client does.
func (r *memberRig) load() {
	r.stopLoad = files.Repeat([]*files.User{r.Client("load1"), r.Client("load2")}, func(u *files.User) {
		_ = u.Do(func(ctx context.Context, s files.Session) error { return r.transact(ctx, s.Cluster) }) // the history has the outcome
		time.Sleep(r.w.Between(0, 500*time.Millisecond))
	})
}

// enlist boots a node on a new machine, and does not wait.
func (r *memberRig) enlist() *nodes.Node {
	n := r.Place(r.w.Machine(fmt.Sprint("new", len(r.w.Machines)), fmt.Sprint("r", r.w.Rand.IntN(3))))
	r.Machines = append(r.Machines, n.Machine)
	n.Boot()
	return n
}

// strikeOff takes nodes out of those that should be members.
func (r *memberRig) strikeOff(gone ...*nodes.Node) {
	for _, n := range gone {
		r.Nodes = slices.DeleteFunc(slices.Clone(r.Nodes), func(other *nodes.Node) bool { return other == n })
		r.Machines = slices.DeleteFunc(slices.Clone(r.Machines), func(m *world.Machine) bool { return m == n.Machine })
	}
}

// insist starts a node again until it has joined.
func (r *memberRig) insist(n *nodes.Node) {
	r.w.Eventually(nodes.SettleTime, n.String()+" joins", func() error {
		n.Machine.Restart()
		return n.Started()
	})
}

// tryRemove is one run of `cluster remove`.
func (r *memberRig) tryRemove(id string, dead bool, limit time.Duration) error {
	return r.admin.Do(func(ctx context.Context, s files.Session) error {
		ctx, cancel := context.WithTimeout(ctx, limit)
		defer cancel()
		if err := s.Cluster.Refresh(ctx); err != nil {
			return err
		}
		if _, member := s.Cluster.Ring().Member(id); !member {
			return nil
		}
		return drain.Remove(ctx, s.Cluster, id, drain.Options{Dead: dead})
	})
}

func (r *memberRig) remove(id string, dead bool) {
	r.w.Eventually(nodes.SettleTime, "remove "+ring.Short(id), func() error { return r.tryRemove(id, dead, time.Minute) })
}

// refused fails the run unless a node exits in time, and returns why it has.
func (r *memberRig) refused(n *nodes.Node, since time.Duration) error {
	r.w.Eventually(since+refusalTime-r.w.Elapsed(), n.String()+" is refused", func() error {
		if n.Exit() == nil {
			return errors.New("it has not exited")
		}
		return nil
	})
	return n.Exit()
}

// rejoin is `cluster rejoin` and what it advises.
func (r *memberRig) rejoin(n *nodes.Node) {
	var listed string
	p := n.Machine.Boot(nil)
	r.w.Check(p.Do(func(ctx context.Context) error {
		c, err := r.Dial(ctx, p, r.Ticket())
		if err == nil {
			listed, err = c.RejoinFolder(ctx, nodes.Folder(p))
		}
		return err
	}), "rejoin "+n.String())
	p.Exit()
	if !slices.Contains(r.Nodes, n) {
		r.Nodes, r.Machines = append(r.Nodes, n), append(r.Machines, n.Machine)
	}
	n.Boot()
	r.w.Check(n.Started(), "start "+n.String()+" as a new member")
	if listed != "" {
		r.remove(listed, true)
	}
}

// stored returns all records.
func (r *memberRig) stored() map[string][]byte {
	all := map[string][]byte{}
	r.w.Check(r.Judge.Do(func(ctx context.Context, s files.Session) error {
		for e, err := range kv.All(ctx, s.Cluster, kv.Records()) {
			if err != nil {
				return err
			}
			all[string(e.Key)] = e.Value
		}
		return nil
	}), "read all records")
	return all
}

// checkRecords ends the load, and checks its history, the marks and the member list.
func (r *memberRig) checkRecords() {
	r.stopLoad()
	r.Settle(nodes.SettleTime)
	stored := r.stored()
	r.history.checkAgainst(stored)
	for bucket := range kv.Buckets {
		if got := string(stored[string(markKey(bucket))]); got != r.marked {
			r.w.Fatalf("shard %d has the mark %q, not %q", bucket+1, got, r.marked)
		}
	}
	s, err := r.Status()
	if r.w.Check(err, "status"); len(s.Nodes) != len(r.Nodes) || len(r.Running()) != len(r.Nodes) {
		r.w.Fatalf("%d of the nodes %v run, and the list has %+v", len(r.Running()), r.Nodes, s.Nodes)
	}
}

// finish makes the checks that follow every test.
func (r *memberRig) finish() {
	r.Finish()
	r.checkRecords()
}
