// Package tests drives the built p2pmr command, as a user would.
package tests

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const modulePath = "github.com/p2pmr/p2pmr"

// binaryVariable may name a command that is already built, with the tag crashpoints.
const binaryVariable = "TESTS_BINARY"

var (
	binary   string // the p2pmr command
	checkout string // the folder that holds go.mod
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "p2pmr-tests")
	if err == nil {
		defer os.RemoveAll(dir)
		err = setUp(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		_ = os.RemoveAll(dir)
		os.Exit(1)
	}
	_ = flag.Set("test.parallel", "6") // most tests wait on timers; the command line still wins
	m.Run()
}

// setUp builds the command in dir, and keeps the developer's own settings and cluster from it.
func setUp(dir string) (err error) {
	if checkout, err = filepath.Abs(".."); err != nil {
		return err
	}
	if binary = os.Getenv(binaryVariable); binary == "" {
		binary = filepath.Join(dir, "p2pmr")
		build := exec.Command("go", "build", "-tags=crashpoints", "-ldflags=-s -w", "-o", binary, "../cmd/p2pmr") //nolint:noctx // There is no test yet.
		if printed, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("build p2pmr: %w\n%s", err, printed)
		}
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "P2PMR_") {
			err = errors.Join(err, os.Unsetenv(name))
		}
	}
	if config, configErr := os.UserConfigDir(); configErr == nil && os.Getenv("GOENV") == "" {
		err = errors.Join(err, os.Setenv("GOENV", filepath.Join(config, "go", "env"))) // it would move with XDG_CONFIG_HOME
	}
	return errors.Join(err, os.Setenv("XDG_CONFIG_HOME", filepath.Join(dir, "config")), os.Setenv("XDG_DATA_HOME", filepath.Join(dir, "data")))
}

// result is how a command ended. code is -1 after a signal.
type result struct {
	stdout, stderr string
	code           int
}

// p2pmr runs the command in dir.
func p2pmr(t *testing.T, dir string, args ...string) result {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Dir = dir
	return resultOf(t, cmd)
}

// resultOf runs a command to its end.
func resultOf(t *testing.T, cmd *exec.Cmd) result {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// succeeded returns the stdout of a command that must have exited with 0.
func (r result) succeeded(t *testing.T) string {
	t.Helper()
	if r.code != 0 {
		t.Fatalf("exit status %d, with stderr:\n%s", r.code, r.stderr)
	}
	return r.stdout
}

// progressLines come before the error of a command that a busy machine has made slow.
var progressLines = regexp.MustCompile(`(?m)^(after \d\w+:|waiting:|waiting for) .*\n`)

// refused checks that a command exited with code, and printed one line that holds all the phrases.
func (r result) refused(t *testing.T, code int, phrases ...string) {
	t.Helper()
	r.stderr = progressLines.ReplaceAllString(r.stderr, "")
	missing := slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(r.stderr, phrase) })
	if r.code != code || missing || r.stdout != "" || strings.Count(r.stderr, "\n") != 1 || !strings.HasPrefix(r.stderr, "p2pmr: ") {
		t.Errorf("got exit status %d, stdout %.100q and stderr %q; want %d and one line with %q", r.code, r.stdout, r.stderr, code, phrases)
	}
}

// folderWith returns a new folder that holds the given files, by their relative paths.
func folderWith(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(text), 0o666)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// filesIn undoes folderWith.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		name, relErr := filepath.Rel(dir, path)
		files[name] = string(data)
		return errors.Join(err, relErr)
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// goJob returns the folder of a module outside the checkout, whose main package is source.
func goJob(t *testing.T, source string) string {
	t.Helper()
	mod, modErr := os.ReadFile(filepath.Join(checkout, "go.mod"))
	sum, sumErr := os.ReadFile(filepath.Join(checkout, "go.sum"))
	if err := errors.Join(modErr, sumErr); err != nil {
		t.Fatal(err)
	}
	// Our own requirements stand in for `go mod tidy`, which would need the network.
	own := strings.Replace(string(mod), "module "+modulePath, "module example.com/job", 1)
	own += fmt.Sprintf("\nrequire %s v0.0.0\n\nreplace %[1]s => %q\n", modulePath, checkout)
	return folderWith(t, map[string]string{"go.mod": own, "go.sum": string(sum), "main.go": source})
}

// builtJob builds the main package in dir, and returns the program's path.
func builtJob(t *testing.T, dir string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "job")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program)
	build.Dir = dir
	resultOf(t, build).succeeded(t)
	return program
}

// lengthsJob returns the folder of a copy of docs/examples/lengths outside the checkout.
func lengthsJob(t *testing.T) string {
	t.Helper()
	return goJob(t, filesIn(t, filepath.Join(checkout, "docs", "examples", "lengths"))["main.go"])
}

// pythonScripts returns the paths of the example mapper and reducer, or skips a test that cannot run them.
func pythonScripts(t *testing.T) (mapper, reducer string) {
	t.Helper()
	needPython(t)
	examples := filepath.Join(checkout, "docs", "examples")
	return filepath.Join(examples, "map.py"), filepath.Join(examples, "reduce.py")
}
