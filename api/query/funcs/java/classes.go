package java

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// sets holds the insides of the classes that Java limits to ASCII, or that only Java has.
var sets = map[string]string{
	"d": `0-9`, "w": `a-zA-Z0-9_`, "s": ` \t-\r`, "h": " \\t\u00a0\u1680\u180e\u2000-\u200a\u202f\u205f\u3000", "v": "\\n-\\r\u0085\u2028\u2029",
	"Lower": `a-z`, "Upper": `A-Z`, "ASCII": `\x00-\x7f`, "Alpha": `a-zA-Z`, "Digit": `0-9`, "Alnum": `a-zA-Z0-9`,
	"Punct": `!-/:-@\x5b-\x60{-~`, "Graph": `!-~`, "Print": ` -~`, "Blank": ` \t`, "Cntrl": `\x00-\x1f\x7f`, "XDigit": `0-9a-fA-F`,
	"Space": ` \t-\r`, "javaLowerCase": `\p{Ll}`, "javaUpperCase": `\p{Lu}`, "javaWhitespace": `\t-\r\x1c-\x20`,
	"Alphabetic": `\p{L}\p{Nl}`, "Letter": `\p{L}`, "Lowercase": `\p{Ll}`, "Uppercase": `\p{Lu}`, "Punctuation": `\p{P}`,
}

// escape reads what follows a backslash outside a class.
func (t *translator) escape() string {
	switch {
	case t.rest != "" && strings.ContainsRune("bBAzZG123456789", rune(t.rest[0])):
		r := t.next()
		t.backtracks = t.backtracks || !strings.ContainsRune("bBAz", r)
		return `\` + string(r)
	case t.take("k<"):
		t.backtracks = true
		return `(?:\` + strconv.Itoa(t.names[t.until(">")]) + ")"
	case t.take("R"):
		return `(?:\r\n|[` + sets["v"] + "])"
	}
	text, set, negated := t.member()
	if negated {
		return "[^" + text + "]"
	} else if set {
		return "[" + text + "]"
	}
	return text
}

// member reads an escape that stands for characters.
func (t *translator) member() (text string, set, negated bool) {
	if t.rest == "" {
		t.fail("it ends in a backslash")
	}
	switch r := t.next(); r {
	case 'd', 'w', 's', 'h', 'v', 'D', 'W', 'S', 'H', 'V':
		return sets[string(unicode.ToLower(r))], true, unicode.IsUpper(r)
	case 'p', 'P':
		var name string
		if t.take("{") {
			name = strings.TrimPrefix(t.until("}"), "Is")
		} else {
			name = string(t.next())
		}
		if text = sets[name]; text == "" {
			text = `\p{` + name + "}"
		}
		return text, true, r == 'P'
	case 'Q':
		text = quote(t.until(`\E`))
	case 't', 'n', 'r', 'f', 'a', 'e':
		text = quote(string("\t\n\r\f\a\x1b"[strings.IndexRune("tnrfae", r)]))
	case 'c':
		text = quote(string(t.next() ^ 64))
	case '0':
		text = t.code(3, 8)
	case 'u':
		text = t.code(4, 16)
	case 'x':
		if !t.take("{") {
			return t.code(2, 16), false, false
		}
		text = t.code(6, 16)
		t.take("}")
	default:
		if r < utf8.RuneSelf && unicode.IsLetter(r) {
			t.fail(`\` + string(r) + " means nothing")
		}
		text = quote(string(r))
	}
	return text, false, false
}

// code reads the number of a character.
func (t *translator) code(digits, base int) string {
	for n := min(digits, len(t.rest)); n > 0; n-- {
		if r, err := strconv.ParseUint(t.rest[:n], base, 31); err == nil {
			t.rest = t.rest[n:]
			return quote(string(rune(r)))
		}
	}
	t.fail("an escape lacks its digits")
	return ""
}

// class reads up to a closing bracket. Unions become alternatives, and intersections look ahead.
func (t *translator) class() string {
	t.enter()
	negated := t.take("^")
	var plain []byte
	var others []string
	before := ""
	union := func() string {
		if len(plain) > 0 {
			others = append(others, "["+string(plain)+"]")
		}
		return "(?:" + strings.Join(others, "|") + ")"
	}
	for first := true; first || !t.take("]"); first = false {
		switch {
		case t.rest == "":
			t.fail("a [ is not closed")
			return ""
		case t.take("["):
			others = append(others, t.class())
		case t.take("&&"):
			before += "(?=" + union() + ")"
			plain, others, t.backtracks = nil, nil, true
		case !first && !strings.HasPrefix(t.rest, "-]") && t.take("-"):
			plain = append(plain, '-')
		case t.take(`\`):
			text, set, not := t.member()
			if not {
				others = append(others, "[^"+text+"]")
			} else if plain = append(plain, text...); set && t.take("-") {
				plain = append(plain, quote("-")...)
			}
		default:
			plain = append(plain, quote(string(t.next()))...)
		}
	}
	t.depth--
	switch simple := before == "" && others == nil; {
	case simple && negated:
		return "[^" + string(plain) + "]"
	case simple:
		return "[" + string(plain) + "]"
	case negated:
		t.backtracks = true
		return "(?:(?!" + before + union() + ")(?s:.))"
	}
	return "(?:" + before + union() + ")"
}
