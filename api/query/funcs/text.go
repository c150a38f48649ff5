package funcs

import (
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/types"
)

func init() {
	define.Scalar("length char_length character_length", "bytes > int", "(text) - the number of characters, or of bytes in a binary", func(r *row) {
		if r.Args[0].Type.Kind == types.Binary {
			r.SetInt(int64(len(r.Str(0))))
		} else {
			r.SetInt(chars(r.Str(0)))
		}
	})
	define.Scalar("octet_length", "bytes > int", "(text) - the number of bytes in UTF-8", func(r *row) { r.SetInt(int64(len(r.Str(0)))) })
	define.Scalar("substr substring mid", "bytes int int? > $0", "(text, start[, length]) - a part; start counts from 1, or from the end if negative", substr)
	define.Scalar("left", "string int > string", "(text, n) - the first n characters", func(r *row) { r.SetStr(r.Str(0)[:offset(r.Str(0), r.Int(1))]) })
	define.Scalar("right", "string int > string", "(text, n) - the last n characters", func(r *row) {
		r.SetStr(r.Str(0)[offset(r.Str(0), chars(r.Str(0))-r.Int(1)):])
	})
	define.Scalar("substring_index", "string string int > string", "(text, delimiter, n) - what is before the nth delimiter, or after the nth last if n is negative", substringIndex)
	define.Then(define.Scalar("concat ||", "any* > string", "(a, b, ...) - the texts or binaries, joined", func(r *row) {
		for i := range r.Args {
			if len(r.Buf) > 1<<20 && !r.Fits(int64(len(r.Buf)+len(r.Str(i)))) { // SetBytes checks a short one
				return
			}
			r.Buf = append(r.Buf, r.Str(i)...)
		}
		r.SetBytes(r.Buf)
	}), bindConcat)
	define.Then(define.Lenient("concat_ws", "string any any* > string", "(separator, text | array, ...) - those that are not NULL, joined", concatWith), bindConcatWith)
	defineCase("upper ucase", "(text) - in upper case", 'a', unicode.ToUpper, cases.Upper)
	defineCase("lower lcase", "(text) - in lower case", 'A', unicode.ToLower, cases.Lower)
	define.Scalar("initcap", "string > string", "(text) - with only the first letter of each word in upper case", func(r *row) {
		last := ' '
		for _, c := range r.Str(0) {
			if c = unicode.ToLower(c); unicode.IsSpace(last) {
				c = unicode.ToTitle(c)
			}
			r.Buf, last = utf8.AppendRune(r.Buf, c), c
		}
		r.SetBytes(r.Buf)
	})
	defineTrim("trim", "both ends", strings.Trim)
	defineTrim("ltrim", "the start", strings.TrimLeft)
	defineTrim("rtrim", "the end", strings.TrimRight)
	define.Scalar("lpad", "string int string > string", "(text, length, pad) - cut to a length, or filled up at its start", func(r *row) { pad(r, true) })
	define.Scalar("rpad", "string int string > string", "(text, length, pad) - cut to a length, or filled up at its end", func(r *row) { pad(r, false) })
	define.Scalar("repeat", "string int > string", "(text, n) - n times over", func(r *row) { repeat(r, r.Str(0), r.Int(1)) })
	define.Scalar("space", "int > string", "(n) - so many spaces", func(r *row) { repeat(r, " ", r.Int(0)) })
	define.Scalar("reverse", "string > string", "(text) - the characters backwards", func(r *row) {
		for s := r.Str(0); s != ""; {
			_, n := utf8.DecodeLastRuneInString(s)
			r.Buf, s = append(r.Buf, s[len(s)-n:]...), s[:len(s)-n]
		}
		r.SetBytes(r.Buf)
	})
	define.Scalar("instr", "string string > int", "(text, part) - where part first is, from 1, or else 0", func(r *row) { r.SetInt(locate(r.Str(0), r.Str(1), 1)) })
	define.Lenient("locate position", "string string int? > int", "(part, text[, start]) - where part first is, from 1, or else 0", func(r *row) {
		switch {
		case r.Null(0) || r.Null(1):
			r.SetNull()
		case r.Has(2) && r.Null(2):
			r.SetInt(0)
		default:
			r.SetInt(locate(r.Str(1), r.Str(0), r.IntOr(2, 1)))
		}
	})
	define.Scalar("replace", "string string string > string", "(text, old, new) - with each old replaced", func(r *row) {
		s, old, now := r.Str(0), r.Str(1), r.Str(2)
		if !r.Fits(int64(len(s) + strings.Count(s, old)*(len(now)-len(old)))) {
			return
		} else if old == "" {
			r.SetStr(strings.ReplaceAll(s, old, now))
			return
		}
		for before, after, found := strings.Cut(s, old); found; before, after, found = strings.Cut(s, old) {
			r.Buf, s = append(append(r.Buf, before...), now...), after
		}
		r.SetBytes(append(r.Buf, s...))
	})
	define.Scalar("translate", "string string string > string", "(text, from, to) - with each character of from replaced by that of to, or dropped", translate)
}

func chars(s string) int64 { return int64(utf8.RuneCountInString(s)) }

// offset returns where character n starts, counting from 0, or else the end.
func offset(s string, n int64) (i int) {
	for ; i < len(s); i++ {
		if utf8.RuneStart(s[i]) {
			if n--; n < 0 {
				break
			}
		}
	}
	return i
}

