package exec

import (
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

func TestGenerateAndExpand(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 1, 0)
	in := w.table(3000, 10, types.ArrayOf(bigint))
	made, number := w.New("made", bigint), in.Out[1]
	generate := &plan.Generate{Unary: plan.Unary{In: in}, Call: w.call("explode", in.Out[0].Ref()), Made: []plan.Column{made}, Outer: true}
	expand := &plan.Expand{
		Unary: plan.Unary{In: generate}, Out: []plan.Column{w.New("a", bigint), w.New("b", bigint)},
		Rows: [][]*expr.Expr{{number.Ref(), made.Ref()}, {expr.Lit(nil, bigint), made.Ref()}},
	}
	var want []row
	for _, r := range w.rows[in] {
		list, _ := r[0].(types.List)
		for _, element := range slices.Concat(list, make(row, expr.Bit(list == nil))) {
			want = append(want, row{r[1], element}, row{nil, element})
		}
	}
	w.same("rows", sortedRows(w.run(expand)), sortedRows(want))
}

func TestExplodedSplitAgreesWithStringsSplit(t *testing.T) {
	t.Parallel()
	text := types.Of(types.String)
	for _, outer := range []bool{false, true} {
		for _, separator := range []string{",", ",,", "é"} {
			w := newWorld(t, 2, 0)
			in := w.table(700, 10, text)
			for i, r := range w.rows[in] {
				if r[0] != nil {
					r[0] = strings.Repeat([]string{"a,", ",", "bé,,c", ""}[i%4], i*i%7+3000*expr.Bit(i == 2))
				}
			}
			call := w.call("explode", w.call("split", in.Out[0].Ref(), expr.Lit(separator, text)))
			if _, ok := expr.Find("explode").Cutter(call); !ok {
				t.Fatalf("%q takes the general way", separator)
			}
			var want []row
			for _, r := range w.rows[in] {
				if line, ok := r[0].(string); ok {
					for piece := range strings.SplitSeq(line, separator) {
						want = append(want, append(slices.Clip(r), piece))
					}
				} else if outer {
					want = append(want, append(slices.Clip(r), nil))
				}
			}
			w.same("rows", w.run(&plan.Generate{Unary: plan.Unary{In: in}, Call: call, Made: []plan.Column{w.New("piece", text)}, Outer: outer}), want)
		}
	}
}
