package library

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/funcs/java"
	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

const tokenSeparators = ` ",()*`

func isBlank(c rune) bool { return c <= ' ' }

func changeFirst(change func(rune) rune) func(string) string {
	return func(s string) string {
		first, size := utf8.DecodeRuneInString(s)
		if first == utf8.RuneError {
			return s
		}
		return string(change(first)) + s[size:]
	}
}

// offset returns where character n of a string starts, or -1 if it is shorter than n.
func offset(s string, n int64) int {
	for at := range s {
		if n--; n < 0 {
			return at
		}
	}
	if n > 0 {
		return -1
	}
	return len(s)
}

func setPlace(r *define.Row, at int) {
	if r.SetInt(-1); at >= 0 {
		r.SetInt(int64(utf8.RuneCountInString(r.Str(0)[:at])))
	}
}

func init() {
	for name, f := range map[string]func(string) string{
		"LOWER": strings.ToLower, "UPPER": strings.ToUpper, "LCFIRST": changeFirst(unicode.ToLower), "UCFIRST": changeFirst(unicode.ToUpper),
		"TRIM":  func(s string) string { return strings.TrimFunc(s, isBlank) },
		"LTRIM": func(s string) string { return strings.TrimLeft(s, " ") },
		"RTRIM": func(s string) string { return strings.TrimRight(s, " ") },
		piggybank + "Reverse": func(s string) string {
			runes := []rune(s)
			slices.Reverse(runes)
			return string(runes)
		},
	} {
		builtin(name, "s", datum.Chararray, func(r *define.Row) { r.SetStr(f(r.Str(0))) })
	}
	for name, f := range map[string]func(a, b string) bool{"STARTSWITH": strings.HasPrefix, "ENDSWITH": strings.HasSuffix, "EqualsIgnoreCase": strings.EqualFold} {
		builtin(name, "ss", datum.Boolean, func(r *define.Row) { r.SetBool(f(r.Str(0), r.Str(1))) })
	}
	builtin("CONCAT", "aa*", datum.Chararray, func(r *define.Row) {
		joined := r.Buf
		for i := range r.Args {
			joined = append(joined, r.Str(i)...)
		}
		r.SetBytes(joined)
	}).finish = func(call *expr.Expr) (_ *expr.Expr, err error) {
		result := datum.Bytearray
		for i := 0; i < len(call.Args) && err == nil; i++ {
			if !datum.Untyped(call.Args[i].Type) {
				result = datum.Chararray
			}
			call.Args[i], err = Coerce(call.Args[i], datum.Chararray)
		}
		return Cast(call, result), err
	}
	builtin("SUBSTRING", "sii", datum.Chararray, func(r *define.Row) {
		from := offset(r.Str(0), r.Int(1))
		if from < 0 || r.Int(1) < 0 || r.Int(2) < r.Int(1) {
			discard(r, "substrings that were out of range", r.Str(0))
			return
		}
		rest := r.Str(0)[from:]
		if to := offset(rest, r.Int(2)-r.Int(1)); to >= 0 {
			rest = rest[:to]
		}
		r.SetStr(rest)
	})
	builtin("INDEXOF", "ss?i", datum.Int, func(r *define.Row) {
		at := offset(r.Str(0), r.IntOr(2, 0))
		if found := strings.Index(r.Str(0)[max(at, 0):], r.Str(1)); at >= 0 && found >= 0 {
			setPlace(r, at+found)
		} else {
			r.SetInt(-1)
		}
	})
	builtin("LAST_INDEX_OF", "ss", datum.Int, func(r *define.Row) { setPlace(r, strings.LastIndex(r.Str(0), r.Str(1))) })
	builtin(piggybank+"LENGTH", "s", datum.Int, func(r *define.Row) { setPlace(r, len(r.Str(0))) })
	for name, t := range map[string]*types.Type{"IsInt": datum.Int, "IsLong": datum.Long, "IsFloat": datum.Float, "IsDouble": datum.Double, "IsNumeric": datum.Double} {
		lenient(piggybank+name, "s", datum.Boolean, func(r *define.Row) {
			r.SetBool(!r.Null(0) && datum.Parse(r.Str(0), t) != nil && (!t.Kind.Integer() || strings.Trim(r.Str(0), "+-0123456789") == ""))
		})
	}
	builtin("SPRINTF", "s?a*", datum.Chararray, sprintf)
	token := types.StructOf(types.Field{Name: "token", Type: datum.Chararray})
	builtin("TOKENIZE", "s?s", datum.NamedBag("tuple_of_tokens", token), func(r *define.Row) {
		separators := r.StrOr(1, tokenSeparators)
		pieces, err := java.Pieces(strings.FieldsFuncSeq(strings.Clone(r.Str(0)), func(c rune) bool { return strings.ContainsRune(separators, c) }))
		r.Check(err)
		r.Set(singles(pieces))
	})
	expr.Register(&expr.Func{Name: "pig.tokens", Cutter: tokens})
	patterns()
}

