package cluster

import (
	"context"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard"
)

type service struct {
	clusterpb.UnimplementedMembersServer
	node *Node
}

func (s service) Look(_ context.Context, request *clusterpb.LookRequest) (*clusterpb.View, error) {
	n, view := s.node, &clusterpb.View{Rotation: s.node.rotation()}
	if r := n.roster.Load(); r.GetEpoch() > request.Epoch {
		if view.Roster = r.Roster; request.Changes {
			view.Roster = r.since(edition{request.Generation, request.Epoch})
		}
	}
	if request.Shards {
		view.Replicas = shardMessages(n.shards.Shards())
	}
	if request.Shards && !request.NoHints {
		view.Hints = shardMessages(n.router.Known())
	}
	if request.UsedBytes && n.config.UsedBytes != nil {
		view.UsedBytes = n.config.UsedBytes()
	}
	if request.UsedBytes && n.config.FreeBytes != nil {
		view.FreeBytes = n.config.FreeBytes()
	}
	return view, nil
}

func (s service) Pass(_ context.Context, changes *clusterpb.Roster) (*clusterpb.Edition, error) {
	s.node.adopt(changes)
	r := s.node.roster.Load()
	return &clusterpb.Edition{Generation: r.GetGeneration(), Epoch: r.GetEpoch()}, nil
}

func (s service) Consult(_ context.Context, suspects *clusterpb.Suspects) (*clusterpb.Opinion, error) {
	return s.node.opinion(suspects.Ids), nil
}

func (s service) Expect(_ context.Context, list *clusterpb.Roster) (*clusterpb.Done, error) {
	return &clusterpb.Done{}, s.node.expect(list)
}

func (s service) Survivors(context.Context, *clusterpb.Done) (*clusterpb.Logs, error) {
	logs := &clusterpb.Logs{}
	for _, r := range s.node.shards.Survivors() {
		logs.Logs = append(logs.Logs, &clusterpb.Log{
			Shard: &clusterpb.Shard{Id: uint64(r.ID), Start: r.Range.Start, End: r.Range.End}, Term: r.Term, LastIndex: r.LastIndex,
		})
	}
	return logs, nil
}

func (s service) Rebuild(ctx context.Context, work *clusterpb.Work) (*clusterpb.Done, error) {
	return &clusterpb.Done{}, s.node.rebuild(ctx, work)
}

func shardMessages(infos []shard.Info) []*clusterpb.Shard {
	var all []*clusterpb.Shard
	for _, s := range infos {
		all = append(all, &clusterpb.Shard{
			Id: uint64(s.ID), Start: s.Range.Start, End: s.Range.End, Leader: s.Leader, Voters: s.Voters, Learners: s.Learners,
		})
	}
	return all
}

func shardInfos(messages []*clusterpb.Shard) []shard.Info {
	var all []shard.Info
	for _, s := range messages {
		all = append(all, shard.Info{
			ID: shard.ID(s.Id), Range: kv.Range{Start: s.Start, End: s.End}, Leader: s.Leader, Voters: s.Voters, Learners: s.Learners,
		})
	}
	return all
}
