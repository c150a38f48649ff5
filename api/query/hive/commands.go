package hive

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/p2pmr/p2pmr/api/query/hive/show"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/source"
)

// Limits of commands.
const (
	maxSourcing = 32
	maxOutput   = 64 << 20
)

func (r *run) source(s *syntax.Source) error {
	if r.options.Remote {
		return errors.New("a remote session cannot use SOURCE; send the script's statements")
	} else if r.sourcing >= maxSourcing {
		return fmt.Errorf("scripts are sourced more than %d deep; one of them may source itself", maxSourcing)
	}
	info, err := r.locate(s.Path)
	if err != nil {
		return err
	} else if info.Dir {
		return fmt.Errorf("%s is a folder; name a script", s.Path)
	}
	file, err := r.site.Files().Open(r.ctx, info)
	if err != nil {
		return err
	}
	defer file.Close()
	script, err := source.Read(s.Path, io.NewSectionReader(file, 0, info.Size), source.MaxScript)
	if err != nil {
		return err
	}
	r.sourcing++
	defer func() { r.sourcing-- }()
	return r.ExecuteScript(r.ctx, script, r.results)
}

// command runs dfs or !, whose lines are the result.
func (r *run) command(statement syntax.Statement) (err error) {
	out := &capped{left: maxOutput}
	shell, isShell := statement.(*syntax.Shell)
	dfs, isDFS := statement.(*syntax.Dfs)
	switch {
	case r.options.Remote:
		return errors.New("a remote session cannot use dfs or !, which reach the server's own machine; use p2pmr fs")
	case isShell && r.options.Shell != nil:
		err = r.options.Shell(r.ctx, shell.Command, out)
	case isDFS && r.options.DFS != nil:
		err = r.options.DFS(r.ctx, dfs.Args, out)
	default:
		return errors.New("this session has nothing to run commands with; use p2pmr sql")
	}
	return cmp.Or(r.results.table(show.Lines("output", out.text.String())), err)
}

// capped keeps a text up to a limit.
type capped struct {
	text bytes.Buffer
	left int
}

func (c *capped) Write(p []byte) (int, error) {
	if c.left -= len(p); c.left < 0 {
		return 0, errors.New("the command prints too much; run it outside the session")
	}
	return c.text.Write(p)
}
