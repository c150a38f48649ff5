package exec

import (
	"bytes"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/exec/spill"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/api/query/vec/keys"
)

// span is the rows of a spool from start up to end.
type span struct{ start, end int64 }

// position is a row with its partition, and its peers: the rows that are equal to it in the order.
type position struct {
	row              int64
	partition, peers span
	// denseRank counts the groups of peers so far.
	denseRank int64
}

// windowFunc sets value i of out. It is called for each row in turn, and may borrow strings until its next call.
type windowFunc func(at *position, out *vec.Vector, i int) error

// windower spools sorted rows until it has whole partitions. The spool's columns are those of the
// input, then the keys and arguments that are computed, and last whether a row starts a group of peers.
type windower struct {
	*runner
	node  *plan.Window
	spool *spill.Spool
	// ends has the end of each partition of the spool that is whole.
	ends        []int64
	orderPlaces []int
	funcs       []windowFunc
	rows, ahead *spill.Cursor
	results     *vec.Batch
	text        vec.Arena
	own         int
	to          vec.Sink
}

func (r *runner) window(n *plan.Window, to vec.Sink) error {
	to = inPortions(to)
	exprs, order := slices.Clone(n.Partition), make([]plan.SortKey, len(n.Partition))
	for i := range order {
		order[i].NullsFirst = true
	}
	for _, key := range n.Order {
		exprs, order = append(exprs, key.Expr), append(order, key)
	}
	for _, c := range n.Calls {
		exprs = append(exprs, c.Call.Args...)
	}
	sorted, places := r.widen(n.In, exprs)
	columns, own := sorted.Columns(), len(n.In.Columns())
	for i := range order {
		order[i].Expr = columns[places[i]].Ref()
	}
	if len(order) > 0 {
		sorted = &plan.Sort{Unary: plan.Unary{In: sorted}, Keys: order}
	}
	starts, spooled := vec.New(types.Of(types.Boolean), 0), append(plan.Types(columns), types.Of(types.Boolean))
	w := &windower{
		runner: r, node: n, spool: r.space.Spool(spooled), orderPlaces: places[len(n.Partition):len(order)],
		results: vec.NewBatch(typesOf(n)[own:]), own: own, to: r.ticking(to),
	}
	defer w.spool.Close()
	w.rows, w.ahead = w.spool.Cursor(), w.spool.Cursor()
	args := places[len(order):]
	for _, c := range n.Calls {
		f, err := w.function(c, args[:len(c.Call.Args)])
		if err != nil {
			return err
		}
		w.funcs, args = append(w.funcs, f), args[len(c.Call.Args):]
	}
	var partitions, peers changes
	var flagged vec.Batch
	var begins []int
	view := vec.NewBatch(spooled)
	err := r.run(sorted, nil, func(b *vec.Batch) error {
		starts.Reset(b.Rows)
		begins = begins[:0]
		for row := range b.Rows {
			fresh := partitions.at(b, places[:len(n.Partition)], row)
			if starts.Ints[row] = int64(expr.Bit(peers.at(b, w.orderPlaces, row) || fresh)); fresh {
				begins = append(begins, row)
			}
		}
		flagged = vec.Batch{Rows: b.Rows, Columns: append(append(flagged.Columns[:0], b.Columns...), starts)}
		return w.add(&flagged, begins, view)
	})
	if err != nil {
		return err
	}
	w.ends = append(w.ends, w.spool.Rows())
	return w.flush()
}

// add takes a batch with the rows that begin partitions. All before the last of those is then computed.
func (w *windower) add(b *vec.Batch, begins []int, view *vec.Batch) error {
	if len(begins) == 0 {
		return w.spool.Add(b)
	}
	for _, row := range begins {
		w.ends = append(w.ends, w.spool.Rows()+int64(row))
	}
	last := begins[len(begins)-1]
	if view.Slice(b, 0, last); last > 0 {
		if err := w.spool.Add(view); err != nil {
			return err
		}
	}
	if err := w.flush(); err != nil {
		return err
	}
	view.Slice(b, last, b.Rows)
	return w.spool.Add(view)
}

// flush gives the rows of the spool with their results, and empties it.
func (w *windower) flush() error {
	var at position
	var out vec.Batch
	view, ends := vec.NewBatch(typesOf(w.node.In)), w.ends
	for at.row < w.spool.Rows() {
		b, first := w.rows.At(at.row)
		w.results.Reset(b.Rows - first)
		w.text.Reset()
		n := 0
		for size := int64(0); n < w.results.Rows && size < batchBytes; n, at.row = n+1, at.row+1 {
			for at.row == at.partition.end {
				at.partition, at.denseRank, ends = span{at.row, ends[0]}, 0, ends[1:]
			}
			if at.row == at.peers.end {
				at.peers, at.denseRank = span{at.row, w.endOfPeers(&at)}, at.denseRank+1
			}
			for c, f := range w.funcs {
				v := w.results.Columns[c]
				if err := f(&at, v, n); err != nil {
					return err
				} else if len(v.Strings) > 0 {
					v.Strings[n] = w.text.Keep(v.Strings[n])
					size += int64(len(v.Strings[n]))
				} else if len(v.Boxes) > 0 {
					size += vec.BytesOf(v.Boxes[n])
				}
			}
		}
		if err := w.spool.Err(); err != nil {
			return err
		}
		view.Slice(b, first, first+n)
		w.results.Gather(w.results, vec.All(n))
		out = vec.Batch{Rows: n, Columns: append(append(out.Columns[:0], view.Columns...), w.results.Columns...)}
		if err := w.to(&out); err != nil {
			return err
		}
	}
	w.ends = w.ends[:0]
	w.spool.Close()
	return nil
}

func (w *windower) endOfPeers(at *position) int64 {
	for row := at.row + 1; row < at.partition.end; row++ {
		if b, i := w.ahead.At(row); b.Columns[len(b.Columns)-1].Ints[i] != 0 {
			return row
		}
	}
	return at.partition.end
}

// literalOf returns an argument that is a whole number, or otherwise if there is none.
func literalOf(call *expr.Expr, arg int, otherwise int64) (int64, error) {
	if arg >= len(call.Args) {
		return otherwise, nil
	} else if n, ok := call.Args[arg].Value.(int64); ok {
		return min(max(n, -farthest), farthest), nil
	}
	return 0, expr.Failf("argument %d of %s must be a whole number that is written out", arg+1, call.Func)
}

// changes tells where sorted rows differ from those before them.
type changes struct{ last, now []byte }

// at reports whether a row differs in some columns from the row that was last asked of, or is the first.
func (c *changes) at(b *vec.Batch, places []int, row int) bool {
	c.last, c.now = c.now, append(c.last[:0], 0)
	for _, place := range places {
		c.now = keys.Append(c.now, b.Columns[place], row, false, false)
	}
	return !bytes.Equal(c.last, c.now)
}
