package exec

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// slowJoin joins by the first columns, and with On by whether the rows' numbers are 0 apart modulo 3.
func slowJoin(n *plan.Join, left, right []row, width int) (out []row, twice bool) {
	k, matched, byKey := len(n.Keys), make([]bool, len(right)), map[string][]row{}
	spell := func(r row) string {
		return fmt.Sprint(slices.Collect(func(yield func(types.Value) bool) {
			for _, v := range r[:k] {
				if v == types.Value(0.0) {
					v = 0.0
				}
				yield(fmt.Sprintf("%#v", v))
			}
		}))
	}
	for _, r := range right {
		byKey[spell(r)] = append(byKey[spell(r)], r)
	}
	is := func(kinds ...plan.JoinKind) bool { return slices.Contains(kinds, n.Kind) }
	nulls, pairs := make(row, width), is(plan.Inner, plan.LeftOuter, plan.RightOuter, plan.FullOuter, plan.Single)
	for _, l := range left {
		count := 0
		for _, r := range byKey[spell(l)] {
			if slices.Contains(l[:k], nil) && !n.Keys[0].NullsMatch || n.On != nil && l[width-1].(int64)%3 != r[width-1].(int64)%3 {
				continue
			}
			if count, matched[r[width-1].(int64)] = count+1, true; pairs {
				out = append(out, slices.Concat(l, r))
			}
		}
		switch twice = twice || count > 1; {
		case is(plan.Mark):
			out = append(out, append(slices.Clip(l), count > 0))
		case count == 0 && is(plan.LeftOuter, plan.FullOuter, plan.Single):
			out = append(out, slices.Concat(l, nulls))
		case count == 0 && is(plan.Anti), count > 0 && is(plan.Semi):
			out = append(out, l)
		}
	}
	for i, r := range right {
		if !matched[i] && is(plan.RightOuter, plan.FullOuter) {
			out = append(out, slices.Concat(nulls, r))
		} else if !matched[i] && is(plan.RightAnti) || matched[i] && is(plan.RightSemi) {
			out = append(out, r)
		}
	}
	return out, twice
}

func TestJoins(t *testing.T) {
	t.Parallel()
	shapes := []struct{ left, right, spread, keys, budget int }{
		{300, 0, 7, 1, 1 << 30}, {2500, 40, 3000, 1, 1 << 30}, {300, 200, 11, 2, 1 << 30}, {300, 200, 61, 1, 1 << 30},
		{2500, 7000, 5003, 1, 0}, {3, 9000, 2, 1, 0}, {2, 12000, 5, 0, 0},
	}
	spills := 0
	for seed := range 10 * len(shapes) {
		shape := shapes[seed/10]
		w, keys := newWorld(t, seed, shape.budget), []*types.Type{}
		for range shape.keys {
			keys = append(keys, keyTypes[w.IntN(len(keyTypes))])
		}
		left, right := w.table(shape.left, shape.spread, keys...), w.table(shape.right, shape.spread, keys...)
		n, nullsMatch := &plan.Join{Kind: plan.JoinKind(seed % 10), Left: left, Right: right, Marked: w.New("m", types.Of(types.Boolean))}, w.IntN(4) == 0
		for i := range keys {
			n.Keys = append(n.Keys, plan.JoinKey{Left: left.Out[i].Ref(), Right: right.Out[i].Ref(), NullsMatch: nullsMatch})
		}
		if third := func(s *plan.Scan) *expr.Expr { return w.call("%", s.Out[len(keys)].Ref(), expr.Lit(int64(3), bigint)) }; w.IntN(2) == 0 {
			n.On = w.call("=", third(left), third(right))
		}
		want, twice := slowJoin(n, w.rows[left], w.rows[right], len(keys)+1)
		if w.IntN(2) == 0 && n.Kind != plan.RightSemi {
			broadcast := &plan.Receive{Leaf: right.Leaf, Everywhere: true}
			n.Right, w.rows[broadcast] = broadcast, w.rows[right]
			w.env.Share = func(_ int, build func() (any, error)) (any, error) { return build() }
		}
		got, err := w.try(n)
		if _, failed := errors.AsType[*expr.Failure](err); failed != (twice && n.Kind == plan.Single) || err != nil && !failed {
			t.Fatalf("seed %d: %v", seed, err)
		} else if !failed {
			w.same(fmt.Sprint("seed ", seed), sortedRows(got), sortedRows(want))
			w.same(fmt.Sprint("one column, seed ", seed), w.run(columnOf(n, seed/10)), columnIn(got, seed/10))
		}
		if spills += expr.Bit(w.spilled); w.spilled && err == nil && seed%3 == 0 {
			w.same("a second run", w.run(n), got)
		}
	}
	if spills < 15 {
		t.Errorf("only %d joins spilled", spills)
	}
}

