package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/hadoop"
	"github.com/p2pmr/p2pmr/api/hadoop/admin"
	"github.com/p2pmr/p2pmr/api/hadoop/tool"
	"github.com/p2pmr/p2pmr/api/home"
	"github.com/p2pmr/p2pmr/node/settings"
)

// exitStatus ends a command that has already said what went wrong.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprint("exit status ", int(e)) }

// linkedAs returns the name that the binary was called by, and whether that is one of Hadoop's programs.
func linkedAs() (name string, linked bool) {
	name = filepath.Base(os.Args[0])
	return name, slices.Contains(hadoop.Names, name)
}

// addHadoopCommands adds Hadoop's programs.
func addHadoopCommands(root *cobra.Command) {
	_, linked := linkedAs()
	for _, name := range hadoop.Names {
		root.AddCommand(&cobra.Command{
			Use: name + " COMMAND [ARG...]", Short: "Take the command line of Hadoop's " + name, DisableFlagParsing: true,
			RunE: func(cmd *cobra.Command, args []string) error {
				args, err := takeOwnFlags(cmd, args, linked)
				if err != nil {
					return err
				}
				env, err := hadoopEnv(cmd)
				if err != nil {
					return err
				}
				if name == "hadoop" && len(args) > 0 && args[0] == "install" {
					return installHadoop(args[1:], env.Executable)
				}
				if status := hadoop.Main(cmd.Context(), name, args, env); status != 0 {
					return exitStatus(status)
				}
				return nil
			},
		})
	}
}

func installHadoop(args []string, executable string) error {
	if len(args) != 1 || args[0] == "" || args[0][0] == '-' {
		return api.Usagef("name the one folder that is to stand for Hadoop's home, as in `p2pmr hadoop install ~/hadoop`")
	}
	dir, err := filepath.Abs(args[0])
	if err == nil {
		err = admin.Install(dir, executable, hadoop.Names)
	}
	if err != nil {
		return fmt.Errorf("cannot install in %s: %w", args[0], err)
	}
	_, err = fmt.Fprintf(stdout{}, "Installed. Set HADOOP_HOME to %s, and put %[1]s/bin on PATH.\n", dir)
	return err
}

// takeOwnFlags applies a leading --cluster or --via, and a --config that names a file: Hadoop's names a folder.
func takeOwnFlags(cmd *cobra.Command, args []string, linked bool) ([]string, error) {
	cmd.Flags().AddFlagSet(cmd.InheritedFlags())
	for !linked && len(args) > 0 {
		flag, value, joined := strings.Cut(args[0], "=")
		rest := args[1:]
		if !joined && len(rest) > 0 {
			value, rest = rest[0], rest[1:]
		}
		info, err := os.Stat(value)
		if flag != "--"+settings.Cluster && flag != "--"+settings.Via && (flag != "--"+settings.Config || err != nil || info.IsDir()) {
			break
		}
		if err := cmd.Flags().Set(flag[2:], value); err != nil {
			return nil, err
		}
		args = rest
	}
	return args, nil
}

func hadoopEnv(cmd *cobra.Command) (tool.Env, error) {
	env := tool.Env{Stdin: os.Stdin, Stdout: stdout{}, Stderr: os.Stderr, Getenv: os.Getenv}
	s, err := settings.Load(cmd.Flags(), settings.Cluster, settings.Dir, settings.Scratch)
	if err != nil {
		return env, err
	}
	env.Scratch = s.Scratch
	dir := cmp.Or(s.Dir, home.Data())
	if _, absent := os.Stat(filepath.Join(dir, api.TicketFile)); s.Cluster != "" || dir != home.Data() || dir != "" && absent == nil {
		env.Connect = func(context.Context) (*api.Client, error) { return connect(cmd) }
	}
	if env.Executable, err = os.Executable(); err == nil {
		env.Executable, err = filepath.EvalSymlinks(env.Executable)
	}
	return env, err
}