func substr(r *row) {
	s, start, length := r.Str(0), r.Int(1), r.IntOr(2, math.MaxInt32)
	binary := r.Out.Type.Kind == types.Binary
	switch {
	case start > 0:
		start--
	case start < 0 && binary:
		start += int64(len(s))
	case start < 0:
		start += chars(s)
	}
	switch {
	case start < 0 || length <= 0:
		s = ""
	case binary:
		s = s[min(start, int64(len(s))):min(start+length, int64(len(s)))]
	default:
		if s = s[offset(s, start):]; length < int64(len(s)) {
			s = s[:offset(s, length)]
		}
	}
	r.SetStr(s)
}

func substringIndex(r *row) {
	s, delimiter, n := r.Str(0), r.Str(1), r.Int(2)
	if delimiter == "" || n == 0 {
		r.SetStr("")
		return
	}
	r.SetStr(s)
	for at, i := 0, int64(1); i <= n; i, at = i+1, at+1 {
		next := strings.Index(s[at:], delimiter)
		if at += next; next < 0 {
			return
		} else if i == n {
			r.SetStr(s[:at])
		}
	}
	for end, i := len(s), int64(-1); i >= n; i-- {
		at := strings.LastIndex(s[:end], delimiter)
		if end = at + len(delimiter) - 1; at < 0 {
			return
		} else if i == n {
			r.SetStr(s[at+len(delimiter):])
		}
	}
}

// bindConcat keeps the type that all the arguments have, if their lengths fit it.
func bindConcat(call *expr.Expr) (_ *expr.Expr, err error) {
	count, length := map[types.Kind]int{}, 0
	for _, arg := range call.Args {
		count[arg.Type.Kind]++
		length += arg.Type.Length
	}
	switch n := len(call.Args); {
	case n == 0:
	case count[types.Binary] == n:
		call.Type = types.Of(types.Binary)
	case count[types.Char] == n && length <= 255:
		call.Type = &types.Type{Kind: types.Char, Length: length}
	case count[types.Char] < n && count[types.Char]+count[types.Varchar] == n && length <= math.MaxUint16:
		call.Type = &types.Type{Kind: types.Varchar, Length: length}
	}
	for i := 0; i < len(call.Args) && err == nil; i++ {
		if k := call.Args[i].Type.Kind; k == types.Boolean { // which a cast would write in capitals
			call.Args[i], err = expr.Bind("lower", call.Args[i])
		} else if !k.Text() && k != types.Binary {
			call.Args[i], err = expr.Coerce(call.Args[i], text)
		}
	}
	return call, err
}

func bindConcatWith(call *expr.Expr) (_ *expr.Expr, err error) {
	for i := 1; i < len(call.Args) && err == nil; i++ {
		to := text
		if call.Args[i].Type.Kind == types.Array {
			to = types.ArrayOf(text)
		}
		call.Args[i], err = expr.Coerce(call.Args[i], to)
	}
	return call, err
}

func concatWith(r *row) {
	if r.Null(0) {
		r.SetNull()
		return
	}
	separator := ""
	add := func(s string) {
		if r.Fits(int64(len(r.Buf))) {
			r.Buf, separator = append(append(r.Buf, separator...), s...), r.Str(0)
		}
	}
	for i := 1; r.Has(i); i++ {
		if r.Args[i].Type.Kind == types.Array {
			for _, elem := range r.List(i) {
				if s, ok := elem.(string); ok {
					add(s)
				} else {
					add("null") // Hive skips only whole arguments
				}
			}
		} else if !r.Null(i) {
			add(r.Str(i))
		}
	}
	r.SetBytes(r.Buf)
}

func defineTrim(name, where string, trim func(s, set string) string) {
	define.Scalar(name, "string string? > string", "(text[, characters]) - without spaces, or those characters, at "+where, func(r *row) {
		r.SetStr(trim(r.Str(0), r.StrOr(1, " ")))
	})
}

func pad(r *row, atStart bool) {
	s, n, filler := r.Str(0), r.Int(1), r.Str(2)
	missing, each := n-chars(s), chars(filler)
	switch {
	case n < 0 || missing > 0 && each == 0:
		r.SetNull()
	case missing <= 0:
		r.SetStr(s[:offset(s, n)])
	case r.Fits(missing * int64(len(filler)) / each):
		b := r.Buf
		if !atStart {
			b, s = append(b, s...), ""
		}
		for range missing / each {
			b = append(b, filler...)
		}
		r.SetBytes(append(append(b, filler[:offset(filler, missing%each)]...), s...))
	}
}

func repeat(r *row, s string, n int64) {
	if size := n * int64(len(s)); r.Fits(size) {
		for int64(len(r.Buf)) < size {
			r.Buf = append(r.Buf, s...)
		}
		r.SetBytes(r.Buf)
	}
}

func locate(s, part string, start int64) int64 {
	if start < 1 || start > 1 && start > chars(s)+1 {
		return 0
	} else if part == "" {
		return 1
	}
	s = s[offset(s, start-1):]
	if at := strings.Index(s, part); at >= 0 {
		return start + chars(s[:at])
	}
	return 0
}

func translate(r *row) {
	from, to := r.Str(1), r.Str(2)
	for _, c := range r.Str(0) {
		if at := strings.IndexRune(from, c); at < 0 {
			r.Buf = utf8.AppendRune(r.Buf, c)
		} else {
			rest := to[offset(to, chars(from[:at])):]
			r.Buf = append(r.Buf, rest[:offset(rest, 1)]...)
		}
	}
	r.SetBytes(r.Buf)
}
