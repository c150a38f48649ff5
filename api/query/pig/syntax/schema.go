package syntax

import (
	"strings"

	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// ParseSchema reads fields as a loader's argument gives them: a:int, b:chararray.
func ParseSchema(text string) (fields []types.Field, err error) {
	defer source.Catch(&err)
	p := newParser(&source.Text{Name: "the schema", Content: text})
	if p.token.is("(") {
		fields = p.schema()
	} else {
		fields = list(p, p.field)
	}
	if p.token.kind != end {
		p.expected("a comma")
	}
	return typed(fields), nil
}

// typed makes bytearrays of the fields that have no type.
func typed(fields []types.Field) []types.Field {
	for i, f := range fields {
		if f.Type == nil {
			fields[i].Type = datum.Bytearray
		}
	}
	return fields
}

// schema reads what follows AS.
func (p *parser) schema() []types.Field {
	if !p.token.is("(") {
		return []types.Field{p.field()}
	}
	seen := map[string]bool{}
	return enclosed(p, "(", ")", func() types.Field {
		start, f := p.token.start, p.field()
		if f.Name != "" && seen[f.Name] {
			p.fail(start, "two fields are named %s", f.Name)
		}
		seen[f.Name] = true
		return f
	})
}

func startsType(t token) bool {
	return t.is("tuple") || t.is("bag") || t.is("map") || t.is("(") || t.is("{") || t.is("[") ||
		t.kind == word && datum.Simple(strings.ToLower(t.text)) != nil
}

func (p *parser) field() types.Field {
	if startsType(p.token) && (p.token.kind == mark || !p.peek().is(":")) {
		return types.Field{Type: p.dataType()}
	}
	f := types.Field{Name: p.unmasked(p.qualified())}
	if p.accept(":") || p.token.is("(") || p.token.is("{") || p.token.is("[") {
		f.Type = p.dataType()
	}
	return f
}

func (p *parser) dataType() *types.Type {
	defer p.nest()()
	switch {
	case p.accept("tuple"), p.token.is("("):
		if !p.token.is("(") {
			return datum.Loose
		} else if fields := p.schema(); len(fields) > 0 {
			return types.StructOf(typed(fields)...)
		}
		return datum.Loose
	case p.accept("bag"), p.token.is("{"):
		if !p.token.is("{") {
			return datum.Bag(datum.Loose)
		}
		switch fields := typed(enclosed(p, "{", "}", p.field)); {
		case len(fields) == 0:
			return datum.Bag(datum.Loose)
		case len(fields) == 1 && datum.IsTuple(fields[0].Type):
			return datum.NamedBag(fields[0].Name, fields[0].Type)
		default:
			return datum.Bag(types.StructOf(fields...))
		}
	case p.accept("map"), p.token.is("["):
		value := datum.Unknown
		if p.accept("[") && !p.accept("]") {
			if p.token.kind == word && p.peek().is(":") {
				p.next()
				p.next()
			}
			value = p.dataType()
			p.expect("]")
		}
		return datum.Map(value)
	}
	start, name := p.token.start, p.take(word, "a type")
	t := datum.Simple(strings.ToLower(name))
	if t == nil {
		known := strings.Fields("int long float double chararray bytearray boolean datetime biginteger bigdecimal tuple bag map")
		p.fail(start, "there is no type %s%s", name, source.Suggest(strings.Replace(name, "string", "chararray", 1), known))
	}
	return t
}
