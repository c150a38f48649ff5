package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// edit replaces text that a file has just once. In the replacement, $0 is that text.
type edit struct{ file, text, with string }

// overlay is the files that a build sees in place of others, by their paths.
type overlay map[string]string

func (o overlay) apply(dir string, edits []edit) error {
	for _, e := range edits {
		path := filepath.Join(dir, e.file)
		if o[path] == "" {
			source, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			o[path] = string(source)
		}
		if n := strings.Count(o[path], e.text); n != 1 {
			return fmt.Errorf("%s has %q %d times, not once; bring the edit in tests/sim/run up to date", path, e.text, n)
		}
		o[path] = strings.Replace(o[path], e.text, strings.ReplaceAll(e.with, "$0", e.text), 1)
	}
	return nil
}

// save writes the overlay into dir, and returns the argument of -overlay.
func (o overlay) save(dir string) (string, error) {
	replace := map[string]string{}
	for path, source := range o {
		replace[path] = filepath.Join(dir, strconv.Itoa(len(replace))+".go")
		if err := os.WriteFile(replace[path], []byte(source), 0o600); err != nil {
			return "", err
		}
	}
	text, _ := json.Marshal(map[string]any{"Replace": replace}) // it has only strings
	path := filepath.Join(dir, "overlay.json")
	return path, os.WriteFile(path, text, 0o600)
}

// builder compiles scenarios.
type builder struct{ goroot, checkout, scratch string }

func newBuilder(ctx context.Context, scratch string) (builder, error) {
	out, err := exec.CommandContext(ctx, "go", "env", "GOROOT", "GOMODCACHE", "GOMOD").Output()
	env := strings.Split(string(out), "\n")
	if err != nil || len(env) < 3 {
		return builder{}, fmt.Errorf("cannot ask the go command for its settings: %w", err)
	}
	b := builder{env[0], filepath.Dir(env[2]), scratch}
	if !strings.HasPrefix(b.goroot, env[1]+string(filepath.Separator)) {
		return b, nil
	}
	// An overlay may not replace files of the module cache, where a downloaded toolchain lives. It may
	// under another name, which has to last for the build cache to be of use.
	cache, err := os.UserCacheDir()
	if err != nil {
		return b, err
	}
	b.goroot = filepath.Join(cache, "p2pmr-sim-"+filepath.Base(env[0]))
	if err := os.Symlink(env[0], b.goroot); !errors.Is(err, fs.ErrExist) {
		return b, err
	}
	return b, nil
}

// build compiles a package's tests, or those of its files that match some patterns, and returns the program.
func (b builder) build(ctx context.Context, pkg, files string, mutation []edit) (string, error) {
	o := overlay{filepath.Join(b.goroot, "src/runtime/sim.go"): simSource}
	if err := errors.Join(o.apply(filepath.Join(b.goroot, "src"), runtimeEdits), o.apply(b.checkout, mutation)); err != nil {
		return "", err
	}
	saved, err := o.save(b.scratch)
	if err != nil {
		return "", err
	}
	program := filepath.Join(b.scratch, "sound.test")
	if mutation != nil {
		program = filepath.Join(b.scratch, "mutant.test")
	}
	args := []string{"test", "-c", "-vet=off", "-tags=simulated", "-ldflags=-s -w", "-overlay", saved, "-o", program}
	if files == "" {
		args = append(args, pkg)
	}
	for pattern := range strings.FieldsFuncSeq(files, func(r rune) bool { return r == ',' }) {
		matches, err := filepath.Glob(filepath.Join(b.checkout, pkg, pattern))
		if err != nil || len(matches) == 0 {
			return "", fmt.Errorf("no file in %s matches %s", pkg, pattern)
		}
		args = append(args, matches...)
	}
	cmd := exec.CommandContext(ctx, filepath.Join(b.goroot, "bin/go"), args...)
	cmd.Dir, cmd.Env = b.checkout, append(os.Environ(), "CGO_ENABLED=0", "GOROOT="+b.goroot)
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build %s: %w\n%s", pkg, err, out)
	}
	return program, nil
}
