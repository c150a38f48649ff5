package syntax

import (
	"strings"

	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/types"
)

const (
	maxChar    = 255
	maxVarchar = 65535
)

func (p *parser) dataType() *types.Type {
	p.enter()
	defer p.leave()
	p.refuse("use a STRUCT", "uniontype")
	p.refuse("use TIMESTAMP", "timestamp with local time zone", "timestamp with time zone", "timestamplocaltz", "datetime")
	at := p.at()
	if p.peek(0).kind != wordToken {
		p.expected("a type")
	}
	switch word := p.take().text; word {
	case "integer":
		return types.Of(types.Int)
	case "real":
		return types.Of(types.Float)
	case "double":
		p.accept("precision")
		return types.Of(types.Double)
	case "decimal", "dec", "numeric":
		t := types.DecimalOf(10, 0)
		if p.accept("(") {
			if t.Precision = p.countIn("the precision of a DECIMAL", 1, types.MaxPrecision); p.accept(",") {
				t.Scale = p.countIn("the scale of this DECIMAL", 0, t.Precision)
			}
			p.expect(")")
		}
		return t
	case "char":
		return p.sized(types.Char, maxChar)
	case "varchar":
		return p.sized(types.Varchar, maxVarchar)
	case "array":
		p.expect("<")
		elem := p.dataType()
		p.expect(">")
		return types.ArrayOf(elem)
	case "map":
		p.expect("<")
		key := p.dataType()
		if key.Kind.Nested() {
			at.Failf("the keys of a MAP cannot be of the type %s", key)
		}
		p.expect(",")
		elem := p.dataType()
		p.expect(">")
		return types.MapOf(key, elem)
	case "struct":
		return p.structType()
	default:
		var known []string
		for kind := types.Boolean; kind <= types.Struct; kind++ {
			if kind.String() == word {
				return types.Of(kind)
			}
			known = append(known, strings.ToUpper(kind.String()))
		}
		at.Failf("there is no type %s%s", word, source.Suggest(word, known))
		return nil
	}
}

func (p *parser) sized(kind types.Kind, most int) *types.Type {
	p.expect("(")
	t := &types.Type{Kind: kind, Length: p.countIn("the length of a "+strings.ToUpper(kind.String()), 1, most)}
	p.expect(")")
	return t
}

func (p *parser) structType() *types.Type {
	p.expect("<")
	seen := map[string]bool{}
	fields := list(p, func() types.Field {
		name := p.word()
		if seen[name.Text] {
			name.Failf("the struct has two fields named %s", name.Text)
		}
		seen[name.Text] = true
		p.expect(":")
		field := types.Field{Name: name.Text, Type: p.dataType()}
		p.textAfter("comment")
		return field
	})
	p.expect(">")
	return types.StructOf(fields...)
}
