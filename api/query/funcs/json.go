package funcs

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	serde "github.com/p2pmr/p2pmr/api/query/storage/text"
	"github.com/p2pmr/p2pmr/api/query/types"
)

func init() {
	define.Scalar("get_json_object", "string string > string", "(json, path) - the part at a path such as $.a[0].b; [*] is all elements", func(r *row) {
		s, ok := jsonText(jsonPath(parseJSON(r.Str(0)), r.Str(1)))
		setFound(r, s, ok)
	})
	define.Then(define.Scalar("json_read", "string string > any", "(json, type) - the JSON as a value of the type, such as 'array<int>'", func(r *row) {
		if value, ok := serde.ReadJSON(r.Str(0), r.Call.Type); ok {
			r.Set(value)
		} else {
			r.Check(fmt.Errorf("%.100q is not JSON of the type %s", r.Str(0), r.Call.Type))
		}
	}), func(call *expr.Expr) (*expr.Expr, error) {
		written, err := define.Constant(call.Args[1], "the type")
		if err == nil {
			name, _ := written.(string) // NULL fails as the empty text does
			call.Type, err = types.ParseType(name)
		}
		return call, err
	})
}

func setFound(r *row, s string, found bool) {
	if r.SetStr(s); !found {
		r.SetNull()
	}
}

// parseJSON returns nothing for what is not JSON. The standard library checks it, because it limits the depth.
func parseJSON(s string) gjson.Result {
	if !json.Valid([]byte(s)) {
		return gjson.Result{}
	}
	return gjson.Parse(s)
}

func jsonMember(object gjson.Result, name string) (found gjson.Result) {
	if object.IsObject() {
		object.ForEach(func(key, value gjson.Result) bool {
			if key.Str == name {
				found = value
			}
			return true
		})
	}
	return found
}

// jsonText gives a string without its quotes, and anything else as compact JSON.
func jsonText(value gjson.Result) (string, bool) {
	switch {
	case value.Type == gjson.String:
		return value.Str, true
	case value.Type == gjson.Number && strings.ContainsAny(value.Raw, ".eE"):
		return string(types.AppendDouble(nil, value.Num)), true
	case value.Type == gjson.JSON:
		return gjson.Get(value.Raw, "@ugly").Raw, true
	}
	return value.Raw, value.Type != gjson.Null
}

// jsonArray returns an array of the parts, or nothing if there is none.
func jsonArray(parts []string) gjson.Result {
	if len(parts) == 0 {
		return gjson.Result{}
	}
	return gjson.Result{Type: gjson.JSON, Raw: "[" + strings.Join(parts, ",") + "]"}
}

func jsonPath(value gjson.Result, path string) gjson.Result {
	steps, ok := strings.CutPrefix(path, "$")
	if !ok || steps != "" && steps[0] != '.' && steps[0] != '[' {
		return gjson.Result{}
	}
	for step := range strings.SplitSeq(steps, ".") {
		name, indexes, indexed := strings.Cut(step, "[")
		if name != "" {
			value = jsonField(value, name)
		}
		if indexed {
			value = jsonIndex(value, indexes)
		}
	}
	return value
}

// jsonField of an array gathers the field from all its elements.
func jsonField(value gjson.Result, name string) gjson.Result {
	if !value.IsArray() {
		return jsonMember(value, name)
	}
	var parts []string
	for _, elem := range value.Array() {
		for _, found := range jsonMember(elem, name).Array() {
			parts = append(parts, found.Raw)
		}
	}
	return jsonArray(parts)
}

// jsonIndex applies indexes such as 0][*].
func jsonIndex(value gjson.Result, indexes string) gjson.Result {
	found := []gjson.Result{value}
	for index := range strings.SplitSeq(strings.TrimSuffix(indexes, "]"), "][") {
		var next []gjson.Result
		at, err := strconv.Atoi(index)
		for _, array := range found {
			if !array.IsArray() {
				continue
			} else if elems := array.Array(); index == "*" {
				next = append(next, elems...)
			} else if err == nil && at >= 0 && at < len(elems) {
				next = append(next, elems[at])
			}
		}
		found = next
	}
	if len(found) == 1 {
		return found[0]
	}
	parts := make([]string, len(found))
	for i, elem := range found {
		parts[i] = elem.Raw
	}
	return jsonArray(parts)
}
