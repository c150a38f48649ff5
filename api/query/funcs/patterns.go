package funcs

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/funcs/java"
	"github.com/p2pmr/p2pmr/api/query/types"
)

func init() {
	definePattern("rlike regexp", "> boolean", "(text, pattern) - whether some part matches a Java pattern", func(r *row, p *java.Pattern) {
		found, err := p.Find(r.Str(0))
		r.SetBool(r.Check(err) && found && r.Str(1) != "")
	})
	definePattern("regexp_extract", "int? > string", "(text, pattern[, group]) - a group of the first match, the first unless told, or else ''", extract)
	definePattern("regexp_replace", "string > string", "(text, pattern, new) - with each match replaced; $1 is a group", func(r *row, p *java.Pattern) {
		if b, err := p.Replace(r.Buf, r.Str(0), r.Str(2), define.Limit(r.Env)); r.Check(err) {
			r.SetBytes(b)
		}
	})
	definePattern("split", "> array<string>", "(text, pattern) - the pieces between the matches", func(r *row, p *java.Pattern) {
		pieces, err := p.Split(strings.Clone(r.Str(0)), -1)
		r.Check(err)
		r.Set(listOf(pieces))
	})
	define.Scalar("str_to_map", "string string? string? > map<string,string>", "(text[, between pairs[, within a pair]]) - a map; the patterns are ',' and ':' unless told", stringToMap)
	define.Lenient("printf", "string primitive* > string", "(format, x, ...) - as Java's String.format", printf)
	define.Then(define.Scalar("format_number", "number primitive > string", "(x, places | pattern) - like 1,234.50, or by a pattern of DecimalFormat", formatNumber),
		func(call *expr.Expr) (_ *expr.Expr, err error) {
			if !call.Args[1].Type.Kind.Integer() {
				call.Args[1], err = expr.Coerce(call.Args[1], text)
			}
			return call, err
		})
}

func listOf(pieces []string) types.List {
	list := make(types.List, len(pieces))
	for i, piece := range pieces {
		list[i] = piece
	}
	return list
}

// compiled registers a function whose second argument is compiled. A literal that does not compile is refused at once.
func compiled[T any](names, signature, usage string, compile func(string) (T, error), each func(*row, T)) {
	define.Then(define.Scalar(names, signature, usage, func(r *row) {
		if p, ok := define.Cached(r, r.Str(1), compile); ok {
			each(r, p)
		}
	}), func(call *expr.Expr) (_ *expr.Expr, err error) {
		if pattern, ok := call.Args[1].Value.(string); ok {
			_, err = compile(pattern)
		}
		return call, err
	})
}

func definePattern(names, rest, usage string, each func(*row, *java.Pattern)) {
	compiled(names, "string string "+rest, usage, java.Compile, each)
}

func extract(r *row, p *java.Pattern) {
	spans, err := p.Groups(r.Str(0))
	switch group := int(r.IntOr(2, 1)); {
	case !r.Check(err) || spans == nil:
		r.SetStr("")
	case group < 0 || group > p.GroupCount():
		r.Check(fmt.Errorf("the pattern has no group %d; 0 is the whole match", group))
	case spans[2*group] < 0:
		r.SetNull()
	default:
		r.SetStr(r.Str(0)[spans[2*group]:spans[2*group+1]])
	}
}

func stringToMap(r *row) {
	between, ok := define.Cached(r, r.StrOr(1, ","), java.Compile)
	within, also := define.Cached(r, r.StrOr(2, ":"), java.Compile)
	if !ok || !also {
		return
	}
	pairs, err := between.Split(strings.Clone(r.Str(0)), 0)
	var entries types.Entries
	places := map[string]int{}
	for i := 0; i < len(pairs) && err == nil; i++ {
		var pair []string
		if pair, err = within.Split(pairs[i], 2); err != nil {
			break
		}
		at, seen := places[pair[0]]
		if !seen {
			at, places[pair[0]] = len(entries.Keys), len(entries.Keys)
			entries.Keys, entries.Values = append(entries.Keys, pair[0]), append(entries.Values, nil)
		}
		if entries.Values[at] = nil; len(pair) == 2 {
			entries.Values[at] = pair[1]
		}
	}
	r.Check(err)
	r.Set(entries)
}

func printf(r *row) {
	if r.Null(0) {
		r.SetNull()
		return
	}
	args := make([]any, len(r.Args)-1)
	for i := range args {
		value, t := r.Value(i+1), r.Args[i+1].Type
		args[i] = java.ArgOf(value, t, string(types.AppendText(nil, value, t)))
	}
	if s, err := java.Sprintf(r.Str(0), args...); r.Check(err) {
		r.SetBytes(append(r.Buf, s...))
	}
}

func formatNumber(r *row) {
	var p *java.NumberPattern
	if !r.Args[1].Type.Kind.Integer() {
		if p, _ = define.Cached(r, r.Str(1), java.DecimalFormat); p == nil {
			return
		}
	} else if p = java.Grouped(int(r.Int(1))); r.Int(1) < 0 {
		r.Check(fmt.Errorf("the number of places is %d, and must not be negative", r.Int(1)))
		return
	}
	switch x := r.Value(0).(type) {
	case int64:
		r.SetBytes(p.Append(r.Buf, big.NewRat(x, 1)))
	case types.Dec:
		r.SetBytes(p.Append(r.Buf, java.Ratio(x)))
	default:
		r.SetBytes(p.AppendFloat(r.Buf, r.Float(0)))
	}
}
