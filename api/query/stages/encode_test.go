package stages

import (
	"reflect"
	"runtime"
	"testing"

	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// A thousand subqueries are a chain of as many joins. Memory must not grow with its square.
func TestADeepPlanIsEncodedInLittleMemory(t *testing.T) {
	const depth = 2000
	var ids plan.IDs
	leaf := func() plan.Node {
		return &plan.Values{Leaf: plan.Leaf{Out: []plan.Column{ids.New("c", types.Of(types.Int))}}}
	}
	root := leaf()
	for range depth {
		root = &plan.Join{Left: &plan.Limit{Unary: plan.Unary{In: root}, Count: 1}, Right: leaf()}
	}
	g := &Graph{Steps: []*Step{{Root: leaf()}, {Root: root, From: []int32{0}}}, Exchanges: [][]int32{{0}}}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	encoded, err := g.Encode()
	if err != nil {
		t.Fatal(err)
	}
	columns := root.Columns()
	runtime.ReadMemStats(&after)
	if bytes := after.TotalAlloc - before.TotalAlloc; bytes > depth*8<<10 || len(columns) != depth+1 {
		t.Errorf("the plan and its %d columns took %d bytes", len(columns), bytes)
	}
	if got, err := decode(encoded); err != nil || !reflect.DeepEqual(got, g) {
		t.Errorf("the plan came back changed: %v", err)
	}
}
