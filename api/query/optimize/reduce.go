package optimize

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
)

// reduceJoin cuts down the larger side of a join by the keys of the smaller, before it is aggregated
// or built into a table. The smaller side is computed once, for both uses.
func (o *optimizer) reduceJoin(node plan.Node) plan.Node {
	j, ok := node.(*plan.Join)
	if !ok || len(j.Keys) == 0 || !j.Kind.KeepsLeft() {
		return node
	}
	o.rows(j) // The estimate is fixed now, or it would count the same keys twice.
	if !o.reduceRight(j) && j.Kind == plan.Inner {
		if other := flipped(j); o.reduceRight(other) {
			j.Left, j.Right = other.Right, other.Left
		}
	}
	// Only whether a key is there matters, so one row of each will do.
	if j.On == nil && j.Test == nil && subquery(j.Kind) && j.Kind != plan.Single {
		if groups, on := o.groupByKeys(j.Right, j.Keys); o.rows(groups)*shrinks*shrinks < o.rows(j.Right) {
			j.Right, j.Keys, j.On = groups, nil, expr.AllOf(on)
			findKeys(j)
		}
	}
	return j
}

// target is a place in a tree where rows can be dropped by keys.
type target struct {
	at *plan.Node
	// path has the nodes above it.
	path []plan.Node
	keys []plan.JoinKey
}

func (o *optimizer) reduceRight(j *plan.Join) bool {
	t := deepest(target{at: &j.Right, keys: j.Keys})
	if !subquery(j.Kind) && !slices.ContainsFunc(t.path, is[*plan.Aggregate]) {
		return false // a plain join does as well, with the smaller side built
	}
	small, large := o.rows(j.Left), o.rows(*t.at)
	semi := &plan.Join{Kind: plan.Semi, Left: *t.at, Right: j.Left, Keys: flipped(&plan.Join{Keys: t.keys}).Keys}
	if small*shrinks > large || o.rows(semi)*shrinks > large || small*keyBytes*float64(len(t.keys)) > float64(o.BroadcastBytes) {
		return false
	}
	shared, columns := share(j.Left)
	copies := o.IDs.Like(columns)
	for i, key := range semi.Keys {
		semi.Keys[i].Right = renaming(columns, copies).apply(key.Right)
	}
	j.Left, semi.Right, *t.at = useOf(shared, columns), useOf(shared, copies), semi
	for _, node := range t.path {
		delete(o.known, node)
	}
	return true
}

// deepest follows the right sides of keys down a tree, for as long as any is there.
func deepest(t target) target {
	through := func(in *plan.Node, s substitution) (target, bool) {
		next, columns := target{at: in, path: append(slices.Clip(t.path), *t.at)}, gives(*in)
		for _, key := range t.keys {
			if s.fits(key.Right) {
				if key.Right = s.apply(key.Right); columns.owns(key.Right) {
					next.keys = append(next.keys, key)
				}
			}
		}
		return next, len(next.keys) > 0
	}
	var s substitution
	var inputs []*plan.Node
	switch n := (*t.at).(type) {
	case *plan.Project:
		s, inputs = substituting(n.Out, n.Exprs), n.Inputs()
	case *plan.Filter, *plan.Aggregate:
		inputs = n.Inputs()
	case *plan.Join:
		if n.Kind == plan.Inner {
			inputs = n.Inputs()
		} else if n.Kind.KeepsLeft() {
			inputs = n.Inputs()[:1]
		}
	}
	for _, in := range inputs {
		if next, ok := through(in, s); ok && !unrepeatable(*t.at) {
			return deepest(next)
		}
	}
	return t
}
