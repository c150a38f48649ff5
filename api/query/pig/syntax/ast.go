package syntax

import (
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// Name is a word or string, and where it stands.
type Name struct {
	source.Pos
	Text string
}

// Statement is one of *Assign, *Split, *Store, *Show, *Define, *Macro, *Expansion and *Command.
type Statement interface{ Place() source.Pos }

// At is where a statement starts.
type At struct{ source.Pos }

// Place implements Statement.
func (a At) Place() source.Pos { return a.Pos }

// Assign names the result of an operator. One that stands alone, such as ASSERT, has no Alias.
type Assign struct {
	At
	Alias string
	Op    *Op
}

// Split is SPLIT. The branch of OTHERWISE has no Cond.
type Split struct {
	At
	In       *Op
	Branches []Branch
	// All sends rows whose conditions are null to OTHERWISE too.
	All bool
}

// Branch is one result of a Split.
type Branch struct {
	Alias string
	Cond  *Expr
}

// Store is STORE.
type Store struct {
	At
	In    *Op
	Path  Name
	Using *Func
}

// Show is DUMP, DESCRIBE, EXPLAIN or ILLUSTRATE, by its Verb in lower case.
type Show struct {
	At
	Verb string
	In   *Op
	// Inner is the alias in a nested block that is to be described.
	Inner string
	// Script is the file of EXPLAIN -script. With it, In may be nil.
	Script string
}

// Define names a function with its arguments, or a command.
type Define struct {
	At
	Alias   string
	Func    *Func
	Program *Program
}

// Func is a function with the strings that configure it.
type Func struct {
	Name
	Args []string
}

// Program is a command for STREAM.
type Program struct {
	Command       string
	Ship, Cache   []string
	Input, Output *Func
	// InputFile and OutputFile are empty for stdin and stdout.
	InputFile, OutputFile string
}

// Macro is the definition of one.
type Macro struct {
	At
	Name            string
	Params, Returns []string
	Body            string
}

// Expansion is the use of a macro.
type Expansion struct {
	At
	Macro         Name
	Args, Results []string
}

// Command is a line of the shell, such as SET, fs or run. Verb is in lower case.
type Command struct {
	At
	Verb string
	Args []string
	// Line is all that follows the verb, as it was written.
	Line string
}

// Op is a relational operator. Verb is its keyword in lower case, or "alias" for a reference to
// another. Within a nested block it may also be "value", for an expression.
type Op struct {
	source.Pos
	Verb   string
	Inputs []Input
	// Text is the alias, the path of LOAD, the message of ASSERT, the name that STREAM uses, or the word after USING.
	Text string
	// Expr is the condition, count or chance, or the value.
	Expr    *Expr
	Using   *Func
	Program *Program
	Schema  []types.Field
	Order   []Key
	Cubes   []Dimensions
	// Block and Items are those of FOREACH.
	Block []*Assign
	Items []Item
	// Side is "left", "right" or "full" for an outer join.
	Side            string
	Dense, OnSchema bool
	Parallel        int
}

// Input is what an operator reads, with its keys.
type Input struct {
	*Op
	By         []*Expr
	All, Inner bool
}

// Key is one of ORDER or RANK.
type Key struct {
	*Expr
	Descending bool
}

// Dimensions is one CUBE(...) or ROLLUP(...).
type Dimensions struct {
	Rollup bool
	By     []*Expr
}

// Item is one of GENERATE. A field of As that was given no type has none.
type Item struct {
	*Expr
	Flatten bool
	As      []types.Field
}

// Form is what an expression is.
type Form uint8

// The forms.
const (
	Constant Form = iota // Value, of Type
	Field                // Text
	Position             // Index
	Range                // from Args[0] to Args[1], either of which may be nil; * has neither
	Operator             // Text, in lower case, of Args
	Call                 // Text, of Args
	Cast                 // Args[0] to Type
	Dot                  // the fields Args[1:] of Args[0]
	Case                 // conditions and results in turn, and perhaps a last result
)

// Expr is an expression.
type Expr struct {
	source.Pos
	Form Form
	Text string
	// Written is the name of a Field before a macro renamed its aliases.
	Written string
	Index   int
	Value   types.Value
	Type    *types.Type
	Args    []*Expr
	// depth and size are those of the tree below it, with a part that is used twice counted twice.
	depth, size int
}
