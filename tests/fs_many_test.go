package tests

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api"
)

var anonymous = regexp.MustCompile(`RssAnon:\s*(\d+) kB`)

// watchAnonymous returns a function that gives the most anonymous memory, in MiB, that a process
// had since the last call. It kills a process that passes limit.
func watchAnonymous(t *testing.T, pid int, limit int64) func() int64 {
	var peak atomic.Int64
	go func() {
		for ; t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			found := anonymous.FindSubmatch(status)
			if found == nil {
				return
			}
			kB, _ := strconv.ParseInt(string(found[1]), 10, 64)
			if peak.Store(max(peak.Load(), kB>>10)); kB>>10 > limit {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}()
	return func() int64 { return peak.Swap(0) }
}

// One folder gets many files, which are listed, read by a job and removed. MANY_FILES=1000000 is
// the full size, and -v shows the times and the memory.
func TestManyFilesInOneFolder(t *testing.T) {
	t.Parallel()
	const batch, mostMiB = 5000, 1500
	total, err := strconv.Atoi(cmp.Or(os.Getenv("MANY_FILES"), "15000"))
	if err != nil || total%batch != 0 {
		t.Fatalf("MANY_FILES must be a multiple of %d", batch)
	}
	c := startCluster(t, 1)
	node := watchAnonymous(t, c.nodes[0].cmd.Process.Pid, mostMiB)
	measured := func(args ...string) (lines int, last string) {
		cmd, began := exec.CommandContext(t.Context(), binary, args...), time.Now()
		cmd.Env, cmd.Stderr = c.command().Env, os.Stderr
		stdout, err := cmd.StdoutPipe()
		if err = cmp.Or(err, cmd.Start()); err != nil {
			t.Fatal(err)
		}
		client, first := watchAnonymous(t, cmd.Process.Pid, mostMiB), time.Duration(0)
		for scanner := bufio.NewScanner(stdout); scanner.Scan(); lines++ {
			first, last = cmp.Or(first, time.Since(began)), scanner.Text()
		}
		if err := cmd.Wait(); err != nil {
			t.Fatalf("%s: %v", args, err)
		}
		t.Logf("%s: first line %v, all %v, client %d MiB, node %d MiB", args[:2], first, time.Since(began), client(), node())
		return lines, last
	}

	// The local disk holds one batch, which is renamed for each round.
	local := t.TempDir()
	name := func(round, i int) string { return filepath.Join(local, fmt.Sprintf("%04d-%04d", round, i)) }
	files := c.client().Files()
	var putting time.Duration
	for round := range total / batch {
		paths := make([]string, batch)
		for i := range paths {
			if paths[i] = name(round, i); round == 0 {
				err = os.WriteFile(paths[i], []byte("word\n"), 0o600)
			} else {
				err = os.Rename(name(round-1, i), paths[i])
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if round == 0 {
			measured("fs", "put", local, "/many")
			continue
		}
		began := time.Now()
		if err := files.Put(t.Context(), paths, "/many/", api.WriteOptions{}); err != nil {
			t.Fatal(err)
		}
		if putting += time.Since(began); (round+1)%40 == 0 {
			t.Logf("%d files after %v, node %d MiB", (round+1)*batch, putting, node())
		}
	}
	if lines, _ := measured("fs", "ls", "/many"); lines != total {
		t.Errorf("ls gave %d lines", lines)
	}
	measured("job", "submit", "wordcount", "-i", "/many", "-o", "/out")
	c.wantText("/out/part-*", fmt.Sprintf("word\t%d\n", total))
	measured("fs", "rm", "-r", "/many")
	c.must("fs", "restore", "/many")
	if _, last := measured("fs", "count", "/many"); strings.Fields(last)[1] != strconv.Itoa(total) {
		t.Errorf("count gave %s", last)
	}
	measured("fs", "rm", "-r", "--skip-trash", "/many")
	c.fs("ls /many").refused(t, 1, "does not exist")
}
