// Package funcs registers Hive's scalar and table functions.
package funcs

import (
	"github.com/p2pmr/p2pmr/api/query/funcs/define"
	"github.com/p2pmr/p2pmr/api/query/types"
)

type row = define.Row

var (
	integer = types.Of(types.Int)
	double  = types.Of(types.Double)
	text    = types.Of(types.String)
)
