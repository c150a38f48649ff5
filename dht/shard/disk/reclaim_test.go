package disk

import (
	"fmt"
	"testing"

	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/reserve"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

func TestSpaceComesBackAfterRemovals(t *testing.T) {
	for name, test := range map[string]struct{ value, total, left int }{
		"in tables": {16 << 10, 48 << 20, 4 << 20},
		// Badger never rewrites the file that it is filling.
		"in the value log": {kv.MaxValue + 8, 72 << 20, 16 << 20},
	} {
		t.Run(name, func(t *testing.T) {
			db, space := open(t, func(err error) { t.Error(err) }), NewSpace()
			taken := func() int {
				dir := db.store.(*badgerStore).badger.Opts().Dir
				return int(reserve.Taken(dir, ".sst") + reserve.Taken(dir, ".vlog") + reserve.Taken(dir, ".mem"))
			}
			for i := range test.total / test.value {
				db.Store([]Unit{space.Fill([]*pb.Write{{Key: fmt.Append(nil, i), Value: make([]byte, test.value)}})}, func() {})
			}
			must(t, db.storeAndWait(t.Context(), nil))
			before := taken()
			must(t, db.Wipe(t.Context(), space))
			must(t, db.store.(*badgerStore).reclaim(true))
			if after := taken(); before < test.total*9/10 || after > test.left {
				t.Errorf("it took %d bytes, and now takes %d", before, after)
			}
		})
	}
}
