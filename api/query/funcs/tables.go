package funcs

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/funcs/java"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

type emitter = func([]types.Value) error

func init() {
	defineTable("explode", "any", "(array | map) - a row for each element", bindExplode, explode)
	expr.Find("explode").Cutter = explodeSplit
	defineTable("posexplode", "any", "(array | map) - a row for each element, with its place from 0", bindExplode, explode)
	defineTable("inline", "array", "(array of structs) - a row for each struct", func(call *expr.Expr) (*expr.Expr, error) {
		if call.Type = call.Args[0].Type.Elem; call.Type.Kind != types.Struct {
			return nil, fmt.Errorf("an array of structs is needed, and not an %s", call.Args[0].Type)
		}
		return call, nil
	}, inline)
	defineTable("stack", "int any any*", "(n, x, ...) - the values, shared among n rows", bindStack, stack)
	defineTable("json_tuple", "string string string*", "(json, key, ...) - a row with those members of an object", bindTuple, jsonTuple)
	defineTable("parse_url_tuple", "string string string*", "(url, part, ...) - a row with those parts; 'QUERY:k' is one parameter", bindTuple, urlTuple)
	defineTable("replicate_rows", "bigint any*", "(n, x, ...) - n rows, each with all the arguments", func(call *expr.Expr) (*expr.Expr, error) {
		call.Type = numbered("col", 0, call.Args)
		return call, nil
	}, func(r *row, out []types.Value, emit emitter) (err error) {
		copy(out, r.Values())
		for i := int64(0); !r.Null(0) && i < r.Int(0) && err == nil; i++ {
			err = emit(out)
		}
		return err
	})
}

// defineTable registers a table function. each is given a row of NULLs to fill and emit.
func defineTable(name, params, usage string, bind func(*expr.Expr) (*expr.Expr, error), each func(r *row, out []types.Value, emit emitter) error) {
	define.Then(define.Func(name, params+" > any", usage), bind).Table = func(call *expr.Expr, env *expr.Env) (expr.Generator, error) {
		r, out := &row{Call: call, Env: env}, make([]types.Value, len(call.Type.Fields))
		return func(args []*vec.Vector, at int, emit emitter) error {
			r.Args, r.At = args, at
			clear(out)
			return each(r, out, emit)
		}, nil
	}
}

func bindExplode(call *expr.Expr) (*expr.Expr, error) {
	t, name := call.Args[0].Type, "col"
	var fields []types.Field
	if call.Func == "posexplode" {
		fields, name = append(fields, types.Field{Name: "pos", Type: integer}), "val"
	}
	if t.Elem == nil {
		return nil, fmt.Errorf("an array or a map is needed, and not a value of type %s", t)
	} else if t.Kind == types.Map {
		if fields = append(fields, types.Field{Name: "key", Type: t.Key}); name == "col" {
			name = "value"
		}
	}
	call.Type = types.StructOf(append(fields, types.Field{Name: name, Type: t.Elem})...)
	return call, nil
}

func explode(r *row, out []types.Value, emit emitter) error {
	elems, last := r.List(0), len(out)-1
	entries, isMap := r.Value(0).(types.Entries)
	if isMap {
		elems = entries.Values
	}
	for i, elem := range elems {
		if r.Call.Func == "posexplode" {
			out[0] = int64(i)
		}
		if out[last] = elem; isMap {
			out[last-1] = entries.Keys[i]
		}
		if err := emit(out); err != nil {
			return err
		}
	}
	return nil
}

// explodeSplit is explode(split(text, 'plain separator')), which makes no array.
func explodeSplit(call *expr.Expr) (expr.Cutter, bool) {
	split := call.Args[0]
	if !split.Is("split") || split.Args[1].Op != expr.Literal {
		return expr.Cutter{}, false
	}
	text, _ := split.Args[1].Value.(string) // NULL is as far from plain as the empty pattern
	pattern, err := java.Compile(text)
	if err != nil || pattern.Literal() == "" {
		return expr.Cutter{}, false
	}
	separator := pattern.Literal()
	return expr.Cutter{Args: split.Args[:1], Cut: func(args []*vec.Vector, row int, emit func(string)) (pieces int, null bool) {
		if args[0].IsNull(row) {
			return 0, false
		}
		for piece := range strings.SplitSeq(args[0].Strings[row], separator) {
			emit(piece)
			pieces++
		}
		return pieces, false
	}}, true
}

func inline(r *row, out []types.Value, emit emitter) error {
	for _, elem := range r.List(0) {
		tuple, _ := elem.(types.Tuple) // NULL gives a row of NULLs
		clear(out[copy(out, tuple):])
		if err := emit(out); err != nil {
			return err
		}
	}
	return nil
}

func bindStack(call *expr.Expr) (*expr.Expr, error) {
	value, err := define.Constant(call.Args[0], "the number of rows")
	rows, _ := value.(int64) // NULL is refused as 0 is
	if err != nil {
		return nil, err
	} else if rows < 1 {
		return nil, errors.New("there must be at least one row")
	}
	width := (len(call.Args)-2)/int(rows) + 1
	for i := range width {
		if _, err := unifyEvery(call.Args, 1+i, width); err != nil {
			return nil, err
		}
	}
	call.Type = numbered("col", 0, call.Args[1:1+width])
	return call, nil
}

func stack(r *row, out []types.Value, emit emitter) error {
	rest := r.Values()[1:]
	for range r.Int(0) {
		n := copy(out, rest)
		clear(out[n:])
		if err := emit(out); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

func bindTuple(call *expr.Expr) (*expr.Expr, error) {
	fields := make([]types.Field, len(call.Args)-1)
	for i := range fields {
		fields[i] = types.Field{Name: "c" + strconv.Itoa(i), Type: text}
	}
	call.Type = types.StructOf(fields...)
	return call, nil
}

// pickEach emits one row, with what pick finds for each argument but the first.
func pickEach(r *row, out []types.Value, emit emitter, pick func(key string) (string, bool)) error {
	for i := range out {
		if !r.Null(0) && !r.Null(i+1) {
			if s, ok := pick(r.Str(i + 1)); ok {
				out[i] = strings.Clone(s)
			}
		}
	}
	return emit(out)
}

func jsonTuple(r *row, out []types.Value, emit emitter) error {
	var object gjson.Result
	if !r.Null(0) {
		object = parseJSON(r.Str(0))
	}
	return pickEach(r, out, emit, func(key string) (string, bool) { return jsonText(jsonMember(object, key)) })
}

func urlTuple(r *row, out []types.Value, emit emitter) error {
	return pickEach(r, out, emit, func(part string) (string, bool) {
		if key, ok := strings.CutPrefix(part, "QUERY:"); ok {
			return urlParameter(r.Str(0), key)
		}
		return urlPart(r.Str(0), part)
	})
}
