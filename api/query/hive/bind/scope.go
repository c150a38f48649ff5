package bind

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/source"
)

// column is one that a name can mean.
type column struct {
	plan.Column
	database, table string
	// virtual keeps it out of any *, and merged (by USING) out of all that does not name its table.
	virtual, merged bool
}

// relation is what a part of FROM gives. Its node may have more columns than can be named.
type relation struct {
	node    plan.Node
	columns []column
}

func visible(table string, columns []plan.Column) []column {
	all := make([]column, len(columns))
	for i, c := range columns {
		all[i] = column{Column: c, table: table}
	}
	return all
}

// surroundings are what a query sees outside itself.
type surroundings struct {
	database string
	common   *commonTables
	// outer, of a subquery, is the block whose columns it may read, under the rules of the clause that it stands in.
	outer      *block
	outerRules rules
}

// block is one SELECT, or one ON, while it is translated.
//
// Its expressions are all first made over the columns of FROM. Aggregates, windows and subqueries
// stand in them as columns that no node gives yet. Then ready adds the nodes that an expression needs.
type block struct {
	*binder
	surroundings
	relation
	byName  map[string][]int
	items   []item
	aliases map[string][]int
	windows map[string]*syntax.Window
	group   grouping
	// waiting has, for the ID of such a column, the *plan.Join or *plan.Window that is to give it.
	waiting map[int]plan.Node
	// places has where each column was last named, for errors that are found later.
	places map[int]syntax.At
}

// item is an entry of the select list.
type item struct {
	out  plan.Column
	expr *expr.Expr
}

// aliasRule says how the aliases of the select list count as names.
type aliasRule uint8

const (
	noAliases aliasRule = iota
	// aliasesLast uses one if no column has the name, or if that column is lost to GROUP BY.
	aliasesLast
	// aliasesWithin uses one only if no column has the name.
	aliasesWithin
	// aliasesFirst prefers one, and reads the result's column.
	aliasesFirst
)

// rules say what an expression may have.
type rules struct {
	clause                            string
	aliases                           aliasRule
	aggregates, windows, noSubqueries bool
	// over is the window in whose argument the expression stands.
	over *syntax.Window
	// parameters, in a macro, are all that can be named.
	parameters map[string]*expr.Expr
}

// below returns the rules of a part that is computed before the select list is.
func (r rules) below() rules {
	if r.aliases == aliasesFirst {
		r.aliases = aliasesLast
	}
	return r
}

func (b *binder) newBlock(around surroundings, from relation) *block {
	return &block{binder: b, surroundings: around, relation: from, aliases: map[string][]int{}, waiting: map[int]plan.Node{}, places: map[int]syntax.At{}}
}

// find returns the block's column of a name, or nil. table and database may be empty.
func (k *block) find(at syntax.At, database, table, name string) *column {
	if k.byName == nil {
		k.byName = make(map[string][]int, len(k.columns))
		for i, c := range k.columns {
			k.byName[c.Name] = append(k.byName[c.Name], i)
		}
	}
	var found *column
	for _, i := range k.byName[name] {
		c := &k.columns[i]
		if table == "" && c.merged || table != "" && c.table != table || database != "" && c.database != database {
			continue
		} else if found != nil && found.table != c.table && found.table != "" && c.table != "" {
			at.Failf("the column %s is ambiguous; write %s.%[1]s or %[3]s.%[1]s", name, found.table, c.table)
		} else if found != nil {
			at.Failf("the column %s is ambiguous; give each of that name an alias of its own", name)
		}
		found = c
	}
	if found != nil {
		k.places[found.ID] = at
	}
	return found
}

func (k *block) alias(e *syntax.Expr) *item {
	var found *item
	for _, i := range k.aliases[e.Text] {
		if found == nil {
			found = &k.items[i]
		} else if !found.expr.Equals(k.items[i].expr) {
			e.Failf("%s is ambiguous: the select list has it twice", e.Text)
		}
	}
	return found
}

