package translate

import (
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/funcs/java"
	"github.com/p2pmr/p2pmr/api/query/pig/stores"
	"github.com/p2pmr/p2pmr/api/query/source"
)

// pluck is PluckTuple: the fields whose names start with a text or match it, or with 'false' the others.
func pluck(at source.Pos, options []string, args []value) value {
	if len(options) == 0 || len(options) > 2 || gather(args).loose {
		at.Failf("PluckTuple needs fields with names, and a DEFINE such as PluckTuple('a::')")
	}
	pattern, err := java.Compile(options[0])
	at.Check(err)
	wanted := len(options) == 1 || strings.EqualFold(options[1], "true")
	kept := slices.DeleteFunc(args, func(v value) bool {
		matches, err := pattern.Matches(v.name)
		at.Check(err)
		return (matches || strings.HasPrefix(v.name, options[0])) != wanted
	})
	return value{Expr: gather(kept).tuple(), name: "plucked"}
}

// bloomFilter returns the options of Bloom, with the filter in the place of its path.
func (f *frame) bloomFilter(at source.Pos, options []string) []string {
	if len(options) != 1 {
		return nil
	}
	paths, err := f.Scope.Paths(f.ctx, options[0])
	at.Check(err)
	filter, err := stores.ReadBloom(f.ctx, f.Files, paths[0])
	at.Check(err)
	return []string{filter}
}
