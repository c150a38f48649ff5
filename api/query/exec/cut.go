package exec

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// cutting joins rows to the pieces of a string of theirs. It copies and boxes none.
type cutting struct {
	in      *vec.Batch
	row     int32
	origins []int32
	kept    *vec.Batch
	pieces  *vec.Vector
	out     vec.Batch
	to      vec.Sink
	err     error
}

// cut is generate for a function that has a Cutter.
func (r *runner) cut(n *plan.Generate, cutter expr.Cutter, to vec.Sink) error {
	args, err := expr.CompileAll(cutter.Args, plan.Layout(n.In.Columns()), r.Env.Env)
	if err != nil {
		return err
	}
	c := &cutting{kept: vec.NewBatch(typesOf(n.In)), pieces: vec.New(n.Made[0].Type, vec.Size), to: r.ticking(to)}
	c.out.Columns = append(slices.Clip(c.kept.Columns), c.pieces)
	emit := c.emit
	return r.run(n.In, nil, func(b *vec.Batch) error {
		values, err := args.Eval(b)
		if err != nil {
			return err
		}
		for c.in, c.row = b, 0; int(c.row) < b.Rows && c.err == nil; c.row++ {
			if pieces, null := cutter.Cut(values, int(c.row), emit); null || n.Outer && pieces == 0 {
				c.pieces.SetNull(len(c.origins))
				emit("")
			}
		}
		c.flush()
		return c.err
	})
}

func (c *cutting) emit(piece string) {
	c.pieces.Strings[len(c.origins)] = piece
	if c.origins = append(c.origins, c.row); len(c.origins) == vec.Size {
		c.flush()
	}
}

// flush gives what has gathered, unless an earlier batch has failed.
func (c *cutting) flush() {
	if c.out.Rows = len(c.origins); c.out.Rows > 0 && c.err == nil {
		c.kept.Gather(c.in, c.origins)
		c.pieces.Strings = c.pieces.Strings[:c.out.Rows]
		c.pieces.Nulls = c.pieces.Nulls[:min(len(c.pieces.Nulls), c.out.Rows)]
		c.err = c.to(&c.out)
	}
	c.pieces.Reset(vec.Size)
	c.origins = c.origins[:0]
}
