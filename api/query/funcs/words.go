package funcs

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/funcs/java"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// maxEdits bounds the table that an edit distance fills.
const maxEdits = 1 << 30

func init() {
	define.Scalar("ascii", "string > int", "(text) - the first byte, or 0", func(r *row) {
		if r.SetInt(0); r.Str(0) != "" {
			r.SetInt(int64(int8(r.Str(0)[0])))
		}
	})
	define.Scalar("chr", "double > string", "(n) - the character numbered n modulo 256", func(r *row) {
		if n := int64(r.Float(0)); r.Float(0) >= 0 {
			r.Buf = utf8.AppendRune(r.Buf, rune(n&255))
		}
		r.SetBytes(r.Buf)
	})
	define.Lenient("elt", "int string string* > string", "(n, a, b, ...) - the nth of the texts", func(r *row) {
		if n := int(r.Int(0)); r.Null(0) || n < 1 || !r.Has(n) || r.Null(n) {
			r.SetNull()
		} else {
			r.SetStr(r.Str(n))
		}
	})
	define.Scalar("find_in_set", "string string > int", "(text, list) - its place, from 1, in a list parted by commas, or else 0", func(r *row) {
		r.SetInt(0)
		place := int64(0)
		for item := range strings.SplitSeq(r.Str(1), ",") {
			if place++; item == r.Str(0) {
				r.SetInt(place)
				break
			}
		}
	})
	define.Scalar("quote", "string > string", "(text) - in single quotes, with a backslash before each within", func(r *row) {
		r.SetStr("'" + strings.ReplaceAll(r.Str(0), "'", `\'`) + "'")
	})
	define.Scalar("levenshtein", "string string > int", "(a, b) - the fewest edits that make one text the other", func(r *row) {
		if a, b := r.Str(0), r.Str(1); int64(len(a))*int64(len(b)) > maxEdits || max(len(a), len(b)) >= 1<<16 {
			r.Check(errors.New("the texts are too long to compare: cut them to 32768 bytes"))
		} else {
			r.SetInt(int64(levenshtein.ComputeDistance(a, b)))
		}
	})
	define.Scalar("soundex", "string > string", "(text) - the American Soundex code", soundex)
	define.Scalar("sentences", "string string? string? > array<array<string>>", "(text[, language[, country]]) - the words of each sentence, by the rules of English", sentences)
}

func soundex(r *row) {
	const codes = "0123012-02245501262301-202" // of A to Z; H and W do not part equal codes, as vowels do
	var last byte
	for _, c := range r.Str(0) {
		if c = unicode.ToUpper(c); !unicode.IsLetter(c) {
			continue
		} else if c > 'Z' {
			r.SetNull()
			return
		}
		code := codes[c-'A']
		if len(r.Buf) == 0 {
			r.Buf = append(r.Buf, byte(c))
		} else if code > '0' && code != last {
			r.Buf = append(r.Buf, code)
		}
		if code != '-' {
			last = code
		}
	}
	if len(r.Buf) > 0 {
		r.Buf = append(r.Buf, "000"...)[:4]
	}
	r.SetBytes(r.Buf)
}

func sentences(r *row) {
	inWord := func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) || unicode.IsMark(c) }
	all, words := types.List{}, types.List{}
	fields, err := java.Pieces(strings.FieldsSeq(strings.Clone(r.Str(0))))
	r.Check(err)
	for i, field := range fields {
		for word := range strings.FieldsFuncSeq(field, func(c rune) bool { return !inWord(c) && !strings.ContainsRune("'-._", c) }) {
			if word = strings.Trim(word, "'-._"); word != "" {
				words = append(words, word)
			}
		}
		end, _ := utf8.DecodeLastRuneInString(strings.TrimRight(field, `"')]`))
		last := i == len(fields)-1
		if end == '.' && !last { // a full stop before lower case is that of an abbreviation
			if next, _ := utf8.DecodeRuneInString(fields[i+1]); unicode.IsLower(next) {
				continue
			}
		}
		if last || strings.ContainsRune(".!?。", end) {
			all, words = append(all, words), types.List{}
		}
	}
	r.Set(all)
}
