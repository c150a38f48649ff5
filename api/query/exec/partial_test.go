package exec

import (
	"cmp"
	"testing"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// A partial aggregation keeps its groups only while rows come back to them, and loses no row either way.
func TestPartialAggregatesHoldWhatPays(t *testing.T) {
	t.Parallel()
	const rows = 8 * trialGroups
	for _, c := range []struct {
		name     string
		key      func(w *world, row int) int
		holds    bool
		mostRows int
	}{
		{"in runs", func(_ *world, row int) int { return row / 3 }, false, rows/3 + 10},
		{"all different", func(_ *world, row int) int { return row }, false, rows},
		{"recurring", func(w *world, _ int) int { return w.IntN(2 * trialGroups) }, true, 2 * trialGroups},
	} {
		w, read := newWorld(t, 1, 1<<30), 0
		key, count := w.New("key", bigint), w.New("count", bigint)
		in := &given{plan.Leaf{Out: []plan.Column{key}}, func(to vec.Sink) (err error) {
			for b := (&vec.Batch{Rows: vec.Size, Columns: []*vec.Vector{vec.New(bigint, vec.Size)}}); read < rows && err == nil; err = to(b) {
				for i := range b.Rows {
					b.Columns[0].Ints[i], read = int64(c.key(w, read)), read+1
				}
			}
			return err
		}}
		counting := plan.Agg{Call: expr.NewCall("count", bigint), Out: count, States: []plan.Column{count}}
		out, total, held := 0, int64(0), true
		err := Run(w.env, &plan.Aggregate{Unary: plan.Unary{In: in}, Keys: in.Out, Aggs: []plan.Agg{counting}, Phase: plan.Partial}, func(b *vec.Batch) error {
			out, held = out+b.Rows, held && read == rows
			for _, n := range b.Columns[1].Ints {
				total += n
			}
			return nil
		})
		if err != nil || total != rows || held != c.holds || out > c.mostRows {
			t.Errorf("%s: %d rows that count %d, held to the end: %t; %v", c.name, out, total, held, err)
		}
	}
}

func TestPartialAggregatesOfWideRowsHoldFew(t *testing.T) {
	t.Parallel()
	const keys, fitting = 1024, trialBytes / (8 * 1024)
	w, read, first := newWorld(t, 1, 1<<30), 0, 0
	b := &vec.Batch{Rows: vec.RowsFor(keys)}
	in := &given{rows: func(to vec.Sink) (err error) {
		for ; read < 2*fitting && err == nil; err = to(b) {
			for i := range b.Rows {
				b.Columns[0].Ints[i], read = int64(read), read+1
			}
		}
		return err
	}}
	for range keys {
		in.Out, b.Columns = append(in.Out, w.New("key", bigint)), append(b.Columns, vec.New(bigint, b.Rows))
	}
	out := 0
	err := Run(w.env, &plan.Aggregate{Unary: plan.Unary{In: in}, Keys: in.Out, Phase: plan.Partial}, func(b *vec.Batch) error {
		out, first = out+b.Rows, cmp.Or(first, read)
		return nil
	})
	if err != nil || out != read || first > fitting {
		t.Errorf("%d of %d rows came out, the first after %d; %v", out, read, first, err)
	}
}
