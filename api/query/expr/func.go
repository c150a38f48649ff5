package expr

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"time"

	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// Env is the surroundings of one task, for one goroutine.
type Env struct {
	Context context.Context
	// Now is when the statement began, and Zone the session's time zone.
	Now  time.Time
	Zone *time.Location
	// Seed differs between tasks, and is the same for each attempt at one.
	Seed uint64
	// Sources counts the sources of random numbers that have been made from Seed, so that no two are alike.
	Sources uint64
	// Files is the folder with the job's side files.
	Files string
	// Memory is the most bytes that one value may take.
	Memory int64
	// Made is the bytes of text that functions hold, each of its last batch.
	Made int64
	// held is the latest function's part of Made.
	held *Held
	// Warn counts rows that became NULL or were passed over. where, if not empty, says where the first was.
	Warn func(what string, count int64, where string)
	// Timeout, unless it is 0, is how long a user's function may be silent. Alive, if not nil, restarts the task's own timeout.
	Timeout time.Duration
	Alive   func()
	// Defer has cleanup called when the task ends.
	Defer func(cleanup func() error)
}

// Failure is an error that the query itself has caused, so that no other attempt would do better.
type Failure struct{ Problem string }

func (f *Failure) Error() string { return f.Problem }

// Failf returns a Failure.
func Failf(format string, args ...any) error { return &Failure{fmt.Sprintf(format, args...)} }

// Own starts the names of the functions that stand for users'. The first line of their last argument is the user's name.
const Own = "own."

// Func is a function of the engine. It has one of Scalar (or Select), Aggregate and Table.
type Func struct {
	// Name is in lower case. Those of Pig that differ from Hive's start with "pig.".
	Name string
	// Usage is a line for DESCRIBE FUNCTION. A function without one is not for HiveQL to call by name.
	Usage string
	// Bind checks the arguments, casts them, and returns the call. It may return any other expression that means the same.
	Bind func(args []*Expr) (*Expr, error)
	// Volatile means that equal arguments may give different results, or that the call must not be dropped or moved.
	Volatile bool
	// Foreign means that it runs code of the user's, and so only in a worker. The optimizer never evaluates it.
	Foreign bool
	// Strict means that a NULL argument gives NULL. The evaluator sees to that.
	Strict bool

	Scalar func(call *Expr, env *Env) (Kernel, error)
	// Select serves a condition in place of Scalar, unless it returns nil. The Selector gets only the
	// first reads arguments, and finds the rows where the call is want. A NULL among them gives NULL.
	Select func(call *Expr, want bool) (selector Selector, reads int)
	// Aggregate's States are the types of what Accumulator.Save writes.
	Aggregate func(call *Expr, env *Env) (Accumulator, error)
	States    func(call *Expr) []*types.Type
	// Table's call has a struct type, with a field for each column that it makes.
	Table func(call *Expr, env *Env) (Generator, error)
	// Cutter, if set, may give a faster way to the rows of Table, or stand in its place.
	Cutter func(call *Expr) (_ Cutter, ok bool)
}

// Kernel sets out, which has been Reset to the length of the arguments. If the function is strict,
// out is already NULL wherever an argument is. Strings that it sets must last until its next call.
type Kernel func(args []*vec.Vector, out *vec.Vector) error

// Selector writes those of rows that pass to the start of to, and returns that part. No argument is
// NULL in rows. to is at least as long as rows, and may be the same memory.
type Selector func(args []*vec.Vector, rows, to []int32) []int32

// Accumulator holds the states of one aggregate for groups that are numbered from 0. In Add and
// Merge, row i belongs to groups[i].
type Accumulator interface {
	// Resize adds empty groups up to n. With 0 it drops all.
	Resize(n int)
	Add(groups []int32, args []*vec.Vector) error
	// Save writes the states of the groups from first on, as many as the vectors have been Reset to.
	Save(first int, states []*vec.Vector)
	Merge(groups []int32, states []*vec.Vector) error
	// Result is like Save. It leaves the states as they are.
	Result(first int, out *vec.Vector) error
	// Bytes is about how much memory the states take.
	Bytes() int64
}

// Generator emits the rows that a table function makes of one row of its arguments. emit copies what it needs.
type Generator func(args []*vec.Vector, row int, emit func(values []types.Value) error) error

// Cutter is a table function whose one column has pieces of a string.
type Cutter struct {
	Args []*Expr
	// Cut emits the pieces for one row of Args, and counts them. With null, the row gives one NULL instead.
	Cut func(args []*vec.Vector, row int, emit func(piece string)) (pieces int, null bool)
}

var funcs = map[string]*Func{}

// Register adds functions. It is for the init of the packages that hold them.
func Register(more ...*Func) {
	for _, f := range more {
		if funcs[f.Name] != nil {
			panic("there are two functions named " + f.Name)
		}
		funcs[f.Name] = f
	}
}

// Find returns the function of a name, or nil.
func Find(name string) *Func { return funcs[name] }

// Funcs ranges over all functions, in no order.
func Funcs() iter.Seq[*Func] { return maps.Values(funcs) }
