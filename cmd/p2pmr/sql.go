package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/query/hive"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/site"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/blocks/namespace"
)

type sqlFlags struct {
	*queryFlags
	texts, first, variables, properties []string
	file, database                      string
	printer                             rowPrinter
}

func sqlCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sql [--local] [-e QUERY | -f FILE]",
		Short: "Run HiveQL",
		Long: "Run HiveQL on the cluster or, with --local, on this machine's files. With neither -e nor -f it gives\n" +
			"a prompt, or reads stdin. Rows are tab-separated text, or on a terminal a table. It stops at the first error.",
		Example: `  p2pmr sql --local -e 'SELECT 1 + 1'
  p2pmr sql -f report.hql --hivevar day=2024-05-01
  p2pmr sql --local --warehouse ./tables`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("give statements with -e, or a file of them with -f")
			}
			return nil
		},
	}
	s, f := &sqlFlags{queryFlags: addQueryFlags(cmd)}, cmd.Flags()
	f.StringArrayVarP(&s.texts, "execute", "e", nil, "`STATEMENTS` to run")
	f.StringVarP(&s.file, "file", "f", "", "`FILE` of statements to run; - is stdin")
	f.StringArrayVarP(&s.first, "init", "i", nil, "`FILE` of statements to run first")
	f.StringVar(&s.database, "database", "", "the `DATABASE` to start in")
	f.StringArrayVarP(&s.variables, "hivevar", "d", nil, "`NAME=VALUE` for ${NAME} and ${hivevar:NAME}")
	f.StringArrayVar(&s.properties, "hiveconf", nil, "`NAME=VALUE` of a property, as SET gives it")
	f.StringVar(&s.warehouse, "warehouse", "", "`FOLDER` of managed tables (default: "+api.DefaultWarehouse+", or with --local ~/.local/share/p2pmr-warehouse)")
	f.BoolVar(&s.printer.header, "header", false, "print the columns' names above tab-separated rows")
	f.BoolVar(&s.printer.json, "json", false, "print each row as a line of JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(s.texts) > 0 && s.file != "" {
			return api.Usagef("both -e and -f are given; choose one")
		}
		return s.at(cmd, func(where site.Site) (err error) {
			session := hive.NewSession(where, hive.Options{
				Settings: s.settings, User: namespace.Login(), Shell: runShell,
				DFS: func(ctx context.Context, args []string, out io.Writer) error {
					return s.fileShell(ctx, cmd, "", args, out)
				},
			})
			defer func() { err = errors.Join(err, session.Close(context.WithoutCancel(cmd.Context()))) }()
			if err := s.run(cmd.Context(), session); !errors.Is(err, hive.ErrQuit) {
				return err
			}
			return nil
		})
	}
	return cmd
}

func runShell(ctx context.Context, command string, out io.Writer) error {
	shell := exec.CommandContext(ctx, "sh", "-c", command)
	shell.Stdout, shell.Stderr, shell.WaitDelay = out, os.Stderr, time.Second // its children may keep the pipe open
	return shell.Run()
}

func (s *sqlFlags) configure(ctx context.Context, session *hive.Session) error {
	for _, flag := range []struct {
		name, prefix string
		values       []string
	}{{"hiveconf", "", s.properties}, {"hivevar", "hivevar:", s.variables}} {
		for _, pair := range flag.values {
			name, value, ok := strings.Cut(pair, "=")
			if !ok {
				return api.Usagef("--%s %s has no value; write it as NAME=VALUE", flag.name, pair)
			} else if err := session.Set(flag.prefix+name, value); err != nil {
				return api.Usagef("%v", err)
			}
		}
	}
	if s.database == "" {
		return nil
	}
	return session.Use(ctx, s.database)
}

func (s *sqlFlags) run(ctx context.Context, session *hive.Session) error {
	if err := s.configure(ctx, session); err != nil {
		return err
	}
	execute := func(ctx context.Context, text *source.Text) error {
		return session.ExecuteScript(ctx, text, s.printer.results(session, s.line))
	}
	files, interactive := s.first, len(s.texts) == 0 && s.file == "" && isTerminal(os.Stdin) && isTerminal(os.Stdout)
	if s.file != "" {
		files = append(files, s.file)
	} else if len(s.texts) == 0 && !interactive {
		files = append(files, "-")
	}
	for _, name := range files {
		text, err := readScript(name)
		if err == nil {
			err = execute(ctx, text)
		}
		if err != nil {
			return err
		}
	}
	for _, text := range s.texts {
		if err := execute(ctx, &source.Text{Content: text}); err != nil {
			return err
		}
	}
	if !interactive {
		return nil
	}
	return prompt{
		language: "sql", label: session.Database, complete: syntax.Complete, quit: hive.ErrQuit,
		names: func(ctx context.Context) []string { return knownNames(ctx, session) },
		run:   func(ctx context.Context, text string) error { return execute(ctx, &source.Text{Content: text}) },
	}.loop(ctx)
}

// knownNames returns those of the tables at hand, their columns, and the functions.
func knownNames(ctx context.Context, session *hive.Session) []string {
	// What cannot be listed is not offered.
	names, _ := session.Functions(ctx)
	tables, _ := session.Tables(ctx, session.Database())
	for _, table := range tables {
		names = append(names, table.Name)
		for _, column := range table.Columns {
			names = append(names, column.Name)
		}
	}
	return names
}
