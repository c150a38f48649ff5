package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

// atLeast refuses fewer than n arguments, and says what they are.
func atLeast(n int, what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < n {
			return errors.New("name " + what)
		}
		return nil
	}
}

// noArgs does not repeat the words that it refuses, which may be a ticket.
func noArgs(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("`%s` takes only flags", cmd.CommandPath())
	}
	return nil
}

// exactly refuses any other number of arguments than n, and says what they are.
func exactly(n int, what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != n {
			return errors.New("name " + what)
		}
		return nil
	}
}

func setIf[T any](given bool, setting *T, value T) {
	if given {
		*setting = value
	}
}
