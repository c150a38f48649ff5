package hive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/engine"
	"github.com/p2pmr/p2pmr/api/query/hive/bind"
	"github.com/p2pmr/p2pmr/api/query/hive/ddl"
	"github.com/p2pmr/p2pmr/api/query/hive/show"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// run is one statement that is running.
type run struct {
	*Session
	ctx     context.Context
	results Results
	report  Report
	// watching is set by EXPLAIN, for which watched gathers what the statement reads.
	watching bool
	watched  []*catalog.Table
	// announced has the columns of a query, once its results have started.
	announced []types.Field
}

// maxPlans is how often a statement is planned, if its tables change each time before their files are listed.
const maxPlans = 20

func (r *run) execute(statement syntax.Statement) error {
	_, script := statement.(*syntax.Source) // whose statements have had their tries
	for plans := 1; ; plans++ {
		if err := r.attempt(statement); !errors.Is(err, engine.ErrChanged) || script || plans == maxPlans {
			return err
		}
	}
}

func (r *run) attempt(statement syntax.Statement) error {
	switch s := statement.(type) {
	case *syntax.Query:
		return r.query(s)
	case *syntax.Insert:
		return r.write(s)
	case *syntax.CreateTable:
		if s.Query != nil {
			return r.write(s)
		}
	case *syntax.Explain:
		return r.explain(s)
	case *syntax.Load:
		return r.load(s)
	case *syntax.Analyze:
		return r.analyze(s)
	case *syntax.Repair:
		return r.repair(s)
	case *syntax.Use:
		return s.Database.Wrap(r.Use(r.ctx, s.Database.Text))
	case *syntax.Show, *syntax.Describe:
		return r.inspect(s)
	case *syntax.Set:
		return r.set(s)
	case *syntax.Reset:
		r.reset(s.Names)
		return nil
	case *syntax.Resources:
		return r.manageResources(s)
	case *syntax.CreateFunction:
		return r.createFunction(s)
	case *syntax.CreateMacro:
		return r.createMacro(s)
	case *syntax.DropFunction:
		if s.Macro {
			delete(r.macros, s.Name.Name)
			return nil
		}
	case *syntax.Source:
		return r.source(s)
	case *syntax.Shell, *syntax.Dfs:
		return r.command(s)
	case *syntax.Reload: // functions are looked up anew by each statement
		return nil
	case *syntax.Quit:
		return ErrQuit
	}
	return r.change(func(tx *ddl.Txn) error { return r.define(tx, statement) })
}

// define runs a statement that is all one transaction.
func (r *run) define(tx *ddl.Txn, statement syntax.Statement) error {
	switch s := statement.(type) {
	case *syntax.CreateDatabase:
		return tx.CreateDatabase(s)
	case *syntax.AlterDatabase:
		return tx.AlterDatabase(s)
	case *syntax.DropDatabase:
		return tx.DestroyDatabase(s)
	case *syntax.CreateTable:
		t, _, err := tx.Define(s)
		if t == nil || err != nil {
			return err
		}
		return tx.Create(t)
	case *syntax.CreateView:
		return tx.CreateView(s)
	case *syntax.AlterTable:
		if s.Action == syntax.Concatenate {
			return errors.New("CONCATENATE is for ORC and RCFile, which are not supported; to merge small files, overwrite the table from itself")
		}
		return tx.Alter(s)
	case *syntax.DropTable:
		return tx.Drop(s)
	case *syntax.Truncate:
		return tx.Truncate(s)
	case *syntax.DropFunction:
		return dropFunction(tx, s)
	}
	return errors.New("this statement is not supported")
}

// change is update with the warnings kept.
func (r *run) change(do func(*ddl.Txn) error) error {
	warnings, err := r.update(r.ctx, func(tx *ddl.Txn) error {
		if r.watching {
			r.watch(tx)
		}
		return do(tx)
	})
	r.report.Warnings = append(r.report.Warnings, warnings...)
	return err
}

func (r *run) note(report engine.Report) {
	r.report.JobID, r.report.Warnings = report.JobID, append(r.report.Warnings, report.Warnings...)
}

// longestName is the most characters of a statement that name its job.
const longestName = 60

// statement returns what the engine is to run.
func (r *run) statement(tx *ddl.Txn, roots ...plan.Node) (engine.Statement, error) {
	for node := range plan.All(roots...) {
		if _, script := node.(*plan.Script); script && r.options.Remote {
			return engine.Statement{}, errors.New("TRANSFORM runs a command on the server's machines, which a remote session may not; use p2pmr sql")
		}
	}
	if err := r.bindSerdes(tx, roots); err != nil {
		return engine.Statement{}, err
	}
	words := strings.Join(strings.Fields(fmt.Sprintf("%.1000s", r.report.Text)), " ")
	name := cmp.Or(r.properties["hive.query.name"], r.properties["mapreduce.job.name"], r.properties["mapred.job.name"], words)
	planned := engine.Statement{Name: fmt.Sprintf("%.*s", longestName, name), Roots: roots, IDs: tx.Env.IDs, Settings: r.settings()}
	if read := tx.Read; len(read) > 0 {
		planned.Unchanged = func(now site.Txn) error {
			if same, err := read.Current(&catalog.Catalog{Stored: now}); same || err != nil {
				return err
			}
			return engine.ErrChanged
		}
	}
	return planned, nil
}

func (r *run) planQuery(q *syntax.Query) (statement engine.Statement, err error) {
	err = r.change(func(tx *ddl.Txn) error {
		root, err := bind.Query(tx.Env, q)
		if err == nil {
			statement, err = r.statement(tx, root)
		}
		return err
	})
	return statement, err
}

func (r *run) query(q *syntax.Query) error {
	statement, err := r.planQuery(q)
	if err != nil {
		return err
	}
	fields := ddl.Map(statement.Roots[0].Columns(), func(c plan.Column) types.Field { return types.Field{Name: c.Name, Type: c.Type} })
	if r.announced == nil {
		r.announced, err = fields, r.results.start(fields)
	} else if !reflect.DeepEqual(fields, r.announced) {
		err = errors.New("the columns of a table were altered while the query started; run it again")
	}
	if err != nil {
		return err
	}
	report, err := engine.Query(r.ctx, r.site, statement, r.results.give)
	r.note(report)
	return err
}

func (r *run) inspect(statement syntax.Statement) error {
	if s, ok := statement.(*syntax.Show); ok && s.What == "conf" {
		value, known := defaults()[*s.Pattern]
		if !known {
			return fmt.Errorf("%s is not a property that has an effect here; SET -v lists those", *s.Pattern)
		}
		return r.results.table(&show.Result{Columns: []string{"default", "type", "desc"}, Rows: [][]string{{value, "STRING", ""}}})
	}
	var result *show.Result
	err := r.change(func(tx *ddl.Txn) (err error) {
		inspector := show.Inspector{Txn: tx, Macros: slices.Collect(maps.Keys(r.macros))}
		if s, ok := statement.(*syntax.Show); ok {
			result, err = inspector.Show(s)
		} else if s, ok := statement.(*syntax.Describe); ok {
			result, err = inspector.Describe(s)
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.results.table(result)
}
