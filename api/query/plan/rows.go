package plan

import (
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// Filter keeps the rows of which Cond is true.
type Filter struct {
	Unary
	Cond *expr.Expr
}

// Project computes a column of Out by each of Exprs. One that only passes on a column may keep its ID.
type Project struct {
	Unary
	Out   []Column
	Exprs []*expr.Expr
}

// Columns implements Node.
func (p *Project) Columns() []Column { return p.Out }

// Expand makes of each row one for each of Rows, which are like the Exprs of a Project. It serves grouping sets.
type Expand struct {
	Unary
	Out  []Column
	Rows [][]*expr.Expr
}

// Columns implements Node.
func (e *Expand) Columns() []Column { return e.Out }

// Generate joins each row to those that a table function makes of it.
type Generate struct {
	Unary
	Call *expr.Expr
	Made []Column
	// Outer keeps a row of which none is made, with NULLs.
	Outer bool
}

// Columns implements Node.
func (g *Generate) Columns() []Column { return appendColumns(nil, g) }

// Script passes all columns of its input, as lines, through a shell command.
type Script struct {
	Unary
	Command       string
	Stdin, Stdout storage.Format
	Out           []Column
}

// Columns implements Node.
func (s *Script) Columns() []Column { return s.Out }

// Union gives the rows of all its inputs, whose columns have the types of Out, in order.
type Union struct {
	Ins []Node
	Out []Column
}

// Columns implements Node.
func (u *Union) Columns() []Column { return u.Out }

// Inputs implements Node.
func (u *Union) Inputs() []*Node {
	inputs := make([]*Node, len(u.Ins))
	for i := range u.Ins {
		inputs[i] = &u.Ins[i]
	}
	return inputs
}

// Write stores its input, which has the table's columns and then its partition columns, if Table
// has any. It gives nothing. Its files are named FOLDER/[KEY=VALUE/...]FILE among those that the
// statement has staged.
type Write struct {
	Unary
	Table  *storage.Table
	Folder string
	// Name is a format for the number of the task or bucket, such as "%06d_0". A codec's suffix follows it.
	Name string
	// MaxPartitions is the most that one task may write to.
	MaxPartitions int
}

// Columns implements Node.
func (*Write) Columns() []Column { return nil }

// BucketOf returns the number of the bucket that holds rows with these values in the columns of b.By.
func BucketOf(b storage.Buckets, values ...*expr.Expr) *expr.Expr {
	integer := types.Of(types.Int)
	args := []*expr.Expr{expr.Lit(int64(b.Version), integer), expr.Lit(int64(b.Count), integer)}
	return expr.NewCall(expr.Bucket, integer, append(args, values...)...)
}

// Bucket returns the number of each row's bucket, if the table has buckets.
func (w *Write) Bucket() *expr.Expr {
	var values []*expr.Expr
	columns := w.In.Columns()
	for _, by := range w.Table.Buckets.By {
		values = append(values, columns[by].Ref())
	}
	return BucketOf(w.Table.Buckets, values...)
}
