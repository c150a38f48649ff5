package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/p2pmr/p2pmr/api"
)

// meantBy returns the command lines, in backticks, that a word which is no command of the group is
// likely to stand for: ours for another program's name, or a command of that name one level down.
func meantBy(group *cobra.Command, word string) string {
	habits := map[string]string{
		"p2pmr hive": "sql", "p2pmr beeline": "sql", "p2pmr hbase": "table", "p2pmr distcp": "fs cp",
		"p2pmr cluster start": "cluster up", "p2pmr cluster stop": "cluster down", "p2pmr cluster add": "node --join TICKET",
	}
	if ours, known := habits[group.CommandPath()+" "+word]; known {
		return "`p2pmr " + ours + "`"
	}
	var lines []string
	for _, inner := range group.Commands() {
		for _, cmd := range inner.Commands() {
			if cmd.Name() == word && !cmd.Hidden {
				lines = append(lines, "`"+cmd.CommandPath()+"`")
			}
		}
	}
	return strings.Join(lines, " or ")
}

// noSuchCommand is the error for a word that is no command of the group.
func noSuchCommand(group *cobra.Command, word string) error {
	if meant := meantBy(group, word); meant != "" {
		return api.Usagef("there is no command %q; did you mean %s?", word, meant)
	}
	if near := group.SuggestionsFor(word); len(near) > 0 {
		return api.Usagef("there is no command %q; did you mean `%s %s`?", word, group.CommandPath(), near[0])
	}
	return api.Usagef("there is no command %q; see `%s --help`", word, group.CommandPath())
}

// explainFlag rewords the error for an unknown flag if the mistake is a different one: a wrong
// command before it, or a command written with one dash, as in Hadoop.
func explainFlag(cmd *cobra.Command, err error) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	if before := cmd.Flags().Args(); cmd.HasSubCommands() && len(before) > 0 {
		if meant := meantBy(cmd, before[0]); meant != "" {
			return fmt.Errorf("there is no command %q; use %s", before[0], meant)
		}
		return err
	}
	word := unknown.GetSpecifiedName()
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		word, _, _ = strings.Cut(letters, "=")
	}
	for _, sub := range cmd.Commands() {
		if sub.Name() == word {
			return fmt.Errorf("%s is a command, and takes no dash: `%s`", word, sub.CommandPath())
		}
	}
	return err
}
