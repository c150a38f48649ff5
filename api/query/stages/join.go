package stages

import (
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
)

func (c *cutter) join(n *plan.Join) flow {
	left, right := c.cut(n.Left), c.cut(n.Right)
	read := left.read + right.read
	if n.Kind.KeepsLeft() && (n.Broadcast || len(n.Keys) == 0) {
		table := c.exchange(right, Send{Route: Even, Partitions: 1}).branches[0]
		table.Root.(*plan.Receive).Everywhere = true
		joined := left.then(n, table.Root)
		for i, b := range joined.branches {
			joined.branches[i].Broadcast = unite(b.Broadcast, table.From)
		}
		return joined
	}
	leftKeys, rightKeys := n.KeyExprs()
	tasks := c.partitions(read, n.Left, n.Right)
	switch {
	case len(n.Keys) == 0:
		tasks = 1
	case left.hashedBy(leftKeys) && 2*left.tasks > tasks:
		tasks = left.tasks
	case right.hashedBy(rightKeys) && 2*right.tasks > tasks:
		tasks = right.tasks
	}
	align := func(f flow, keys []*expr.Expr) flow {
		if f.tasks == tasks && len(f.branches[0].From) > 0 && (tasks == 1 || f.hashedBy(keys)) {
			return f
		}
		return c.exchange(f, Send{Route: Hashed, Partitions: tasks, By: keys})
	}
	left, right = align(left, leftKeys), align(right, rightKeys)
	other := right.branches[0]
	joined := left.then(n, other.Root)
	step := &joined.branches[0]
	step.From, step.Broadcast, joined.read = unite(step.From, other.From), unite(step.Broadcast, other.Broadcast), read
	if n.Kind == plan.FullOuter { // the keys of either side may become NULL
		joined.by = nil
	} else if !n.Kind.KeepsLeft() {
		joined.by = right.by
	}
	return joined
}
