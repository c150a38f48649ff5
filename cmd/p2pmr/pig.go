package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/query/pig"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/query/source"
)

type pigFlags struct {
	*queryFlags
	options          pig.Options
	text, file, mode string
	dryRun, check    bool
}

func pigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pig [--local] [-e SCRIPT | FILE] [-p NAME=VALUE]",
		Short: "Run Pig Latin",
		Long:  "Run Pig Latin on the cluster or, with --local, on this machine's files. With neither -e nor a file it\ngives a prompt, or reads stdin.",
		Example: `  p2pmr pig --local -e "lines = LOAD 'README.md' USING TextLoader(); few = LIMIT lines 3; DUMP few;"
  p2pmr pig report.pig -p day=2024-05-01`,
		Args: cobra.MaximumNArgs(1),
	}
	p, f := &pigFlags{queryFlags: addQueryFlags(cmd)}, cmd.Flags()
	f.StringVarP(&p.text, "execute", "e", "", "the `SCRIPT` to run")
	f.StringVarP(&p.file, "file", "f", "", "the `FILE` to run, which may also be given alone")
	f.StringArrayVarP(&p.options.Params, "param", "p", nil, "`NAME=VALUE` for $NAME")
	f.StringArrayVarP(&p.options.ParamFiles, "param-file", "m", nil, "`FILE` with a line NAME = VALUE for each parameter")
	f.StringVarP(&p.mode, "exectype", "x", "", "Pig's own `MODE`: local means --local, and mapreduce or tez the cluster")
	f.BoolVarP(&p.dryRun, "dry-run", "r", false, "print the script with its parameters replaced, and run nothing")
	f.BoolVarP(&p.check, "check", "c", false, "check the script, and run nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		script, err := p.script(cmd, args)
		if err != nil {
			return err
		}
		return p.at(cmd, func(where site.Site) error {
			out := p.line.above(guarded(stdout{}, os.Stdout))
			p.options.Settings, p.options.Stdout, p.options.Stderr, p.options.Interactive = p.settings, out, p.settings.Stderr, script == nil
			p.options.FS = func(ctx context.Context, dir string, args []string) error {
				return p.fileShell(ctx, cmd, dir, args, out)
			}
			session := pig.NewSession(where, p.options)
			defer session.Close()
			if err := p.run(cmd.Context(), session, script, out); !errors.Is(err, pig.ErrQuit) {
				return err
			}
			return nil
		})
	}
	return cmd
}

// script returns what is to run, or nil for a prompt.
func (p *pigFlags) script(cmd *cobra.Command, args []string) (*source.Text, error) {
	switch p.mode {
	case "local", "tez_local", "spark_local":
		p.local = true
	case "", "mapreduce", "mr", "tez", "spark":
	default:
		return nil, api.Usagef("there is no mode %q; give -x local or -x mapreduce", p.mode)
	}
	if cmd.Flags().Changed("file") {
		args = append(args, p.file)
	}
	switch given := cmd.Flags().Changed("execute"); {
	case len(args) > 1:
		return nil, api.Usagef("both %s and %s are given; choose one", args[0], args[1])
	case given && len(args) > 0:
		return nil, api.Usagef("both -e and the file %s are given; choose one", args[0])
	case given:
		return &source.Text{Content: p.text}, nil
	case len(args) > 0:
		return readScript(args[0])
	case isTerminal(os.Stdin) && isTerminal(os.Stdout) && !p.dryRun && !p.check:
		return nil, nil
	}
	return readScript("-")
}

func (p *pigFlags) run(ctx context.Context, session *pig.Session, script *source.Text, out io.Writer) error {
	switch {
	case script == nil:
		return prompt{
			language: "pig", label: func() string { return "grunt" }, complete: pig.Complete, quit: pig.ErrQuit,
			names: func(context.Context) []string { return session.Aliases() },
			run: func(ctx context.Context, text string) error {
				defer p.line.clear()
				return session.Run(ctx, source.Text{Content: text})
			},
		}.loop(ctx)
	case p.dryRun:
		expanded, err := session.Expand(ctx, *script)
		if err == nil {
			_, err = io.WriteString(out, expanded)
		}
		return err
	case p.check:
		return session.Check(ctx, *script)
	}
	return session.Run(ctx, *script)
}
