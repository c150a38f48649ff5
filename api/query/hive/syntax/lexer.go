package syntax

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/p2pmr/p2pmr/api/query/source"
)

type tokenKind uint8

const (
	endToken    tokenKind = iota
	wordToken             // in lower case
	quotedToken           // a name in backquotes
	stringToken
	numberToken // in lower case, with its suffix
	signToken
	hintToken
)

type token struct {
	text       string
	start, end int
	// partner, of an opening parenthesis, is the number of the token that closes it.
	partner int32
	kind    tokenKind
}

var signs = [...]string{"<=>", "<=", ">=", "<>", "!=", "==", "||", "&&"}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func endOfWord(s string, i int) int {
	for i < len(s) {
		r, size := utf8.DecodeRuneInString(s[i:])
		if r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			break
		}
		i += size
	}
	return i
}

// lex reads all tokens of the piece.
func (p *parser) lex() {
	s := p.piece.Text.Content[:p.piece.End]
	var open []int
	last := token{end: p.piece.Start}
	for i := p.piece.Start; i < len(s); {
		if next := skipSpace(s, i); next > i {
			i = next
			continue
		}
		t := p.scan(s, i, last)
		if i = t.end; t.kind == hintToken && (last.kind != wordToken || last.text != "select" || !strings.HasPrefix(t.text, "+")) {
			continue
		}
		if t.kind == signToken && t.text == "(" {
			if open = append(open, len(p.tokens)); len(open) > source.MaxDepth {
				p.tooDeep(At{p.piece.at(t.start)})
			}
		} else if t.kind == signToken && t.text == ")" && len(open) > 0 {
			p.tokens[open[len(open)-1]].partner = int32(len(p.tokens))
			open = open[:len(open)-1]
		}
		p.tokens, last = append(p.tokens, t), t
	}
	p.tokens = append(p.tokens, token{start: last.end, end: last.end})
}

func (p *parser) scan(s string, i int, last token) token {
	at, rest := At{p.piece.at(i)}, s[i:]
	made := func(kind tokenKind, text string, end int) token {
		return token{kind: kind, text: text, start: i, end: end}
	}
	switch c := s[i]; {
	case strings.HasPrefix(rest, "/*"):
		end := strings.Index(rest[2:], "*/")
		if end < 0 {
			at.Failf("this comment has no end; close it with */")
		}
		return made(hintToken, rest[2:2+end], i+end+4)
	case c == '\'' || c == '"':
		end := endOfQuote(s, i)
		if end < 0 {
			at.Failf("this string has no end; close it with %c", c)
		}
		return made(stringToken, unescape(s[i+1:end-1]), end)
	case c == '`':
		end := endOfQuote(s, i)
		for end >= 0 && end < len(s) && s[end] == '`' {
			end = endOfQuote(s, end)
		}
		if end < 0 {
			at.Failf("this name has no end; close it with `")
		} else if end == i+2 {
			at.Failf("a name cannot be empty")
		}
		return made(quotedToken, strings.ReplaceAll(s[i+1:end-1], "``", "`"), end)
	case strings.HasPrefix(rest, "${"):
		name := rest[2:min(len(rest), 100)]
		name, _, _ = strings.Cut(name, "}")
		at.Failf("the variable %q has no value; give it one with SET", name)
	case c == '$':
		if end := endOfWord(s, i+1); end < len(s) && s[end] == '$' {
			return made(wordToken, strings.ToLower(s[i:end+1]), end+1)
		}
	case isDigit(c), c == '.' && len(rest) > 1 && isDigit(rest[1]) && (last.end < i || last.kind == signToken && last.text != ")" && last.text != "]"):
		if end := endOfNumber(s, i); end > i {
			return made(numberToken, strings.ToLower(s[i:end]), end)
		}
	}
	if end := endOfWord(s, i); end > i {
		return made(wordToken, strings.ToLower(s[i:end]), end)
	}
	for _, sign := range signs {
		if strings.HasPrefix(rest, sign) {
			return made(signToken, sign, i+len(sign))
		}
	}
	if strings.IndexByte("()[]{},.;:+-*/%&|^~!<>=?", s[i]) < 0 {
		r, _ := utf8.DecodeRuneInString(rest)
		at.Failf("the character %q has no meaning here", r)
	}
	return made(signToken, rest[:1], i+1)
}

// endOfNumber returns start if what stands there is a name, such as 1st.
func endOfNumber(s string, start int) int {
	digits := func(i int) int {
		for i < len(s) && isDigit(s[i]) {
			i++
		}
		return i
	}
	end := digits(start)
	whole := end
	if end < len(s) && s[end] == '.' {
		end = digits(end + 1)
	}
	if end+1 < len(s) && s[end]|0x20 == 'e' {
		from := end + 1
		if s[from] == '+' || s[from] == '-' {
			from++
		}
		if to := digits(from); to > from {
			end = to
		}
	}
	switch after := endOfWord(s, end); strings.ToLower(s[end:after]) {
	case "", "bd", "d", "f":
		return after
	case "l", "s", "y":
		if end == whole {
			return after
		}
	}
	if strings.Contains(s[start:end], ".") {
		return end
	}
	return start
}

// unescape reads the backslashes of a string. Those before % and _ stay, for LIKE.
func unescape(s string) string {
	if !strings.Contains(s, `\`) {
		return s
	}
	unit := func(i int) (rune, bool) {
		if i+6 > len(s) || s[i:i+2] != `\u` {
			return 0, false
		}
		n, err := strconv.ParseUint(s[i+2:i+6], 16, 16)
		return rune(n), err == nil
	}
	var out []byte
	for i := 0; i < len(s); i++ {
		if s[i] != '\\' {
			out = append(out, s[i])
			continue
		}
		if r, ok := unit(i); ok {
			if low, ok := unit(i + 6); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
				r, i = utf16.DecodeRune(r, low), i+6
			}
			out, i = utf8.AppendRune(out, r), i+5
			continue
		}
		if i++; i+3 <= len(s) {
			if n, err := strconv.ParseUint(s[i:i+3], 8, 7); err == nil {
				out, i = append(out, byte(n)), i+2
				continue
			}
		}
		if k := strings.IndexByte("0bnrtZ", s[i]); k >= 0 {
			out = append(out, "\x00\b\n\r\t\x1a"[k])
		} else if s[i] == '%' || s[i] == '_' {
			out = append(out, '\\', s[i])
		} else {
			out = append(out, s[i])
		}
	}
	return string(out)
}
