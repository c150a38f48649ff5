package bind

import (
	"cmp"
	"maps"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
)

func (b *binder) transform(t *syntax.Transform, in plan.Node) plan.Node {
	if t.In == nil {
		in = b.nestedAsJSON(t.At, in)
	}
	script := &plan.Script{Unary: plan.Unary{In: in}, Command: t.Command, Stdin: b.scriptFormat(t.In), Stdout: b.scriptFormat(t.Out)}
	columns := t.Columns
	if columns == nil {
		columns = []syntax.Column{{Name: "key"}, {Name: "value"}}
		script.Stdout.Options["serialization.last.column.takes.rest"] = "true"
	}
	seen := map[string]bool{}
	for _, c := range columns {
		if seen[c.Name] {
			c.Failf("the script has two columns named %s", c.Name)
		}
		seen[c.Name], script.Out = true, append(script.Out, b.IDs.New(c.Name, cmp.Or(c.Type, types.Of(types.String))))
	}
	return script
}

// nestedAsJSON gives arrays, maps and structs the text that Hive sends to a script that has no ROW FORMAT.
func (b *binder) nestedAsJSON(at syntax.At, in plan.Node) plan.Node {
	if !slices.ContainsFunc(in.Columns(), func(c plan.Column) bool { return c.Type.Kind.Nested() }) {
		return in
	}
	out, exprs := b.IDs.Like(in.Columns()), plan.Refs(in.Columns())
	for i, e := range exprs {
		if e.Type.Kind.Nested() {
			exprs[i] = b.call(at, "result_text", e)
			out[i].Type = exprs[i].Type
		}
	}
	return project(in, out, exprs)
}

// scriptFormat returns a format whose options may be changed.
func (b *binder) scriptFormat(row *syntax.RowFormat) storage.Format {
	format := storage.Format{Serde: storage.Delimited, Options: map[string]string{"field.delim": "\t"}}
	switch {
	case row == nil && b.enabled("hive.transform.escape.input"):
		format.Options["escape.delim"], format.Options["serialization.escape.crlf"] = `\`, "true"
	case row == nil:
	case row.Serde == "":
		format.Options = row.Properties
	case b.RowFormat == nil:
		row.Failf("a script cannot have a serde here; use ROW FORMAT DELIMITED")
	default:
		var err error
		format, err = b.RowFormat(row)
		row.Check(err)
	}
	format.Options = maps.Collect(maps.All(format.Options))
	return format
}
