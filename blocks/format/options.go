package format

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Kind names a format.
type Kind string

// The kinds of format. Text and Seq are for both input and output, and Null only for output.
const (
	Text  Kind = "text"
	KV    Kind = "kv"
	NLine Kind = "nline"
	Fixed Kind = "fixed"
	Whole Kind = "whole"
	CSV   Kind = "csv"
	JSONL Kind = "jsonl"
	XML   Kind = "xml"
	Seq   Kind = "seq"
	Null  Kind = "null"
)

// Input says how files are cut into records. Its zero value reads lines.
type Input struct {
	Kind Kind
	// Delimiter ends a record of Text, in place of a line ending.
	Delimiter string
	// Separator follows the key of KV (by default a tab), or parts the fields of CSV (by default the file shows it).
	Separator string
	// Lines is how many lines of NLine each task gets, by default 1.
	Lines int
	// Length is that of each record of Fixed.
	Length int
	// Begin and End are the marks around a record of XML.
	Begin, End string

	// Header says that each CSV file names its columns. Skip is a number of rows to drop before that.
	Header bool
	Skip   int
	// Ragged lets rows of CSV differ in their number of fields.
	Ragged bool
	// OneLine says that no field of CSV holds a line break, so that files can be split.
	OneLine bool
}

// Output says how records are written. Its zero value writes lines.
type Output struct {
	Kind Kind
	// Separator stands between key and value in Text, by default a tab.
	Separator string
	// ByRecord compresses each value of Seq on its own, and not in blocks.
	ByRecord bool
}

// options maps each option's name to a *string, *int or *bool.
type options map[string]any

func (in *Input) kinds() map[Kind]options {
	return map[Kind]options{
		Text: {"delimiter": &in.Delimiter}, KV: {"sep": &in.Separator}, NLine: {"lines": &in.Lines}, Fixed: {"length": &in.Length},
		CSV: {"sep": &in.Separator, "header": &in.Header, "skip": &in.Skip, "ragged": &in.Ragged, "oneline": &in.OneLine},
		XML: {"begin": &in.Begin, "end": &in.End}, Whole: {}, JSONL: {}, Seq: {},
	}
}

func (out *Output) kinds() map[Kind]options {
	return map[Kind]options{Text: {"sep": &out.Separator}, Seq: {"byrecord": &out.ByRecord}, Null: {}}
}

// ParseInput reads a format as KIND[,OPTION[=VALUE]]..., which is how String writes it.
func ParseInput(text string) (in Input, err error) {
	if in.Kind, err = parse(text, in.kinds()); err != nil {
		return in, err
	}
	switch {
	case in.Kind == Fixed && (in.Length == 0 || in.Length > MaxRecord):
		err = fmt.Errorf("fixed needs the length of a record, from 1 to %d; write it like fixed,length=100", MaxRecord)
	case in.Kind == XML && (in.Begin == "" || strings.Contains(in.Begin, in.End)):
		err = fmt.Errorf("xml needs two marks, of which the first does not hold the second; write it like %s", "'xml,begin=<page>,end=</page>'")
	case in.Kind == CSV && (len(in.Separator) > 1 || strings.ContainsAny(in.Separator, "\"\r\n")):
		err = fmt.Errorf("%q cannot part the fields of csv; give one byte that is no quote or line ending", in.Separator)
	}
	return in, err
}

// ParseOutput is ParseInput for an output.
func ParseOutput(text string) (out Output, err error) {
	out.Kind, err = parse(text, out.kinds())
	return out, err
}

func (in Input) String() string   { return unparse(in.Kind, in.kinds()) }
func (out Output) String() string { return unparse(out.Kind, out.kinds()) }

// PlainLines reports whether each line is a record as it is, so that Reader.Lines can read it.
func (in Input) PlainLines() bool {
	return (in.Kind == "" || in.Kind == Text) && in.Delimiter == "" || in.Kind == NLine
}

func parse(text string, kinds map[Kind]options) (Kind, error) {
	// A value may start with a comma, as in sep=,
	words := strings.Split(strings.ReplaceAll(text, "=,", `=\x2c`), ",")
	kind := cmp.Or(Kind(strings.ToLower(words[0])), Text)
	known, ok := kinds[kind]
	if !ok {
		return kind, fmt.Errorf("there is no format %q; choose one of %s", words[0], names(kinds))
	}
	for _, word := range words[1:] {
		name, value, valued := strings.Cut(word, "=")
		switch to := known[name].(type) {
		case *string:
			*to, ok = unescape(value)
		case *int:
			n, err := strconv.ParseUint(value, 10, 31)
			*to, ok = int(n), err == nil
		case *bool:
			*to, ok = true, !valued
		default:
			return kind, fmt.Errorf("format %s has no option %q; it takes %s", kind, name, cmp.Or(names(known), "none"))
		}
		if !ok {
			return kind, fmt.Errorf(`option %q of format %s is not well formed; write options like header, lines=10 or sep=\t`, word, kind)
		}
	}
	return kind, nil
}

func names[K ~string, V any](of map[K]V) string {
	var all []string
	for name := range of {
		all = append(all, string(name))
	}
	slices.Sort(all)
	return strings.Join(all, ", ")
}

// unescape reads Go's backslash escapes, and reports whether they make a text that is not empty.
func unescape(value string) (string, bool) {
	text, err := strconv.Unquote(`"` + strings.NewReplacer(`"`, `\"`, "\n", `\n`).Replace(value) + `"`)
	return text, err == nil && text != ""
}

func unparse(kind Kind, kinds map[Kind]options) string {
	kind = cmp.Or(kind, Text)
	words := []string{string(kind)}
	for _, name := range slices.Sorted(maps.Keys(kinds[kind])) {
		switch value := kinds[kind][name].(type) {
		case *string:
			if quoted := strconv.Quote(*value); *value != "" {
				words = append(words, name+"="+strings.NewReplacer(",", `\x2c`, "=", `\x3d`, `\"`, `"`).Replace(quoted[1:len(quoted)-1]))
			}
		case *int:
			if *value != 0 {
				words = append(words, name+"="+strconv.Itoa(*value))
			}
		case *bool:
			if *value {
				words = append(words, name)
			}
		}
	}
	return strings.Join(words, ",")
}
