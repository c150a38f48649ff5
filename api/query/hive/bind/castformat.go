package bind

import (
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/sqltime"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// castFormat translates a CAST of value that has a FORMAT.
func (b *binder) castFormat(e *syntax.Expr, value *expr.Expr) *expr.Expr {
	format, from, to := e.Args[1], value.Type.Kind, e.Type.Kind
	pattern, err := sqltime.Compile(format.Text)
	format.Check(err)
	isTime := func(k types.Kind) bool { return k == types.Date || k == types.Timestamp }
	switch {
	case from == types.Void:
	case isTime(from) && to.Text():
		value = b.call(e.At, "format_time", cast(e.At, value, types.Of(types.Timestamp)), text(format.Text))
	case from.Text() && isTime(to):
		format.Check(pattern.CheckReading())
		value = b.call(e.At, "parse_time", value, text(format.Text))
	default:
		e.Failf("FORMAT is for a cast between text and a date or timestamp, and not from %s to %s", value.Type, e.Type)
	}
	return cast(e.At, value, e.Type)
}