// columnOf projects one column, so that a join leaves out the others.
func columnOf(n *plan.Join, i int) plan.Node {
	out := n.Columns()[i%len(n.Columns()):][:1]
	return &plan.Project{Unary: plan.Unary{In: n}, Out: out, Exprs: plan.Refs(out)}
}

func columnIn(rows []row, i int) (column []row) {
	for _, r := range rows {
		column = append(column, r[i%len(r):][:1])
	}
	return column
}

func TestMarkIsNullAware(t *testing.T) {
	t.Parallel()
	for seed := range 24 {
		w, op, width := newWorld(t, seed, 0), []string{"=", "<"}[seed%2], 1+seed/2%2
		left, right := w.table(200, 10, bigint, bigint), w.table(seed/4*seed/4, 10, bigint, bigint)
		var tests []*expr.Expr
		for i := range width {
			tests = append(tests, w.call(op, left.Out[i].Ref(), right.Out[i].Ref()))
		}
		var want []row
		for _, l := range w.rows[left] {
			best := 0 // false, NULL and true
			for _, r := range w.rows[right] {
				truth := 2
				for i := range width {
					if l[i] == nil || r[i] == nil {
						truth = min(truth, 1)
					} else if types.Compare(l[i], r[i]) != -(seed % 2) {
						truth = 0
					}
				}
				best = max(best, truth)
			}
			want = append(want, append(slices.Clip(l), row{false, nil, true}[best]))
		}
		n := &plan.Join{Kind: plan.Mark, Left: left, Right: right, Test: expr.AllOf(tests), Marked: w.New("m", types.Of(types.Boolean))}
		w.same(fmt.Sprint("seed ", seed), w.run(n), want)
	}
}

func TestJoinsThinTheirScans(t *testing.T) {
	t.Parallel()
	for _, key := range []*types.Type{bigint, text} {
		w := newWorld(t, 1, 1<<30)
		left, right := w.table(5000, 3000, key), w.table(30, 3000, key)
		left.Filter = w.call(">=", left.Out[1].Ref(), expr.Lit(int64(10), bigint))
		n := &plan.Join{Left: left, Right: right, Keys: []plan.JoinKey{{Left: left.Out[0].Ref(), Right: right.Out[0].Ref()}}}
		want, _ := slowJoin(n, w.rows[left][10:], w.rows[right], 2)
		if w.same("rows", w.run(n), want); w.scanned > len(want)+200 {
			t.Errorf("%d rows were scanned for %d matches", w.scanned, len(want))
		}
	}
}

// A join leaves the columns that are not read unset, also after it has padded some rows, so its batches can be cut up.
func TestOuterJoinsOfLongRows(t *testing.T) {
	t.Parallel()
	for _, kind := range []plan.JoinKind{plan.LeftOuter, plan.FullOuter} {
		w, long := newWorld(t, 1, 1<<30), strings.Repeat("x", 4*portionBytes/vec.Size)
		left, right := w.table(2*vec.Size, 1, bigint, text), w.table(2, 3, bigint)
		for _, r := range w.rows[left] {
			r[0], r[1] = int64(1), long
		}
		w.rows[left][0][0], w.rows[right][0][0], w.rows[right][1][0] = int64(0), int64(1), int64(1)
		n := &plan.Join{Kind: kind, Left: left, Right: right, Keys: []plan.JoinKey{{Left: left.Out[0].Ref(), Right: right.Out[0].Ref()}}}
		length := &plan.Project{Unary: plan.Unary{In: n}, Out: []plan.Column{w.New("length", types.Of(types.Int))}, Exprs: []*expr.Expr{w.call("length", left.Out[1].Ref())}}
		w.same(kind.String(), w.run(length), slices.Repeat([]row{{int64(len(long))}}, 4*vec.Size-1))
	}
}
