package record

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// MaxSuspects stops a job whose coordination takes down whichever node it lands on.
const MaxSuspects = 3

// maxTakes stops a job that one node after another drops, though they stay up.
const maxTakes = 20

// ErrFenced says that a lease is no longer at the given epoch: it has moved on, or its job has ended.
var ErrFenced = errors.New("the job has ended or has another coordinator")

// Hold returns a job's lease if it is at epoch, and has the transaction depend on that.
func Hold(tx *kv.Txn, id ID, epoch uint64) (*servicepb.Lease, error) {
	lease := &servicepb.Lease{}
	found, err := get(tx, leases.Key(id[:]), lease)
	if err == nil && (!found || lease.Epoch != epoch) {
		err = ErrFenced
	}
	return lease, err
}

// Active reports whether a job has yet to end.
func Active(ctx context.Context, store kv.Store, id ID) (bool, error) {
	page, err := store.Read(ctx, kv.Only(leases.Key(id[:])), 1)
	return len(page.Entries) > 0, err
}

// Take gives taker a lapsed lease at its next epoch, and returns the job's status. That shows the
// job as failed, instead, if the lease has MaxSuspects and none is among the survivors, or was taken too often in vain.
func Take(ctx context.Context, store kv.Store, lapse *servicepb.Lapse, taker *servicepb.Process, now time.Time) (*servicepb.Status, error) {
	id, status := IDOf(lapse.Id), &servicepb.Status{}
	return status, kv.Update(ctx, store, func(tx *kv.Txn) error {
		lease, err := Hold(tx, id, lapse.Epoch)
		if err == nil {
			_, err = get(tx, statuses.Key(id[:]), status)
		}
		if err != nil {
			return err
		}
		if lease.Holder != "" {
			lease.CoordinatorsLost++
		}
		down := slices.DeleteFunc(lease.Suspects, func(suspect *servicepb.Process) bool {
			return slices.ContainsFunc(lapse.Survivors, func(p *servicepb.Process) bool { return proto.Equal(p, suspect) })
		})
		lease.Holder, lease.Epoch, lease.Suspects = taker.Node, lapse.Epoch+1, append(down, taker)
		status.Coordinator, status.Epoch, status.Stalls, status.CoordinatorsLost = lease.Holder, lease.Epoch, int32(len(down)), lease.CoordinatorsLost
		var why string
		switch lease.Takes++; {
		case len(down) >= MaxSuspects:
			why = fmt.Sprintf("%d nodes in a row went down soon after they began to coordinate this job", MaxSuspects)
		case lease.Takes > maxTakes:
			why = fmt.Sprintf("%d coordinators in a row got nowhere with this job", maxTakes)
		default:
			put(tx, leases.Key(id[:]), lease)
			return nil
		}
		Stop(status, servicepb.State_STATE_FAILED, why+"; see their logs before you submit it again", now)
		return End(tx, lease, status)
	})
}

// Steady records that a lease's holder has got somewhere with the job.
func Steady(tx *kv.Txn, id ID, lease *servicepb.Lease) {
	if len(lease.Suspects) > 0 {
		lease.Suspects, lease.Takes = nil, 0
		put(tx, leases.Key(id[:]), lease)
	}
}

// Release gives up the lease that status names, so that a node with room takes it. Until then
// the job shows the progress of status.
func Release(ctx context.Context, store kv.Store, status *servicepb.Status) error {
	id, epoch, parked := IDOf(status.Id), status.Epoch, proto.CloneOf(status)
	parked.Waiting = ""
	return kv.Update(ctx, store, func(tx *kv.Txn) error {
		lease, err := Hold(tx, id, epoch)
		if err == nil {
			vacate(tx, id, lease, 1)
			put(tx, statuses.Key(id[:]), parked)
		}
		return err
	})
}

// vacate leaves a lease with no holder, so many epochs on.
func vacate(tx *kv.Txn, id ID, lease *servicepb.Lease, epochs uint64) {
	lease.Holder, lease.Epoch, lease.Suspects, lease.Takes, lease.CoordinatorsLost = "", lease.Epoch+epochs, nil, 0, 0
	put(tx, leases.Key(id[:]), lease)
}

// LedLeases returns the leases in the shards that a node leads.
func LedLeases(node dht.Member) (map[ID]*servicepb.Lease, error) {
	held := map[ID]*servicepb.Lease{}
	if some, err := node.LedPage(kv.Records(), 1); len(some) == 0 { // as on most nodes of a large cluster
		return held, err
	}
	for _, r := range leases.Ranges() {
		entries, err := node.Led(r)
		for _, e := range entries {
			err = errors.Join(err, addLease(held, e))
		}
		if err != nil {
			return nil, err
		}
	}
	return held, nil
}

func addLease(to map[ID]*servicepb.Lease, e kv.Entry) error {
	if e.Key == nil {
		return nil
	}
	lease := &servicepb.Lease{}
	to[IDOf(leases.Tail(e.Key))] = lease
	return proto.Unmarshal(e.Value, lease)
}
