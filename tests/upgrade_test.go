package tests

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/p2pmr/p2pmr/coordinator/task"
	"github.com/p2pmr/p2pmr/node"
)

// speaking returns shell commands that greet their host as a worker of the given protocol does.
func speaking(protocol int) string {
	return fmt.Sprintf(`printf '\002\0\0\0\0\0\0\0\010\%03o' >&3; exec cat <&3`, protocol)
}

func executableScript(t *testing.T, commands string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "job")
	if err := os.WriteFile(path, []byte("#!/bin/sh\n"+commands+"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestUpgradeRefusals(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.store(map[string]string{"text": "one two\n"})
	job := builtJob(t, exampleJob("lengths"))

	for protocol, phrases := range map[int][]string{task.OldestVersion - 1: {"too old", "rebuild"}, task.Version + 1: {"too new", "upgrade"}} {
		unfit := executableScript(t, speaking(protocol))
		c.run("run", unfit, "-i", "in").refused(t, 1, phrases...)
		c.run("job", "submit", unfit, "-i", "/in", "-o", "/out").refused(t, 1, phrases...)

		// As when the client is of the job's version, and the node of another.
		unfitOnNode := executableScript(t, fmt.Sprintf("case $0 in '%s'/*) %s;; esac; exec '%s'", c.nodes[0].dir, speaking(protocol), job))
		id := c.submit(fmt.Sprint("/out", protocol), unfitOnNode, "--attempts", "1")
		if r := c.run("job", "wait", id); r.code != 1 || !strings.Contains(r.stderr, "on node") || !strings.Contains(r.stderr, phrases[0]) {
			t.Errorf("a job that is %s for its node gives %+v", phrases[0], r)
		}
	}

	n := c.nodes[0]
	n.signal(t, syscall.SIGTERM)
	newer := decodeJSON[node.Build](t, c.must("version", "--json")).DataFolder + 1
	if err := os.WriteFile(filepath.Join(n.dir, "format"), fmt.Appendf(nil, "p2pmr node %d\n", newer), 0o600); err != nil {
		t.Fatal(err)
	}
	before := stampsIn(t, n.dir)
	c.run("node", "--dir", n.dir).refused(t, 1, fmt.Sprint("format ", newer), "newer p2pmr")
	if !maps.Equal(before, stampsIn(t, n.dir)) {
		t.Error("the refused folder was changed")
	}
}

// stampsIn returns the size and time of everything in a folder.
func stampsIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	stamps := map[string]string{}
	if err := filepath.Walk(dir, func(path string, info os.FileInfo, err error) error {
		if err == nil {
			stamps[path] = fmt.Sprint(info.Size(), info.ModTime())
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return stamps
}
