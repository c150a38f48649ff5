package record

import (
	"context"

	"github.com/p2pmr/p2pmr/dht/kv"
)

// Widen raises the circle in a job's lease to least, unless it is as wide, and returns it.
func Widen(ctx context.Context, store kv.Store, id ID, epoch uint64, least int) (circle int, err error) {
	err = kv.Update(ctx, store, func(tx *kv.Txn) error {
		lease, err := Hold(tx, id, epoch)
		if circle = max(least, int(lease.Circle)); err == nil && circle > int(lease.Circle) {
			lease.Circle = int32(circle)
			put(tx, leases.Key(id[:]), lease)
		}
		return err
	})
	return circle, err
}
