package library

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// firsts returns the first fields of a bag's tuples that are not null, in the type of the call.
func firsts(r *define.Row) (values []types.Value) {
	for _, tuple := range r.List(0) {
		if v := datum.Convert(datum.Field(tuple, 0), r.Call.Type); v != nil {
			values = append(values, v)
		}
	}
	return values
}

func sum(values []types.Value) (total types.Value) {
	for i, value := range values {
		if i == 0 {
			total = value
			continue
		}
		switch v := value.(type) {
		case int64:
			total = total.(int64) + v
		case float64:
			total = total.(float64) + v
		case types.Dec:
			if total = decimal("+", total.(types.Dec), v); total == nil {
				return nil
			}
		}
	}
	return total
}

// reducer adds a function of the first fields of a bag. result gives its type, or nil for fields that it does not take.
func reducer(name string, result func(*types.Type) *types.Type, reduce func([]types.Value) types.Value) {
	builtin(name, "b", nil, func(r *define.Row) {
		if values := firsts(r); len(values) > 0 {
			r.Set(reduce(values))
		} else {
			r.SetNull()
		}
	}).finish = func(call *expr.Expr) (*expr.Expr, error) {
		tuple := call.Args[0].Type.Elem
		first := Item(expr.Ref(0, tuple), 0).Type
		if datum.Untyped(first) || first.Kind == types.Void {
			first = datum.Double
		}
		if call.Type = result(first); call.Type == nil || len(tuple.Fields) > 1 {
			return nil, fmt.Errorf("it cannot take %s; pick one field that it can, as in bag.field, or cast it first", datum.Name(call.Args[0].Type))
		}
		return call, nil
	}
}

func init() {
	reducer("SUM", func(t *types.Type) *types.Type {
		return map[types.Kind]*types.Type{types.Int: datum.Long, types.BigInt: t, types.Float: datum.Double, types.Double: t, types.Decimal: t}[t.Kind]
	}, sum)
	reducer("AVG", func(t *types.Type) *types.Type {
		if t.Kind == types.Decimal {
			return datum.BigDecimal
		} else if t.Kind.Number() {
			return datum.Double
		}
		return nil
	}, func(values []types.Value) types.Value {
		switch total := sum(values).(type) {
		case float64:
			return total / float64(len(values))
		case types.Dec:
			return decimal("/", total, types.Dec{Digits: types.Wide(int64(len(values)))})
		}
		return nil
	})
	ordered := func(t *types.Type) *types.Type {
		if t.Kind.Nested() || datum.IsLoose(t) {
			return nil
		}
		return t
	}
	reducer("MIN", ordered, func(values []types.Value) types.Value { return slices.MinFunc(values, types.Compare) })
	reducer("MAX", ordered, func(values []types.Value) types.Value { return slices.MaxFunc(values, types.Compare) })
	builtin("COUNT", "b", datum.Long, func(r *define.Row) {
		r.SetInt(0)
		for _, tuple := range r.List(0) {
			if datum.Field(tuple, 0) != nil {
				r.Out.Ints[r.At]++
			}
		}
	})
	builtin("COUNT_STAR", "b", datum.Long, func(r *define.Row) { r.SetInt(int64(len(r.List(0)))) })
	builtin("SIZE", "a", datum.Long, func(r *define.Row) { r.SetInt(int64(size(r.Value(0)))) })
	builtin("IsEmpty", "a", datum.Boolean, func(r *define.Row) { r.SetBool(size(r.Value(0)) == 0) })
	lenient("ARITY", "a*", datum.Int, func(r *define.Row) {
		if r.SetInt(int64(len(r.Args))); len(r.Args) == 1 && datum.IsTuple(r.Args[0].Type) {
			r.SetInt(int64(len(tupleAt(r, 0))))
		}
	})
	bagFunctions()
	builders()
	mapFunctions()
}

func size(value types.Value) int {
	switch v := value.(type) {
	case string:
		return utf8.RuneCountInString(v)
	case types.Bytes:
		return len(v)
	case types.Tuple:
		return len(v)
	case types.List:
		return len(v)
	case types.Entries:
		return len(v.Keys)
	}
	return 1
}

func fieldsOf(bag types.List) types.Tuple {
	all := types.Tuple{}
	for _, tuple := range bag {
		fields, _ := tuple.(types.Tuple) // null has none
		all = append(all, fields...)
	}
	return all
}