// own returns what a name, which may have its table and database before it, means in this block, or nil.
func (k *block) own(e *syntax.Expr, r rules) *expr.Expr {
	if e.Kind == syntax.Field {
		var c *column
		if of := e.Args[0]; of.Kind == syntax.Ident {
			c = k.find(e.At, "", of.Text, e.Text)
		} else if of.Kind == syntax.Field && of.Args[0].Kind == syntax.Ident {
			c = k.find(e.At, of.Args[0].Text, of.Text, e.Text)
		}
		if c == nil {
			return nil
		}
		return c.Ref()
	}
	if r.aliases == aliasesFirst {
		if it := k.alias(e); it != nil {
			return it.out.Ref()
		}
	}
	if same := k.aliases[e.Text]; r.aliases != noAliases && len(same) == 1 && len(k.byName[e.Text]) > 1 {
		return k.items[same[0]].expr
	}
	c := k.find(e.At, "", "", e.Text)
	if c == nil && r.aliases != noAliases || c != nil && r.aliases == aliasesLast && k.group.loses(c.ID) {
		if it := k.alias(e); it != nil {
			return it.expr
		}
	}
	if c != nil {
		return c.Ref()
	} else if e.Text == "grouping__id" && r.aggregates {
		return k.groupingID()
	}
	return nil
}

// lookUp tries own in this block, and then in those around it.
func (k *block) lookUp(e *syntax.Expr, r rules) *expr.Expr {
	if r.parameters != nil {
		if e.Kind == syntax.Ident {
			return r.parameters[e.Text]
		}
		return nil
	}
	for in := k; in != nil; in, r = in.outer, in.outerRules {
		if found := in.own(e, r); found != nil {
			return found
		} else if e.Kind == syntax.Field && e.Args[0].Kind == syntax.Ident && len(in.byName[e.Args[0].Text]) > 0 &&
			in.columns[in.byName[e.Args[0].Text][0]].Type.Kind.Nested() {
			return nil // a field of that column
		}
	}
	return nil
}

func (k *block) name(e *syntax.Expr, r rules) *expr.Expr {
	if found := k.lookUp(e, r); found != nil {
		return found
	}
	if e.Kind == syntax.Ident {
		if e.Text == "current_user" {
			return text(k.User)
		} else if r.aliases == noAliases && k.alias(e) != nil {
			e.Failf("%s cannot use the alias %s; repeat its expression", r.clause, e.Text)
		}
		e.Failf("there is no column named %s%s", e.Text, source.Suggest(e.Text, k.columnNames("", r)))
	}
	of := e.Args[0]
	if of.Kind == syntax.Ident && r.parameters == nil {
		if names := k.columnNames(of.Text, r); names != nil {
			if found := k.lookUp(of, r); found == nil || !found.Type.Kind.Nested() {
				e.Failf("%s has no column named %s%s", of.Text, e.Text, source.Suggest(e.Text, names))
			}
		} else if k.lookUp(of, r) == nil {
			of.Failf("there is no table or column named %s%s", of.Text, source.Suggest(of.Text, append(k.tableNames(), k.columnNames("", r)...)))
		}
	}
	return k.call(e.At, "field", k.expr(of, r), text(e.Text))
}

// columnNames returns those of a table, or all if that is empty.
func (k *block) columnNames(table string, r rules) (names []string) {
	for in := k; in != nil; in = in.outer {
		for _, c := range in.columns {
			if !c.virtual && (table == "" || c.table == table) {
				names = append(names, c.Name)
			}
		}
	}
	if table == "" && r.aliases != noAliases {
		for _, it := range k.items {
			names = append(names, it.out.Name)
		}
	}
	return names
}

func (k *block) tableNames() (names []string) {
	for _, c := range k.columns {
		if c.table != "" {
			names = append(names, c.table)
		}
	}
	return slices.Compact(names)
}

// star returns the columns of * or of table.*.
func (k *block) star(at syntax.At, table string) (all []plan.Column) {
	for _, c := range k.columns {
		if !c.virtual && (table == "" && !c.merged || table != "" && c.table == table) {
			all, k.places[c.ID] = append(all, c.Column), at
		}
	}
	if k.spend(at, len(k.columns)); all == nil && table == "" {
		at.Failf("* needs a table in FROM")
	} else if all == nil {
		at.Failf("there is no table named %s in FROM%s", table, source.Suggest(table, k.tableNames()))
	}
	return all
}
