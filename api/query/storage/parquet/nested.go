package parquet

import (
	"github.com/parquet-go/parquet-go/deprecated"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/p2pmr/p2pmr/api/query/storage/text"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// maxItems bounds the items of all arrays and maps in a block of one column.
const maxItems = 1 << 24

// cursor goes through the entries of a leaf within a nested column.
type cursor struct {
	*chunk
	loaded *vec.Vector
	at     int
	bad    func(row int32, text string)
}

// more makes an entry current, if one is left.
func (c *cursor) more() (bool, error) {
	if c.at < c.count {
		return true, nil
	} else if err := c.nextPage(); err != nil || c.left == 0 {
		return false, err
	}
	c.take(min(c.left, vec.Size))
	c.loaded.Reset(c.count)
	c.at, c.reps = 0, vec.Sized(c.reps, c.count)
	if err := c.load(vec.All(c.count), c.loaded, c.bad); err != nil {
		return false, err
	} else if c.element.rep > 0 && !c.repRuns.read(c.reps) {
		return false, c.damaged("a page is cut short")
	}
	return true, nil
}

// level returns the definition level of an entry that has to be there.
func (c *cursor) level() (int32, error) {
	switch ok, err := c.more(); {
	case err != nil:
		return 0, err
	case !ok:
		return 0, c.damaged("it has too few values")
	case len(c.defs) == 0:
		return c.element.def, nil
	}
	return c.defs[c.at], nil
}

// node assembles the values of a type from the entries of its leaves.
type node struct {
	kind types.Kind
	// def is the level from which it is not NULL. items is the element that an array or map repeats.
	def   int32
	items *element
	// parts has nil for what the file lacks.
	parts  []*node
	leaves []*cursor
}

// plan returns nil if the file has nothing of the type. inner says that e's repetition is the parent's.
func (r *Reader) plan(e *element, t *types.Type, inner bool, column int) (*node, error) {
	if e == nil || t.Kind == types.Void {
		return nil, nil
	}
	n, repeated := &node{kind: t.Kind, def: e.def}, e.repeated() && !inner
	wraps := len(e.children) == 1 && e.children[0].repeated()
	var err error
	add := func(e *element, t *types.Type, inner bool) {
		var part *node
		if err == nil {
			part, err = r.plan(e, t, inner, column)
		}
		if n.parts = append(n.parts, part); part != nil {
			n.leaves = append(n.leaves, part.leaves...)
		}
	}
	switch {
	case t.Kind == types.Array && repeated:
		n.def, n.items = e.def-1, e
		add(e, t.Elem, true)
	case t.Kind == types.Array && wraps:
		n.items = e.children[0]
		if isElement(n.items, e.Name, t.Elem) {
			add(n.items, t.Elem, true)
		} else {
			add(n.items.children[0], t.Elem, false)
		}
	case t.Kind == types.Map && !repeated && wraps && len(e.children[0].children) > 0:
		n.items = e.children[0]
		add(n.items.children[0], t.Key, false)
		if len(n.items.children) > 1 {
			add(n.items.children[1], t.Elem, false)
		} else {
			add(nil, t.Elem, false)
		}
	case t.Kind == types.Struct && !repeated && !e.leaf() && !isCollection(e):
		for _, f := range t.Fields {
			add(e.child(f.Name), f.Type, false)
		}
	case !t.Kind.Nested() && !repeated && e.leaf():
		c, err := r.newChunk(e, t, column)
		bad := func(_ int32, text string) { r.config.Bad(0, column, text) }
		n.leaves = []*cursor{{chunk: c, loaded: vec.New(t, 0), bad: bad}}
		return n, err
	default:
		return nil, r.mismatch(column, e.Name+" has another structure")
	}
	if err != nil || len(n.leaves) == 0 {
		return nil, err
	}
	return n, nil
}

func isCollection(e *element) bool {
	switch e.LogicalType.Value.(type) {
	case *meta.ListType, *meta.MapType:
		return true
	}
	return e.converted(deprecated.List) || e.converted(deprecated.Map)
}

// isElement reports whether the repeated field of a list is the element itself, as older writers have it.
func isElement(items *element, list string, elem *types.Type) bool {
	if len(items.children) != 1 {
		return true
	}
	return elem.Kind.Nested() && (items.children[0].repeated() || items.Name == "array" || items.Name == list+"_tuple")
}

// pass moves each leaf past the one entry that stands for a NULL or empty value.
func (n *node) pass() error {
	for _, leaf := range n.leaves {
		if _, err := leaf.level(); err != nil {
			return err
		}
		leaf.at++
	}
	return nil
}

// read assembles the next value. budget is how many more items may be made.
func (n *node) read(budget *int) (_ types.Value, err error) {
	if n == nil {
		return nil, nil
	}
	first := n.leaves[0]
	def, err := first.level()
	switch {
	case err != nil:
		return nil, err
	case def < n.def:
		return nil, n.pass()
	case n.parts == nil:
		first.at++
		return first.loaded.Value(first.at - 1), nil
	case n.kind == types.Struct:
		tuple := make(types.Tuple, len(n.parts))
		for i := 0; i < len(tuple) && err == nil; i++ {
			tuple[i], err = n.parts[i].read(budget)
		}
		return tuple, err
	}
	list, entries, more := types.List{}, text.MapBuilder{}, def >= n.items.def
	if !more {
		err = n.pass()
	}
	for more && err == nil {
		var item, value types.Value
		if *budget--; *budget < 0 {
			return nil, first.file.problem("has more than %d items in %d rows of column %s; spread them over more rows", maxItems, nestedRows, first.element.Name)
		} else if item, err = n.parts[0].read(budget); n.kind == types.Array {
			list = append(list, item)
		} else if err == nil {
			value, err = n.parts[1].read(budget)
			entries.Add(item, value)
		}
		if err == nil {
			more, err = first.more()
			more = more && first.reps[first.at] >= n.items.rep
		}
	}
	if n.kind == types.Map {
		return entries.Entries, err
	}
	return list, err
}
