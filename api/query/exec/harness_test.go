package exec

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	_ "github.com/p2pmr/p2pmr/api/query/aggs"
	_ "github.com/p2pmr/p2pmr/api/query/builtin"
	"github.com/p2pmr/p2pmr/api/query/expr"
	_ "github.com/p2pmr/p2pmr/api/query/funcs"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

type row = []types.Value

var (
	bigint, text, double = types.Of(types.BigInt), types.Of(types.String), types.Of(types.Double)
	keyTypes             = []*types.Type{bigint, text, double, types.DecimalOf(38, 2), types.ArrayOf(bigint)}
)

// world makes seeded tables, and runs plans over them.
type world struct {
	testing.TB
	*rand.Rand
	plan.IDs
	env     *Env
	rows    map[plan.Node][]row
	spilled bool
	scanned int
}

func newWorld(t testing.TB, seed, budget int) *world {
	w := &world{TB: t, Rand: rand.New(rand.NewPCG(uint64(seed), 1)), rows: map[plan.Node][]row{}}
	dir := t.TempDir()
	w.env = &Env{
		Env: &expr.Env{Context: t.Context(), Zone: time.UTC, Memory: 1 << 30, Warn: func(string, int64, string) {}}, Budget: int64(budget),
		Scratch: func() (string, error) { w.spilled = true; return dir, nil },
		Receive: func(n *plan.Receive, to vec.Sink) error {
			return values(&plan.Values{Leaf: n.Leaf, Rows: w.rows[n]}, to)
		},
		Scan: w.scan,
	}
	return w
}

// scan drops every row that the request lets it.
func (w *world) scan(n *plan.Scan, request storage.Request, to vec.Sink) error {
	rows := slices.DeleteFunc(slices.Clone(w.rows[n]), func(r row) bool {
		return slices.ContainsFunc(request.Bounds, func(b storage.Bound) bool {
			v := r[b.Column]
			return v == nil || b.Least != nil && types.Compare(v, b.Least) < 0 || b.Most != nil && types.Compare(v, b.Most) > 0
		})
	})
	return values(&plan.Values{Leaf: n.Leaf, Rows: rows}, func(b *vec.Batch) error {
		for _, sieve := range request.Sieves {
			kept, err := sieve.Keep(b)
			if err != nil || len(kept) == 0 {
				return err
			}
			b = new(subset).of(b, kept)
		}
		w.scanned += b.Rows
		return to(b)
	})
}

// value returns one of about spread values, or now and then NULL or an extreme.
func (w *world) value(t *types.Type, spread int) types.Value {
	n, odd := int64(w.IntN(spread)), w.IntN(50) == 0 && spread%2 == 1
	switch {
	case w.IntN(20) == 0 && spread%3 > 0:
		return nil
	case t == bigint && odd:
		return math.MinInt64 + n%3
	case t == bigint:
		return n - 5
	case t == text:
		return strings.Repeat("\x00k", int(n%11)) + fmt.Sprint(n)[min(n%4, 1):]
	case t == double && odd:
		return []float64{math.NaN(), math.Copysign(0, -1), -5e-324}[n%3]
	case t == double:
		return float64(n-5) / 2
	case t.Kind == types.Decimal:
		return types.Dec{Digits: types.Product(n-5, 1<<(62*expr.Bit(odd))), Scale: 2}
	}
	return types.List{n, nil}[:1+n%2]
}

// table has a key of each type, and last the numbers of its rows.
func (w *world) table(rows, spread int, keys ...*types.Type) *plan.Scan {
	n := &plan.Scan{}
	for _, t := range append(slices.Clip(keys), bigint) {
		n.Out = append(n.Out, w.New("c", t))
	}
	for i := range rows {
		var r row
		for _, t := range keys {
			r = append(r, w.value(t, spread))
		}
		w.rows[n] = append(w.rows[n], append(r, int64(i)))
	}
	return n
}

func (w *world) call(name string, args ...*expr.Expr) *expr.Expr {
	e, err := expr.Bind(name, args...)
	if err != nil {
		w.Fatal(err)
	}
	return e
}

func (w *world) try(node plan.Node) (rows []row, err error) {
	err = Run(w.env, node, func(b *vec.Batch) error {
		if b.Rows == 0 || b.Rows > vec.Size || slices.ContainsFunc(b.Columns, func(v *vec.Vector) bool { return v.Len() != b.Rows }) {
			w.Fatalf("a batch of %d rows is ill-formed", b.Rows)
		}
		for i := range b.Rows {
			rows = append(rows, b.Row(i))
		}
		return nil
	})
	return rows, err
}

func (w *world) run(node plan.Node) []row {
	w.Helper()
	rows, err := w.try(node)
	if err != nil {
		w.Fatal(err)
	}
	return rows
}

func compareRows(a, b row) int { return slices.CompareFunc(a, b, types.Compare) }

func sortedRows(rows []row) []row { return slices.SortedStableFunc(slices.Values(rows), compareRows) }

func (w *world) same(what string, got, want []row) {
	w.Helper()
	for i := range min(len(got), len(want)) {
		if compareRows(got[i], want[i]) != 0 {
			w.Fatalf("%s: row %d is %#v, not %#v", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		w.Fatalf("%s: %d rows, not %d", what, len(got), len(want))
	}
}
