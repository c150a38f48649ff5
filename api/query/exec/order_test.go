package exec

import (
	"fmt"
	"slices"
	"testing"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

func compareBy(key plan.SortKey, a, b types.Value) int {
	if a == nil || b == nil {
		return (expr.Bit(a == nil) - expr.Bit(b == nil)) * (1 - 2*expr.Bit(key.NullsFirst))
	}
	return types.Compare(a, b) * (1 - 2*expr.Bit(key.Descending))
}

func TestAggregates(t *testing.T) {
	t.Parallel()
	for seed := range 20 {
		w := newWorld(t, seed, seed%2<<30)
		keys := []*types.Type{keyTypes[seed%5], text}[:1+seed/10]
		in := w.table(12000, []int{6000, 30001, 7}[seed%3], keys...)
		number := in.Out[len(keys)].Ref()
		n := &plan.Aggregate{Unary: plan.Unary{In: in}, Keys: in.Out[:len(keys)]}
		for _, name := range []string{"sum", "collect_list"} {
			agg := plan.Agg{Call: w.call(name, number)}
			agg.Out = w.New(name, agg.Call.Type)
			for _, state := range expr.Find(agg.Call.Func).States(agg.Call) {
				agg.States = append(agg.States, w.New(name, state))
			}
			n.Aggs = append(n.Aggs, agg)
		}
		var want []row
		for _, r := range sortedRows(w.rows[in]) {
			if len(want) == 0 || compareRows(want[len(want)-1][:len(keys)], r[:len(keys)]) != 0 {
				want = append(want, append(slices.Clone(r[:len(keys)]), int64(0), types.List{}))
			}
			results := want[len(want)-1][len(keys):]
			results[0], results[1] = results[0].(int64)+r[len(keys)].(int64), append(results[1].(types.List), r[len(keys)])
		}
		if seed%4 < 2 {
			n.Phase = plan.Partial
			n = &plan.Aggregate{Unary: plan.Unary{In: n}, Keys: n.Keys, Aggs: n.Aggs, Phase: plan.Final}
		}
		if w.same(fmt.Sprint("seed ", seed), sortedRows(w.run(n)), want); seed%2 == 0 && !w.spilled {
			t.Errorf("seed %d did not spill", seed)
		}
	}
}

func TestSortsAndLimits(t *testing.T) {
	t.Parallel()
	for seed := range 20 {
		w := newWorld(t, seed, seed%2<<30)
		in := w.table(7000, 301, keyTypes[seed%5], text)
		n := &plan.Sort{Unary: plan.Unary{In: in}, Top: []int64{0, 10, 2500}[seed%3]}
		for _, c := range in.Out[:1+seed/10] {
			n.Keys = append(n.Keys, plan.SortKey{Expr: c.Ref(), Descending: w.IntN(2) == 0, NullsFirst: w.IntN(2) == 0})
		}
		want := slices.SortedStableFunc(slices.Values(w.rows[in]), func(a, b row) (order int) {
			for i := 0; i < len(n.Keys) && order == 0; i++ {
				order = compareBy(n.Keys[i], a[i], b[i])
			}
			return order
		})
		if n.Top > 0 {
			want = want[:n.Top]
		}
		both := &plan.Union{Ins: []plan.Node{&plan.Limit{Unary: plan.Unary{In: n}, Offset: 3, Count: 4}, n}, Out: in.Out}
		w.same(fmt.Sprint("seed ", seed), w.run(both), slices.Concat(want[3:7], want))
	}
}

// slowFrame returns the rows of a partition that are in the frame of one. The order is by column 1.
func slowFrame(c plan.WindowCall, key plan.SortKey, rows []row, at int) (frame []row) {
	side := func(i int, e plan.Edge) int {
		if !c.Range {
			return i - at - int(e.Offset)
		}
		edge := rows[at][1]
		if n, ok := edge.(int64); ok {
			edge = n + e.Offset*int64(1-2*expr.Bit(key.Descending))
		}
		return compareBy(key, rows[i][1], edge)
	}
	for i, r := range rows {
		if (c.Start.Unbounded || side(i, c.Start) >= 0) && (c.End.Unbounded || side(i, c.End) <= 0) {
			frame = append(frame, r)
		}
	}
	return frame
}

func slowWindow(c plan.WindowCall, key plan.SortKey, rows []row, at int) types.Value {
	valuesOf := func(rows []row) (values row) {
		for _, r := range rows {
			if r[2] != nil || !c.IgnoreNulls && c.Call.Func != "sum" {
				values = append(values, r[2])
			}
		}
		return values
	}
	nth := func(values row, i int) types.Value {
		if i < 0 || i >= len(values) {
			return nil
		}
		return values[i]
	}
	values := valuesOf(slowFrame(c, key, rows, at))
	switch c.Call.Func {
	case "rank":
		return int64(1 + slices.IndexFunc(rows, func(r row) bool { return r[1] == rows[at][1] }))
	case "lag":
		return nth(valuesOf(rows[:at]), len(valuesOf(rows[:at]))-1)
	case "lead":
		return nth(valuesOf(rows[at+1:]), 0)
	case "first_value":
		return nth(values, 0)
	case "last_value":
		return nth(values, len(values)-1)
	}
	if c.Distinct {
		values = slices.Compact(slices.SortedFunc(slices.Values(values), types.Compare))
	}
	var sum types.Value
	for _, v := range values {
		had, _ := sum.(int64)
		sum = had + v.(int64)
	}
	return sum
}

func TestWindows(t *testing.T) {
	t.Parallel()
	for seed := range 12 {
		w := newWorld(t, seed, 0)
		in := w.table([]int{2500, 9000}[seed%2], 200, bigint, bigint, bigint)
		key := plan.SortKey{Expr: in.Out[1].Ref(), Descending: w.IntN(2) == 0, NullsFirst: w.IntN(2) == 0}
		n := &plan.Window{Unary: plan.Unary{In: in}, Partition: plan.Refs(in.Out[:1-seed%2]), Order: []plan.SortKey{key}}
		edge := func() plan.Edge {
			return plan.Edge{Unbounded: w.IntN(4) == 0, Offset: []int64{0, 1, 9, 70, 600}[w.IntN(5)]}
		}
		for i, name := range []string{"sum", "sum", "sum", "rank", "lag", "lead", "first_value", "last_value"} {
			c := plan.WindowCall{Out: w.New(name, bigint), Call: expr.NewCall(name, bigint, in.Out[2].Ref()), Start: edge(), End: edge()}
			c.Range, c.IgnoreNulls, c.Distinct = w.IntN(2) == 0, w.IntN(2) == 0, i == 0 && (c.Start.Unbounded || seed%2 == 0)
			c.Start.Offset *= int64(2*expr.Bit(w.IntN(5) == 0) - 1)
			n.Calls = append(n.Calls, c)
		}
		got := w.run(n)
		if len(got) != len(w.rows[in]) {
			t.Fatalf("seed %d: %d rows", seed, len(got))
		}
		for range 30 {
			r := got[w.IntN(len(got))]
			rows := slices.DeleteFunc(slices.Clone(w.rows[in]), func(other row) bool { return seed%2 == 0 && other[0] != r[0] })
			slices.SortStableFunc(rows, func(a, b row) int { return compareBy(key, a[1], b[1]) })
			at := slices.IndexFunc(rows, func(other row) bool { return other[3] == r[3] })
			want := slices.Clone(rows[at])
			for _, c := range n.Calls {
				want = append(want, slowWindow(c, key, rows, at))
			}
			w.same(fmt.Sprint("seed ", seed), []row{r}, []row{want})
		}
	}
}
