package text

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// NewJSON returns a decoder of one object to a line, as Hive's JsonSerDe reads. Names match in any case.
func NewJSON(c Config) (Decoder, error) {
	s, err := newScalars(c)
	s.base64 = !strings.EqualFold(c.Options["json.binary.format"], "rawstring")
	parse := func(column int, text string) (types.Value, bool) {
		if t := c.Columns[column].Type; !t.Kind.Nested() {
			return s.read(text, t) // split has unquoted it
		}
		return s.fromJSON(text, c.Columns[column].Type)
	}
	split := func(line string, row []cell) bool {
		line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff")) // files that were joined keep their marks
		if !strings.HasPrefix(line, "{") || !json.Valid(unsafe.Slice(unsafe.StringData(line), len(line))) {
			return false
		}
		i := -1
		for name, raw := range members(line) {
			if i = fieldNamed(c.Columns, name, i+1); i >= 0 && i < len(row) {
				if row[i] = (cell{raw, raw != "null"}); !row[i].there {
					row[i].text = ""
				} else if !c.Columns[i].Type.Kind.Nested() {
					row[i].text = unquoteJSON(raw)
				}
			}
		}
		return true
	}
	return &cells{converter: converter{Config: c, parse: parse, ownBinary: s.base64, ownTimes: s.times != nil}, split: split, dropBlank: true}, err
}

// fieldNamed returns -1 if there is none. Hive's own name for a place, such as _col0, finds it too.
func fieldNamed(fields []types.Field, name string, likely int) int {
	if likely < len(fields) && fields[likely].Name == name {
		return likely
	}
	i := slices.IndexFunc(fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
	if number, ok := strings.CutPrefix(name, "_col"); ok && i < 0 {
		if place, err := strconv.ParseUint(number, 10, 31); err == nil && int(place) < len(fields) {
			return int(place)
		}
	}
	return i
}

// members ranges over the names and texts in an object or array that is known to be valid.
func members(text string) iter.Seq2[string, string] {
	return func(yield func(name, raw string) bool) {
		name, start, depth := "", 1, 0
		for i := 0; i < len(text); i++ {
			switch c := text[i]; {
			case c == '"':
				for i++; text[i] != '"'; i++ {
					if text[i] == '\\' {
						i++
					}
				}
			case c == '{' || c == '[':
				depth++
			case depth > 1 && (c == '}' || c == ']'):
				depth--
			case depth == 1 && c == ':':
				name, start = unquoteJSON(strings.TrimSpace(text[start:i])), i+1
			case depth == 1 && (c == ',' || c == '}' || c == ']'):
				if raw := strings.TrimSpace(text[start:i]); raw != "" && !yield(name, raw) {
					return
				}
				start = i + 1
			}
		}
	}
}

// unquoteJSON returns the content of a valid string, and any other value as it is.
func unquoteJSON(raw string) string {
	if raw[0] != '"' {
		return raw
	} else if !strings.Contains(raw, `\`) {
		return raw[1 : len(raw)-1]
	}
	var text string
	_ = json.Unmarshal([]byte(raw), &text) // it is valid
	return text
}

// ReadJSON reads one value as the serde would, and reports whether it is valid and of the type.
func ReadJSON(text string, t *types.Type) (types.Value, bool) {
	if text = strings.TrimSpace(text); !json.Valid([]byte(text)) {
		return nil, false
	}
	return (&scalars{base64: true}).fromJSON(strings.Clone(text), t)
}

func (s *scalars) fromJSON(raw string, t *types.Type) (_ types.Value, ok bool) {
	ok = true
	checked := func(value types.Value, fit bool) types.Value {
		ok = ok && fit
		return value
	}
	switch object := strings.HasPrefix(raw, "{"); {
	case raw == "null":
		return nil, true
	case !t.Kind.Nested():
		return s.read(unquoteJSON(raw), t)
	case t.Kind == types.Array && strings.HasPrefix(raw, "["):
		list := types.List{}
		for _, item := range members(raw) {
			list = append(list, checked(s.fromJSON(item, t.Elem)))
		}
		return list, ok
	case t.Kind == types.Map && object:
		var entries MapBuilder
		for name, item := range members(raw) {
			entries.Add(checked(s.read(name, t.Key)), checked(s.fromJSON(item, t.Elem)))
		}
		return entries.Entries, ok
	case t.Kind == types.Struct && object:
		tuple, i := make(types.Tuple, len(t.Fields)), -1
		for name, item := range members(raw) {
			if i = fieldNamed(t.Fields, name, i+1); i >= 0 {
				tuple[i] = checked(s.fromJSON(item, t.Fields[i].Type))
			}
		}
		return tuple, ok
	}
	return nil, false
}

// JSONEncoder writes what NewJSON reads.
func JSONEncoder(c Config) Encoder {
	p := jsonPrinter{rawBinary: strings.EqualFold(c.Options["json.binary.format"], "rawstring")}
	return func(dst []byte, b *vec.Batch, row int) ([]byte, error) {
		dst = append(dst, '{')
		for i, column := range c.Columns {
			dst = append(AppendJSONString(comma(dst, i), column.Name), ':')
			switch v := b.Columns[i]; {
			case v.IsNull(row):
				dst = append(dst, "null"...)
			case v.Type.Kind == types.String:
				dst = AppendJSONString(dst, v.Strings[row])
			case v.Type.Kind.Integer() || v.Type.Kind == types.Decimal:
				dst = v.AppendText(dst, row)
			default:
				dst = p.appendValue(dst, v.Value(row), v.Type)
			}
		}
		return append(dst, '}'), nil
	}
}

type jsonPrinter struct{ rawBinary bool }

func comma(dst []byte, place int) []byte {
	if place == 0 {
		return dst
	}
	return append(dst, ',')
}

func (p jsonPrinter) text(value types.Value, t *types.Type) string {
	if data, ok := value.(types.Bytes); ok && !p.rawBinary {
		return base64.StdEncoding.EncodeToString([]byte(data))
	}
	return vec.Borrow(types.AppendText(nil, value, t))
}

func (p jsonPrinter) appendValue(dst []byte, value types.Value, t *types.Type) []byte {
	switch {
	case value == nil:
		return append(dst, "null"...)
	case t.Kind == types.Array:
		dst = append(dst, '[')
		for i, item := range value.(types.List) {
			dst = p.appendValue(comma(dst, i), item, t.Elem)
		}
		return append(dst, ']')
	case t.Kind == types.Map:
		entries := value.(types.Entries)
		dst = append(dst, '{')
		for i, key := range entries.Keys {
			dst = p.appendValue(append(AppendJSONString(comma(dst, i), p.text(key, t.Key)), ':'), entries.Values[i], t.Elem)
		}
		return append(dst, '}')
	case t.Kind == types.Struct:
		dst = append(dst, '{')
		for i, item := range value.(types.Tuple) {
			dst = p.appendValue(append(AppendJSONString(comma(dst, i), t.Fields[i].Name), ':'), item, t.Fields[i].Type)
		}
		return append(dst, '}')
	}
	text := p.text(value, t)
	if t.Kind == types.Boolean || t.Kind.Number() && !strings.ContainsAny(text, "NI") { // JSON has no NaN or Infinity
		return append(dst, text...)
	}
	return AppendJSONString(dst, text)
}

// AppendJSONString appends text in quotes. Bytes that are not UTF-8 stay as they are.
func AppendJSONString(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for _, c := range []byte(text) {
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if i := strings.IndexByte("\"\\\n\r\t", c); i >= 0 {
			dst = append(dst, '\\', `"\nrt`[i])
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return append(dst, '"')
}
