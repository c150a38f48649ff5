package record

import (
	"context"
	"errors"

	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// leap is far more epochs than a recovery can have forgotten.
const leap = 1 << 20

// FenceAll takes every lease from its holder. It is for a recovery, after which a lease may be
// older than its coordinator thinks, and its next epochs may have been given out before.
func FenceAll(ctx context.Context, store kv.Store) error {
	held := map[ID]*servicepb.Lease{}
	for _, r := range leases.Ranges() {
		for !r.Empty() {
			page, err := store.Read(ctx, r, kv.MaxWrites)
			for _, e := range page.Entries {
				err = errors.Join(err, addLease(held, e))
			}
			if err != nil {
				return err
			}
			r.Start = page.Check.Range.End
		}
	}
	for id := range held {
		err := kv.Update(ctx, store, func(tx *kv.Txn) error {
			lease := &servicepb.Lease{}
			found, err := get(tx, leases.Key(id[:]), lease)
			if found {
				vacate(tx, id, lease, leap)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
