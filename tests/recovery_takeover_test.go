package tests

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"
)

var takeovers = flag.Int("takeovers", 1, "how often TestTakeover kills, and freezes, a coordinator")

// The times are logged and not judged. To measure them: go test ./tests -v -run 'TestTakeover$' -takeovers 20
func TestTakeover(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--cpus", "1")
	c.store(map[string]string{"text": prose(1, 300_000)})
	want := c.calm("--reducer", "uniq -c", "-r", "3")
	successor := regexp.MustCompile(`/0-\d+-([2-9]|\d\d+)-\d+/work`)
	signals := []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP}
	if *takeovers > 1 {
		signals = slices.Insert(signals, 0, 0) // no fault, to compare the times with
	}
	for _, signal := range signals {
		var gaps, totals []time.Duration
		for round := range *takeovers {
			// The job cannot end before the fault, however late that comes: half of its 60 maps wait for it.
			maps, fault := filepath.Join(t.TempDir(), "maps"), newGate(t)
			mapper := fmt.Sprintf("[ $(wc -l < %s) -le 30 ] || { %s; }; sleep 0.1; cat", maps, fault.before("true"))
			id := c.submit(fmt.Sprint("/", int(signal), "/", round),
				"--mapper", tally(maps, mapper), "--reducer", "uniq -c", "-r", "3", "--split-size", "5000", "--no-twins")
			victim := c.coordinator(id)
			eventually(t, "some maps to finish", func() bool { return c.status(id).Stages[0].Done > 3+round%10 })
			struck := time.Now()
			_ = c.nodes[victim].cmd.Process.Signal(signal)
			fault.open()
			eventually(t, "a successor to start a task", func() bool { text, _ := os.ReadFile(maps); return signal == 0 || successor.Match(text) })
			gaps = append(gaps, time.Since(struck))
			c.wantOutput(id, want)
			s := c.status(id)
			totals = append(totals, s.Finished.Sub(s.Submitted))
			wantNoRerunBut(t, maps, c.nodes[victim].cmd.Process.Pid)
			if _ = c.nodes[victim].cmd.Process.Signal(syscall.SIGCONT); signal == syscall.SIGKILL {
				c.restart(victim)
			}
			c.waitSettled()
		}
		t.Logf("signal %d: a successor started a task after %s; the job took %s", signal, percentiles(gaps), percentiles(totals))
	}
}
