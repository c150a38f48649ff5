package tests

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/node"
	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

var allLimits = flag.Bool("all-limits", false, "also try the limits that take much time or memory to reach")

// The caps on one refusal. A costly limit has costlyFactor times as much.
const (
	// memoryCap holds for each process of a command, where the kernel enforces it, and for the growth of the node with its workers.
	memoryCap    = 512 * mib
	cpuCap       = 5 * time.Second
	costlyFactor = 4
	// longestRefusal keeps a refusal from repeating the input.
	longestRefusal = 1500
)

// limit is one that the manual or the command's help states, or an input that has none.
type limit struct {
	what string
	// most must work, and most+1 and far must be refused. far is 10 times most unless it is given.
	// With no most only far is tried. If there is no says either, it may work or be refused, but within the caps.
	most, far int
	// says is part of the refusal. It is most unless it is given.
	says   string
	costly bool
	try    func(l *limitTrial, n int) error
}

// limitTrial is one try of a limit, on the node that all share.
type limitTrial struct {
	t       *testing.T
	cluster testCluster
	node    node.Info
	// name is that of nothing yet, and most is the limit's.
	name string
	most int
	cpu  time.Duration // of its commands
}

// capped returns the words that run p2pmr with at most so much memory and CPU time for each process.
func capped(memory int64, cpu time.Duration) []string {
	return []string{"/bin/sh", "-c", fmt.Sprintf(`ulimit -d %d; ulimit -t %d; exec "$0" "$@"`, memory>>10, cpu/time.Second), binary}
}

func TestStatedLimits(t *testing.T) {
	t.Parallel()
	c := startClusterIn(t, t.TempDir(), 1, func(_ int, n *testNode) {
		n.program = capped(2*costlyFactor*memoryCap, time.Hour)
		n.args = append(n.args, "--memory", "2GiB") // so one task at a time may hold a long record
		for _, port := range []string{"--http", "--hive", "--hbase", "--zookeeper"} {
			n.args = append(n.args, port, "127.0.0.1:0")
		}
	})
	c.store(map[string]string{"kept": "kept\n"})
	c.must("table", "-e", "create 't', 'f'; put 't', 'kept', 'f:q', 'safe'")
	info, _ := node.Serving(c.nodes[0].dir, c.nodes[0].cmd.Process.Pid)
	trials := 0
	for _, each := range slices.Concat(fileLimits(), jobLimits(), tableLimits(), hiveLimits(), pigLimits(), thriftLimits(), zooKeeperLimits(), unstatedLimits()) {
		t.Run(each.what, func(t *testing.T) {
			if each.costly && !*allLimits {
				t.Skip("it needs -all-limits")
			}
			sizes := []int{each.far}
			if each.most > 0 {
				sizes = slices.Compact([]int{each.most, each.most + 1, cmp.Or(each.far, 10*each.most)})
			}
			for _, n := range sizes {
				trials++
				t.Run(strconv.Itoa(n), func(t *testing.T) {
					l := &limitTrial{t: t, cluster: *c, node: info, name: fmt.Sprint("n", trials), most: each.most}
					l.cluster.t, l.cluster.workDir = t, t.TempDir()
					l.check(each, n)
				})
			}
		})
		if !c.nodes[0].running() {
			t.Fatalf("the node ended at the limit %q", each.what)
		}
	}
	if file, row := c.must("fs", "cat", "/in/kept"), c.must("table", "-e", "get 't', 'kept'"); file != "kept\n" || !strings.Contains(row, "value=safe") {
		t.Errorf("what was stored first is now %q and %q", file, row)
	}
}

func (l *limitTrial) check(each limit, n int) {
	factor := 1
	if each.costly {
		factor = costlyFactor
	}
	mostCPU := time.Duration(factor) * cpuCap
	l.cluster.program = capped(int64(factor)*memoryCap, 4*mostCPU)
	held, spent, stop := rig.WatchTotal(l.node.PID)(), rig.FamilyCPU(l.node.PID), rig.WatchTotal(l.node.PID)
	err := each.try(l, n)
	memory, cpu := stop()-held, l.cpu+rig.FamilyCPU(l.node.PID)-spent
	l.t.Logf("%v of CPU, and %d MiB more in the node: %.300v", cpu.Round(time.Millisecond), memory/mib, err)
	if n == each.most && n > 0 {
		if err != nil {
			l.t.Error("the limit itself was refused")
		}
		return
	}
	if cpu > mostCPU || memory > int64(factor)*memoryCap {
		l.t.Errorf("it took more than %v or %d MiB", mostCPU, factor*memoryCap/mib)
	}
	if err == nil {
		if each.most > 0 || each.says != "" {
			l.t.Error("it was not refused")
		}
		return
	}
	text, says := progressLines.ReplaceAllString(err.Error(), ""), each.says
	if each.most > 0 {
		says = cmp.Or(says, strconv.Itoa(each.most))
	}
	if len(text) > longestRefusal || !strings.Contains(strings.ReplaceAll(text, ",", ""), says) {
		l.t.Errorf("the refusal has %d bytes, and should be short and say %q", len(text), says)
	}
}

// run runs a command, and gives what it printed to stderr if it was refused. A crash fails the test.
func (l *limitTrial) run(args ...string) error {
	cmd := l.cluster.command(args...)
	r := resultOf(l.t, cmd)
	l.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	if r.code < 0 || strings.Contains(r.stderr, "fatal error:") || strings.Contains(r.stderr, "goroutine ") || strings.Contains(r.stderr, "met a bug") {
		l.t.Errorf("the command crashed, with %s", cmd.ProcessState)
	}
	if r.code == 0 {
		return nil
	}
	return errors.New(r.stderr)
}

// file writes one in the commands' folder, and returns its name.
func (l *limitTrial) file(name, text string) string {
	if err := os.WriteFile(filepath.Join(l.cluster.workDir, name), []byte(text), 0o600); err != nil {
		l.t.Fatal(err)
	}
	return name
}

// line writes a file that starts with a line of n bytes, most of which take no disk.
func (l *limitTrial) line(name string, n int) string {
	l.file(name, letters(64<<10))
	if err := os.Truncate(filepath.Join(l.cluster.workDir, name), int64(n)); err != nil {
		l.t.Fatal(err)
	}
	return name
}

// hold opens n of something. Up to the limit it tries again, since the node may still be closing those of earlier tries.
func (l *limitTrial) hold(n int, open func() error) error {
	for range min(n, l.most) {
		for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
			if err := open(); err == nil {
				break
			} else if time.Since(began) > patience {
				l.t.Fatalf("one within the limit gave %v", err)
			}
		}
	}
	var err error
	for range n - l.most {
		if err = open(); err == nil {
			break
		}
	}
	return err
}

func letters(n int) string { return strings.Repeat("x", n) }

// numbered joins n copies of a format, each with its number from 1.
func numbered(n int, format, between string) string {
	all := make([]string, n)
	for i := range all {
		all[i] = strings.ReplaceAll(format, "#", strconv.Itoa(i+1))
	}
	return strings.Join(all, between)
}

func nested(n int, open, middle, end string) string {
	return strings.Repeat(open, n) + middle + strings.Repeat(end, n)
}

// chained joins n copies of a format in which # is its number from 1, and @ the one before.
func chained(n int, format string) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.NewReplacer("#", strconv.Itoa(i+1), "@", strconv.Itoa(i)).Replace(format))
	}
	return all.String()
}
