package library

import (
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/storage"
	serde "github.com/p2pmr/p2pmr/api/query/storage/text"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

func parseJSON(t *storage.Table, env *expr.Env) (lineParser, error) {
	schema := types.StructOf(t.Columns...)
	return func(line string, row []types.Value) (bool, error) {
		if strings.TrimSpace(line) == "" {
			return false, nil
		}
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		value, err := readJSON(decoder, 0)
		bad := 0
		if tuple, ok := fromJSON(value, schema, &bad).(types.Tuple); ok && err == nil {
			copy(row, tuple)
		} else {
			bad = len(row)
		}
		if bad > 0 && env != nil && env.Warn != nil {
			env.Warn("fields of JSON that did not parse and became null", int64(bad), strconv.Quote(line[:min(len(line), 60)]))
		}
		return true, nil
	}, nil
}

// readJSON gives an object as a map, and so in order, an array as a tuple, and a number as its text.
func readJSON(d *json.Decoder, depth int) (types.Value, error) {
	token, err := d.Token()
	if number, ok := token.(json.Number); ok {
		return types.Bytes(number), nil
	} else if _, nested := token.(json.Delim); !nested || err != nil {
		return token, err
	} else if depth > source.MaxDepth {
		return nil, errors.New("it is nested too deep")
	}
	items := types.Tuple{}
	for d.More() {
		item, err := readJSON(d, depth+1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	if _, err := d.Token(); err != nil || token == json.Delim('[') {
		return items, err
	}
	var m datum.MapBuilder
	for i := 0; i+1 < len(items); i += 2 {
		m.Put(datum.Text(items[i]), items[i+1])
	}
	return m.Entries, nil
}

func fromJSON(value types.Value, t *types.Type, bad *int) types.Value {
	switch v := value.(type) {
	case nil:
		return nil
	case types.Entries:
		if t.Kind == types.Struct {
			return fromObject(v, t, bad)
		} else if datum.IsLoose(t) {
			return types.Tuple(v.Values)
		} else if t.Kind == types.Map {
			for i, item := range v.Values {
				v.Values[i] = fromJSON(item, t.Elem, bad)
			}
			return v
		}
	case types.Tuple:
		if t.Kind == types.Array {
			for i, item := range v {
				if kind := types.KindOf(item); kind != types.Map && kind != types.Struct {
					item = types.Tuple{item}
				}
				v[i] = fromJSON(item, t.Elem, bad)
			}
			return types.List(v)
		}
	}
	if value = datum.Convert(value, t); value == nil {
		*bad++
	}
	return value
}

// fromObject finds fields by name. If no name is found, it takes them in order, as Pig always does.
func fromObject(m types.Entries, t *types.Type, bad *int) types.Tuple {
	tuple, named := make(types.Tuple, len(t.Fields)), false
	for i, f := range t.Fields {
		if at := m.Find(f.Name); at >= 0 {
			tuple[i], named = fromJSON(m.Values[at], f.Type, bad), true
		}
	}
	if named {
		return tuple
	}
	return datum.Fit(len(m.Values), t, func(i int, t *types.Type) types.Value { return fromJSON(m.Values[i], t, bad) })
}

func printJSON(t *storage.Table, _ *expr.Env) (linePrinter, error) {
	schema := types.StructOf(t.Columns...)
	return func(dst []byte, b *vec.Batch, row int) ([]byte, error) {
		return appendJSON(dst, types.Tuple(b.Row(row)[:len(t.Columns)]), schema), nil
	}, nil
}

func appendQuoted(dst []byte, s string) []byte {
	return serde.AppendJSONString(dst, strings.ToValidUTF8(s, "\ufffd"))
}

func appendJSON(dst []byte, value types.Value, t *types.Type) []byte {
	elem := t.Elem
	if elem == nil {
		elem = datum.Unknown
	}
	each := func(brackets string, values []types.Value, member func(i int) (name string, t *types.Type)) []byte {
		dst = append(dst, brackets[0])
		for i, v := range values {
			if i > 0 {
				dst = append(dst, ',')
			}
			name, t := member(i)
			if brackets == "{}" {
				dst = append(appendQuoted(dst, name), ':')
			}
			dst = appendJSON(dst, v, t)
		}
		return append(dst, brackets[1])
	}
	switch v := value.(type) {
	case nil:
		return append(dst, "null"...)
	case types.Entries:
		return each("{}", v.Values, func(i int) (string, *types.Type) { return datum.Text(v.Keys[i]), elem })
	case types.List:
		return each("[]", v, func(int) (string, *types.Type) { return "", elem })
	case types.Tuple:
		if t.Kind != types.Struct {
			return each("[]", v, func(int) (string, *types.Type) { return "", elem })
		}
		return each("{}", v, func(i int) (string, *types.Type) { return FieldName(t.Fields, i), t.Fields[i].Type })
	case bool, int64, types.Dec:
		return datum.Append(dst, v)
	case float32, float64:
		if f := datum.Convert(v, datum.Double).(float64); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return datum.Append(dst, v)
		}
	}
	return appendQuoted(dst, datum.Text(value))
}

// FieldName returns the name that a field has in a file.
func FieldName(fields []types.Field, i int) string {
	if fields[i].Name == "" {
		return "val_" + strconv.Itoa(i)
	}
	return fields[i].Name
}
