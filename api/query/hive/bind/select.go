package bind

import (
	"fmt"
	"strconv"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/funcs/java"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// query translates one. from, if not nil, is the FROM of the INSERT that it is a branch of.
func (b *binder) query(q *syntax.Query, around surroundings, from *relation) plan.Node {
	b.enter(q.At)
	defer b.leave()
	around = around.with(q.With)
	switch {
	case q.Select != nil:
		return b.selection(q, around, from)
	case q.Set != nil:
		return b.arrange(b.setOp(q.Set, around), q, around)
	case q.Values != nil:
		return b.arrange(b.values(q.Values, around), q, around)
	}
	return b.arrange(b.query(q.Inner, around, nil), q, around)
}

// oneRow is what a query without FROM reads.
func oneRow() relation { return relation{node: &plan.Values{Rows: [][]types.Value{{}}}} }

func (b *binder) selection(q *syntax.Query, around surroundings, given *relation) plan.Node {
	s, from := q.Select, oneRow()
	if given != nil {
		from = *given
	} else if s.From != nil {
		from = b.from(s.From, around, s.Broadcast)
	}
	for _, l := range s.Laterals {
		from = b.lateral(l, from, around)
	}
	k := b.newBlock(around, from)
	k.windows = s.Windows
	k.filter(k.condition(s.Where, rules{clause: "WHERE"}))
	k.groupBy(s)
	generator := k.selectList(s)
	having := k.condition(s.Having, rules{clause: "HAVING", aliases: aliasesLast, aggregates: true})
	qualify := k.condition(s.Qualify, rules{clause: "QUALIFY", aliases: aliasesLast, aggregates: true, windows: true})
	var order arrangement
	if generator == nil && s.Transform == nil {
		order = k.arrangement(q)
	}
	k.makeGroups(s.At)
	k.filter(having)
	if qualify != nil { // the windows of the select list must see the rows that it drops
		for _, it := range k.items {
			k.ready(it.expr)
		}
		for _, e := range order.exprs() {
			k.ready(*e)
		}
		k.ready(generator)
		k.filter(qualify)
	}
	var node plan.Node
	switch {
	case generator != nil:
		made := k.generate(s.Items[0].Expr.At, generator, false, s.Items[0].Aliases)
		node = project(k.node, made, plan.Refs(made))
	case s.Transform != nil:
		node = b.transform(s.Transform, k.result(q, order, false))
	default:
		return limited(k.result(q, order, s.Distinct), q.Limit)
	}
	if s.Distinct {
		node = distinct(node)
	}
	return b.arrange(node, q, around)
}

// selectList sets the block's items or, if the list is a table function, returns its call.
func (k *block) selectList(s *syntax.Select) *expr.Expr {
	r := rules{clause: "the select list", aggregates: true, windows: true}
	windows := 0
	for _, it := range s.Items {
		e := it.Expr
		if columns := k.manyColumns(e); columns != nil {
			if it.Aliases != nil {
				it.Aliases[0].Failf("a pattern of columns cannot have an alias")
			}
			for _, c := range columns {
				k.addItem(c.Name, c.Ref())
			}
			continue
		}
		var bound *expr.Expr
		if e.Kind != syntax.Call || len(s.Items) > 1 || s.Transform != nil {
			bound = k.expr(e, r)
		} else if bound = k.functionOrGenerator(e, r); isGenerator(bound) {
			return bound
		}
		name := "_c" + strconv.Itoa(len(k.items))
		switch {
		case len(it.Aliases) > 1:
			it.Aliases[1].Failf("only a table function takes several aliases")
		case it.Aliases != nil:
			name = it.Aliases[0].Text
		case e.Kind == syntax.Ident || e.Kind == syntax.Field:
			name = e.Text
		case e.Clauses != nil && e.Over != nil:
			name = fmt.Sprintf("%s_window_%d", e.Text, windows)
		}
		if e.Clauses != nil && e.Over != nil {
			windows++
		}
		k.addItem(name, bound)
	}
	return nil
}

func (k *block) addItem(name string, e *expr.Expr) {
	k.aliases[name] = append(k.aliases[name], len(k.items))
	k.items = append(k.items, item{k.IDs.New(name, e.Type), e})
}

// manyColumns returns those of a * or of a pattern in backquotes, and nil for any other expression.
func (k *block) manyColumns(e *syntax.Expr) (columns []plan.Column) {
	if e.Kind == syntax.Star {
		return k.star(e.At, e.Text)
	} else if e.Quoted == "" || k.setting("hive.support.quoted.identifiers", "column") != "none" || k.lookUp(e, rules{}) != nil {
		return nil
	}
	table := ""
	if e.Kind == syntax.Field {
		if table = e.Args[0].Text; e.Args[0].Kind != syntax.Ident || k.columnNames(table, rules{}) == nil {
			return nil
		}
	}
	pattern, err := java.Compile("(?i)" + e.Quoted)
	e.Check(err)
	for _, c := range k.star(e.At, table) {
		matches, err := pattern.Matches(c.Name)
		if e.Check(err); matches {
			columns = append(columns, c)
		}
	}
	if columns == nil {
		e.Failf("no column matches the pattern %s", e.Quoted)
	}
	return columns
}
