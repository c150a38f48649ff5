package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/hbase/shell"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/node"
)

func tableCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "table [-e COMMANDS] [FILE]",
		Short: "Run HBase's shell on the cluster's tables",
		Long: "Run the commands of HBase's shell; its command help lists them. With neither -e nor FILE it gives\n" +
			"a prompt, or reads stdin. A script stops at the first error.",
		Example: `  p2pmr table -e "create 'users', 'info'; put 'users', 'ann', 'info:city', 'Oslo'"
  p2pmr table -e "scan 'users', {LIMIT => 10}"
  p2pmr table schema.rb`,
		Args: cobra.MaximumNArgs(1),
	}
	texts := cmd.Flags().StringArrayP("execute", "e", nil, "`COMMANDS` to run, before any FILE")
	millis := cmd.Flags().Bool("millis", false, "print timestamps as numbers, not as local dates")
	scripted := cmd.Flags().BoolP("noninteractive", "n", false, "give no prompt, even on a terminal")
	cmd.RunE = withClient(func(cmd *cobra.Command, c *api.Client, files []string) error {
		ctx, session := cmd.Context(), newTableShell(c, *millis)
		if len(*texts) == 0 && len(files) == 0 {
			if !*scripted && isTerminal(os.Stdin) && isTerminal(os.Stdout) {
				return tablePrompt(c, session).loop(ctx)
			}
			files = []string{"-"}
		}
		scripts := []*source.Text{{Content: strings.Join(*texts, "\n")}}
		for _, name := range files {
			script, err := readScript(name)
			if err != nil {
				return err
			}
			scripts = append(scripts, script)
		}
		err := runTableScripts(ctx, session, scripts)
		if err == nil || errors.Is(err, errStdout) {
			return err
		}
		err = c.Explain(err)
		if printTableError(err); errors.Is(err, api.ErrUnreachable) || errors.Is(err, api.ErrUnknown) {
			return exitStatus(exitNoAnswer)
		}
		return exitStatus(exitFailed)
	})
	return cmd
}

func newTableShell(c *api.Client, millis bool) *shell.Session {
	options := shell.Options{
		Out: guarded(stdout{}, os.Stdout), User: namespace.Login(), Version: "p2pmr " + node.ThisBuild().Version, ReadFile: readScript,
		Nodes: func(ctx context.Context) (names map[string]string, down int, _ error) {
			status, err := c.Status(ctx)
			names = map[string]string{}
			for _, n := range status.Nodes {
				if names[n.ID] = oneLine(n.Host + "," + n.ID); !n.Reachable {
					down++
				}
			}
			return names, down, err
		},
	}
	options.Width, _, _ = term.GetSize(int(os.Stdout.Fd())) // 0 if it is no terminal
	if !millis {
		options.Zone = time.Local
	}
	return shell.New(c.Tables(), options)
}

func runTableScripts(ctx context.Context, session *shell.Session, scripts []*source.Text) error {
	for _, script := range scripts {
		if err := session.Run(ctx, script); errors.Is(err, shell.ErrQuit) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return session.Finish()
}

func tablePrompt(c *api.Client, session *shell.Session) prompt {
	return prompt{
		language: "table", label: func() string { return "table" }, complete: shell.Complete, quit: shell.ErrQuit, names: session.Names,
		run: func(ctx context.Context, text string) error {
			err := session.Run(ctx, &source.Text{Content: text})
			if err == nil || errors.Is(err, shell.ErrQuit) {
				return err
			}
			printTableError(c.Explain(err))
			return nil
		},
	}
}

func printTableError(err error) { fmt.Fprintln(os.Stderr, "ERROR:", tame(abridge(err.Error()))) }
