package cluster

import (
	"context"
	"slices"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/shard"
)

const (
	// few is the most members that one process turns to, where any would do.
	few = 32
	// fanOut is how many members each passes a new list on to, and so how many it hears it from.
	fanOut = 4
)

// spread adopts a list that follows old and has been committed. It tells every member of a small
// cluster. In a large one it tells the root's voters and those whom the change concerns.
func (c *Client) spread(ctx context.Context, old, list *clusterpb.Roster) {
	c.adopt(list)
	changes := since(list, editionOf(old))
	nodes := union(ids(old.Members), ids(list.Members))
	if len(nodes) > few {
		nodes = slices.Concat(changes.Removed, ids(changes.Members))
		nodes = union(nodes[:min(len(nodes), few)], c.roster.Load().voters(shard.Root))
	}
	c.tell(ctx, nodes, list, changes)
}

// passOn tells the node's followers of a list that it has come by, however that was.
func (n *Node) passOn(old *clusterpb.Roster, r *roster) {
	if !r.Recovering { // that list is spread by handshakes
		n.running.Go(func() { n.tell(n.ctx, followers(r.living, n.Self()), r.Roster, r.since(editionOf(old))) })
	}
}

// followers returns a member's successors in a de Bruijn graph. Every member is a few steps from
// every other, seven among 16,000, by several ways that share no member.
func followers(members []string, id string) (nodes []string) {
	at, _ := slices.BinarySearch(members, id)
	for i := range min(fanOut, len(members)) {
		nodes = append(nodes, members[(at*fanOut+i)%len(members)])
	}
	return nodes
}

// tell gives nodes the changes, and more to any that is further behind. One that misses them hears
// them from its neighbour.
func (c *Client) tell(ctx context.Context, nodes []string, list, changes *clusterpb.Roster) {
	nodes = slices.DeleteFunc(nodes, func(id string) bool { return id == c.Self() || !c.Reachable(id) })
	ask(ctx, nodes, func(ctx context.Context, id string) (*clusterpb.Edition, error) {
		node := clusterpb.NewMembersClient(c.Conn(id))
		reply, err := node.Pass(ctx, changes)
		if has := (edition{reply.GetGeneration(), reply.GetEpoch()}); err == nil && has.before(editionOf(list)) {
			return node.Pass(ctx, since(list, has))
		}
		return reply, err
	})
}
