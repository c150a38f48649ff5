package plan

import (
	"github.com/p2pmr/p2pmr/api/query/expr"
)

// SortKey is one key of an order.
type SortKey struct {
	Expr                   *expr.Expr
	Descending, NullsFirst bool
}

// Sort puts rows in order. Filter, Project, Generate, Script, Limit and Write keep an order.
type Sort struct {
	Unary
	Keys []SortKey
	// Local orders only the rows of each task.
	Local bool
	// Top, if not 0, says that only so many first rows are wanted.
	Top int64
	// Tasks, if not 0, is how many should share the rows.
	Tasks int
}

// Limit passes over Offset rows, and then gives at most Count.
type Limit struct {
	Unary
	Offset, Count int64
}

// Distribute brings rows that are equal in By to one task. With no By it shares them out evenly.
type Distribute struct {
	Unary
	By []*expr.Expr
	// Tasks, if not 0, is how many there are.
	Tasks int
}

// Window adds a column for each of Calls.
type Window struct {
	Unary
	Partition []*expr.Expr
	Order     []SortKey
	Calls     []WindowCall
}

// Columns implements Node.
func (w *Window) Columns() []Column { return appendColumns(nil, w) }

// WindowCall is a function over a window.
type WindowCall struct {
	Out Column
	// Call is of an aggregate, or else of one of these, which are not registered: row_number, rank,
	// dense_rank, percent_rank, cume_dist, ntile(literal), lag and lead(value, literal, default),
	// first_value and last_value.
	Call                  *expr.Expr
	Distinct, IgnoreNulls bool
	// Range makes Start and End count in the values of the one Order key, and not in rows.
	Range      bool
	Start, End Edge
}

// Edge is an end of a window's frame.
type Edge struct {
	Unbounded bool
	// Offset is negative before the current row, and positive after it.
	Offset int64
}