func bagFunctions() {
	builtin("TOP", "iib", nil, func(r *define.Row) {
		bag, column := slices.Clone(r.List(2)), int(r.Int(1))
		slices.SortStableFunc(bag, func(a, b types.Value) int { return types.Compare(datum.Field(b, column), datum.Field(a, column)) })
		r.Set(slices.Clone(bag[:min(max(int(r.Int(0)), 0), len(bag))]))
	}).typed(func(args []*expr.Expr) *types.Type { return args[2].Type })
	lenient("SUBTRACT", "bb", nil, func(r *define.Row) { r.Set(without(r.List(0), keysOf(r.List(1)))) }).
		typed(func(args []*expr.Expr) *types.Type { return args[0].Type })
	lenient("DIFF", "aa", nil, func(r *define.Row) {
		a, b := tuplesOf(r.Value(0), 1), tuplesOf(r.Value(1), 1)
		r.Set(append(without(a, keysOf(b)), without(b, keysOf(a))...))
	}).typed(func(args []*expr.Expr) *types.Type {
		if t := args[0].Type; t.Kind == types.Array && t.Equal(args[1].Type) {
			return t
		}
		return datum.Bag(datum.Loose)
	})
	builtin("BagToTuple", "b", datum.Loose, func(r *define.Row) { r.Set(fieldsOf(r.List(0))) })
	builtin("BagToString", "b?s", datum.Chararray, func(r *define.Row) {
		fields := fieldsOf(r.List(0))
		for i, v := range fields {
			if v == nil {
				fields[i] = "null"
			}
		}
		r.SetBytes(datum.AppendAll(r.Buf, fields, r.StrOr(1, "_")))
	})
}

// common returns the one type of some values, or nil. Null has any type.
func common(args []*expr.Expr) *types.Type {
	t := datum.Null
	for _, arg := range args {
		if t.Kind == types.Void {
			t = arg.Type
		} else if arg.Type.Kind != types.Void && !arg.Type.Equal(t) {
			return nil
		}
	}
	if t.Kind == types.Void {
		return nil
	}
	return t
}

func builders() {
	builtin("TOTUPLE", "?a*", nil, nil).finish = func(call *expr.Expr) (*expr.Expr, error) { return unnamed(call.Args), nil }
	lenient("TOBAG", "?a*", nil, func(r *define.Row) {
		bag, ofTuples := types.List(r.Values()), len(r.Args) > 0 && r.Args[0].Type.Equal(r.Call.Type.Elem)
		for i, v := range bag {
			if _, isTuple := v.(types.Tuple); !isTuple && ofTuples {
				bag[i] = make(types.Tuple, max(len(r.Call.Type.Elem.Fields), 1))
			} else if !isTuple {
				bag[i] = types.Tuple{v}
			}
		}
		r.Set(bag)
	}).finish = func(call *expr.Expr) (*expr.Expr, error) {
		t := common(call.Args)
		if call.Type = datum.Bag(datum.Loose); t == nil || t.Kind == types.Any {
			return call, nil
		} else if call.Type = bagOf(t); t.Kind == types.Struct {
			call.Type = datum.Bag(t)
		}
		call.Args[0] = Cast(call.Args[0], t)
		return call, nil
	}
	lenient("TOMAP", "?a*", nil, func(r *define.Row) {
		var m datum.MapBuilder
		values := r.Values()
		if len(values) == 1 {
			values = fieldsOf(r.List(0))
		}
		for i := 0; i+1 < len(values); i += 2 {
			if values[i] != nil {
				m.Put(datum.Text(values[i]), values[i+1])
			}
		}
		r.Set(m.Entries)
	}).finish = func(call *expr.Expr) (*expr.Expr, error) {
		var values []*expr.Expr
		for i := 1; i < len(call.Args); i += 2 {
			values = append(values, call.Args[i])
		}
		if len(call.Args) == 1 && call.Args[0].Type.Kind == types.Array && len(call.Args[0].Type.Elem.Fields) == 2 {
			values = []*expr.Expr{Item(expr.Ref(0, call.Args[0].Type.Elem), 1)}
		} else if len(call.Args)%2 == 1 {
			return nil, errors.New("it takes keys and values in turn, or one bag of pairs")
		}
		if call.Type = datum.Map(datum.Unknown); common(values) != nil {
			call.Type = datum.Map(common(values))
		}
		return call, nil
	}
}

func mapFunctions() {
	entries := func(r *define.Row) types.Entries { return r.Value(0).(types.Entries) }
	ofValues := func(args []*expr.Expr) *types.Type { return bagOf(args[0].Type.Elem) }
	builtin("KEYSET", "m", bagOf(datum.Chararray), func(r *define.Row) { r.Set(singles(entries(r).Keys)) })
	builtin("VALUELIST", "m", nil, func(r *define.Row) { r.Set(singles(entries(r).Values)) }).typed(ofValues)
	builtin("VALUESET", "m", nil, func(r *define.Row) { r.Set(distinct(singles(entries(r).Values))) }).typed(ofValues)
	builtin("INVERSEMAP", "m", datum.Map(bagOf(datum.Chararray)), func(r *define.Row) {
		var inverse datum.MapBuilder
		m, keys := entries(r), map[string]types.List{}
		for i, value := range m.Values {
			name := datum.Text(value)
			keys[name] = append(keys[name], types.Tuple{m.Keys[i]})
			inverse.Put(name, keys[name])
		}
		r.Set(inverse.Entries)
	})
}
