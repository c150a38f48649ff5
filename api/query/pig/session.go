// Package pig runs scripts of Pig Latin on the query engine.
package pig

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/engine"
	"github.com/p2pmr/p2pmr/api/query/pig/own"
	"github.com/p2pmr/p2pmr/api/query/pig/syntax"
	"github.com/p2pmr/p2pmr/api/query/pig/translate"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/query/source"
)

// Limits on what one script may lead to.
const (
	maxNesting    = 50
	maxExpansions = 10_000
)

// ErrQuit is what Run returns when the script says quit.
var ErrQuit = errors.New("quit")

// Options say how a session runs.
type Options struct {
	Settings engine.Settings
	// Stdout gets results, and Stderr warnings.
	Stdout, Stderr io.Writer
	// Params are NAME=VALUE. They win over the lines of ParamFiles, which are on this machine.
	Params, ParamFiles []string
	// Interactive runs each STORE at once. Otherwise those of a script wait, to share their work.
	Interactive bool
	// FS runs the command fs. dir is the working folder, which is empty until cd has set it.
	FS func(ctx context.Context, dir string, args []string) error
}

// Session keeps aliases, macros and settings from one text to the next. It is for one goroutine.
type Session struct {
	site      site.Site
	options   Options
	scope     *translate.Scope
	functions *own.Functions
	params    *syntax.Parameters
	macros    map[string]*syntax.Macro
	// uses counts the expansions of each macro, and expansions those of all within one Run.
	uses       map[string]int
	expansions int
	// within has the macros and files that are being run.
	within []string

	dir, name string
	// codec is that of what is stored while compress is set.
	codec    string
	compress bool
	pending  []translate.Output
	checking bool
	// fetched has the temporary folders of CACHE.
	fetched []string
}

// NewSession returns a session with no aliases. The caller closes it.
func NewSession(where site.Site, options Options) *Session {
	options.Stdout, options.Stderr = cmp.Or(options.Stdout, io.Discard), cmp.Or(options.Stderr, io.Discard)
	options.Settings.Stderr = cmp.Or(options.Settings.Stderr, options.Stderr)
	s := &Session{site: where, options: options, macros: map[string]*syntax.Macro{}, uses: map[string]int{}}
	s.functions = &own.Functions{Site: where}
	s.functions.Scratch = options.Settings.Scratch
	s.scope = &translate.Scope{Files: where.Files(), Paths: s.inputs, Resolver: s.functions}
	return s
}

// Close removes the copies of what REGISTER has named.
func (s *Session) Close() error { return s.functions.Close() }

// Complete reports whether a text ends in a whole statement, so that a prompt need not ask for more.
func Complete(text string) bool { return syntax.Complete(text) }

// Aliases returns the names of the relations, in order.
func (s *Session) Aliases() []string { return s.scope.Aliases() }

// Expand returns a script with its parameters replaced, and runs nothing but their commands.
func (s *Session) Expand(ctx context.Context, text source.Text) (string, error) {
	replaced, err := s.replace(ctx, &text)
	if err != nil {
		return "", err
	}
	return replaced.Content, nil
}

// Check finds the faults of a script that show without running it.
func (s *Session) Check(ctx context.Context, text source.Text) error {
	fresh := NewSession(s.site, s.options)
	defer fresh.Close()
	fresh.checking = true
	return fresh.Run(ctx, text)
}

// Run runs a script up to its first error. STOREs that still wait are then dropped.
func (s *Session) Run(ctx context.Context, text source.Text) error {
	defer s.dropFetched()
	defer func() { s.pending, s.expansions = nil, 0 }()
	if s.name == "" {
		s.name = text.Name
	}
	replaced, err := s.replace(ctx, &text)
	if err == nil {
		err = s.script(ctx, replaced)
	}
	if err != nil && !errors.Is(err, ErrQuit) {
		return err
	}
	return cmp.Or(s.flush(ctx), err)
}

func (s *Session) replace(ctx context.Context, text *source.Text) (*source.Text, error) {
	params := s.params
	if params == nil {
		params = &syntax.Parameters{}
	}
	params.Shell = func(command string) (string, error) {
		var printed strings.Builder
		err := s.shell(ctx, command, &printed)
		return printed.String(), err
	}
	if s.params == nil {
		if err := setParameters(params, s.options.ParamFiles, s.options.Params); err != nil {
			return nil, err
		}
		s.params = params
	}
	return params.Replace(text)
}

func setParameters(params *syntax.Parameters, files, settings []string) error {
	for _, name := range files {
		text, err := readScript(name)
		if err == nil {
			err = params.ReadFile(*text)
		}
		if err != nil {
			return err
		}
	}
	for _, setting := range settings {
		if err := params.Set(setting); err != nil {
			return err
		}
	}
	return nil
}

func readScript(name string) (*source.Text, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return source.Read(name, file, source.MaxBytes)
}

func (s *Session) shell(ctx context.Context, command string, stdout io.Writer) error {
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Stdout, cmd.Stderr = stdout, s.options.Stderr
	return cmd.Run()
}

// script runs a text whose parameters have been replaced. None of it runs if some does not parse.
func (s *Session) script(ctx context.Context, text *source.Text) error {
	statements, err := syntax.Parse(text)
	for i := 0; i < len(statements) && err == nil; i++ {
		if err = ctx.Err(); err == nil {
			err = statements[i].Place().Wrap(s.statement(ctx, statements[i]))
		}
	}
	return err
}

func (s *Session) statement(ctx context.Context, statement syntax.Statement) error {
	switch st := statement.(type) {
	case *syntax.Assign:
		return s.scope.Assign(ctx, st.Alias, st.Op)
	case *syntax.Split:
		return s.scope.Split(ctx, st)
	case *syntax.Define:
		s.scope.Define(st)
	case *syntax.Macro:
		s.macros[st.Name] = st
	case *syntax.Expansion:
		return s.expand(ctx, st)
	case *syntax.Store:
		return s.store(ctx, st)
	case *syntax.Show:
		return s.show(ctx, st)
	case *syntax.Command:
		return s.command(ctx, st)
	}
	return nil
}
