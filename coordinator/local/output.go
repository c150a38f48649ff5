package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/plan"
	"github.com/p2pmr/p2pmr/dht/durable"
)

// canonical resolves links as far as the path exists.
func canonical(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if absolute, err := filepath.Abs(path); err == nil && absolute != path {
		return canonical(absolute)
	}
	return path
}

// existingParent returns the nearest folder above path that exists.
func existingParent(path string) string {
	parent := filepath.Dir(path)
	if _, err := os.Stat(parent); errors.Is(err, fs.ErrNotExist) && parent != path {
		return existingParent(parent)
	}
	return parent
}

// CheckOutput reports whether a job that reads inputs may write a local output. "" is stdout.
func CheckOutput(ctx context.Context, output string, overwrite bool, inputs plan.Listing) error {
	if output == "" {
		return nil
	}
	if _, err := os.Readlink(canonical(output)); err == nil {
		return fmt.Errorf("output %s is a broken link; remove it or choose another", output)
	}
	if err := plan.CheckOutput(ctx, fsys.Local{}, output, overwrite, inputs, canonical); err != nil {
		return err
	}
	if err := unix.Access(existingParent(canonical(output)), unix.W_OK); err != nil {
		return cannotMake(output, err)
	}
	return nil
}

func cannotMake(output string, why error) error {
	return fmt.Errorf("output %s cannot be made: %w; choose another place", output, why)
}

// Deliver has fill write a result to a hidden folder, which then becomes output, durable and whole.
func Deliver(ctx context.Context, output string, overwrite bool, fill func(staging string) error) (err error) {
	staging, err := NewTempDir(existingParent(canonical(output)), ".p2pmr-", 0o777)
	if err != nil {
		return cannotMake(output, err)
	}
	defer func() { err = errors.Join(err, staging.Remove()) }()
	if err := fill(staging.Path); err != nil {
		return err
	}
	return publish(ctx, staging.Path, output, overwrite)
}

// publish makes the parts in staging durable, and then gives the folder the output's name.
// What it replaces ends up under staging's name.
func publish(ctx context.Context, staging, name string, overwrite bool) error {
	if err := os.WriteFile(filepath.Join(staging, plan.SuccessName), nil, 0o666); err != nil {
		return err
	}
	var syncs errgroup.Group
	syncs.SetLimit(16)
	unlisted := filepath.WalkDir(staging, func(path string, _ fs.DirEntry, err error) error {
		syncs.Go(func() error { return durable.Sync(path) })
		return err
	})
	if err := errors.Join(unlisted, syncs.Wait(), context.Cause(ctx)); err != nil {
		return err
	}
	// The job may have run for long, so the path is checked again.
	if err := plan.CheckOutput(ctx, fsys.Local{}, name, overwrite, nil, canonical); err != nil {
		return err
	}
	output := canonical(name)
	if err := os.MkdirAll(filepath.Dir(output), 0o777); err != nil {
		return err
	}
	err := os.Rename(staging, output) // never replaces a folder
	if errors.Is(err, fs.ErrExist) {
		if !overwrite {
			return plan.OutputExists(name)
		}
		err = exchange(staging, output)
	}
	if err != nil {
		return fmt.Errorf("name the output %s: %w", name, err)
	}
	for dir := filepath.Dir(output); ; dir = filepath.Dir(dir) {
		if err := durable.Sync(dir); err != nil || len(dir) <= len(filepath.Dir(staging)) {
			return err
		}
	}
}

// stream copies the parts in dir to w, in order. If sparse, tasks may have left none.
func stream(ctx context.Context, dir string, p *jobpb.Plan, sparse bool, w io.Writer) error {
	var parts []string
	for _, stage := range p.Stages {
		for task := int32(0); stage.Shuffle == jobpb.Shuffle_SHUFFLE_NONE && task < stage.Tasks; task++ {
			parts = append(parts, plan.PartName(stage, task))
		}
	}
	for _, part := range parts {
		file, err := os.Open(filepath.Join(dir, part))
		if errors.Is(err, fs.ErrNotExist) && sparse {
			continue
		} else if err != nil {
			return err
		}
		copied := make(chan error, 1)
		go func() { _, err := io.Copy(w, file); copied <- err }()
		select { // a reader that has stopped must not hold up Ctrl-C
		case err = <-copied:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}
