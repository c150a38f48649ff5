package funcs

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/types"
)

func init() {
	define.Then(define.Lenient("array", "any* > any", "(x, ...) - an array of the arguments", func(r *row) { r.Set(types.List(r.Values())) }),
		func(call *expr.Expr) (*expr.Expr, error) {
			t, err := unifyEvery(call.Args, 0, 1)
			call.Type = types.ArrayOf(t)
			return call, err
		})
	define.Then(define.Lenient("map", "any* > any", "(key, value, ...) - a map of the pairs", makeMap), bindMap)
	define.Then(define.Lenient("struct", "any* > any", "(x, ...) - a struct with the fields col1, col2 and so on", func(r *row) { r.Set(types.Tuple(r.Values())) }),
		func(call *expr.Expr) (*expr.Expr, error) {
			call.Type = numbered("col", 1, call.Args)
			return call, nil
		})
	define.Then(define.Lenient("named_struct", "any any any* > any", "(name, x, ...) - a struct with named fields", func(r *row) {
		tuple := make(types.Tuple, len(r.Args)/2)
		for i := range tuple {
			tuple[i] = r.Value(2*i + 1)
		}
		r.Set(tuple)
	}), bindNamedStruct)
	define.Then(define.Lenient("size", "any > int", "(array | map) - the number of elements, or -1 of NULL", func(r *row) {
		switch x := r.Value(0).(type) {
		case types.List:
			r.SetInt(int64(len(x)))
		case types.Entries:
			r.SetInt(int64(len(x.Keys)))
		default:
			r.SetInt(-1)
		}
	}), func(call *expr.Expr) (*expr.Expr, error) {
		if t := call.Args[0].Type; t.Elem == nil && t.Kind != types.Void {
			return nil, fmt.Errorf("an array or a map is needed, and not a value of type %s", t)
		}
		return call, nil
	})
	typed(define.Scalar("map_keys", "map > any", "(map) - an array of its keys", func(r *row) { r.Set(types.List(r.Value(0).(types.Entries).Keys)) }),
		func(t *types.Type) *types.Type { return types.ArrayOf(t.Key) })
	typed(define.Scalar("map_values", "map > any", "(map) - an array of its values", func(r *row) { r.Set(types.List(r.Value(0).(types.Entries).Values)) }),
		func(t *types.Type) *types.Type { return types.ArrayOf(t.Elem) })
}

// typed makes the type of a call follow from that of its first argument.
func typed(f *expr.Func, result func(*types.Type) *types.Type) *expr.Func {
	return define.Then(f, func(call *expr.Expr) (*expr.Expr, error) {
		call.Type = result(call.Args[0].Type)
		return call, nil
	})
}

// numbered returns a struct with a field for each expression.
func numbered(prefix string, first int, args []*expr.Expr) *types.Type {
	fields := make([]types.Field, len(args))
	for i, arg := range args {
		fields[i] = types.Field{Name: prefix + strconv.Itoa(first+i), Type: arg.Type}
	}
	return types.StructOf(fields...)
}

// unifyEvery casts every step-th argument, from first on, to their common type. With nothing to go by that is string.
func unifyEvery(args []*expr.Expr, first, step int) (*types.Type, error) {
	var some []*expr.Expr
	for i := first; i < len(args); i += step {
		some = append(some, args[i])
	}
	some, err := expr.Unify(some)
	if err == nil && len(some) > 0 && some[0].Type.Kind == types.Void {
		some, err = expr.CastAll(some, text)
	}
	if err != nil || len(some) == 0 {
		return text, err
	}
	for i, e := range some {
		args[first+i*step] = e
	}
	return some[0].Type, nil
}

func bindMap(call *expr.Expr) (*expr.Expr, error) {
	key, err := unifyEvery(call.Args, 0, 2)
	if err != nil {
		return nil, err
	} else if len(call.Args)%2 != 0 || key.Kind.Nested() {
		return nil, errors.New("the arguments must be keys and values in turn, and no key may be nested")
	}
	elem, err := unifyEvery(call.Args, 1, 2)
	call.Type = types.MapOf(key, elem)
	return call, err
}

func makeMap(r *row) {
	var entries types.Entries
	for i := 0; r.Has(i); i += 2 {
		if key := r.Value(i); key == nil {
			continue
		} else if at := entries.Find(key); at >= 0 {
			entries.Values[at] = r.Value(i + 1)
		} else {
			entries.Keys, entries.Values = append(entries.Keys, key), append(entries.Values, r.Value(i+1))
		}
	}
	r.Set(entries)
}

func bindNamedStruct(call *expr.Expr) (*expr.Expr, error) {
	var fields []types.Field
	for pair := range slices.Chunk(call.Args, 2) {
		value, err := define.Constant(pair[0], "the name of a field")
		name, ok := value.(string)
		if err != nil {
			return nil, err
		} else if !ok || len(pair) < 2 {
			return nil, errors.New("the arguments must be names in quotes and values, in turn")
		}
		fields = append(fields, types.Field{Name: strings.ToLower(name), Type: pair[1].Type})
	}
	call.Type = types.StructOf(fields...)
	return call, nil
}
