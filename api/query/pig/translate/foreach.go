package translate

import (
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/pig/library"
	"github.com/p2pmr/p2pmr/api/query/pig/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

func (f *frame) foreach(op *syntax.Op) *rows {
	f.locals = map[string]value{}
	for _, a := range op.Block {
		v := f.nested(a.Op)
		// As a column, it is computed once however often it is named.
		v.name = a.Alias
		if v.Op == expr.Call {
			v.Expr = f.extend(f.rows, []value{v})[0].Ref()
		}
		f.locals[a.Alias], f.relation.Inner[a.Alias] = v, v.Type
	}
	// Bags are flattened last, so that all else is computed once for each row that comes in.
	var bags []*plan.Generate
	var items [][]value
	for _, item := range op.Items {
		values := f.values(item.Expr)
		for i, v := range values {
			if item.Flatten && multiplies(v.Type) {
				g := &plan.Generate{Call: library.Flatten(v.Expr)}
				g.Made = f.columns(g.Call.Type.Fields)
				bags, values[i].Expr = append(bags, g), library.Tuple(g.Call.Type.Fields, plan.Refs(g.Made))
				if len(g.Made) == 1 && datum.IsLoose(g.Made[0].Type) && (v.Type.Kind != types.Array || datum.IsLoose(v.Type.Elem)) {
					values[i].Expr = g.Made[0].Ref()
				}
			} else if v.Op == expr.Call && !v.Is(library.Split) && (!v.Is(library.MakeTuple) || expr.Volatile(v.Expr)) {
				values[i].Expr = f.extend(f.rows, values[i:i+1])[0].Ref()
			}
		}
		items = append(items, values)
	}
	for _, g := range bags {
		g.In, f.rows.node = f.rows.node, g
	}
	var fields []value
	for i, item := range op.Items {
		fields = append(fields, shape(item, items[i])...)
	}
	made := &rows{f.rows.node, gather(fields)}
	f.settle(made)
	return made
}

// multiplies reports whether FLATTEN of a type may give other than one row.
func multiplies(t *types.Type) bool {
	return t.Kind == types.Array || t.Kind == types.Map || t.Kind == types.Any && !datum.IsLoose(t)
}

// shape opens the tuples of an item that is flattened, and applies its AS.
func shape(item syntax.Item, values []value) (fields []value) {
	for _, v := range values {
		if item.Flatten && datum.IsTuple(v.Type) {
			fields = append(fields, recordOf(v.Expr).all(v.name)...)
		} else {
			fields = append(fields, v)
		}
	}
	as := item.As
	if len(as) == 0 {
		return fields
	}
	if r := gather(fields); r.loose {
		fields = nil
		for i := range as {
			fields = append(fields, r.at(i))
		}
	} else if len(fields) == 1 && len(as) > 1 && datum.IsTuple(fields[0].Type) {
		return []value{{Expr: record{fields: shape(syntax.Item{Expr: item.Expr, Flatten: true, As: as}, fields)}.tuple(), name: fields[0].name}}
	} else if len(fields) != len(as) {
		item.Failf("this gives %d fields, and AS names %d", len(fields), len(as))
	}
	for i, field := range as {
		if fields[i].name = field.Name; field.Type != nil && !datum.Untyped(field.Type) {
			fields[i].Expr, fields[i].view = cast(item.Pos, fields[i].Expr, field.Type), nil
		}
	}
	return fields
}

// element is the frame of each tuple of a bag.
type element struct {
	*frame
	id int
}

func (f *frame) within(bag value) element {
	c := f.IDs.New("", bag.Type.Elem)
	return element{&frame{builder: f.builder, relation: f.relation, rows: f.rows, joined: f.joined, record: recordOf(c.Ref()), outer: f}, c.ID}
}

// nested translates an operator of a nested block.
func (f *frame) nested(op *syntax.Op) value {
	if op.Verb == "value" {
		return f.value(op.Expr)
	}
	var bags []value
	for _, in := range op.Inputs {
		bag := f.nested(in.Op)
		if bag.Type.Kind != types.Array {
			bag.Expr = want(in.Pos, bag.Expr, datum.Bag(datum.Loose))
		}
		bags = append(bags, bag)
	}
	bag, each := bags[0], f.within(bags[0])
	switch op.Verb {
	case "filter":
		return f.filterBag(bag, each, each.condition(op.Expr))
	case "distinct":
		return f.distinctBag(bag)
	case "order":
		return f.sortBag(bag, each, each.sortKeys(op.Order))
	case "limit":
		return f.limitBag(bag, want(op.Expr.Pos, f.value(op.Expr).Expr, datum.Long))
	case "cross":
		var fields []value
		for _, b := range bags {
			fields = append(fields, f.within(b).all(b.name)...)
		}
		return value{Expr: library.Cross(exprsOf(bags), gather(fields).tuple().Type)}
	}
	if op.Block != nil {
		op.Failf("a nested FOREACH cannot have a block of its own")
	}
	return f.nestedForeach(op, bag, each)
}

func (f *frame) nestedForeach(op *syntax.Op, bag value, each element) value {
	var fields []value
	var factors []*expr.Expr
	flattens := false
	for _, item := range op.Items {
		values := each.values(item.Expr)
		if len(values) == 1 && item.Flatten && multiplies(values[0].Type) {
			inner := value{Expr: library.AsBag(values[0].Expr)}
			tuple := f.within(inner)
			shaped := shape(item, []value{{Expr: tuple.tuple(), name: values[0].name}})
			flattens, fields = true, append(fields, shaped...)
			factors = append(factors, library.Map(inner.Expr, tuple.id, gather(shaped).tuple()))
			continue
		}
		shaped := shape(item, values)
		fields, factors = append(fields, shaped...), append(factors, library.BagOf(gather(shaped).tuple()))
	}
	if tuple := gather(fields).tuple(); flattens {
		return value{Expr: library.FlatMap(bag.Expr, each.id, library.Cross(factors, tuple.Type))}
	}
	return f.mapBag(bag, each, gather(fields).tuple())
}