// tokens is FLATTEN(TOKENIZE(...)), which makes no bag.
func tokens(call *expr.Expr) (expr.Cutter, bool) {
	var cuts [256]bool
	separators, plain := "", true
	return expr.Cutter{Args: call.Args, Cut: func(args []*vec.Vector, row int, emit func(string)) (pieces int, null bool) {
		if args[0].IsNull(row) || args[len(args)-1].IsNull(row) {
			return 0, true
		}
		wanted := tokenSeparators
		if len(args) > 1 {
			wanted = args[1].Strings[row]
		}
		if wanted != separators {
			separators = strings.Clone(wanted)
			plain = !strings.ContainsFunc(separators, func(c rune) bool { return c >= utf8.RuneSelf })
			for c := range cuts {
				cuts[c] = strings.IndexByte(separators, byte(c)) >= 0
			}
		}
		for rest := args[0].Strings[row]; rest != ""; {
			end, width := 0, 1
			if plain {
				for end < len(rest) && !cuts[rest[end]] {
					end++
				}
			} else if end = strings.IndexAny(rest, separators); end < 0 {
				end = len(rest)
			} else {
				_, width = utf8.DecodeRuneInString(rest[end:])
			}
			if end > 0 {
				emit(rest[:end])
				pieces++
			}
			rest = rest[min(end+width, len(rest)):]
		}
		return pieces, false
	}}, true
}

func sprintf(r *define.Row) {
	args := r.Values()[1:]
	for i, arg := range args {
		args[i] = java.ArgOf(arg, r.Args[i+1].Type, datum.Text(arg))
	}
	if s, err := java.Sprintf(r.Str(0), args...); r.Check(err) {
		r.SetBytes(append(r.Buf, s...))
	}
}

// matcher adds a function whose second argument is a pattern. One that is a constant is checked at once.
func matcher(name, params string, result *types.Type, whole bool, each func(*define.Row, *java.Pattern) error) {
	compile := func(pattern string) (*java.Pattern, error) {
		p, err := java.Compile(pattern)
		if err != nil || !whole {
			return p, err
		}
		return p.Whole()
	}
	builtin(name, params, result, func(r *define.Row) {
		if p, ok := define.Cached(r, r.StrOr(1, `\s`), compile); ok {
			r.Check(each(r, p))
		}
	}).finish = func(call *expr.Expr) (_ *expr.Expr, err error) {
		if len(call.Args) > 1 {
			if pattern, ok := call.Args[1].Value.(string); ok {
				_, err = compile(pattern)
			}
		}
		return call, err
	}
}

func patterns() {
	matches := func(r *define.Row, p *java.Pattern) error {
		ok, err := p.Matches(r.Str(0))
		r.SetBool(ok)
		return err
	}
	matcher("matches", "ss", datum.Boolean, false, matches)
	matcher(piggybank+"RegexMatch", "ss", datum.Int, false, matches)
	matcher("REPLACE", "sss", datum.Chararray, false, func(r *define.Row, p *java.Pattern) error {
		replaced, err := p.Replace(r.Buf, r.Str(0), r.Str(2), define.Limit(r.Env))
		r.SetBytes(replaced)
		return err
	})
	matcher("REGEX_EXTRACT", "ssi", datum.Chararray, false, func(r *define.Row, p *java.Pattern) error {
		groups, err := p.Groups(r.Str(0))
		if i := int(2 * r.Int(2)); i < 0 {
			return errors.New("the number of a group cannot be negative")
		} else if i < len(groups) && groups[i] >= 0 {
			r.SetStr(r.Str(0)[groups[i]:groups[i+1]])
		} else {
			r.SetNull()
		}
		return err
	})
	matcher("REGEX_EXTRACT_ALL", "ss", datum.Loose, true, func(r *define.Row, p *java.Pattern) error {
		s := strings.Clone(r.Str(0))
		groups, err := p.Groups(s)
		if groups == nil {
			r.SetNull()
			return err
		}
		tuple := make(types.Tuple, len(groups)/2-1)
		for i := range tuple {
			if from := groups[2*i+2]; from >= 0 {
				tuple[i] = s[from:groups[2*i+3]]
			}
		}
		r.Set(tuple)
		return nil
	})
	matcher("STRSPLIT", "s?si", datum.Loose, false, func(r *define.Row, p *java.Pattern) error {
		pieces, err := p.Split(strings.Clone(r.Str(0)), int(r.IntOr(2, 0)))
		r.Set(fieldsOf(singles(pieces)))
		return err
	})
	matcher("STRSPLITTOBAG", "s?si", bagOf(datum.Chararray), false, func(r *define.Row, p *java.Pattern) error {
		pieces, err := p.Split(strings.Clone(r.Str(0)), int(r.IntOr(2, 0)))
		r.Set(singles(pieces))
		return err
	})
}
