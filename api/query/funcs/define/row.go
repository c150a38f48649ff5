package define

import (
	"math"
	"strings"
	"unsafe"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// Row is one row of a call, of which a function reads the arguments and sets the result.
type Row struct {
	Call *expr.Expr
	Env  *expr.Env
	Args []*vec.Vector
	Out  *vec.Vector
	At   int
	// Buf is empty, and has room in which to build a result for SetBytes.
	Buf []byte
	// State is the function's own, and lasts as long as the task.
	State any

	text      vec.Arena
	made      *expr.Held
	joins     bool // see joinsNested
	err       error
	cache     map[string]any
	lastKey   string
	lastValue any
}

// Scalar registers a function that is NULL if any argument is. Func describes the first three arguments.
func Scalar(names, signature, usage string, each func(*Row)) *expr.Func {
	f := Lenient(names, signature, usage, each)
	f.Strict = true
	return f
}

// Lenient is Scalar for a function that looks at NULL arguments itself.
func Lenient(names, signature, usage string, each func(*Row)) *expr.Func {
	f := Func(names, signature, usage)
	f.Scalar = func(call *expr.Expr, env *expr.Env) (expr.Kernel, error) {
		r := &Row{Call: call, Env: env, made: env.Hold(), joins: joinsNested(call)}
		return func(args []*vec.Vector, out *vec.Vector) error {
			env.Made -= r.made.Bytes
			r.Args, r.Out, r.err, r.made.Bytes = args, out, nil, 0
			r.text.Reset()
			for i, n := 0, out.Len(); i < n && r.err == nil; i++ {
				if r.At = i; !out.IsNull(i) {
					each(r)
				}
			}
			return r.err
		}, nil
	}
	return f
}

// joinsNested reports whether a call puts nested values together. They are shared, so a few such calls can make one of any size.
func joinsNested(call *expr.Expr) bool {
	nested := 0
	for _, arg := range call.Args {
		if arg.Type.Kind.Nested() {
			nested++
		}
	}
	return nested > 1 && (call.Type.Kind == types.Array || call.Type.Kind == types.Map)
}

// Has reports whether argument i was given.
func (r *Row) Has(i int) bool { return i < len(r.Args) }

// Null reports whether argument i is NULL.
func (r *Row) Null(i int) bool { return r.Args[i].IsNull(r.At) || r.Args[i].Type.Kind == types.Void }

// Str returns a string or binary argument, which is borrowed.
func (r *Row) Str(i int) string { return r.Args[i].Strings[r.At] }

// StrOr is Str for an argument that may be left out.
func (r *Row) StrOr(i int, otherwise string) string {
	if r.Has(i) {
		return r.Str(i)
	}
	return otherwise
}

// Int returns an integer, boolean or date argument.
func (r *Row) Int(i int) int64 { return r.Args[i].Ints[r.At] }

// IntOr is Int for an argument that may be left out.
func (r *Row) IntOr(i int, otherwise int64) int64 {
	if r.Has(i) {
		return r.Int(i)
	}
	return otherwise
}

// Float returns a float or double argument.
func (r *Row) Float(i int) float64 { return r.Args[i].Floats[r.At] }

// Wide returns a timestamp argument, or the digits of a decimal.
func (r *Row) Wide(i int) types.Int128 { return r.Args[i].Wide(r.At) }

// Value returns a copy of any argument.
func (r *Row) Value(i int) types.Value { return r.Args[i].Value(r.At) }

// Values returns copies of all the arguments.
func (r *Row) Values() []types.Value {
	values := make([]types.Value, len(r.Args))
	for i := range values {
		values[i] = r.Value(i)
	}
	return values
}

// List returns an array argument, which must not be changed.
func (r *Row) List(i int) types.List {
	list, _ := r.Value(i).(types.List) // NULL is like an empty one
	return list
}

// Set sets any result. The value must own its memory.
func (r *Row) Set(value types.Value) {
	if !r.joins || r.Fits(vec.BytesOf(value)) {
		r.Out.Set(r.At, value)
	}
}

// SetNull makes the result NULL.
func (r *Row) SetNull() { r.Out.SetNull(r.At) }

// SetStr sets a string or binary result, which may be part of an argument.
func (r *Row) SetStr(s string) { r.Out.Strings[r.At] = s }

// SetBytes sets a string or binary result to a copy of b, which becomes Buf.
func (r *Row) SetBytes(b []byte) {
	if r.Buf = b[:0]; r.Fits(int64(len(b))) {
		r.made.Bytes += int64(len(b))
		r.Env.Made += int64(len(b))
		r.SetStr(r.text.Keep(unsafe.String(unsafe.SliceData(b), len(b))))
	}
}

// SetInt sets an integer or date result.
func (r *Row) SetInt(n int64) { r.Out.Ints[r.At] = n }

// SetFloat sets a double result.
func (r *Row) SetFloat(f float64) { r.Out.Floats[r.At] = f }

// SetWide sets a timestamp result, or the digits of a decimal.
func (r *Row) SetWide(n types.Int128) { r.Out.SetWide(r.At, n) }

// SetBool sets a boolean result.
func (r *Row) SetBool(b bool) {
	if r.SetInt(0); b {
		r.SetInt(1)
	}
}

// Check reports whether err is nil, and otherwise fails the query with it.
func (r *Row) Check(err error) bool {
	if err != nil {
		r.err = expr.Failf("%s: %v", strings.TrimPrefix(r.Call.Func, "pig."), err)
	}
	return err == nil
}

// Limit returns the most bytes that a value may take.
func Limit(env *expr.Env) int64 {
	if env.Memory <= 0 {
		return math.MaxInt32
	}
	return env.Memory
}

// batchValues is how many values of the greatest size the results of all functions for one batch may add up to.
const batchValues = 4

// Fits reports whether a result may have so many bytes, and otherwise fails the query.
func (r *Row) Fits(bytes int64) bool {
	limit := Limit(r.Env)
	if bytes > limit {
		return r.Check(expr.Failf("the result would pass the %d bytes that one value may take", limit))
	} else if most := max(batchValues*limit, 64<<20); r.Env.Made+bytes > most {
		return r.Check(expr.Failf("the results of all functions for one batch of rows would pass %d bytes: make them shorter, or raise p2pmr.memory", most))
	}
	return true
}

const cacheSize = 256

// Cached returns what compile makes of a pattern, and remembers it. If that fails, so does the query.
func Cached[T any](r *Row, pattern string, compile func(string) (T, error)) (T, bool) {
	if r.lastValue == nil || pattern != r.lastKey {
		pattern = strings.Clone(pattern)
		value, known := r.cache[pattern]
		if !known {
			made, err := compile(pattern)
			if !r.Check(err) {
				return made, false
			} else if len(r.cache)%cacheSize == 0 {
				r.cache = map[string]any{}
			}
			value, r.cache[pattern] = made, made
		}
		r.lastKey, r.lastValue = pattern, value
	}
	return r.lastValue.(T), true
}
