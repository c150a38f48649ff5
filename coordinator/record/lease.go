package record

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// maxStalls stops a job whose coordination takes down whichever node it lands on.
const maxStalls = 3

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

// Take gives node the lease at the epoch after lapsed, and returns the job's status. That shows
// the job as failed, instead, if too many holders in a row have been lost.
func Take(ctx context.Context, store kv.Store, id ID, lapsed uint64, node string, now time.Time) (*servicepb.Status, error) {
	status := &servicepb.Status{}
	return status, kv.Update(ctx, store, func(tx *kv.Txn) error {
		lease, err := Hold(tx, id, lapsed)
		if err == nil {
			_, err = get(tx, statuses.Key(id[:]), status)
		}
		if err != nil {
			return err
		}
		if lease.Holder != "" {
			lease.Stalls++
			lease.CoordinatorsLost++
		}
		lease.Holder, lease.Epoch = node, lapsed+1
		status.Coordinator, status.Epoch, status.Stalls, status.CoordinatorsLost = node, lease.Epoch, lease.Stalls, lease.CoordinatorsLost
		if lease.Stalls < maxStalls {
			put(tx, leases.Key(id[:]), lease)
			return nil
		}
		Stop(status, servicepb.State_STATE_FAILED, fmt.Sprintf(
			"%d nodes in a row went down soon after they began to coordinate this job; see their logs before you submit it again", maxStalls), now)
		return End(tx, lease, status)
	})
}

// Steady records that a lease's holder has got somewhere with the job.
func Steady(tx *kv.Txn, id ID, lease *servicepb.Lease) {
	if lease.Stalls != steady {
		lease.Stalls = steady
		put(tx, leases.Key(id[:]), lease)
	}
}

// steady is the count of stalls at which the loss of the present holder is not one.
const steady = -1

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
	lease.Holder, lease.Epoch, lease.Stalls, lease.CoordinatorsLost = "", lease.Epoch+epochs, 0, 0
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
