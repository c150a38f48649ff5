// Package shell runs the commands of HBase's shell, and prints what it prints.
package shell

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/query/source"
)

// ErrQuit is what the command exit returns.
var ErrQuit = errors.New("exit")

// Options are a session's surroundings.
type Options struct {
	Out           io.Writer
	User, Version string
	// Width is the terminal's, or 0 if Out is none.
	Width int
	// Zone is that of timestamps. With nil, they are printed as numbers.
	Zone *time.Location
	// Nodes returns the names of the cluster's nodes by their IDs, and how many of them are down.
	Nodes func(context.Context) (names map[string]string, down int, err error)
	// ReadFile returns the text of a SPLITS_FILE.
	ReadFile func(name string) (*source.Text, error)
}

// Session is a shell, for one goroutine.
type Session struct {
	Options
	tables    model.Tables
	out       *bufio.Writer
	commands  map[string]command
	variables map[string]any
	// pending waits for the answer y.
	pending func(context.Context) error
}

// New returns a shell over tables.
func New(tables model.Tables, options Options) *Session {
	return &Session{Options: options, tables: tables, out: bufio.NewWriterSize(options.Out, 64<<10), commands: allCommands(), variables: map[string]any{}}
}

// Run runs the commands of a text, up to the first that fails.
func (s *Session) Run(ctx context.Context, text *source.Text) error {
	p := &parser{text: text, rest: text.Content}
	oneLine := text.Name == "" && !strings.Contains(strings.TrimSpace(text.Content), "\n")
	for p.more() {
		st := p.statement()
		if err := cmp.Or(p.err, context.Cause(ctx)); err != nil {
			return err
		}
		err := s.run(ctx, st)
		if flushed := s.out.Flush(); flushed != nil {
			return flushed
		} else if err != nil && !oneLine {
			return st.at.Wrap(err)
		} else if err != nil {
			return err
		}
	}
	return p.err
}

// Finish fails if the last command still waits for an answer.
func (s *Session) Finish() error {
	if s.pending == nil {
		return nil
	}
	s.pending = nil
	return errors.New("the question got no answer, so nothing was changed; put y on the line after the command")
}

func (s *Session) run(ctx context.Context, st statement) error {
	started, err := time.Now(), error(nil)
	switch pending, answer := s.pending, strings.ToLower(st.name); {
	case pending != nil && (answer == "y" || answer == "yes"):
		s.pending = nil
		err = pending(ctx)
	case pending != nil && (answer == "n" || answer == "no"):
		s.pending = nil
	case pending != nil:
		return s.Finish()
	case st.name == "":
		return s.assign(st)
	default:
		err = s.dispatch(ctx, st)
	}
	if err == nil && s.pending == nil && st.name != "help" {
		s.printf("Took %.4f seconds\n", time.Since(started).Seconds())
	}
	return err
}

// assign takes no variable in a list or a hash, so that none can come to hold itself.
func (s *Session) assign(st statement) error {
	if v, found := firstVariable(st.args[0]); found {
		return v.at.Errorf("only literals can be assigned; a string needs quotes")
	}
	s.variables[st.target] = st.args[0].data
	return nil
}

func firstVariable(v value) (value, bool) {
	var inner []value
	switch data := v.data.(type) {
	case variable:
		return v, true
	case []value:
		inner = data
	case hash:
		for _, p := range data {
			inner = append(inner, p.value)
		}
	}
	for _, v := range inner {
		if v, found := firstVariable(v); found {
			return v, true
		}
	}
	return value{}, false
}

func (s *Session) dispatch(ctx context.Context, st statement) error {
	if st.receiver != "" {
		if _, known := s.variables[st.receiver]; !known {
			return st.at.Errorf("%.60s is no table from get_table, and %s", st.receiver, noRuby)
		}
		st.args = slices.Insert(st.args, 0, value{st.at, variable(st.receiver)})
	}
	cmd, err := s.find(st.name)
	if err != nil {
		return st.at.Wrap(err)
	} else if st.target != "" && (st.name != "create" && st.name != "get_table") {
		return st.at.Errorf("only create and get_table give a result to assign")
	}
	c := &call{Session: s, statement: st, usage: strings.TrimSpace(st.name + " " + cmd.args)}
	if err := cmd.run(c, ctx); errors.Is(err, model.ErrNotFound) && strings.HasPrefix(cmd.args, "'TABLE'") && st.name != "create" {
		return fmt.Errorf("%w%s", err, c.nearTable(ctx, c.text(st.args[0])))
	} else if err != nil {
		return err
	} else if st.target != "" {
		s.variables[st.target] = c.text(st.args[0])
	}
	return nil
}

// Names returns those of the commands and tables, to complete a word with.
func (s *Session) Names(ctx context.Context) []string {
	names := slices.Sorted(maps.Keys(s.commands))
	all, _ := s.tables.List(ctx) // what cannot be listed is not offered
	for _, table := range all {
		names = append(names, "'"+table.Name+"'")
	}
	return names
}

func (s *Session) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(s.out, format, args...) // Flush tells
}

// columns prints a line of two. Its error is that of any write so far.
func (s *Session) columns(left, right string) error {
	_, err := fmt.Fprintf(s.out, "%-*s  %s\n", s.Width/4, left, right)
	return err
}

func (s *Session) printList(heading string, lines []string) {
	s.printf("%s\n", heading)
	for _, line := range lines {
		s.printf("%s\n", line)
	}
	s.printf("%d row(s)\n", len(lines))
}
