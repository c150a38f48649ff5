package pig

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/pig/syntax"
	"github.com/p2pmr/p2pmr/api/query/source"
)

// enter runs the text of a macro or file, which must not lead back to itself.
func (s *Session) enter(ctx context.Context, text *source.Text) error {
	if s.expansions++; slices.Contains(s.within, text.Name) {
		return fmt.Errorf("%s leads back to itself", text.Name)
	} else if len(s.within) >= maxNesting || s.expansions > maxExpansions {
		return fmt.Errorf("macros and files may nest %d deep, and be used %d times in all", maxNesting, maxExpansions)
	}
	s.within = append(s.within, text.Name)
	defer func() { s.within = s.within[:len(s.within)-1] }()
	return s.script(ctx, text)
}

func (s *Session) expand(ctx context.Context, use *syntax.Expansion) error {
	name := use.Macro.Text
	if s.macros[name] == nil {
		return use.Macro.Errorf("there is no macro %s%s", name, source.Suggest(name, slices.Collect(maps.Keys(s.macros))))
	}
	text, err := s.macros[name].Expand(use, s.uses[name], s.params)
	if err != nil {
		return err
	}
	s.uses[name]++
	if err := s.enter(ctx, text); err != nil {
		return err
	}
	for _, alias := range use.Results {
		if !s.scope.Has(alias) {
			return fmt.Errorf("the macro %s assigns nothing to what it returns", name)
		}
	}
	return nil
}

// include runs a file, which is looked for in the working folder of this process, and then beside the script that names it.
func (s *Session) include(ctx context.Context, from source.Pos, name string) error {
	text, err := readScript(name)
	if errors.Is(err, os.ErrNotExist) && !filepath.IsAbs(name) {
		text, err = readScript(filepath.Join(filepath.Dir(from.Text.Name), name))
	}
	if err == nil {
		text, err = s.replace(ctx, text)
	}
	if err != nil {
		return err
	}
	return s.enter(ctx, text)
}

// apart returns a session with the settings of this one, and none of its aliases. The caller closes it.
func (s *Session) apart() *Session {
	other := NewSession(s.site, s.options)
	other.params, other.dir, other.name, other.codec, other.compress = s.params.With(), s.dir, s.name, s.codec, s.compress
	other.within, other.expansions, other.checking, other.options.Interactive = slices.Clone(s.within), s.expansions, s.checking, false
	return other
}

// runFile is run, which shares aliases with the session, and exec, which does not.
func (s *Session) runFile(ctx context.Context, c *syntax.Command) error {
	var files, settings []string
	args := c.Args
	for ; len(args) > 2 && (args[0] == "-param" || args[0] == "-p" || args[0] == "-param_file"); args = args[2:] {
		if args[0] == "-param_file" {
			files = append(files, args[1])
		} else {
			settings = append(settings, args[1])
		}
	}
	if len(c.Args) == 0 && c.Verb == "exec" {
		return nil // it only runs the STOREs so far
	} else if len(args) != 1 {
		return fmt.Errorf("write %s [-param NAME=VALUE] [-param_file FILE] SCRIPT", c.Verb)
	}
	outer, runner := s.params, s
	defer func() { s.params, s.expansions = outer, runner.expansions }()
	if s.params = outer.With(); c.Verb == "exec" {
		runner = s.apart()
		defer runner.Close()
		defer runner.dropFetched()
	}
	if err := setParameters(runner.params, files, settings); err != nil {
		return err
	} else if err := runner.include(ctx, c.Pos, args[0]); err != nil {
		return err
	}
	return runner.flush(ctx)
}
