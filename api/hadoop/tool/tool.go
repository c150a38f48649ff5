// Package tool is what Hadoop's commands share: their surroundings, globs, counters and log lines.
package tool

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/p2pmr/p2pmr/api"
)

// Command runs one tool, given the words after its name, and returns its exit status.
type Command func(ctx context.Context, env Env, args []string) int

// Env is the surroundings of a command.
type Env struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
	// Connect reaches the configured cluster. It is nil if there is none. The caller closes the client.
	Connect func(context.Context) (*api.Client, error)
	// Executable is the p2pmr binary, with links resolved.
	Executable string
	// Scratch is the folder for intermediate files, or "" for the default.
	Scratch string
	// Dir, if set, is where the file shell's relative paths start.
	Dir string
}

// Logf writes a line to Stderr as log4j would. level is INFO, WARN or ERROR.
func (e Env) Logf(level, logger, format string, args ...any) {
	fmt.Fprintf(e.Stderr, "%s %s %s: %s\n", time.Now().Format("2006-01-02 15:04:05,000"), level, logger, fmt.Sprintf(format, args...))
}
