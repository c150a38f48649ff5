package rig

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

// Main reads the flags, and runs a benchmark until it ends or gets Ctrl-C or SIGTERM. If it fails,
// Main prints the error and exits.
func Main(run func(context.Context) error) {
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Build builds the p2pmr command in dir, and returns its path.
func Build(ctx context.Context, dir string) (string, error) {
	binary := filepath.Join(dir, "p2pmr")
	return binary, Run(ctx, "go", "build", "-o", binary, "github.com/p2pmr/p2pmr/cmd/p2pmr")
}

// Prepare makes a working folder in parent, which the caller removes. It builds the command there
// unless one is given.
func Prepare(ctx context.Context, parent, given string) (dir, binary string, err error) {
	if parent, err = filepath.Abs(parent); err != nil {
		return "", "", err
	}
	if dir, err = os.MkdirTemp(parent, "p2pmr-bench"); err != nil || given != "" {
		return dir, given, err
	}
	if binary, err = Build(ctx, dir); err != nil {
		return "", "", errors.Join(err, os.RemoveAll(dir))
	}
	return dir, binary, nil
}
