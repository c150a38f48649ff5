package shard

import (
	"context"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
	"github.com/p2pmr/p2pmr/dht/shard/state"
)

// Raft counts a change that it has dropped for lack of room as pending, and empties the next one.
func TestAMoveGoesOnAfterRaftHasDroppedIt(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.start(1)
	h, goal := c.nodes[0].host, allNodes[:2]
	eventually(t, "the leader to take office", func() (done bool) {
		must(t, h.do(func() {
			r := h.replicas[1]
			if done = r.inOffice(); !done {
				return
			}
			for size := 1 << 20; size > 0; size /= 4 {
				idle := protowire.AppendTag(encode(&pb.Command{Version: state.Version}), 1000, protowire.BytesType)
				for idle = protowire.AppendBytes(idle, make([]byte, size)); r.raft.Propose(idle) == nil; {
					r.touch()
				}
			}
			r.approach(goal)
			r.approach(goal)
		}))
		return done
	})
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(t, h.Reconfigure(ctx, 1, goal))
}
