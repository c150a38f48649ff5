package exec

import (
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
)

// Bounds returns what the filter of a scan says of the ranges of its columns.
func Bounds(n *plan.Scan) (bounds []storage.Bound) {
	if expr.Volatile(n.Filter) {
		return nil
	}
	for _, e := range expr.Conjuncts(n.Filter) {
		if bound, ok := boundOf(e, plan.Layout(n.Out)); ok {
			bounds = append(bounds, bound)
		}
	}
	return bounds
}
