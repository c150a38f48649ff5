package plan

import (
	"github.com/p2pmr/p2pmr/api/query/expr"
)

// JoinKind says which rows a join gives.
type JoinKind uint8

// The kinds of join.
const (
	Inner JoinKind = iota
	LeftOuter
	RightOuter
	FullOuter
	// Semi and Anti give the left rows that have a match, or none.
	Semi
	Anti
	// RightSemi and RightAnti do so for the right rows.
	RightSemi
	RightAnti
	// Mark gives each left row with a boolean: whether it has a match or, if there is a Test, the OR of that over its matches.
	Mark
	// Single is LeftOuter, and fails if a left row has two matches.
	Single
)

// KeepsLeft reports whether each row of a join is a left row with perhaps more columns, whatever the other left
// rows are. A task that sees only some left rows can then join them to all of the right.
func (k JoinKind) KeepsLeft() bool {
	return k != RightOuter && k != FullOuter && k != RightSemi && k != RightAnti
}

// Join pairs the rows of two inputs. It holds Right in memory, as far as that fits, and streams Left.
//
// As a language makes it, a join has no Keys, and if it is Semi, Anti, Mark or Single, then Right
// may read columns of Left. The optimizer leaves no such reads.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	// A pair matches if it is equal in all Keys, and On, unless it is nil, is true.
	Keys []JoinKey
	On   *expr.Expr

	// Test is the comparison of an IN, and so may make Marked NULL.
	Test   *expr.Expr
	Marked Column

	// Broadcast asks that each task get all of Right.
	Broadcast bool
}

// JoinKey is two expressions of one type, each of its own side.
type JoinKey struct {
	Left, Right *expr.Expr
	// NullsMatch makes NULL equal to NULL.
	NullsMatch bool
}

// Columns implements Node.
func (j *Join) Columns() []Column { return appendColumns(nil, j) }

// Inputs implements Node.
func (j *Join) Inputs() []*Node { return []*Node{&j.Left, &j.Right} }

// KeyExprs returns the Keys side by side.
func (j *Join) KeyExprs() (left, right []*expr.Expr) {
	for _, key := range j.Keys {
		left, right = append(left, key.Left), append(right, key.Right)
	}
	return left, right
}
