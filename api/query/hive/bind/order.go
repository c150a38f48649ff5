package bind

import (
	"slices"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
)

// arrangement is the ORDER, SORT and DISTRIBUTE BY of a query.
type arrangement struct {
	keys  []plan.SortKey
	by    []*expr.Expr
	local bool
}

func (a arrangement) exprs() (all []**expr.Expr) {
	for i := range a.keys {
		all = append(all, &a.keys[i].Expr)
	}
	for i := range a.by {
		all = append(all, &a.by[i])
	}
	return all
}

func isPosition(e *syntax.Expr) bool {
	return e.Kind == syntax.Number && strings.Trim(e.Text, "0123456789") == ""
}

// position returns the item that a number means, counted from 0.
func position(e *syntax.Expr, items int) int {
	n, err := strconv.Atoi(e.Text)
	if err != nil || n < 1 || n > items {
		e.Failf("there is no column %s: the select list has %d", e.Text, items)
	}
	return n - 1
}

func (b *binder) sortKeys(orders []syntax.Order, bind func(*syntax.Expr) *expr.Expr) (keys []plan.SortKey) {
	nullsLargest := !b.disabled("hive.default.nulls.last")
	for _, o := range orders {
		keys = append(keys, plan.SortKey{Expr: bind(o.Expr), Descending: o.Descending, NullsFirst: o.Nulls == "first" || o.Nulls == "" && o.Descending == nullsLargest})
	}
	return keys
}

func (k *block) arrangement(q *syntax.Query) arrangement {
	r := rules{clause: "an order", aliases: aliasesFirst, aggregates: true, windows: true}
	positions := !k.disabled("hive.orderby.position.alias") || k.enabled("hive.groupby.orderby.position.alias")
	keys := k.sortKeys(slices.Concat(q.OrderBy, q.SortBy), func(e *syntax.Expr) *expr.Expr {
		if positions && isPosition(e) {
			return k.items[position(e, len(k.items))].out.Ref()
		}
		return k.expr(e, r)
	})
	// With a limit, Hive sorts what the tasks give once more.
	return arrangement{keys: keys, by: k.exprs(q.DistributeBy, r), local: q.OrderBy == nil && q.Limit == nil}
}

// result computes the select list, and arranges its rows. Other columns that the arrangement reads go along until then.
func (k *block) result(q *syntax.Query, a arrangement, onlyDistinct bool) plan.Node {
	var out []plan.Column
	var exprs []*expr.Expr
	var selected substitutes
	have := map[int]bool{}
	for _, it := range k.items {
		e := k.ready(it.expr)
		if out, exprs, have[it.out.ID] = append(out, it.out), append(exprs, e), true; len(a.keys)+len(a.by) > 0 {
			selected.add(k.binder, e, it.out)
		}
	}
	for _, e := range a.exprs() {
		*e = selected.apply(k.binder, k.ready(*e), func(left *expr.Expr) {
			if have[left.ID] {
				return
			} else if onlyDistinct {
				q.Failf("with SELECT DISTINCT, an order can use only what is selected")
			}
			out, exprs, have[left.ID] = append(out, plan.Column{ID: left.ID, Name: k.nameOf(left.ID), Type: left.Type}), append(exprs, left), true
		})
	}
	var node plan.Node = project(k.node, out, exprs)
	if onlyDistinct {
		node = distinct(node)
	}
	if a.by != nil {
		node = &plan.Distribute{Unary: plan.Unary{In: node}, By: a.by}
	}
	if a.keys != nil {
		node = &plan.Sort{Unary: plan.Unary{In: node}, Keys: a.keys, Local: a.local}
	}
	if shown := slices.Clone(out[:len(k.items)]); len(shown) < len(out) {
		node = project(node, shown, plan.Refs(shown))
	}
	return node
}

func (k *block) nameOf(id int) string {
	columns := k.node.Columns()
	if i := slices.IndexFunc(columns, func(c plan.Column) bool { return c.ID == id }); i >= 0 {
		return columns[i].Name
	}
	return "key"
}

// arrange applies the order and limit of a query to a node that has only the result's columns.
func (b *binder) arrange(node plan.Node, q *syntax.Query, around surroundings) plan.Node {
	if q.OrderBy != nil || q.SortBy != nil || q.DistributeBy != nil {
		k := b.newBlock(around, relation{node, visible("", node.Columns())})
		for _, c := range k.columns {
			k.addItem(c.Name, c.Ref())
		}
		// A name may still have the table that the first SELECT took it from.
		first := q
		for first.Set != nil {
			first = first.Set.Queries[0]
		}
		if first.Select != nil && len(first.Select.Items) == len(k.columns) {
			for i, it := range first.Select.Items {
				if it.Expr.Kind == syntax.Field && it.Expr.Args[0].Kind == syntax.Ident {
					k.columns[i].table = it.Expr.Args[0].Text
				}
			}
		}
		a := k.arrangement(q)
		if k.group.aggs != nil {
			q.Failf("the order of this query cannot have an aggregate; select it, and order by its alias")
		}
		node = k.result(q, a, false)
	}
	return limited(node, q.Limit)
}

func limited(node plan.Node, l *syntax.Limit) plan.Node {
	if l == nil {
		return node
	}
	return &plan.Limit{Unary: plan.Unary{In: node}, Offset: l.Offset, Count: l.Count}
}
