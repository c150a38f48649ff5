package optimize

import (
	"github.com/p2pmr/p2pmr/api/query/plan"
)

// Costs are of one row, as multiples of probing a table with it.
const (
	buildCost = 3
	sendCost  = 3
	// bytesPerCost is how many bytes of a row that is sent or kept cost as much as a probe.
	bytesPerCost = 16
	// keyBytes is what a hash table takes for a row, besides its values.
	keyBytes = 24
	// idleSlots is the most slots that are counted as waiting while one thread builds a broadcast table.
	idleSlots = 8
)

// joinCost returns the cost of a hash join that builds right, by the cheaper of the two ways, and whether that is to broadcast.
func (o *optimizer) joinCost(left, right Size, mayBroadcast bool) (cost float64, broadcast bool) {
	send := func(s Size) float64 { return s.Rows*sendCost + s.Bytes/bytesPerCost }
	build := right.Rows*buildCost + right.Bytes/bytesPerCost
	cost = 2*send(left) + 2*send(right) + build + left.Rows
	if mayBroadcast && right.Bytes+right.Rows*keyBytes <= float64(o.BroadcastBytes) {
		if c := 2*send(right) + build*float64(min(max(o.Slots, 1), idleSlots)) + left.Rows; c <= cost {
			return c, true
		}
	}
	return cost, false
}

var mirrors = map[plan.JoinKind]plan.JoinKind{
	plan.Inner: plan.Inner, plan.FullOuter: plan.FullOuter, plan.LeftOuter: plan.RightOuter, plan.RightOuter: plan.LeftOuter,
	plan.Semi: plan.RightSemi, plan.RightSemi: plan.Semi, plan.Anti: plan.RightAnti, plan.RightAnti: plan.Anti,
}

// flipped returns the same join with its sides swapped. Its kind must be among mirrors.
func flipped(j *plan.Join) *plan.Join {
	other := &plan.Join{Kind: mirrors[j.Kind], Left: j.Right, Right: j.Left, On: j.On}
	for _, key := range j.Keys {
		other.Keys = append(other.Keys, plan.JoinKey{Left: key.Right, Right: key.Left, NullsMatch: key.NullsMatch})
	}
	return other
}

// chooseSides decides which side of a join is built, and whether it is broadcast.
func (o *optimizer) chooseSides(node plan.Node) plan.Node {
	j, ok := node.(*plan.Join)
	if !ok {
		return node
	}
	o.rows(j)
	left, right := o.Estimate(j.Left), o.Estimate(j.Right)
	cost, broadcast := o.joinCost(left, right, j.Kind.KeepsLeft())
	// With no keys, a join that keeps its right side runs as a single task.
	if kind, ok := mirrors[j.Kind]; ok && (len(j.Keys) > 0 || kind == j.Kind) {
		if other, broadcasts := o.joinCost(right, left, kind.KeepsLeft()); other < cost {
			*j, broadcast = *flipped(j), broadcasts
		}
	}
	j.Broadcast = broadcast
	return j
}
