// Package hive runs HiveQL.
package hive

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/engine"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/foreign"
	"github.com/p2pmr/p2pmr/api/query/hive/bind"
	"github.com/p2pmr/p2pmr/api/query/hive/ddl"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// ErrQuit is what Execute returns at QUIT or EXIT.
var ErrQuit = errors.New("quit")

// Options are the surroundings of a session. All may be left out.
type Options struct {
	// Settings are those that SET starts from, and RESET goes back to.
	engine.Settings
	User string
	// Remote means that the user is not at this machine, so that statements may not use its disk, environment or shell.
	Remote bool
	// Shell runs !COMMAND, and DFS the arguments of dfs. A remote session calls neither.
	Shell func(ctx context.Context, command string, stdout io.Writer) error
	DFS   func(ctx context.Context, args []string, stdout io.Writer) error
}

// Results is told what statements give. Any of its functions may be nil, and an error from one stops the script.
type Results struct {
	// Columns starts the result of a statement that has one, even of no rows.
	Columns func([]types.Field) error
	Rows    vec.Sink
	// Done ends a statement that has succeeded.
	Done func(Report) error
}

// Report is what there is to say of a statement besides its rows.
type Report struct {
	// Text is the statement as it was written.
	Text string
	engine.Report
}

// Session is one user's database, settings and temporary tables. It runs one call at a time.
type Session struct {
	site     site.Site
	options  Options
	database string
	// properties has what SET has set, but for hivevar: variables.
	properties, variables map[string]string
	resources             resources
	programs              foreign.Library
	temporary             catalog.Memory
	macros                map[string]*syntax.CreateMacro
	// sourcing is how many SOURCE statements are running.
	sourcing int
}

// NewSession returns a session in the default database. The caller closes it.
func NewSession(where site.Site, options Options) *Session {
	options.User = cmp.Or(options.User, os.Getenv("USER"), "hive")
	return &Session{
		site: where, options: options, database: catalog.Default, properties: map[string]string{}, variables: map[string]string{},
		temporary: catalog.Memory{}, macros: map[string]*syntax.CreateMacro{}, programs: foreign.Library{Scratch: options.Scratch},
	}
}

// Close drops the session's temporary tables, and the copies of its resources.
func (s *Session) Close(ctx context.Context) error {
	if len(s.temporary) == 0 {
		return errors.Join(s.resources.close(), s.programs.Close())
	}
	_, err := s.update(context.WithoutCancel(ctx), func(tx *ddl.Txn) error {
		tables, err := tx.TemporaryTables()
		for i := 0; i < len(tables) && err == nil; i++ {
			err = tx.Destroy(tables[i], true)
		}
		return err
	})
	return errors.Join(err, s.resources.close(), s.programs.Close())
}

// Execute runs the statements of a script in turn, up to the first that fails.
func (s *Session) Execute(ctx context.Context, text string, results Results) error {
	return s.ExecuteScript(ctx, &source.Text{Content: text}, results)
}

// ExecuteScript is Execute for a text whose name errors are to give.
func (s *Session) ExecuteScript(ctx context.Context, text *source.Text, results Results) error {
	for _, piece := range syntax.Split(text) {
		statement, err := syntax.Parse(piece, s.variable())
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
		s.programs.Forget()
		r := &run{Session: s, ctx: ctx, results: results, report: Report{Text: piece.String()}}
		if err := r.execute(statement); errors.Is(err, ErrQuit) || err != nil && ctx.Err() != nil {
			return err
		} else if err != nil {
			return statement.Place().Wrap(err)
		}
		if results.Done != nil {
			if err := results.Done(r.report); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Session) paths() ddl.Paths { return ddl.Paths{Site: s.site, Remote: s.options.Remote} }

// sweepLimit is how many records of dropped tables one transaction deletes.
const sweepLimit = 2000

// update runs a transaction, which may only read, and returns its warnings.
func (s *Session) update(ctx context.Context, change func(*ddl.Txn) error) ([]string, error) {
	var tx *ddl.Txn
	err := s.site.Update(ctx, func(files site.Txn) error {
		tx = &ddl.Txn{
			Catalog: &catalog.Catalog{Stored: files, Temporary: maps.Clone(s.temporary), Warehouse: s.site.Warehouse()},
			Paths:   s.paths(), Context: ctx, Files: files, Now: time.Now().Unix(),
		}
		tx.Env = s.env(tx)
		if err := tx.KeepTemporary(); err != nil {
			return err
		}
		return change(tx)
	})
	if err != nil {
		return nil, err
	}
	s.temporary = tx.Temporary
	var failed error
	for _, change := range tx.Afterwards {
		failed = errors.Join(failed, change())
	}
	for more := tx.Littered; more && err == nil; { // what an error leaves is out of sight, and goes with the next sweep
		_, err = s.update(ctx, func(tx *ddl.Txn) (err error) { more, err = tx.Sweep(sweepLimit); return err })
	}
	return tx.Warnings, failed
}

// env returns what the queries of a transaction are translated in.
func (s *Session) env(tx *ddl.Txn) *bind.Env {
	zone, _ := time.LoadLocation(s.settings().Zone) // SET has checked it
	return &bind.Env{
		IDs: &plan.IDs{}, Database: s.database, User: s.options.User, Relation: tx.Relation, RowFormat: ddl.RowFormat,
		Setting:  func(name string) string { return strings.ToLower(s.properties[name]) },
		Macro:    func(name string) *syntax.CreateMacro { return s.macros[name] },
		Function: func(database, name string) (bind.Function, error) { return s.function(tx, database, name) },
		Bytes: func(r *bind.Relation) (sum int64, err error) {
			for i := 0; i < len(r.Parts) && err == nil; i++ {
				var bytes int64
				_, bytes, err = s.measure(tx.Context, &r.Parts[i])
				sum += bytes
			}
			return sum, err
		},
		Constants: &expr.Env{
			Context: tx.Context, Now: time.Now(), Zone: cmp.Or(zone, time.UTC), Memory: engine.DefaultMemory / 4,
			Warn: func(string, int64, string) {}, Defer: func(func() error) {},
		},
	}
}

// measure counts the files of a part, and their bytes.
func (s *Session) measure(ctx context.Context, part *storage.Part) (count int, bytes int64, _ error) {
	files, err := storage.List(ctx, s.site.Files(), part, nil)
	for _, file := range files {
		bytes += file.Size
	}
	return len(files), bytes, err
}
