package bind

import (
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/source"
)

// maxWork bounds the expressions and columns of a statement, which macros and views could double at each level.
const maxWork = source.MaxBytes

// Query returns the plan of a query. Its columns have the names of the result.
func Query(env *Env, q *syntax.Query) (plan.Node, error) {
	return guarded(env, func(b *binder) plan.Node { return b.query(q, b.top(), nil) })
}

// Insert returns the plan of each branch's query. They share what they have in common.
func Insert(env *Env, s *syntax.Insert) ([]plan.Node, error) {
	return guarded(env, func(b *binder) []plan.Node { return b.insert(s) })
}

// Expr translates an expression that reads only the given columns.
func Expr(env *Env, e *syntax.Expr, columns []plan.Column) (*expr.Expr, error) {
	return guarded(env, func(b *binder) *expr.Expr {
		return b.newBlock(b.top(), relation{columns: visible("", columns)}).expr(e, rules{clause: "this expression", noSubqueries: true})
	})
}

// CheckMacro says what is wrong with the definition of a macro.
func CheckMacro(env *Env, m *syntax.CreateMacro) error {
	var columns []plan.Column
	seen := map[string]bool{}
	for _, p := range m.Parameters {
		if seen[p.Name] {
			return p.Errorf("the macro has two parameters named %s", p.Name)
		}
		seen[p.Name], columns = true, append(columns, env.IDs.New(p.Name, p.Type))
	}
	_, err := Expr(env, m.Body, columns)
	return err
}

// Special returns the names of the functions that only the translation knows.
func Special() []string {
	return []string{
		"cume_dist", "current_database", "current_schema", "current_user", "dense_rank", "first_value", "grouping", "lag", "last_value",
		"lead", "logged_in_user", "ntile", "percent_rank", "rank", "row_number",
	}
}

// binder translates one statement.
type binder struct {
	*Env
	depth, macros, work int
	// shapes has those of the calls that were made. An argument counts as often as it is used.
	shapes map[*expr.Expr]shape
	// branch is that of an INSERT whose VALUES come next.
	branch *syntax.Branch
}

func guarded[T any](env *Env, translate func(*binder) T) (result T, err error) {
	defer source.Catch(&err)
	return translate(&binder{Env: env, shapes: map[*expr.Expr]shape{}}), nil
}

// enter counts a level of queries, until leave.
func (b *binder) enter(at syntax.At) {
	if b.depth++; b.depth > source.MaxDepth {
		at.Failf("queries and views nest more than %d deep; does one use itself?", source.MaxDepth)
	}
}

func (b *binder) leave() { b.depth-- }

func (b *binder) spend(at syntax.At, work int) {
	if b.work += work; b.work > maxWork {
		at.Failf("with its views and macros written out, the statement has more than %d parts; split it up", maxWork)
	}
}

func (b *binder) setting(name, otherwise string) string {
	if b.Setting != nil {
		if value := b.Setting(name); value != "" {
			return strings.ToLower(value)
		}
	}
	return otherwise
}

func (b *binder) enabled(name string) bool { return b.setting(name, "false") == "true" }

func (b *binder) disabled(name string) bool { return b.setting(name, "true") == "false" }

func (b *binder) top() surroundings { return surroundings{database: b.Database} }

func (b *binder) insert(s *syntax.Insert) (roots []plan.Node) {
	around := b.top().with(s.With)
	if s.From == nil {
		branch := s.Branches[0]
		if branch.Query.Values != nil {
			b.branch = branch
		}
		return []plan.Node{b.query(branch.Query, around, nil)}
	}
	from := b.from(s.From, around, nil)
	if len(s.Branches) == 1 {
		return []plan.Node{b.query(s.Branches[0].Query, around, &from)}
	}
	shared := &plan.Shared{In: from.node}
	for _, branch := range s.Branches {
		use, own := b.use(shared), relation{}
		renamed := map[int]plan.Column{}
		for i, c := range shared.In.Columns() {
			renamed[c.ID] = use.Out[i]
		}
		for _, c := range from.columns {
			c.ID = renamed[c.ID].ID
			own.columns = append(own.columns, c)
		}
		own.node = use
		roots = append(roots, b.query(branch.Query, around, &own))
	}
	return roots
}

func (b *binder) use(shared *plan.Shared) *plan.Use {
	return &plan.Use{Leaf: plan.Leaf{Out: b.IDs.Like(shared.In.Columns())}, Of: shared}
}
