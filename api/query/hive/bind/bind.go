// Package bind translates the queries of HiveQL to plans, by the rules of Hive 4.
package bind

import (
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// Relation is a table or a view.
type Relation struct {
	// Table is nil for a view.
	Table *storage.Table
	Parts []storage.Part

	// View is the text of a view's query, and Database the one in which its names are looked up.
	View, Database string
	// Columns are those that the view had when it was made, and Given the names that its query gave them, if those are known.
	Columns []types.Field
	Given   []string
}

// Function makes the expression for a call of a user's function.
type Function func(args []*expr.Expr) (*expr.Expr, error)

// Env is what one statement is translated in. Errors of its functions get their place from the translation.
type Env struct {
	IDs            *plan.IDs
	Database, User string
	// Relation finds a table or view, or says that there is none.
	Relation func(database, name string) (*Relation, error)

	// The rest may be nil.

	// Setting returns the value that the user has given a setting, or "".
	Setting func(name string) string
	// Macro returns the macro of a name, or nil.
	Macro func(name string) *syntax.CreateMacro
	// Function returns the user's function of a name, or nil. database is empty if none was written.
	Function func(database, name string) (Function, error)
	// RowFormat translates a ROW FORMAT SERDE of TRANSFORM.
	RowFormat func(*syntax.RowFormat) (storage.Format, error)
	// Bytes returns the size of a table's files, for a sample of so many bytes.
	Bytes func(*Relation) (int64, error)
	// Default returns what DEFAULT stands for in a column, counted from 0, of the VALUES of an INSERT. nil is NULL.
	Default func(branch *syntax.Branch, column int) *syntax.Expr
	// Target returns the type of such a column, or nil. Each value is cast to it on its own, so rows need not agree in type.
	Target func(branch *syntax.Branch, column int) *types.Type
	// Constants is where constant expressions are evaluated.
	Constants *expr.Env
}
