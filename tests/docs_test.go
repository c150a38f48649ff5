package tests

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// pages are those whose commands are run: all the ```sh blocks of one, in order, in one shell with
// a cluster folder of its own. A ```text block after one is its stdout, where "..." stands for
// any text within a line. What a page puts under /tmp/ goes to a folder of the test.
var pages = []page{
	{path: "README.md", inCheckout: true, needs: []string{"python3"}},
	{path: "docs/tutorial.md", inCheckout: true, needs: []string{"python3"}},
}

type page struct {
	path string
	// inCheckout runs the page there, where it must write nothing. Others start in an empty folder.
	inCheckout bool
	// needs names the programs without which the page is skipped.
	needs []string
}

// snippet is a block of commands, and the output that its page shows, if any.
type snippet struct {
	line            int
	commands, shown string
}

// prelude starts each page's shell. TestMain has built ./cmd/p2pmr, so that is not linked again
// (tests/release runs `go run` and `go install` themselves). The tests cannot start themselves,
// so a line that does must be, word for word, one that CI runs.
const prelude = `set -Eo pipefail
trap 'status=$?; [ $status = 141 ] || { echo "exit status $status: $BASH_COMMAND" >&2; exit $status; }' ERR # 141 is from "| head"
go() {
	case "$1 $2" in
	"run ./cmd/p2pmr") p2pmr "${@:3}" ;;
	"install ./cmd/p2pmr") test $# = 2 ;;
	test\ *) grep -qxF "check go $*" .ci/run ;;
	*) command go "$@" ;;
	esac
}
`

// snippetsIn refuses a block of any other kind, since its commands would go unchecked.
func snippetsIn(markdown string) (snippets []snippet, err error) {
	var into *string
	previous := ""
	for i, line := range strings.Split(markdown, "\n") {
		switch {
		case into != nil && line == "```":
			into = nil
		case into != nil:
			*into += line + "\n"
		case line == "```sh":
			snippets = append(snippets, snippet{line: i + 1})
			into = &snippets[len(snippets)-1].commands
		case line == "```text" && len(snippets) > 0 && snippets[len(snippets)-1].shown == "":
			into = &snippets[len(snippets)-1].shown
		case strings.HasPrefix(strings.TrimSpace(line), "```"), strings.HasPrefix(line, "    ") && previous == "":
			return nil, fmt.Errorf("line %d starts a block that is neither ```sh nor the ```text of one", i+1)
		}
		previous = line
	}
	if into != nil || len(snippets) == 0 {
		return nil, errors.New("there is no block of commands, or the last has no end")
	}
	return snippets, nil
}

// shows reports whether a page's text stands for an output, whatever the widths of their blanks.
func shows(shown, output string) bool {
	tidy := func(text string) (lines string) {
		for line := range strings.Lines(text) {
			lines += strings.Join(strings.Fields(line), " ") + "\n"
		}
		return lines
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(tidy(shown)), `\.\.\.`, ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(tidy(output))
}

// shellWith returns a bash that runs script in dir, with the built command on its PATH.
func shellWith(t *testing.T, dir, script string, env ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "bash", "-c", script)
	cmd.Dir, cmd.WaitDelay = dir, patience
	cmd.Env = append(append(cmd.Environ(), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH")), env...)
	return cmd
}

// follow runs a page's commands in dir, until one fails, and compares their output.
func follow(t *testing.T, dir, markdown string) error {
	snippets, err := snippetsIn(markdown)
	if err != nil {
		return err
	}
	own, script := t.TempDir(), prelude
	for _, s := range snippets {
		script += fmt.Sprintf("{\n%s} >'%s/line%d'\n", strings.ReplaceAll(s.commands, "/tmp/", own+"/"), own, s.line)
	}
	atExit(t, `XDG_DATA_HOME="$1" "$0" cluster down`, binary, own)
	if r := resultOf(t, shellWith(t, dir, script+"exit 0", "XDG_DATA_HOME="+own)); r.code != 0 {
		return fmt.Errorf("a command failed:\n%s", r.stderr)
	}
	for _, s := range snippets {
		output, err := os.ReadFile(fmt.Sprint(own, "/line", s.line))
		if err != nil {
			return err
		}
		if s.shown != "" && !shows(s.shown, string(output)) {
			return fmt.Errorf("the block on line %d printed\n%.2000s\nbut the page shows\n%s", s.line, output, s.shown)
		}
	}
	return nil
}

func TestDocsCommandsRun(t *testing.T) {
	t.Parallel()
	for _, p := range pages {
		t.Run(filepath.Base(p.path), func(t *testing.T) {
			t.Parallel()
			for _, program := range p.needs {
				if _, err := exec.LookPath(program); err != nil {
					t.Skip(program, "is not on PATH")
				}
			}
			dir := t.TempDir()
			if p.inCheckout {
				dir = checkout
			}
			if err := follow(t, dir, textOf(t, checkout, p.path)); err != nil {
				t.Errorf("%s: %v", p.path, err)
			}
		})
	}
}

func TestDocsMistakesAreCaught(t *testing.T) {
	t.Parallel()
	for markdown, want := range map[string]string{
		"```sh\np2pmr nonesuch\ntrue\n```":           "exit status 2",
		"```sh\np2pmr nonesuch | sort\n```":          "exit status 2",
		"```sh\nid=$(p2pmr nonesuch)\n```":           "exit status 2",
		"```sh\ngo run ./cmd/p2pmr nonesuch\n```":    "exit status 2",
		"```sh\ngo test ./nonesuch\n```":             "exit status 1",
		"```sh\nseq 2\n```\n```text\n...\n```":       "but the page shows",
		"```sh\ntrue\n```\n\n    p2pmr version\n":    "line 5 starts a block",
		"```sh\ntrue\n```\n```bash\np2pmr help\n```": "line 4 starts a block",
	} {
		if err := follow(t, checkout, markdown); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", markdown, err, want)
		}
	}
}

func TestDocsAreListedAndTheirLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	manual, err := fs.Glob(os.DirFS(checkout), "docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	readme, link := textOf(t, checkout, "README.md"), regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]*)?\)`)
	code := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	for _, path := range append(manual, "README.md", "CONTRIBUTING.md", "CHANGELOG.md") {
		if strings.HasPrefix(path, "docs/") && !strings.Contains(readme, "| ["+path+"]("+path+") |") {
			t.Errorf("the README's table lacks %s", path)
		}
		for _, found := range link.FindAllStringSubmatch(code.ReplaceAllString(textOf(t, checkout, path), ""), -1) {
			if _, err := os.Stat(filepath.Join(checkout, filepath.Dir(path), found[1])); err != nil {
				t.Errorf("%s links to %s, which is not there", path, found[1])
			}
		}
	}
}
