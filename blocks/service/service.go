// Package service is one node's part in the cluster's files: it serves the node's blocks, repairs
// and collects them, and tends the files of the shards that the node leads.
package service

import (
	"context"
	"log/slog"
	"sync"

	"google.golang.org/grpc"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsck"
	"github.com/p2pmr/p2pmr/blocks/repair"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/blocks/transfer"
	"github.com/p2pmr/p2pmr/dht"
)

// Node is a member on which calls can be registered.
type Node interface {
	dht.Member
	grpc.ServiceRegistrar
}

// Service does nothing by itself before Run.
type Service struct {
	Repair   *repair.Node
	Findings fsck.Findings

	node   Node
	blocks *store.Store
	log    *slog.Logger
}

// New registers the node's calls. Those that move blocks go through transfers, which may count them.
func New(node Node, transfers grpc.ServiceRegistrar, blocks *store.Store, log *slog.Logger) *Service {
	transfer.Register(transfers, node, blocks)
	return &Service{Repair: repair.New(node, node, blocks, log), node: node, blocks: blocks, log: log}
}

// Run works until ctx ends.
func (s *Service) Run(ctx context.Context) {
	var loops sync.WaitGroup
	loops.Go(func() { client.Maintain(ctx, s.node, s.blocks, s.log) })
	loops.Go(func() { s.Repair.Run(ctx) })
	loops.Go(func() { fsck.Watch(ctx, s.node, &s.Findings, s.log) })
	loops.Wait()
}
