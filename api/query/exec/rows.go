package exec

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// batchBytes ends a batch of wide rows early.
const batchBytes = 512 << 10

func values(n *plan.Values, to vec.Sink) error {
	b := vec.NewBatch(typesOf(n))
	for rows := range slices.Chunk(n.Rows, vec.Size) {
		b.Reset(len(rows))
		for i, row := range rows {
			for c, v := range b.Columns {
				v.Set(i, row[c])
			}
		}
		if err := to(b); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) filter(n *plan.Filter, hints []hint, to vec.Sink) error {
	cond, err := expr.Compile(n.Cond, plan.Layout(n.Columns()), r.Env.Env)
	if err != nil {
		return err
	}
	if expr.Volatile(n.Cond) {
		hints = nil
	}
	var kept subset
	return r.run(n.In, hints, func(b *vec.Batch) error {
		rows, err := cond.Select(b)
		if err != nil {
			return err
		}
		return kept.give(b, rows, to)
	})
}

// project gives for each batch one of each list of expressions.
func (r *runner) project(in plan.Node, lists [][]*expr.Expr, hints []hint, to vec.Sink) (err error) {
	projections := make([]*expr.Program, len(lists))
	for i, exprs := range lists {
		if projections[i], err = expr.CompileAll(exprs, plan.Layout(in.Columns()), r.Env.Env); err != nil {
			return err
		}
	}
	var out vec.Batch
	run := r.run
	if join, ok := in.(*plan.Join); ok {
		read := reads(plan.Layout(in.Columns()), slices.Concat(lists...)...)
		run = func(_ plan.Node, hints []hint, to vec.Sink) error { return r.join(join, read, hints, to) }
	}
	return run(in, hints, forWidth(len(slices.Concat(lists...)), func(b *vec.Batch) error {
		for _, p := range projections {
			columns, err := p.Eval(b)
			if out = (vec.Batch{Rows: b.Rows, Columns: columns}); err == nil {
				err = to(&out)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}))
}

func (r *runner) limit(n *plan.Limit, to vec.Sink) error {
	skip, left, enough := n.Offset, n.Count, &stop{}
	if left <= 0 {
		return nil
	}
	view := vec.NewBatch(typesOf(n))
	return enough.unless(r.run(n.In, nil, func(b *vec.Batch) error {
		start := min(skip, int64(b.Rows))
		count := min(left, int64(b.Rows)-start)
		if skip, left = skip-start, left-count; count == 0 {
			return nil
		}
		view.Slice(b, int(start), int(start+count))
		if err := to(view); err != nil || left > 0 {
			return err
		}
		return enough
	}))
}

// generator joins rows to what a table function makes of them.
type generator struct {
	in         *vec.Batch
	row        int
	origins    []int32
	kept, made *vec.Batch
	out        vec.Batch
	text       vec.Arena
	bytes      int64
	to         vec.Sink
	emitted    bool
}

func (r *runner) generate(n *plan.Generate, to vec.Sink) error {
	to = inPortions(to)
	f := expr.Find(n.Call.Func)
	if f != nil && f.Cutter != nil {
		if cutter, ok := f.Cutter(n.Call); ok {
			return r.cut(n, cutter, to)
		}
	}
	if f == nil || f.Table == nil {
		return expr.Failf("%s is not a table function", n.Call.Func)
	}
	call, err := f.Table(n.Call, r.Env.Env)
	if err != nil {
		return err
	}
	args, err := expr.CompileAll(n.Call.Args, plan.Layout(n.In.Columns()), r.Env.Env)
	if err != nil {
		return err
	}
	g := &generator{kept: vec.NewBatch(typesOf(n.In)), made: vec.NewBatch(plan.Types(n.Made)), to: r.ticking(to)}
	g.out.Columns = slices.Concat(g.kept.Columns, g.made.Columns)
	emit, nulls := g.emit, make([]types.Value, len(n.Made))
	return r.run(n.In, nil, func(b *vec.Batch) error {
		values, err := args.Eval(b)
		for g.in, g.row = b, 0; g.row < b.Rows && err == nil; g.row++ {
			g.emitted = false
			if err = call(values, g.row, emit); err == nil && n.Outer && !g.emitted {
				err = emit(nulls)
			}
		}
		if err != nil {
			return err
		}
		return g.flush()
	})
}

func (g *generator) emit(values []types.Value) error {
	at := len(g.origins)
	if at == 0 {
		g.made.Reset(vec.Size)
	}
	for c, v := range g.made.Columns {
		if v.Set(at, values[c]); len(v.Strings) > 0 {
			v.Strings[at] = g.text.Keep(v.Strings[at])
		}
		g.bytes += vec.BytesOf(values[c])
	}
	g.origins, g.emitted = append(g.origins, int32(g.row)), true
	if len(g.origins) < vec.Size && g.bytes < batchBytes {
		return nil
	}
	return g.flush()
}

func (g *generator) flush() error {
	if g.out.Rows = len(g.origins); g.out.Rows == 0 {
		return nil
	}
	g.kept.Gather(g.in, g.origins)
	g.made.Gather(g.made, vec.All(g.out.Rows))
	err := g.to(&g.out)
	g.text.Reset()
	g.origins, g.bytes = g.origins[:0], 0
	return err
}
