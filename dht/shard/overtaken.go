package shard

import (
	"context"
	"time"

	"github.com/p2pmr/p2pmr/dht/delay"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

// doubtEvery is how often a call that is not answered has the other voters asked who leads.
const doubtEvery = 400 * time.Millisecond

// whenOvertaken calls giveUp if another voter proves to lead a shard while a call to node goes on.
// A leader that has frozen thus costs its callers an election, and not callTimeout.
func (r *Router) whenOvertaken(ctx context.Context, id ID, node string, giveUp func()) (stop func() bool) {
	return time.AfterFunc(doubtEvery, func() {
		for again := true; again; again = delay.For(ctx, doubtEvery) {
			voters := r.shard(id).Voters
			if len(voters) == 0 {
				voters = r.candidates(id)
			}
			for _, voter := range voters {
				if voter == node {
					continue
				}
				go func() { // it ends with ctx
					reply, err := pb.NewShardsClient(r.peers.Conn(voter)).Call(ctx, &pb.Request{Shard: uint64(id), Op: &pb.Request_Verify{Verify: &pb.Verify{}}})
					r.learn(voter, reply.GetShards())
					if err == nil && reply.Outcome == pb.Outcome_DONE {
						giveUp()
					}
				}()
			}
		}
	}).Stop
}
